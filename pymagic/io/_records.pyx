"""The records of FASTA text that needs no tidying."""

from cpython.object cimport PyObject
from cpython.unicode cimport (
    PyUnicode_1BYTE_DATA, PyUnicode_AsUTF8AndSize, PyUnicode_DecodeUTF8, PyUnicode_New
)
from libc.string cimport memchr, memcpy

cdef extern from "Python.h":
    object new_tuple "PyTuple_Type.tp_new"(type cls, tuple arguments, void *keywords)
    void PyObject_GC_UnTrack(PyObject *tracked)


cdef inline const char *find(const char *start, const char *end, char wanted) noexcept:
    cdef const char *found = <const char *> memchr(start, wanted, end - start)
    return end if found == NULL else found


cdef inline unsigned char is_odd(unsigned char letter) noexcept:
    return ((<unsigned char> ((letter | 32) - c'a') > 25) & (letter != c'*') & (letter != c'-')
            & (letter != c'.') & (letter != c'\n'))


cdef inline Py_ssize_t count_letters(const char *text, Py_ssize_t size) noexcept:
    """Return -1 if there is more than letters, gaps and line ends. Runs of 32 vectorise."""
    cdef Py_ssize_t k, done = 0, letters = size
    cdef unsigned char odd = 0, ends
    while done + 32 <= size:
        ends = 0
        for k in range(32):
            odd |= is_odd(text[done + k])
            ends += text[done + k] == c'\n'
        done, letters = done + 32, letters - ends
    for k in range(done, size):
        odd |= is_odd(text[k])
        letters -= text[k] == c'\n'
    return -1 if odd else letters


cdef inline object first_word(str header, const char *text, Py_ssize_t size):
    cdef Py_ssize_t k = 0
    while k < size and c' ' < <unsigned char> text[k] < 127:
        k += 1
    if k == size:
        return header
    if k and text[k] == c' ':
        return PyUnicode_DecodeUTF8(text, k, NULL)
    return header.split(None, 1)[0]


def split_plain(str block, Py_ssize_t done, type record):
    """Return a `record` for each header, or None if any other line is more than letters and gaps.

    `done` counts the records before this block, since one without a name is known by its number.
    """
    cdef Py_ssize_t size, letters
    cdef const char *line = PyUnicode_AsUTF8AndSize(block, &size)
    cdef const char *end = line + size
    cdef const char *stop
    cdef const char *ahead
    cdef unsigned char *out
    cdef str header
    cdef list found = []
    if not size or line[0] != c'>':
        return None
    while line < end:
        stop = find(line, end, c'\n')
        header = PyUnicode_DecodeUTF8(line + 1, stop - line - 1, NULL)
        if not c' ' < <unsigned char> (stop - 1)[0] < 127 or not c' ' < <unsigned char> line[1] < 127:
            header = header.strip()
        name = first_word(header, line + 1, stop - line - 1) if header else str(done + len(found) + 1)
        line = stop + (stop < end)
        ahead = find(line, end, c'>')
        letters = count_letters(line, ahead - line)
        if letters < 0 or (ahead < end and (ahead - 1)[0] != c'\n'):
            return None
        sequence = PyUnicode_New(letters, 127)
        out = PyUnicode_1BYTE_DATA(sequence)
        while line < ahead:
            stop = find(line, ahead, c'\n')
            memcpy(out, line, stop - line)
            out += stop - line
            line = stop + (stop < ahead)
        made = new_tuple(record, ((name, header, sequence),), NULL)
        PyObject_GC_UnTrack(<PyObject *> made)  # strings make no cycles
        found.append(made)
    return found
