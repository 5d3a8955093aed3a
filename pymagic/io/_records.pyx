"""The records of FASTA text that needs no tidying."""

from cpython.unicode cimport (
    PyUnicode_1BYTE_DATA, PyUnicode_AsUTF8AndSize, PyUnicode_DecodeUTF8, PyUnicode_New
)
from libc.string cimport memchr, memcpy

cdef object new_tuple = tuple.__new__


cdef inline const char *line_end(const char *line, const char *end) noexcept:
    cdef const char *found = <const char *> memchr(line, c'\n', end - line)
    return end if found == NULL else found


cdef inline bint is_plain(const char *line, const char *end) noexcept:
    cdef unsigned char letter, odd = 0
    for k in range(end - line):
        letter = line[k]
        odd |= ((<unsigned char> ((letter | 32) - c'a') > 25) & (letter != c'*') & (letter != c'-')
                & (letter != c'.'))
    return not odd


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
        stop = line_end(line, end)
        header = PyUnicode_DecodeUTF8(line + 1, stop - line - 1, NULL).strip()
        line = ahead = stop + (stop < end)
        letters = 0
        while ahead < end and ahead[0] != c'>':
            stop = line_end(ahead, end)
            if not is_plain(ahead, stop):
                return None
            letters += stop - ahead
            ahead = stop + (stop < end)
        sequence = PyUnicode_New(letters, 127)
        out = PyUnicode_1BYTE_DATA(sequence)
        while line < ahead:
            stop = line_end(line, end)
            memcpy(out, line, stop - line)
            out += stop - line
            line = stop + (stop < end)
        name = header.split(None, 1)[0] if header else str(done + len(found) + 1)
        found.append(new_tuple(record, (name, header, sequence)))
    return found
