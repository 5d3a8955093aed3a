"""Hands arrays to the alignment kernels of csrc/align, without the GIL. Callers check the input."""

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t, intptr_t, uint8_t, uint64_t
from libc.stdlib cimport free, malloc, realloc
from libc.string cimport memmove, memset

from pymagic.core._runtime cimport borrow_arena, isa_level, pm_arena, return_arena

import numpy as np

from pymagic.core.errors import InputError

cnp.import_array()

cdef extern from "align/align.h" nogil:
    enum:
        PM_TYPE_COUNT, PM_NO_MEMORY, PM_IMPOSSIBLE
        PM_COUNTS, PM_MATRIX, PM_SPARSE, PM_CONFIDENCE, PM_DECODE, PM_SAMPLE, PM_COVARIANCE
    ctypedef struct pm_dense:
        double *match
        double *gaps[2][2]
    ctypedef struct pm_match:
        pass
    ctypedef struct pm_scoring:
        const pm_dense *dense
        const pm_dense *direction
        int letters, local, rank, tangent
        const double *scores
        const void *table[PM_TYPE_COUNT]
        double unit, largest, largest_extend, best_pair, best_gap
    ctypedef struct pm_problem:
        const uint8_t *a
        const uint8_t *b
        int n, m, first, last
        const int32_t *reference
        const float *residues[2]
        float *gradient[2]
    ctypedef struct pm_path:
        uint8_t *steps
        int length, i, j
        double confidence
    ctypedef struct pm_sum:
        int want, exact, draws, features
        double *values
        const pm_dense *counts
        pm_match *matches
        int64_t room, match_count
        pm_path *paths
        uint64_t seed
        const int32_t *feature
        double threshold, scale, log_partition, expected
    ctypedef struct pm_sequence:
        const uint8_t *letters
        int length
        const float *residues
        int64_t offset
    ctypedef struct pm_align_kernels:
        int (*best)(const pm_scoring *, const pm_problem *, pm_path *, pm_arena *) noexcept nogil
        int (*sum)(const pm_scoring *, const pm_problem *, pm_sum *, pm_arena *) noexcept nogil
        int (*scores)(const pm_scoring *, const pm_sequence *, int, const pm_sequence *, int,
                      double *, pm_arena *) noexcept nogil
    const pm_align_kernels *pm_align_for(int level)

cdef extern from "align/path.h" nogil:
    double pm_path_score(const pm_scoring *, const pm_problem *, const pm_path *, double *counts)
    int pm_path_corner_count(const pm_path *)
    void pm_path_corners(const pm_path *, int count, intptr_t *corners)

cdef extern from "align/agree.h" nogil:
    int pm_agreeing_best(const pm_align_kernels *, const pm_scoring *, const pm_problem *,
                         pm_path *, pm_arena *)
    int pm_agreeing_sum(const pm_align_kernels *, const pm_scoring *, const pm_problem *,
                        pm_sum *, pm_arena *)

cdef enum Method:
    BEST, POSTERIOR, AGREEING, SAMPLE

METHODS = {"best": BEST, "posterior": POSTERIOR, "agreeing": AGREEING, "sample": SAMPLE}


MATCH = np.dtype([("i", np.int32), ("j", np.int32), ("probability", np.float32)])


cdef class Scoring:
    """Scores in one of the forms of align.h, with the bounds on them that it asks for.

    For a lookup, `scores` is the vector of parts, and `tables` has it in each number type. For the
    dense form, `scores` and any `direction` are each five arrays, in the order of `pm_dense`.
    """

    cdef pm_scoring c
    cdef pm_dense dense, dense_direction
    cdef object scores, owners

    def __init__(self, scores, *, bint local, double largest, double best_pair, double best_gap,
                 list tables=None, int letters=0, int rank=0, direction=None, double unit=1,
                 double largest_extend=0):
        self.scores, self.owners = scores, (tables, direction)
        self.c.letters, self.c.local, self.c.rank, self.c.unit = letters, local, rank, unit
        self.c.largest, self.c.largest_extend = largest, largest_extend
        self.c.best_pair, self.c.best_gap = best_pair, best_gap
        self.c.tangent = direction is not None
        if tables is None:
            self.dense = dense_view(scores)
            self.dense_direction = dense_view(scores if direction is None else direction)
            self.c.dense, self.c.direction = &self.dense, &self.dense_direction
            return
        self.c.scores = <const double *> cnp.PyArray_DATA(scores)
        for index, table in enumerate(tables):
            self.c.table[<int> index] = NULL if table is None else cnp.PyArray_DATA(table)


cdef pm_dense dense_view(arrays):
    cdef pm_dense view
    view.match = <double *> cnp.PyArray_DATA(arrays[0])
    for k in range(4):
        view.gaps[k // 2][k % 2] = <double *> cnp.PyArray_DATA(arrays[1 + k])
    return view


cdef class Memory:
    """A block that lives as long as this object."""

    cdef void *data

    def __cinit__(self, size_t size):
        self.data = malloc(size + 1)
        if self.data == NULL:
            raise MemoryError

    def __dealloc__(self):
        free(self.data)


cdef class Problems:
    """Pairs of encoded sequences. Where the work needs them, there is a `reference` for each pair,
    and `residues` and a `gradient` in them for each sequence in turn."""

    cdef pm_problem *c
    cdef Py_ssize_t count
    cdef size_t letters
    cdef object owners

    def __init__(self, list firsts, list seconds, list reference=None, list residues=None,
                 list gradient=None):
        cdef Memory memory = Memory(len(firsts) * sizeof(pm_problem))
        self.owners = (memory, firsts, seconds, reference, residues, gradient)
        self.c, self.count = <pm_problem *> memory.data, len(firsts)
        for k in range(self.count):
            self.c[k] = whole_problem(firsts[k], seconds[k], residues, 2 * k)
            self.c[k].reference = <int32_t *> item(reference, k)
            self.c[k].gradient[0] = <float *> item(gradient, 2 * k)
            self.c[k].gradient[1] = <float *> item(gradient, 2 * k + 1)
            self.letters += self.c[k].n + self.c[k].m


cdef inline void *item(list arrays, Py_ssize_t index) noexcept:
    return NULL if arrays is None else cnp.PyArray_DATA(<cnp.ndarray> arrays[index])


cdef inline pm_problem whole_problem(bytes a, bytes b, list residues, Py_ssize_t index) noexcept:
    cdef pm_problem problem
    memset(&problem, 0, sizeof(problem))
    problem.a, problem.b, problem.n, problem.m = a, b, len(a), len(b)
    problem.first = problem.last = 1
    problem.residues[0] = <float *> item(residues, index)
    problem.residues[1] = <float *> item(residues, index + 1)
    return problem


cdef inline pm_sum new_job(int want, bint exact, double *values) noexcept nogil:
    cdef pm_sum job
    memset(&job, 0, sizeof(job))
    job.want, job.exact, job.values = want, exact, values
    return job


cdef int finish(pm_arena *arena, int status) except -1:
    return_arena(arena)
    if status == PM_IMPOSSIBLE:
        raise InputError("no alignment is possible: every path has a part that scores -inf")
    if status:
        raise MemoryError("not enough memory to align these sequences")
    return 0


cdef int find_path(Method method, const pm_scoring *scoring, const pm_problem *problem,
                   pm_path *paths, double threshold, int draws, uint64_t seed,
                   pm_arena *arena) noexcept nogil:
    cdef const pm_align_kernels *kernels = pm_align_for(isa_level())
    if method == BEST:
        return kernels.best(scoring, problem, paths, arena)
    if method == AGREEING:
        return pm_agreeing_best(kernels, scoring, problem, paths, arena)
    cdef pm_sum job = new_job(PM_SAMPLE if method == SAMPLE else PM_DECODE, False, NULL)
    job.paths, job.threshold, job.draws, job.seed = paths, threshold, draws, seed
    return kernels.sum(scoring, problem, &job, arena)


cdef object coordinates_of(const pm_path *path):
    cdef cnp.npy_intp shape[2]
    shape[0], shape[1] = 2, pm_path_corner_count(path)
    cdef cnp.ndarray corners = cnp.PyArray_EMPTY(2, shape, cnp.NPY_INTP, 0)
    pm_path_corners(path, <int> shape[1], <intptr_t *> cnp.PyArray_DATA(corners))
    return corners


def one_path(Scoring scoring, bytes a, bytes b, list residues, str method, double threshold):
    """Return what `Paths.results` would for one pair, at less cost."""
    cdef pm_problem problem = whole_problem(a, b, residues, 0)
    cdef Method chosen = METHODS[method]
    cdef Memory steps = Memory(problem.n + problem.m)
    cdef pm_path path
    path.confidence = 0
    path.steps = <uint8_t *> steps.data
    cdef pm_arena *arena = borrow_arena()
    with nogil:
        status = find_path(chosen, &scoring.c, &problem, &path, threshold, 1, 0, arena)
    finish(arena, status)
    score = pm_path_score(&scoring.c, &problem, &path, NULL)
    return coordinates_of(&path), score, path.confidence


def path_score(Scoring scoring, bytes a, bytes b, list residues, int i, int j, cnp.ndarray steps):
    cdef pm_problem problem = whole_problem(a, b, residues, 0)
    cdef pm_path path = pm_path(<uint8_t *> cnp.PyArray_DATA(steps), len(steps), i, j, 0)
    return pm_path_score(&scoring.c, &problem, &path, NULL)


cdef class Paths:
    """A path for each problem, or `draws` of them when sampling."""

    cdef Scoring scoring
    cdef Problems problems
    cdef Memory memory
    cdef pm_path *c
    cdef double *scores
    cdef int draws
    cdef Method method

    def __init__(self, Scoring scoring, Problems problems, str method, double threshold=0,
                 const uint64_t[::1] seeds=None, int draws=1):
        self.method = METHODS[method]
        cdef Py_ssize_t k, d, count = problems.count * draws
        cdef bint seeded = seeds is not None
        cdef int status = 0
        self.scoring, self.problems, self.draws = scoring, problems, draws
        self.memory = Memory(count * (sizeof(pm_path) + sizeof(double)) + problems.letters * draws)
        self.c = <pm_path *> self.memory.data
        self.scores = <double *> (self.c + count)
        cdef uint8_t *steps = <uint8_t *> (self.scores + count)
        cdef pm_arena *arena = borrow_arena()
        with nogil:
            for k in range(problems.count):
                for d in range(k * draws, (k + 1) * draws):
                    self.c[d].steps, self.c[d].confidence = steps, 0
                    steps += problems.c[k].n + problems.c[k].m
                status = find_path(self.method, &scoring.c, problems.c + k, self.c + k * draws,
                                   threshold, draws, seeds[k] if seeded else 0, arena)
                if status:
                    break
                for d in range(k * draws, (k + 1) * draws):
                    self.scores[d] = pm_path_score(&scoring.c, problems.c + k, self.c + d, NULL)
        finish(arena, status)

    def results(self):
        """Return the coordinates, the score and the confidence of each path."""
        cdef Py_ssize_t d
        return [(coordinates_of(self.c + d), self.scores[d], self.c[d].confidence)
                for d in range(self.problems.count * self.draws)]

    def counts(self):
        """Return the parts of each path, a row each; the last column counts the reference's."""
        result = new_counts(self.scoring, self.problems.count * self.draws)
        cdef double[:, ::1] out = result
        cdef Py_ssize_t d
        with nogil:
            for d in range(out.shape[0]):
                pm_path_score(&self.scoring.c, self.problems.c + d // self.draws, self.c + d,
                              &out[d, 0])
        return result


cdef object new_counts(Scoring scoring, Py_ssize_t rows):
    return np.zeros((rows, len(scoring.scores)))


def sums(Scoring scoring, Problems problems, bint agree, bint exact):
    """Return a row of log Z and one of the direction's means; and each problem's PM_COUNTS."""
    totals, counts = np.zeros((2, problems.count)), new_counts(scoring, problems.count)
    cdef double[:, ::1] total = totals, out = counts
    cdef const pm_align_kernels *kernels = pm_align_for(isa_level())
    cdef pm_sum job
    cdef Py_ssize_t k
    cdef int status = 0
    cdef pm_arena *arena = borrow_arena()
    with nogil:
        for k in range(problems.count):
            job = new_job(PM_COUNTS, exact, &out[k, 0])
            if agree:
                status = pm_agreeing_sum(kernels, &scoring.c, problems.c + k, &job, arena)
            else:
                status = kernels.sum(&scoring.c, problems.c + k, &job, arena)
            if status:
                break
            total[0, k], total[1, k] = job.log_partition, job.expected
    finish(arena, status)
    return totals, counts


def dense_sums(Scoring scoring, Problems problems):
    """Return log Z of a dense problem, and its PM_COUNTS in the shapes of its scores."""
    counts = tuple(np.empty_like(array) for array in scoring.scores)
    cdef pm_dense view = dense_view(counts)
    cdef pm_sum job = new_job(PM_COUNTS, True, NULL)
    job.counts = &view
    run_sum(scoring, problems.c, &job)
    return job.log_partition, counts


cdef int run_sum(Scoring scoring, const pm_problem *problem, pm_sum *job) except -1:
    cdef pm_arena *arena = borrow_arena()
    with nogil:
        status = pm_align_for(isa_level()).sum(&scoring.c, problem, job, arena)
    return finish(arena, status)


def sparse_marginals(Scoring scoring, Problems problems, double threshold):
    """Return the matches whose probability passes a positive threshold, by problem, i and j; and
    the index at which each problem's start, with their number last."""
    starts = np.zeros(problems.count + 1, np.int64)
    cdef int64_t[::1] start = starts
    cdef Memory found = Memory(0)
    cdef Py_ssize_t k, n, m, capacity = 0
    cdef void *grown
    cdef pm_sum job = new_job(PM_SPARSE, False, NULL)
    cdef int status = 0
    job.threshold = threshold
    cdef pm_arena *arena = borrow_arena()
    with nogil:
        for k in range(problems.count):
            n, m = problems.c[k].n, problems.c[k].m
            # The probabilities of a row, and of a column, add up to 1 at most.
            job.room = <int64_t> (min(n, m) * min(<double> max(n, m), 1 / threshold + 1))
            if start[k] + job.room > capacity:
                capacity = 2 * start[k] + job.room
                grown = realloc(found.data, capacity * sizeof(pm_match))
                if grown == NULL:
                    status = PM_NO_MEMORY
                    break
                found.data = grown
            job.matches = <pm_match *> found.data + start[k]
            status = pm_align_for(isa_level()).sum(&scoring.c, problems.c + k, &job, arena)
            if status:
                break
            memmove(job.matches, job.matches + job.room - job.match_count,
                    job.match_count * sizeof(pm_match))
            start[k + 1] = start[k] + job.match_count
    finish(arena, status)
    cdef cnp.ndarray matches = np.empty(start[problems.count], MATCH)
    memmove(cnp.PyArray_DATA(matches), found.data, len(matches) * sizeof(pm_match))
    return matches, starts


def ordered_products(Scoring scoring, Problems problems, const double[::1] scale,
                     const int32_t[::1] feature, int features, bint exact):
    """Return the sum of what PM_COVARIANCE gives of each problem."""
    cdef int padded = (features + 7) // 8 * 8
    result = np.zeros((padded, padded))
    cdef pm_sum job = new_job(PM_COVARIANCE, exact, <double *> cnp.PyArray_DATA(result))
    job.feature, job.features = &feature[0], padded
    cdef Py_ssize_t k
    cdef int status = 0
    cdef pm_arena *arena = borrow_arena()
    with nogil:
        for k in range(problems.count):
            job.scale = scale[k]
            if job.scale and not status:
                status = pm_align_for(isa_level()).sum(&scoring.c, problems.c + k, &job, arena)
    finish(arena, status)
    return result[:features, :features]


def probabilities(Scoring scoring, bytes a, bytes b, list residues, cnp.ndarray reference):
    """Return what PM_CONFIDENCE gives, or without a reference what PM_MATRIX gives."""
    cdef pm_problem problem = whole_problem(a, b, residues, 0)
    problem.reference = NULL if reference is None else <int32_t *> cnp.PyArray_DATA(reference)
    result = np.empty([len(a), len(b)] if reference is None else [len(a) + len(b)])
    cdef pm_sum job = new_job(PM_MATRIX if reference is None else PM_CONFIDENCE, True,
                              <double *> cnp.PyArray_DATA(result))
    run_sum(scoring, &problem, &job)
    return result


cdef Memory list_sequences(list sequences, list residues, const int64_t[::1] chosen, int64_t stride):
    cdef Memory memory = Memory(chosen.shape[0] * sizeof(pm_sequence))
    cdef bytes letters
    for k in range(chosen.shape[0]):
        letters = sequences[chosen[k]]
        (<pm_sequence *> memory.data)[k] = pm_sequence(
            letters, len(letters), <float *> item(residues, chosen[k]), chosen[k] * stride)
    return memory


def fill_scores(Scoring scoring, list queries, list query_residues, const int64_t[::1] rows,
                list targets, list target_residues, const int64_t[::1] columns, cnp.ndarray out):
    """Set out[rows, columns] to the best scores; `columns` lists the longest target first."""
    cdef Memory down = list_sequences(queries, query_residues, rows, out.shape[1])
    cdef Memory across = list_sequences(targets, target_residues, columns, 1)
    cdef double *scores = <double *> cnp.PyArray_DATA(out)
    cdef pm_arena *arena = borrow_arena()
    with nogil:
        status = pm_align_for(isa_level()).scores(
            &scoring.c, <pm_sequence *> down.data, rows.shape[0],
            <pm_sequence *> across.data, columns.shape[0], scores, arena)
    finish(arena, status)
