"""Base pairs to and from brackets and partners."""

cimport numpy as cnp
from cpython.object cimport PyObject
from cpython.ref cimport Py_INCREF
from cpython.unicode cimport PyUnicode_1BYTE_DATA, PyUnicode_New
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memset

from string import ascii_lowercase, ascii_uppercase

from pymagic.core.errors import InputError

cnp.import_array()

cdef bytes OPENING = b"([{<" + ascii_uppercase.encode()
cdef bytes CLOSING = b")]}>" + ascii_lowercase.encode()

cdef enum:
    KINDS = 30
    INVALID = 2 * KINDS
    UNPAIRED = INVALID + 1
    SHARED = 512  # a pair that ends before this position is one shared tuple, to save memory

cdef PyObject *shared[SHARED][SHARED]

cdef uint8_t meanings[128]  # the kind that a symbol opens, or KINDS plus the kind that it closes
memset(meanings, INVALID, 128)
for _k, _symbol in enumerate(OPENING + CLOSING):
    meanings[<int> _symbol] = _k
for _symbol in list(b".,:_-~"):
    meanings[<int> _symbol] = UNPAIRED


cdef inline cnp.ndarray integers(cnp.npy_intp count):
    return cnp.PyArray_EMPTY(1, &count, cnp.NPY_INT32, 0)


cdef inline object pair_at(Py_ssize_t i, Py_ssize_t j):
    if j >= SHARED:
        return i, j
    cdef PyObject **place = &shared[i][j - i]
    if place[0] == NULL:
        made = i, j
        Py_INCREF(made)
        place[0] = <PyObject *> made
    return <object> place[0]


cpdef list pairs_of(cnp.ndarray partners):
    """Return the sorted pairs, given each base's partner or a negative number, as int32."""
    cdef const int32_t *partner = <int32_t *> cnp.PyArray_DATA(partners)
    cdef Py_ssize_t i
    if cnp.PyArray_TYPE(partners) != cnp.NPY_INT32 or not cnp.PyArray_IS_C_CONTIGUOUS(partners):
        raise TypeError("partners must be a contiguous array of int32")
    return [pair_at(i, partner[i]) for i in range(cnp.PyArray_SIZE(partners)) if partner[i] > i]


def read_brackets(str text not None):
    """Return the sorted pairs of dot-bracket or WUSS notation; A opens a pair, and a closes it."""
    partners = integers(len(text))
    # Until it closes, an open pair's entry links to the one around it, of the same kind.
    cdef int32_t *partner = <int32_t *> cnp.PyArray_DATA(partners)
    cdef int32_t innermost[KINDS]
    cdef Py_ssize_t i, place = 0
    cdef Py_UCS4 symbol
    cdef int meaning
    memset(innermost, -1, sizeof(innermost))
    for symbol in text:
        meaning = meanings[<int> symbol] if symbol < 128 else INVALID
        partner[place] = -1
        if meaning < KINDS:
            partner[place], innermost[meaning] = innermost[meaning], place
        elif meaning < INVALID and innermost[meaning - KINDS] >= 0:
            i = innermost[meaning - KINDS]
            innermost[meaning - KINDS], partner[i] = partner[i], place
        elif meaning != UNPAIRED:
            cause = "closes no pair" if meaning < INVALID else "is not dot-bracket notation"
            raise InputError(f"position {place + 1}: {text[place]!r} {cause}")
        place += 1
    left = [innermost[i] for i in range(KINDS) if innermost[i] >= 0]
    if left:
        raise InputError(f"position {min(left) + 1}: {text[min(left)]!r} is never closed")
    return pairs_of(partners)


cdef cnp.ndarray assign_layers(list pairs):
    """Give each of the sorted pairs the first set in which it crosses none."""
    cdef Py_ssize_t k, i, j, level = 0, levels = 0, count = len(pairs)
    cdef cnp.ndarray memory = integers(4 * count)
    cdef int32_t *sets = <int32_t *> cnp.PyArray_DATA(memory)
    cdef int32_t *ends = sets + count
    cdef int32_t *around = ends + count  # for each pair, the one of its set that encloses it
    cdef int32_t *innermost = around + count  # for each set, its last pair that is still open
    for k in range(count):
        i, j = pairs[k]
        for level in range(levels + 1):
            if level == levels:
                innermost[level], levels = -1, levels + 1
            while innermost[level] >= 0 and ends[innermost[level]] <= i:
                innermost[level] = around[innermost[level]]
            if innermost[level] < 0 or j < ends[innermost[level]]:
                break
        sets[k], ends[k], around[k], innermost[level] = level, j, innermost[level], k
    return memory


def layers(pairs):
    """Split sorted pairs into sets that do not cross, each pair into the first that takes it."""
    pairs = list(pairs)
    found = []
    for pair, level in zip(pairs, assign_layers(pairs)[: len(pairs)].tolist()):
        if level == len(found):
            found.append([])
        found[level].append(pair)
    return found


def write_brackets(pairs, Py_ssize_t length):
    """Pairs that cross take [], {}, <>, and then Aa to Zz."""
    cdef list listed = list(pairs)
    cdef cnp.ndarray assigned = assign_layers(listed)
    cdef const int32_t *sets = <int32_t *> cnp.PyArray_DATA(assigned)
    text = PyUnicode_New(length, 127)
    cdef uint8_t *letters = PyUnicode_1BYTE_DATA(text)
    cdef Py_ssize_t k, i, j
    memset(letters, c'.', length)
    for k in range(len(listed)):
        i, j = listed[k]
        if sets[k] >= KINDS:
            raise InputError("too many pairs cross each other for dot-bracket; write CT or BPSEQ")
        if not (0 <= i < length and 0 <= j < length):
            raise InputError(f"the pair {(i, j)} lies outside the sequence")
        letters[i], letters[j] = (<char *> OPENING)[sets[k]], (<char *> CLOSING)[sets[k]]
    return text
