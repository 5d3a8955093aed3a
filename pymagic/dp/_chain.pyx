"""Pass arrays to the chain kernels; csrc/chain/chain.h describes every field."""

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcmp, memset

from pymagic.core._runtime cimport borrow_arena, isa_level, pm_arena, return_arena

cnp.import_array()

cdef extern from "chain/chain.h" nogil:
    enum:
        PM_MAX_STATES
        PM_AVX2

    ctypedef struct pm_chain:
        int labels, columns, states, width, stride, dense_rows, sparse_rows
        const int32_t *column_of_state
        const int32_t *label_of_column
        const int32_t *sparse_starts
        const int32_t *sparse_columns
        int64_t transitions, size

    ctypedef struct pm_window:
        int alphabet, reach, patterns, templates, compositions, numbers, number_radius, number_row
        const int32_t *term_starts
        const int32_t *term_offsets
        const int32_t *term_codes
        const int32_t *template_patterns
        const int32_t *template_shifts
        const int32_t *template_rows
        const int32_t *composition_radii
        const int32_t *composition_rows

    ctypedef struct pm_inputs:
        const int64_t *starts
        const pm_window *window
        const int32_t *symbols
        const double *numbers
        const int64_t *offsets
        const int32_t *attributes
        const double *values

    ctypedef struct pm_scores:
        const double *params
        const double *table
        const int32_t *table_rows

    ctypedef struct pm_job:
        const pm_chain *chain
        const pm_inputs *inputs
        int64_t count, draws
        const int64_t *indices
        const int64_t *output_starts
        pm_scores weights, direction, dot_with
        double *totals
        double *expected
        double *dots
        const double *coefficients
        double *gradient
        int variances, ignore_transitions
        double *table
        int32_t *path
        const uint64_t *seeds
        int32_t *samples
        const int64_t *spans
        int64_t links, features
        const int32_t *link_params
        const int32_t *link_features
        float *differences

    ctypedef int (*pm_kernel "pm_chain_kernel *")(const pm_job *job, pm_arena *arena) noexcept nogil

    ctypedef struct pm_chain_kernels:
        pm_kernel best, sums, count, local, emissions, sample_differences

    const pm_chain_kernels *pm_chain_for(int level)
    void pm_arena_reset(pm_arena *arena)

MAX_STATES = PM_MAX_STATES


cdef void *address(object array, int dtype) except? NULL:
    if array is None:
        return NULL
    if not (
        cnp.PyArray_Check(array)
        and cnp.PyArray_EquivTypenums(cnp.PyArray_TYPE(array), dtype)
        and cnp.PyArray_IS_C_CONTIGUOUS(array)
    ):
        raise TypeError("a kernel was given an array of the wrong type")
    return cnp.PyArray_DATA(array)


cdef inline int32_t *ints(object array) except? NULL:
    return <int32_t *> address(array, cnp.NPY_INT32)


cdef inline int64_t *longs(object array) except? NULL:
    return <int64_t *> address(array, cnp.NPY_INT64)


cdef inline double *doubles(object array) except? NULL:
    return <double *> address(array, cnp.NPY_FLOAT64)


cdef int padded(int count):
    """Round a number of columns up to whole vectors: of four doubles, or past 16, of eight."""
    return (count + 3) // 4 * 4 if count <= 16 else (count + 7) // 8 * 8


cdef class Chain:
    cdef pm_chain c
    cdef object arrays

    def __init__(self, column_of_state, label_of_column, dense_rows, sparse_starts, sparse_columns):
        self.arrays = column_of_state, label_of_column, sparse_starts, sparse_columns
        self.c.states, self.c.columns = len(column_of_state), len(label_of_column)
        self.c.labels = label_of_column.max() + 1
        self.c.stride, self.c.width = padded(self.c.states), padded(self.c.columns)
        self.c.column_of_state = ints(column_of_state)
        self.c.label_of_column = ints(label_of_column)
        self.c.dense_rows, self.c.sparse_rows = dense_rows, len(sparse_starts) - 1
        self.c.sparse_starts, self.c.sparse_columns = ints(sparse_starts), ints(sparse_columns)
        self.c.transitions = (dense_rows + 1) * self.c.width + (len(sparse_columns) + 7) // 8 * 8
        self.c.size = self.c.transitions + (self.c.stride + 2) * self.c.stride

    width = property(lambda self: (<Chain> self).c.width)
    stride = property(lambda self: (<Chain> self).c.stride)
    transitions = property(lambda self: (<Chain> self).c.transitions)
    size = property(lambda self: (<Chain> self).c.size)

    def empty(self):
        """Return an unset parameter vector, aligned so that no load straddles two cache lines."""
        cdef cnp.npy_intp size = self.c.size + 7
        memory = cnp.PyArray_EMPTY(1, &size, cnp.NPY_FLOAT64, 0)
        return memory[-<size_t> cnp.PyArray_DATA(memory) % 64 // 8 :][: self.c.size]

    def transition_table(self, params):
        """Return a view with a row for each padded state, then the start and the end."""
        return params[self.c.transitions :].reshape(-1, self.c.stride)


cdef class Window:
    cdef pm_window c
    cdef tuple arguments

    def __init__(
        self, reach, term_starts, term_offsets, term_codes, templates, compositions, numbers
    ):
        self.arguments = (
            reach, term_starts, term_offsets, term_codes, templates, compositions, numbers
        )
        self.c.alphabet, self.c.reach = term_codes.shape[1], reach
        self.c.patterns = len(term_starts) - 1
        self.c.templates, self.c.compositions = templates.shape[1], compositions.shape[1]
        self.c.term_starts, self.c.term_offsets = ints(term_starts), ints(term_offsets)
        self.c.term_codes = ints(term_codes)
        self.c.template_patterns, self.c.template_shifts = ints(templates[0]), ints(templates[1])
        self.c.template_rows = ints(templates[2])
        self.c.composition_radii = ints(compositions[0])
        self.c.composition_rows = ints(compositions[1])
        self.c.numbers, self.c.number_radius, self.c.number_row = numbers

    def __reduce__(self):
        return Window, self.arguments


cdef class Inputs:
    cdef pm_inputs c
    cdef readonly object starts, window, symbols, numbers, offsets, attributes, values

    def __init__(
        self, starts, Window window=None, symbols=None, numbers=None, offsets=None,
        attributes=None, values=None,
    ):
        self.starts, self.window, self.symbols, self.numbers = starts, window, symbols, numbers
        self.offsets, self.attributes, self.values = offsets, attributes, values
        self.c.starts = longs(starts)
        if window is not None:
            self.c.window = &window.c
        self.c.symbols, self.c.numbers = ints(symbols), doubles(numbers)
        self.c.offsets, self.c.attributes = longs(offsets), ints(attributes)
        self.c.values = doubles(values)

    def __reduce__(self):
        lists = self.offsets, self.attributes, self.values
        return Inputs, (self.starts, self.window, self.symbols, self.numbers, *lists)

    def __len__(self):
        return len(self.starts) - 1

    @property
    def positions(self):
        return self.c.starts[len(self.starts) - 1]


cdef int fill_scores(pm_scores *scores, object given) except -1:
    if given is not None:
        scores.params, scores.table = doubles(given[0]), doubles(given[1])
        scores.table_rows = ints(given[2])
    return 0


cdef const pm_chain_kernels *kernels_for(const pm_chain *chain):
    # Rows of 4 or 12 doubles do not fill the widest vectors.
    cdef int level = isa_level()
    if level > PM_AVX2 and (chain.width | chain.stride) % 8:
        level = PM_AVX2
    return pm_chain_for(level)


def run(
    str kernel, Chain chain not None, Inputs inputs not None, weights=None, *, indices=None,
    output_starts=None, direction=None, dot_with=None, expected=None, dots=None,
    coefficients=None, gradient=None, bint variances=False, bint ignore_transitions=False,
    table=None, path=None, seeds=None, samples=None, spans=None, links=None, differences=None,
):
    """Run a kernel on the sequences `indices`, or on all, and return its total for each."""
    cdef pm_job job
    memset(&job, 0, sizeof(job))
    if indices is None:
        indices = cnp.PyArray_Arange(0, len(inputs), 1, cnp.NPY_INT64)
        output_starts = inputs.starts
    cdef cnp.npy_intp count = len(indices)
    totals = cnp.PyArray_ZEROS(1, &count, cnp.NPY_FLOAT64, 0)
    job.chain, job.inputs, job.count = &chain.c, &inputs.c, count
    job.indices, job.output_starts = longs(indices), longs(output_starts)
    fill_scores(&job.weights, weights)
    fill_scores(&job.direction, direction)
    fill_scores(&job.dot_with, dot_with)
    job.totals, job.expected, job.dots = doubles(totals), doubles(expected), doubles(dots)
    job.coefficients, job.gradient = doubles(coefficients), doubles(gradient)
    job.variances, job.ignore_transitions = variances, ignore_transitions
    job.table, job.path = doubles(table), ints(path)
    job.seeds, job.samples = <uint64_t *> address(seeds, cnp.NPY_UINT64), ints(samples)
    job.draws = 0 if samples is None else samples.shape[1]
    if differences is not None:
        job.spans, job.links, job.features = longs(spans), len(links[0]), differences.shape[1]
        job.link_params, job.link_features = ints(links[0]), ints(links[1])
        job.differences = <float *> address(differences, cnp.NPY_FLOAT32)

    cdef const pm_chain_kernels *kernels = kernels_for(&chain.c)
    cdef pm_kernel function = (
        kernels.best if kernel == "best"
        else kernels.sums if kernel == "sums"
        else kernels.count if kernel == "count"
        else kernels.local if kernel == "local"
        else kernels.emissions if kernel == "emissions"
        else kernels.sample_differences
    )
    cdef pm_arena *arena = borrow_arena()
    cdef int status
    with nogil:
        status = function(&job, arena)
    return_arena(arena)
    if status:
        raise MemoryError
    return totals


cdef struct Update:
    const uint8_t *trainable
    double *params
    double *delayed
    double delay


cdef inline void update_weight(Update *update, int64_t index, double amount) noexcept nogil:
    if update.trainable[index]:
        update.params[index] += amount
        update.delayed[index] += update.delay * amount


cdef void update_path(
    Update *update, const pm_job *job, const int32_t *path, const int32_t *other, double rate
) noexcept nogil:
    """Add `rate` to the weights that `path` uses, wherever it differs from `other`."""
    cdef const pm_chain *chain = job.chain
    cdef const pm_inputs *inputs = job.inputs
    cdef int64_t origin = inputs.starts[job.indices[0]], t, k, entry, row
    cdef int64_t length = inputs.starts[job.indices[0] + 1] - origin
    cdef double amount
    for t in range(length):
        if path[t] != other[t] or (t and path[t - 1] != other[t - 1]):
            row = path[t - 1] if t else chain.stride
            update_weight(update, chain.transitions + row * chain.stride + path[t], rate)
        if path[t] == other[t]:
            continue
        if t + 1 == length:
            update_weight(update, chain.size - chain.stride + path[t], rate)
        for k in range(inputs.offsets[origin + t], inputs.offsets[origin + t + 1]):
            row, amount = inputs.attributes[k], rate * inputs.values[k] if inputs.values else rate
            if row >= chain.dense_rows:
                row -= chain.dense_rows
                for entry in range(chain.sparse_starts[row], chain.sparse_starts[row + 1]):
                    if chain.sparse_columns[entry] == path[t]:
                        update_weight(update, (chain.dense_rows + 1) * chain.width + entry, amount)
            elif row >= 0:
                update_weight(update, row * chain.width + path[t], amount)


def perceptron_pass(
    Chain chain not None, Inputs inputs not None, const int64_t[::1] indices,
    const double[::1] rates, reference, const uint8_t[::1] trainable, params, delayed,
):
    """Run the perceptron over the sequences `indices`, and return how many paths were wrong.

    It updates `params` in place, and adds each update times the number of sequences before it to
    `delayed`, from which the averaged weights follow. The attributes must come from lists, and
    each state must have its own column.
    """
    cdef pm_job job
    cdef Update update = Update(&trainable[0], doubles(params), doubles(delayed), 0)
    cdef int64_t place = 0, item, origin, mistakes = 0
    cdef double total
    cdef cnp.npy_intp room = inputs.positions + 1
    path = cnp.PyArray_ZEROS(1, &room, cnp.NPY_INT32, 0)
    memset(&job, 0, sizeof(job))
    job.chain, job.inputs, job.count, job.output_starts = &chain.c, &inputs.c, 1, &place
    job.weights.params, job.totals, job.path = update.params, &total, ints(path)
    cdef const int64_t *starts = inputs.c.starts
    cdef const int32_t *truth = ints(reference)
    cdef pm_kernel best = kernels_for(&chain.c).best
    cdef pm_arena *arena = borrow_arena()
    cdef int status = 0
    with nogil:
        for item in range(indices.shape[0]):
            job.indices, origin, update.delay = &indices[item], starts[indices[item]], item
            pm_arena_reset(arena)
            status = best(&job, arena)
            if status:
                break
            if memcmp(job.path, truth + origin, 4 * (starts[indices[item] + 1] - origin)):
                update_path(&update, &job, truth + origin, job.path, rates[item])
                update_path(&update, &job, job.path, truth + origin, -rates[item])
                mistakes += 1
    return_arena(arena)
    if status:
        raise MemoryError
    return mistakes
