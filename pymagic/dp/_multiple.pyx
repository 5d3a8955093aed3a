"""Hands arrays to the loops of csrc/multiple, without the GIL. Callers check the input."""

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t, intptr_t, uint8_t

from pymagic.core._runtime cimport borrow_arena, pm_arena, return_arena

import numpy as np

cnp.import_array()

cdef extern from "multiple/join.h" nogil:
    ctypedef struct pm_match:
        pass
    ctypedef struct pm_entry:
        pass
    ctypedef struct pm_library:
        int count
        const int32_t *first
        int64_t *row
        pm_entry *entries
    void pm_fill_library(pm_library *, const pm_match *, const int64_t *spans,
                         const int32_t **scored, double *overlap)
    void pm_consistency(const pm_library *, int x, const float *own, const float *via, float least,
                        float *sums, float *out)
    void pm_mirror(const pm_library *, int64_t *next, float *values)
    void pm_support(const pm_library *, const float *values, const int32_t *column,
                    const float *weight, float *inside, float *total)
    int pm_join(const pm_library *, const float *values, const float *weight, const uint8_t *sets,
                int32_t *column, pm_arena *)

cdef extern from "multiple/profile.h" nogil:
    enum:
        PM_RESIDUE_EXTRAS
    ctypedef struct pm_row:
        const uint8_t *letters
        const float *residues
        const int32_t *columns
        int length
    ctypedef struct pm_profile_form:
        int letters, wildcard, rank
        const float *matrix
        float occupancy, gap_bonus
    int pm_profile(const pm_profile_form *, const pm_row *, int row_count, int width,
                   int32_t *counts, int32_t *scored, uint8_t *consensus, float *left, float *right)

cdef extern from "multiple/linkage.h" nogil:
    void pm_linkage(double *table, int count, int by_size, int32_t *work, double *merges)

_ENTRY = np.dtype([("position", np.int32), ("probability", np.float32)])


cdef inline void *data(cnp.ndarray array) noexcept:
    return cnp.PyArray_DATA(array)


cdef class Library:
    """The library of library.h, from the matches of all pairs of profiles.

    Attributes
    ----------
    overlap
        Each pair's sum of squared probabilities.
    probabilities
        Of the entries, in their order.
    """

    cdef pm_library c
    cdef object owners
    cdef readonly object overlap, probabilities

    def __init__(self, const int32_t[::1] first, list scored, matches, const int64_t[:, ::1] spans):
        row = np.zeros(first[len(scored)] + 1, np.int64)
        entries = np.empty(2 * len(matches), _ENTRY)
        self.owners, self.overlap = (first, row, entries), np.zeros(spans.shape[0])
        self.c = pm_library(len(scored), &first[0], <int64_t *> data(row), <pm_entry *> data(entries))
        cdef intptr_t[::1] pointers = np.empty(len(scored), np.intp)
        for x in range(self.c.count):
            pointers[x] = <intptr_t> data(scored[x])
        cdef const pm_match *found = <pm_match *> data(matches)
        cdef double *overlap = <double *> data(self.overlap)
        with nogil:
            pm_fill_library(&self.c, found, &spans[0, 0], <const int32_t **> &pointers[0], overlap)
        self.probabilities = entries["probability"]

    def consistency(self, int start, int stop, const float[::1] own, const float[::1] via,
                    float least, float[::1] out):
        """Transform the entries of some profiles with all later ones; `mirror` does the rest."""
        cdef float[::1] sums = np.zeros(own.shape[0], np.float32)
        cdef int x
        with nogil:
            for x in range(start, stop):
                pm_consistency(&self.c, x, &own[0], &via[0], least, &sums[0], &out[0])

    def mirror(self, float[::1] values):
        cdef int64_t[::1] following = self.owners[1].copy()
        with nogil:
            pm_mirror(&self.c, &following[0], &values[0])

    def join(self, const float[::1] values, const float[::1] weight, const uint8_t[:, ::1] sets,
             int32_t[::1] column):
        """Make a join for each row of `sets`, which gives each profile's set: 1, 2, or 0 for none."""
        cdef Py_ssize_t k
        cdef int status = 0
        cdef pm_arena *arena = borrow_arena()
        with nogil:
            for k in range(sets.shape[0]):
                status |= pm_join(&self.c, &values[0], &weight[0], &sets[k, 0], &column[0], arena)
        return_arena(arena)
        if status:
            raise MemoryError("not enough memory to align these sequences")

    def support(self, const float[::1] values, const int32_t[::1] column, const float[::1] weight):
        """Return the two rows of sums that `pm_support` gives."""
        result = np.empty((2, column.shape[0]), np.float32)
        cdef float[:, ::1] out = result
        with nogil:
            pm_support(&self.c, &values[0], &column[0], &weight[0], &out[0, 0], &out[1, 0])
        return result


def profile(const float[:, ::1] matrix, int wildcard, int rank, float occupancy, float gap_bonus,
            list codes, list residues, list columns, int width):
    """Return the scored columns of some aligned sequences, their consensus and their two forms."""
    cdef pm_profile_form form = pm_profile_form(
        matrix.shape[0], wildcard, rank, &matrix[0, 0], occupancy, gap_bonus)
    cdef int k, length, count = len(codes), letters = 0
    cdef bytes sequence
    memory = np.empty(count * sizeof(pm_row), np.uint8)
    cdef pm_row *rows = <pm_row *> data(memory)
    for k in range(count):
        sequence = codes[k]
        rows[k] = pm_row(sequence, NULL, <int32_t *> data(columns[k]), len(sequence))
        if residues is not None:
            rows[k].residues = <float *> data(residues[k])
        letters += rows[k].length
    integers = np.zeros((4, width + 1), np.int32)
    forms = np.zeros((2, min(width, letters), form.letters + rank + PM_RESIDUE_EXTRAS), np.float32)
    cdef int32_t *counts = <int32_t *> data(integers)
    cdef float *left = <float *> data(forms)
    cdef float *right = left + cnp.PyArray_SIZE(forms) // 2
    cdef uint8_t[::1] consensus = np.empty(width, np.uint8)
    with nogil:
        length = pm_profile(&form, rows, count, width, counts, counts + 3 * (width + 1),
                            &consensus[0], left, right)
    return integers[3, :length], bytes(consensus[:length]), forms[0, :length], forms[1, :length]


def linkage(distances, bint by_size):
    """Return the merges of `pm_linkage`, from a square table of two or more items."""
    cdef double[:, ::1] table = np.array(distances, np.float64, order="C")
    cdef int count = table.shape[0]
    cdef double[:, ::1] merges = np.empty((count - 1, 3))
    cdef int32_t[::1] work = np.empty(2 * count, np.int32)
    pm_linkage(&table[0, 0], count, by_size, &work[0], &merges[0, 0])
    return [(<int> merges[k, 0], <int> merges[k, 1], merges[k, 2]) for k in range(count - 1)]
