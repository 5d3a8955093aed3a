"""Call the grammar kernels on one sequence. `pymagic.dp.parsing` describes the arguments."""

cimport numpy as cnp
from libc.stdint cimport int32_t, uint8_t, uint64_t
from libc.string cimport memset

from pymagic.core._runtime cimport borrow_arena, isa_level, pm_arena, return_arena

cnp.import_array()

cdef extern from "grammar/grammar.h" nogil:
    ctypedef struct pm_rule:
        pass
    ctypedef struct pm_factor:
        pass
    ctypedef struct pm_table:
        pass
    ctypedef struct pm_grammar:
        const pm_rule *rules
        const pm_factor *factors
        const pm_table *tables
        int rule_count, factor_count, table_count, part_count, longest_skip
        int min_hairpin, pairable
        const double *scores
        const double *odds
    ctypedef struct pm_problem:
        const uint8_t *codes
        const int32_t *constraints
        int length, width, max_span, stride, rank
        const float *opening
        const float *closing
        const double *pair_scores
        const double *part_values
        const double *pair_values
    ctypedef struct pm_results:
        double total, expected
        double *counts
        double *probabilities
        double *part_covariances
        double *pair_covariances
        int samples
        uint64_t seed
        int32_t *partners
        double *parse_scores
        double *parse_counts
    ctypedef struct pm_grammar_kernels:
        int (*parse)(
            const pm_grammar *, const pm_problem *, pm_results *, pm_arena *, int *
        ) noexcept nogil
    const pm_grammar_kernels *pm_grammar_for(int level)
    int PM_NO_MEMORY


cdef void *data(cnp.ndarray array, int dtype, Py_ssize_t size) except? NULL:
    """The memory of an array of this type and size, or NULL for None."""
    if array is None:
        return NULL
    if not (
        cnp.PyArray_TYPE(array) == dtype
        and cnp.PyArray_IS_C_CONTIGUOUS(array)
        and cnp.PyArray_SIZE(array) == size
    ):
        raise ValueError("an array has the wrong type or size for the grammar kernels")
    return cnp.PyArray_DATA(array)


cdef double *doubles(array, Py_ssize_t size) except? NULL:
    return <double *> data(array, cnp.NPY_FLOAT64, size)


def parse(
    scored,
    problem,
    int semiring,
    *,
    part_values=None,
    pair_values=None,
    counts=None,
    probabilities=None,
    part_covariances=None,
    pair_covariances=None,
    partners=None,
    parse_scores=None,
    parse_counts=None,
    uint64_t seed=0,
):
    """Fill the arrays given, and return the total, E[u] and the semiring that was used."""
    cdef pm_grammar p
    cdef pm_problem s
    cdef pm_results out
    memset(&out, 0, sizeof(out))

    grammar, scores, odds = scored
    rules, factors, tables = grammar.rules, grammar.factors, grammar.tables
    p.rule_count, p.factor_count, p.table_count = len(rules), len(factors), len(tables)
    p.part_count, p.pairable = len(scores), grammar.pairable
    p.rules = <pm_rule *> data(rules, cnp.NPY_INT32, p.rule_count * sizeof(pm_rule) // 4)
    p.factors = <pm_factor *> data(factors, cnp.NPY_INT32, p.factor_count * sizeof(pm_factor) // 4)
    p.tables = <pm_table *> data(tables, cnp.NPY_INT32, p.table_count * sizeof(pm_table) // 4)
    p.longest_skip, p.min_hairpin = grammar.longest_skip, grammar.min_hairpin
    p.scores, p.odds = doubles(scores, p.part_count), doubles(odds, p.part_count)

    codes, span, constraints, opening, closing, pair_scores = problem
    cdef Py_ssize_t n = len(codes)
    s.length, s.max_span = n, min(n, span)
    s.width = s.max_span if grammar.banded else n
    s.stride = n if s.max_span == n else s.max_span - 1
    cdef Py_ssize_t pairs = n * s.max_span
    s.codes = <uint8_t *> data(codes, cnp.NPY_UINT8, n)
    s.constraints = <int32_t *> data(constraints, cnp.NPY_INT32, n)
    s.rank = 0 if closing is None else len(closing)
    s.opening = <float *> data(opening, cnp.NPY_FLOAT32, n * s.rank)
    s.closing = <float *> data(closing, cnp.NPY_FLOAT32, n * s.rank)
    s.pair_scores, s.pair_values = doubles(pair_scores, pairs), doubles(pair_values, pairs)
    s.part_values = doubles(part_values, p.part_count)

    out.counts, out.probabilities = doubles(counts, p.part_count), doubles(probabilities, pairs)
    out.part_covariances = doubles(part_covariances, p.part_count)
    out.pair_covariances = doubles(pair_covariances, pairs)
    out.samples, out.seed = 0 if partners is None else len(partners), seed
    out.partners = <int32_t *> data(partners, cnp.NPY_INT32, out.samples * n)
    out.parse_scores = doubles(parse_scores, out.samples)
    out.parse_counts = doubles(parse_counts, p.part_count)

    cdef const pm_grammar_kernels *kernels = pm_grammar_for(isa_level())
    cdef pm_arena *arena = borrow_arena()
    cdef int status
    with nogil:
        status = kernels.parse(&p, &s, &out, arena, &semiring)
    return_arena(arena)
    if status == PM_NO_MEMORY:
        raise MemoryError(f"not enough memory to fold {n} bases")
    return out.total, out.expected, semiring
