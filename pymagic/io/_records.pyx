"""Make the records of sequence files, and cut them from FASTA text that needs no tidying."""

from cpython.object cimport PyObject
from cpython.unicode cimport (
    Py_UNICODE_ISSPACE,
    PyUnicode_1BYTE_DATA,
    PyUnicode_AsUTF8AndSize,
    PyUnicode_DecodeUTF8,
    PyUnicode_New,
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


cpdef object make(type record, str header, str sequence, Py_ssize_t number):
    """Return a `record`, a named tuple, whose name is the header's first word or else its number."""
    cdef Py_ssize_t k = 0, size = len(header)
    if size and (Py_UNICODE_ISSPACE(header[0]) or Py_UNICODE_ISSPACE(header[size - 1])):
        return make(record, header.strip(), sequence, number)
    while k < size and not Py_UNICODE_ISSPACE(header[k]):
        k += 1
    name = header[:k] if k else str(number)
    made = new_tuple(record, ((name, header, sequence),), NULL)
    PyObject_GC_UnTrack(<PyObject *> made)  # strings make no cycles
    return made


def split_plain(str block, Py_ssize_t done, type record):
    """Return a `record` for each header, or None if any other line is more than letters and gaps.

    `done` counts the records before this block.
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
        found.append(make(record, header, sequence, done + len(found) + 1))
    return found


def halved_widths(str block):
    """Return the width of the first line of each record that is about twice as long as that."""
    cdef Py_ssize_t size
    cdef const char *line = PyUnicode_AsUTF8AndSize(block, &size)
    cdef const char *end = line + size
    cdef const char *ahead
    cdef set widths = set()
    while line < end:
        line = find(line, end, c'\n')
        ahead = find(line, end, c'>')
        size = find(line + (line < ahead), ahead, c'\n') - line - 1
        if size > 0 and 0 < ahead - line - 2 * size < 8:
            widths.add(size)
        line = ahead
    return widths
