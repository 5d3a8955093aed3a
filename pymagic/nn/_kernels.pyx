"""Marshals sequences for the convolution kernel, and drops the GIL."""

cimport numpy as cnp
from libc.math cimport fabsf
from libc.stdint cimport uint8_t
from libc.string cimport memcpy, memset

from pymagic.core._runtime cimport isa_level

cnp.import_array()

cdef extern from "network/network.h" nogil:
    ctypedef struct pm_layer:
        int kernel_size, dilation, inputs, outputs, relu, residual
        const float *weights
        const float *bias
    ctypedef struct pm_network_kernels:
        void (*convolve)(const pm_layer *, const uint8_t *, const float *, const float *, int,
                         float *) noexcept nogil
    const pm_network_kernels *pm_network_for(int level)


cdef inline void *data(object array) noexcept:
    return cnp.PyArray_DATA(<cnp.ndarray> array)


cdef inline cnp.ndarray allocate(cnp.npy_intp size):
    return cnp.PyArray_EMPTY(1, &size, cnp.NPY_UINT8, 0)


cdef list zeroed_arrays(cnp.npy_intp rows, list widths):
    """Zeros, from one block: malloc would hand several back to the system after every call."""
    cdef cnp.npy_intp shape[2]
    cdef cnp.npy_intp size = rows * <Py_ssize_t> sum(widths)
    block = cnp.PyArray_ZEROS(1, &size, cnp.NPY_FLOAT32, 0)
    cdef float *start = <float *> data(block)
    cdef list arrays = []
    for width in widths:
        shape[0], shape[1] = rows, width
        array = cnp.PyArray_SimpleNewFromData(2, shape, cnp.NPY_FLOAT32, start)
        cnp.set_array_base(array, block)
        arrays.append(array)
        start += shape[0] * shape[1]
    return arrays


def bounded(values, float limit):
    """Whether every entry of a matrix is a number within ±limit."""
    cdef cnp.ndarray array = singles(values, len(values), (<cnp.ndarray?> values).shape[1])
    cdef const float *x = <float *> data(array)
    cdef Py_ssize_t k
    cdef bint inside = True
    for k in range(cnp.PyArray_SIZE(array)):
        inside &= fabsf(x[k]) <= limit
    return inside


cdef cnp.ndarray singles(object values, cnp.npy_intp rows, cnp.npy_intp columns):
    cdef cnp.ndarray array = cnp.PyArray_FROMANY(
        values, cnp.NPY_FLOAT32, 2, 2, cnp.NPY_ARRAY_IN_ARRAY | cnp.NPY_ARRAY_FORCECAST)
    if array.shape[0] != rows or array.shape[1] != columns:
        raise ValueError("an array does not fit the network")
    return array


cdef class Layers:
    """A network with its weights, as `pymagic.nn.network` describes it."""

    cdef pm_layer *c
    cdef int count, padding
    cdef object owners

    def __init__(self, list layers, list kernels, list biases, int padding):
        self.owners = (allocate(len(layers) * sizeof(pm_layer)), kernels, biases)
        self.c, self.count, self.padding = <pm_layer *> data(self.owners[0]), len(layers), padding
        for k, layer in enumerate(layers):
            self.c[<int> k] = pm_layer(
                layer.kernel_size, layer.dilation, layer.inputs, layer.outputs, layer.relu,
                layer.residual, <float *> data(kernels[k]), <float *> data(biases[k]))

    def forward(self, list sequences, dict masks, int first_kept):
        """Return the input and each layer's output, and the rows that each sequence takes.

        Entries 1 to `first_kept` - 1 are None: those layers take turns in two scratch arrays.
        """
        cdef Py_ssize_t s, k, t, count = len(sequences), rows = self.padding, longest = 0
        memory = allocate(2 * count * sizeof(Py_ssize_t) + 2 * self.count * sizeof(void *))
        cdef Py_ssize_t *starts = <Py_ssize_t *> data(memory)
        cdef Py_ssize_t *lengths = starts + count
        cdef float **kept = <float **> (lengths + count)
        cdef float **dropout = kept + self.count
        for s in range(count):
            starts[s], lengths[s] = rows, len(sequences[s])
            rows += lengths[s] + self.padding
            longest = max(longest, lengths[s])

        cdef uint8_t *letters = NULL
        cdef int width = self.c[0].inputs, widest = 0, dropped = max(first_kept - 1, 0)
        widths = [self.c[k].outputs for k in range(dropped, self.count)]
        if count and isinstance(sequences[0], bytes):
            arrays = [allocate(rows), *zeroed_arrays(rows, widths)]
            letters = <uint8_t *> data(arrays[0])
            memset(letters, width - 1, rows)
            for s in range(count):
                memcpy(letters + starts[s], <char *> sequences[s], lengths[s])
        else:
            arrays = zeroed_arrays(rows, [width, *widths])
            for s in range(count):
                vectors = singles(sequences[s], lengths[s], width)
                memcpy(<float *> data(arrays[0]) + starts[s] * width, data(vectors),
                       lengths[s] * width * sizeof(float))
        arrays[1:1] = [None] * dropped
        checked = {k: singles(mask, rows, self.c[k].outputs) for k, mask in masks.items()}
        for k in range(self.count):
            kept[k] = NULL if k < dropped else <float *> data(arrays[k + 1])
            dropout[k] = <float *> data(checked[k]) if k in checked else NULL
            widest = max(widest, 0 if kept[k] else self.c[k].outputs)
        cdef Py_ssize_t half = (longest + 2 * self.padding) * widest, outputs = 0, edge
        scratch_array = allocate(2 * half * sizeof(float))
        cdef float *scratch = <float *> data(scratch_array)
        cdef float *given = <float *> data(arrays[0])
        cdef float *source
        cdef float *target

        with nogil:
            for s in range(count):
                target = NULL if letters else given + starts[s] * width
                for k in range(self.count):
                    source, outputs = target, self.c[k].outputs
                    if kept[k]:
                        target = kept[k] + starts[s] * outputs
                    else:
                        edge = self.padding * outputs
                        target = scratch + k % 2 * half + edge
                        memset(target - edge, 0, edge * sizeof(float))
                        memset(target + lengths[s] * outputs, 0, edge * sizeof(float))
                    pm_network_for(isa_level()).convolve(
                        self.c + k, NULL if source else letters + starts[s], source,
                        dropout[k] + starts[s] * outputs if dropout[k] else NULL,
                        <int> lengths[s], target)
                for t in range(lengths[s] if letters else 0):
                    if letters[starts[s] + t] == width - 1:
                        memset(target + t * outputs, 0, outputs * sizeof(float))
        return arrays, [slice(starts[s], starts[s] + lengths[s]) for s in range(count)]
