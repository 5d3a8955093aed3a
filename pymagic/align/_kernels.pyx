"""Marshals arrays for the C alignment kernels, and drops the GIL. Callers check the input."""

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t, intptr_t, uint8_t, uint64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memset

from pymagic.core._runtime cimport borrow_arena, isa_level, pm_arena, return_arena

import numpy as np
from Bio.Align import Alignment

cnp.import_array()

cdef extern from "align/align.h" nogil:
    enum:
        PM_TYPE_COUNT
        PM_COUNTS, PM_MATRIX, PM_CONFIDENCE, PM_DECODE, PM_SAMPLE, PM_COVARIANCE
    ctypedef struct pm_scoring:
        int letters, local, rank, tangent
        const double *scores
        const void *table[PM_TYPE_COUNT]
        double unit, largest, largest_extend, best_pair, best_gap
    ctypedef struct pm_problem:
        const uint8_t *a
        const uint8_t *b
        int n, m, first, last
        const int32_t *marks
        const float *traits[2]
        float *credit[2]
    ctypedef struct pm_path:
        uint8_t *steps
        int length, i, j
        double confidence
    ctypedef struct pm_sum:
        int want, exact, draws, features
        double *values
        pm_path *paths
        uint64_t seed
        const int32_t *feature
        double threshold, scale, log_partition, expected_slope
    ctypedef struct pm_sequence:
        const uint8_t *letters
        int length
        const float *traits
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


cdef class Scoring:
    """The scores of the parts in every number type, as `scoring.py` lays them out."""

    cdef pm_scoring c
    cdef object arrays

    def __init__(self, int letters, cnp.ndarray scores, list tables, bint local, int rank,
                 bint tangent, double unit, double largest, double largest_extend,
                 double best_pair, double best_gap):
        self.c.local, self.c.rank = local, rank
        self.arrays = (scores, tables)
        self.c.letters, self.c.tangent, self.c.unit = letters, tangent, unit
        self.c.largest, self.c.largest_extend = largest, largest_extend
        self.c.best_pair, self.c.best_gap = best_pair, best_gap
        self.c.scores = <const double *> cnp.PyArray_DATA(scores)
        for index, table in enumerate(tables):
            self.c.table[<int> index] = NULL if table is None else cnp.PyArray_DATA(table)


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
    """Pairs of encoded sequences, with marks for each pair, and `traits` and `credit` for each
    sequence in turn, where the work needs them."""

    cdef pm_problem *c
    cdef Py_ssize_t count
    cdef size_t letters
    cdef object owners

    def __init__(self, list firsts, list seconds, list marks=None, list traits=None,
                 list credit=None):
        cdef Memory memory = Memory(len(firsts) * sizeof(pm_problem))
        self.owners = (memory, firsts, seconds, marks, traits, credit)
        self.c, self.count = <pm_problem *> memory.data, len(firsts)
        for k in range(self.count):
            self.c[k] = whole_problem(firsts[k], seconds[k], traits, 2 * k)
            self.c[k].marks = <int32_t *> item(marks, k)
            self.c[k].credit[0] = <float *> item(credit, 2 * k)
            self.c[k].credit[1] = <float *> item(credit, 2 * k + 1)
            self.letters += self.c[k].n + self.c[k].m


cdef inline void *item(list arrays, Py_ssize_t index) noexcept:
    return NULL if arrays is None else cnp.PyArray_DATA(<cnp.ndarray> arrays[index])


cdef inline pm_problem whole_problem(bytes a, bytes b, list traits, Py_ssize_t index) noexcept:
    cdef pm_problem problem
    memset(&problem, 0, sizeof(problem))
    problem.a, problem.b, problem.n, problem.m = a, b, len(a), len(b)
    problem.first = problem.last = 1
    problem.traits[0] = <float *> item(traits, index)
    problem.traits[1] = <float *> item(traits, index + 1)
    return problem


cdef inline pm_sum new_job(int want, bint exact, double *values) noexcept nogil:
    cdef pm_sum job
    memset(&job, 0, sizeof(job))
    job.want, job.exact, job.values = want, exact, values
    return job


cdef int finish(pm_arena *arena, int status) except -1:
    return_arena(arena)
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


cdef object make_alignment(Method method, const pm_path *path, double score, first, second):
    cdef cnp.npy_intp shape[2]
    shape[0], shape[1] = 2, pm_path_corner_count(path)
    cdef cnp.ndarray corners = cnp.PyArray_EMPTY(2, shape, cnp.NPY_INTP, 0)
    pm_path_corners(path, <int> shape[1], <intptr_t *> cnp.PyArray_DATA(corners))
    alignment = Alignment([first, second], corners)
    alignment.score = score
    if method == POSTERIOR:
        alignment.confidence = path.confidence
    return alignment


def align(Scoring scoring, bytes a, bytes b, list traits, str method, double threshold, first,
          second):
    cdef pm_problem problem = whole_problem(a, b, traits, 0)
    cdef Method chosen = METHODS[method]
    cdef Memory steps = Memory(problem.n + problem.m)
    cdef pm_path path
    path.steps = <uint8_t *> steps.data
    cdef pm_arena *arena = borrow_arena()
    with nogil:
        status = find_path(chosen, &scoring.c, &problem, &path, threshold, 1, 0, arena)
    finish(arena, status)
    score = pm_path_score(&scoring.c, &problem, &path, NULL)
    return make_alignment(chosen, &path, score, first, second)


def path_score(Scoring scoring, bytes a, bytes b, list traits, int i, int j, cnp.ndarray steps):
    cdef pm_problem problem = whole_problem(a, b, traits, 0)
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
                    self.c[d].steps = steps
                    steps += problems.c[k].n + problems.c[k].m
                status = find_path(self.method, &scoring.c, problems.c + k, self.c + k * draws,
                                   threshold, draws, seeds[k] if seeded else 0, arena)
                if status:
                    break
                for d in range(k * draws, (k + 1) * draws):
                    self.scores[d] = pm_path_score(&scoring.c, problems.c + k, self.c + d, NULL)
        finish(arena, status)

    def alignments(self, list firsts, list seconds):
        cdef Py_ssize_t d
        return [
            make_alignment(self.method, self.c + d, self.scores[d], firsts[d // self.draws],
                           seconds[d // self.draws])
            for d in range(self.problems.count * self.draws)
        ]

    def counts(self):
        """Return the parts of each path, a row each; the last column counts marked cells."""
        result = new_counts(self.scoring, self.problems.count * self.draws)
        cdef double[:, ::1] out = result
        cdef Py_ssize_t d
        with nogil:
            for d in range(out.shape[0]):
                pm_path_score(&self.scoring.c, self.problems.c + d // self.draws, self.c + d,
                              &out[d, 0])
        return result


cdef object new_counts(Scoring scoring, Py_ssize_t rows):
    return np.zeros((rows, len(scoring.arrays[0])))


def sums(Scoring scoring, Problems problems, bint agree, bint exact):
    """Return a row of log Z and one of expected slopes; and each problem's PM_COUNTS."""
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
            total[0, k], total[1, k] = job.log_partition, job.expected_slope
    finish(arena, status)
    return totals, counts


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


def probabilities(Scoring scoring, bytes a, bytes b, list traits, cnp.ndarray marks):
    """Return what PM_CONFIDENCE gives, or without marks what PM_MATRIX gives."""
    cdef pm_problem problem = whole_problem(a, b, traits, 0)
    problem.marks = NULL if marks is None else <int32_t *> cnp.PyArray_DATA(marks)
    result = np.empty([len(a), len(b)] if marks is None else [len(a) + len(b)])
    cdef pm_sum job = new_job(PM_MATRIX if marks is None else PM_CONFIDENCE, True,
                              <double *> cnp.PyArray_DATA(result))
    cdef pm_arena *arena = borrow_arena()
    with nogil:
        status = pm_align_for(isa_level()).sum(&scoring.c, &problem, &job, arena)
    finish(arena, status)
    return result


cdef Memory list_sequences(list sequences, list traits, const int64_t[::1] chosen, int64_t stride):
    cdef Memory memory = Memory(chosen.shape[0] * sizeof(pm_sequence))
    cdef bytes letters
    for k in range(chosen.shape[0]):
        letters = sequences[chosen[k]]
        (<pm_sequence *> memory.data)[k] = pm_sequence(
            letters, len(letters), <float *> item(traits, chosen[k]), chosen[k] * stride)
    return memory


def fill_scores(Scoring scoring, list queries, list query_traits, const int64_t[::1] rows,
                list targets, list target_traits, const int64_t[::1] columns, cnp.ndarray out):
    """Set out[rows, columns] to the best scores; `columns` lists the longest target first."""
    cdef Memory down = list_sequences(queries, query_traits, rows, out.shape[1])
    cdef Memory across = list_sequences(targets, target_traits, columns, 1)
    cdef double *scores = <double *> cnp.PyArray_DATA(out)
    cdef pm_arena *arena = borrow_arena()
    with nogil:
        status = pm_align_for(isa_level()).scores(
            &scoring.c, <pm_sequence *> down.data, rows.shape[0],
            <pm_sequence *> across.data, columns.shape[0], scores, arena)
    finish(arena, status)
