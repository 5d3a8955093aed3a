"""The loops over the lines of a file in columns; `columns.py` decides what they mean."""

from cpython.list cimport PyList_New, PyList_SET_ITEM
from cpython.object cimport PyObject
from cpython.ref cimport Py_INCREF
from cpython.tuple cimport PyTuple_New, PyTuple_SET_ITEM
from cpython.unicode cimport (
    PyUnicode_DATA, PyUnicode_GET_LENGTH, PyUnicode_KIND, PyUnicode_READ, PyUnicode_Substring
)

cdef extern from "Python.h":
    void PyObject_GC_UnTrack(PyObject *tracked)


cdef inline Py_ssize_t cut(str line, bint at_spaces, tuple fields) except -1:
    """Count the fields that are not blank, and unless `fields` is None, put them there."""
    cdef Py_ssize_t k, start = -1, stop = 0, count = 0, length = PyUnicode_GET_LENGTH(line)
    cdef int kind = PyUnicode_KIND(line)
    cdef void *letters = PyUnicode_DATA(line)
    cdef Py_UCS4 letter
    for k in range(length + 1):
        letter = PyUnicode_READ(kind, letters, k) if k < length else u"\t"
        if letter != u" " and letter != u"\t":
            start, stop = k if start < 0 else start, k + 1
        elif start >= 0 and (at_spaces or letter == u"\t"):
            if fields is not None:
                field = PyUnicode_Substring(line, start, stop)
                Py_INCREF(field)
                PyTuple_SET_ITEM(fields, count, field)
            start, count = -1, count + 1
    return count


def split_fields(list lines not None, bint at_spaces):
    """Cut each line at tabs, and perhaps at spaces. No field is empty, or has a space at an end."""
    cdef list rows = []
    cdef tuple fields
    for line in lines:
        fields = PyTuple_New(cut(<str?> line, at_spaces, None))
        if fields:
            cut(line, at_spaces, fields)
            PyObject_GC_UnTrack(<PyObject *> fields)  # strings make no cycles
        rows.append(fields)
    return rows


def widths(list rows not None):
    """Return the widths of the rows that do not start with "#", each with how many have it."""
    cdef dict counts = {}
    cdef Py_ssize_t width = 0, run = 0
    cdef tuple row
    for row in rows:
        if row and not (<str?> row[0]).startswith("#"):
            if len(row) != width and run:
                counts[width], run = counts.get(width, 0) + run, 0
            width, run = len(row), run + 1
    if run:
        counts[width] = counts.get(width, 0) + run
    return counts


def unusual(list rows not None, Py_ssize_t width):
    """Return the places of the rows that have another width, or start with "#" or "-"."""
    cdef Py_ssize_t place
    cdef tuple row
    cdef list found = []
    for place in range(len(rows)):
        row = rows[place]
        if row and (len(row) != width or (<str?> row[0])[0] in "#-"):
            found.append(place)
    return found


def sentences(list rows not None, Py_ssize_t taken):
    """Return (first row, tokens, last fields) for each run of rows that are not empty.

    A token is a row's first field, or a tuple of the first `taken` if that is more than one.
    """
    cdef Py_ssize_t k, start = 0, stop
    cdef tuple row
    cdef list found = []
    for stop in range(len(rows) + 1):
        if stop < len(rows) and <tuple?> rows[stop]:
            continue
        if stop > start:
            tokens, lasts = PyList_New(stop - start), PyList_New(stop - start)
            for k in range(stop - start):
                row = rows[start + k]
                token, last = row[0] if taken == 1 else row[:taken], row[len(row) - 1]
                Py_INCREF(token)
                Py_INCREF(last)
                PyList_SET_ITEM(tokens, k, token)
                PyList_SET_ITEM(lasts, k, last)
            found.append((start, tokens, lasts))
        start = stop + 1
    return found
