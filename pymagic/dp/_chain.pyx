"""Marshal arrays into the chain kernels; csrc/chain/chain.h describes every field."""

cimport numpy as cnp
from cpython.list cimport PyList_New, PyList_SET_ITEM
from cpython.ref cimport Py_INCREF
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcmp, memset

from pymagic.core._runtime cimport borrow_arena, isa_level, pm_arena, return_arena

cnp.import_array()

cdef extern from "chain/chain.h" nogil:
    enum:
        PM_MOST_STATES
        PM_AVX2

    ctypedef struct pm_chain:
        int labels, columns, states, width, stride, dense_rows, sparse_rows
        const int32_t *column_of_state
        const int32_t *label_of_column
        const int32_t *sparse_starts
        const int32_t *sparse_columns
        int64_t moves, size

    ctypedef struct pm_window:
        int alphabet, reach, patterns, taps, boxes, numbers, number_radius, number_row
        const int32_t *term_starts
        const int32_t *term_offsets
        const int32_t *term_codes
        const int32_t *tap_patterns
        const int32_t *tap_shifts
        const int32_t *tap_rows
        const int32_t *box_radii
        const int32_t *box_rows

    ctypedef struct pm_inputs:
        const int64_t *starts
        const pm_window *window
        const int32_t *symbols
        const double *numbers
        const int64_t *offsets
        const int32_t *attributes
        const double *values

    ctypedef struct pm_scores:
        const double *parts
        const int32_t *marks
        const double *bonus

    ctypedef struct pm_job:
        const pm_chain *chain
        const pm_inputs *inputs
        int64_t count, draws
        const int64_t *which
        const int64_t *places
        pm_scores weights, direction, probe
        double *totals
        double *expected
        double *probed
        const double *coefficients
        double *gradient
        int squares, memoryless
        double *table
        int32_t *path
        const uint64_t *seeds
        int32_t *samples
        const int64_t *spans
        int64_t links, chosen
        const int32_t *link_parts
        const int32_t *link_targets
        float *contrasts

    ctypedef int (*pm_kernel "pm_chain_kernel *")(const pm_job *job, pm_arena *arena) noexcept nogil

    ctypedef struct pm_chain_kernels:
        pm_kernel best, sums, count, steps, emissions, contrast

    const pm_chain_kernels *pm_chain_for(int level)
    void pm_arena_reset(pm_arena *arena)

cdef extern from *:
    """
    /* A subclass of list cannot be made at its full length, but it can take over a list's items. */
    static void swap_items(PyObject *a, PyObject *b) {
        PyListObject *x = (PyListObject *)a, *y = (PyListObject *)b;
        PyObject **items = x->ob_item;
        Py_ssize_t size = Py_SIZE(x), allocated = x->allocated;
        x->ob_item = y->ob_item, x->allocated = y->allocated, Py_SET_SIZE(x, Py_SIZE(y));
        y->ob_item = items, y->allocated = allocated, Py_SET_SIZE(y, size);
    }
    """
    void swap_items(object a, object b)

MOST_STATES = PM_MOST_STATES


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


def address_of(cnp.ndarray array not None):
    return <size_t> cnp.PyArray_DATA(array)


def padded(int count):
    """Round a number of columns up to whole vectors: of four doubles, or past 16, of eight."""
    return (count + 3) // 4 * 4 if count <= 16 else (count + 7) // 8 * 8


cdef class Chain:
    cdef pm_chain c
    cdef object held

    def __init__(self, column_of_state, label_of_column, dense_rows, sparse_starts, sparse_columns):
        self.held = column_of_state, label_of_column, sparse_starts, sparse_columns
        self.c.states, self.c.columns = len(column_of_state), len(label_of_column)
        self.c.labels = label_of_column.max() + 1
        self.c.stride, self.c.width = padded(self.c.states), padded(self.c.columns)
        self.c.column_of_state = ints(column_of_state)
        self.c.label_of_column = ints(label_of_column)
        self.c.dense_rows, self.c.sparse_rows = dense_rows, len(sparse_starts) - 1
        self.c.sparse_starts, self.c.sparse_columns = ints(sparse_starts), ints(sparse_columns)
        self.c.moves = (dense_rows + 1) * self.c.width + (len(sparse_columns) + 7) // 8 * 8
        self.c.size = self.c.moves + (self.c.stride + 2) * self.c.stride

    width = property(lambda self: (<Chain> self).c.width)
    stride = property(lambda self: (<Chain> self).c.stride)
    moves = property(lambda self: (<Chain> self).c.moves)
    size = property(lambda self: (<Chain> self).c.size)


cdef class Window:
    cdef pm_window c
    cdef object held

    def __init__(self, reach, term_starts, term_offsets, term_codes, taps, boxes, numbers):
        self.held = term_starts, term_offsets, term_codes, taps, boxes
        self.c.alphabet, self.c.reach = term_codes.shape[1], reach
        self.c.patterns = len(term_starts) - 1
        self.c.taps, self.c.boxes = taps.shape[1], boxes.shape[1]
        self.c.term_starts, self.c.term_offsets = ints(term_starts), ints(term_offsets)
        self.c.term_codes = ints(term_codes)
        self.c.tap_patterns, self.c.tap_shifts = ints(taps[0]), ints(taps[1])
        self.c.tap_rows = ints(taps[2])
        self.c.box_radii, self.c.box_rows = ints(boxes[0]), ints(boxes[1])
        self.c.numbers, self.c.number_radius, self.c.number_row = numbers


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

    def __len__(self):
        return len(self.starts) - 1

    @property
    def positions(self):
        return self.c.starts[len(self.starts) - 1]


cdef int fill_scores(pm_scores *scores, object given) except -1:
    if given is not None:
        scores.parts, scores.marks = doubles(given[0]), ints(given[1])
        scores.bonus = doubles(given[2])
    return 0


cdef const pm_chain_kernels *kernels_for(const pm_chain *chain):
    # Rows of 4 or 12 doubles do not fill the widest vectors.
    cdef int level = isa_level()
    if level > PM_AVX2 and (chain.width | chain.stride) % 8:
        level = PM_AVX2
    return pm_chain_for(level)


def run(
    str kernel, Chain chain not None, Inputs inputs not None, weights=None, *, which=None,
    places=None, direction=None, probe=None, expected=None, probed=None, coefficients=None,
    gradient=None, bint squares=False, bint memoryless=False, table=None, path=None, seeds=None,
    samples=None, spans=None, links=None, contrasts=None,
):
    """Run a kernel on the sequences `which`, or on all, and return its total for each."""
    cdef pm_job job
    memset(&job, 0, sizeof(job))
    if which is None:
        which, places = cnp.PyArray_Arange(0, len(inputs), 1, cnp.NPY_INT64), inputs.starts
    cdef cnp.npy_intp count = len(which)
    totals = cnp.PyArray_ZEROS(1, &count, cnp.NPY_FLOAT64, 0)
    job.chain, job.inputs, job.count = &chain.c, &inputs.c, count
    job.which, job.places = longs(which), longs(places)
    fill_scores(&job.weights, weights)
    fill_scores(&job.direction, direction)
    fill_scores(&job.probe, probe)
    job.totals, job.expected, job.probed = doubles(totals), doubles(expected), doubles(probed)
    job.coefficients, job.gradient = doubles(coefficients), doubles(gradient)
    job.squares, job.memoryless = squares, memoryless
    job.table, job.path = doubles(table), ints(path)
    job.seeds, job.samples = <uint64_t *> address(seeds, cnp.NPY_UINT64), ints(samples)
    job.draws = 0 if samples is None else samples.shape[1]
    if contrasts is not None:
        job.spans, job.links, job.chosen = longs(spans), len(links[0]), contrasts.shape[1]
        job.link_parts, job.link_targets = ints(links[0]), ints(links[1])
        job.contrasts = <float *> address(contrasts, cnp.NPY_FLOAT32)

    cdef const pm_chain_kernels *kernels = kernels_for(&chain.c)
    cdef pm_kernel function = (
        kernels.best if kernel == "best"
        else kernels.sums if kernel == "sums"
        else kernels.count if kernel == "count"
        else kernels.steps if kernel == "steps"
        else kernels.emissions if kernel == "emissions"
        else kernels.contrast
    )
    cdef pm_arena *arena = borrow_arena()
    cdef int status
    with nogil:
        status = function(&job, arena)
    return_arena(arena)
    if status:
        raise MemoryError
    return totals


cdef struct Tally:
    const uint8_t *weighted
    double *parts
    double *delayed
    double delay


cdef inline void nudge(Tally *tally, int64_t part, double amount) noexcept nogil:
    if tally.weighted[part]:
        tally.parts[part] += amount
        tally.delayed[part] += tally.delay * amount


cdef void nudge_path(
    Tally *tally, const pm_job *job, const int32_t *path, const int32_t *other, double rate
) noexcept nogil:
    """Add `rate` to each part of the job's one sequence along `path` that `other` lacks."""
    cdef const pm_chain *chain = job.chain
    cdef const pm_inputs *inputs = job.inputs
    cdef int64_t origin = inputs.starts[job.which[0]], t, k, entry, row
    cdef int64_t length = inputs.starts[job.which[0] + 1] - origin
    cdef double amount
    for t in range(length):
        if path[t] != other[t] or (t and path[t - 1] != other[t - 1]):
            row = path[t - 1] if t else chain.stride
            nudge(tally, chain.moves + row * chain.stride + path[t], rate)
        if path[t] == other[t]:
            continue
        if t + 1 == length:
            nudge(tally, chain.moves + (chain.stride + 1) * chain.stride + path[t], rate)
        for k in range(inputs.offsets[origin + t], inputs.offsets[origin + t + 1]):
            row, amount = inputs.attributes[k], rate * inputs.values[k] if inputs.values else rate
            if row >= chain.dense_rows:
                row -= chain.dense_rows
                for entry in range(chain.sparse_starts[row], chain.sparse_starts[row + 1]):
                    if chain.sparse_columns[entry] == path[t]:
                        nudge(tally, (chain.dense_rows + 1) * chain.width + entry, amount)
            elif row >= 0:
                nudge(tally, row * chain.width + path[t], amount)


def perceptron_pass(
    Chain chain not None, Inputs inputs not None, const int64_t[::1] which,
    const double[::1] rates, reference, const uint8_t[::1] weighted, parts, delayed,
):
    """Decode each sequence of `which` in turn, and move `parts` from its path to the reference's.

    `delayed` gains each change times the number of sequences before it. A state must be a label,
    and the attributes listed. Return the number of paths that were wrong.
    """
    cdef pm_job job
    cdef Tally tally = Tally(&weighted[0], doubles(parts), doubles(delayed), 0)
    cdef int64_t place = 0, item, origin, mistakes = 0
    cdef double total
    cdef cnp.npy_intp room = inputs.positions + 1
    path = cnp.PyArray_ZEROS(1, &room, cnp.NPY_INT32, 0)
    memset(&job, 0, sizeof(job))
    job.chain, job.inputs, job.count, job.places = &chain.c, &inputs.c, 1, &place
    job.weights.parts, job.totals, job.path = tally.parts, &total, ints(path)
    cdef const int32_t *truth = ints(reference)
    cdef pm_kernel best = kernels_for(&chain.c).best
    cdef pm_arena *arena = borrow_arena()
    cdef int status = 0
    with nogil:
        for item in range(which.shape[0]):
            job.which, origin, tally.delay = &which[item], inputs.c.starts[which[item]], item
            pm_arena_reset(arena)
            status = best(&job, arena)
            if status:
                break
            if memcmp(job.path, truth + origin, 4 * (inputs.c.starts[which[item] + 1] - origin)):
                nudge_path(&tally, &job, truth + origin, job.path, rates[item])
                nudge_path(&tally, &job, job.path, truth + origin, -rates[item])
                mistakes += 1
    return_arena(arena)
    if status:
        raise MemoryError
    return mistakes


def add_at(double[::1] target, const int32_t[::1] to, const double[::1] source,
           const int32_t[::1] origin):
    """Add source[origin[k]] to target[to[k]] for every k."""
    cdef Py_ssize_t k
    with nogil:
        for k in range(to.shape[0]):
            target[to[k]] += source[origin[k]]


def name_paths(cls, batch, tuple names not None, path, starts):
    """Cut `path` at `starts` into lists of names, of class `cls`, that know their batch."""
    cdef const int32_t *codes = ints(path)
    cdef const int64_t *cuts = longs(starts)
    cdef Py_ssize_t i, t, length
    cdef list results = []
    for i in range(len(starts) - 1):
        length = cuts[i + 1] - cuts[i]
        result, items = list.__new__(cls), PyList_New(length)
        for t in range(length):
            name = names[codes[cuts[i] + t]]
            Py_INCREF(name)
            PyList_SET_ITEM(items, t, name)
        swap_items(result, items)
        result._batch, result._index = batch, i
        results.append(result)
    return results
