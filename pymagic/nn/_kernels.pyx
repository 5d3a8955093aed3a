"""Marshals sequences for the convolution kernel, and drops the GIL."""

cimport numpy as cnp
from libc.math cimport fabsf
from libc.stdint cimport uint8_t
from libc.string cimport memcpy, memset

from pymagic.core._runtime cimport isa_level

cnp.import_array()

cdef extern from "network/network.h" nogil:
    ctypedef struct pm_layer:
        int taps, dilation, inputs, outputs, rectified, residual
        const float *weights
        const float *bias
    ctypedef struct pm_network_kernels:
        void (*convolve)(const pm_layer *, const uint8_t *, const float *, const float *, int,
                         float *) noexcept nogil
    const pm_network_kernels *pm_network_for(int level)


cdef inline void *data(object array) noexcept:
    return cnp.PyArray_DATA(<cnp.ndarray> array)


cdef inline cnp.ndarray room(cnp.npy_intp size):
    return cnp.PyArray_EMPTY(1, &size, cnp.NPY_UINT8, 0)


cdef list new_planes(cnp.npy_intp rows, list widths):
    """Zeros, from one block: malloc would hand several back to the system after every call."""
    cdef cnp.npy_intp shape[2]
    cdef cnp.npy_intp size = rows * <Py_ssize_t> sum(widths)
    block = cnp.PyArray_ZEROS(1, &size, cnp.NPY_FLOAT32, 0)
    cdef float *start = <float *> data(block)
    cdef list planes = []
    for width in widths:
        shape[0], shape[1] = rows, width
        plane = cnp.PyArray_SimpleNewFromData(2, shape, cnp.NPY_FLOAT32, start)
        cnp.set_array_base(plane, block)
        planes.append(plane)
        start += shape[0] * shape[1]
    return planes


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
    """A network with its weights, as `pymagic.nn` describes it."""

    cdef pm_layer *c
    cdef int count, margin
    cdef object owners

    def __init__(self, list layers, list weights, list biases, int margin):
        self.owners = (room(len(layers) * sizeof(pm_layer)), weights, biases)
        self.c, self.count, self.margin = <pm_layer *> data(self.owners[0]), len(layers), margin
        for k, layer in enumerate(layers):
            self.c[<int> k] = pm_layer(
                layer.taps, layer.dilation, layer.inputs, layer.outputs, layer.rectified,
                layer.residual, <float *> data(weights[k]), <float *> data(biases[k]))

    def run(self, list sequences, keep=()):
        """Return the input and each layer's output, and the rows that each sequence takes."""
        cdef Py_ssize_t s, k, t, count = len(sequences), rows = self.margin
        memory = room(2 * count * sizeof(Py_ssize_t) + 2 * (self.count + 1) * sizeof(void *))
        cdef Py_ssize_t *starts = <Py_ssize_t *> data(memory)
        cdef Py_ssize_t *lengths = starts + count
        cdef float **planes = <float **> (lengths + count)
        cdef float **masks = planes + self.count + 1
        for s in range(count):
            starts[s], lengths[s] = rows, len(sequences[s])
            rows += lengths[s] + self.margin

        cdef uint8_t *letters = NULL
        cdef int width = self.c[0].inputs, outputs = self.c[self.count - 1].outputs
        widths = [self.c[k].outputs for k in range(self.count)]
        if count and isinstance(sequences[0], bytes):
            arrays = [room(rows), *new_planes(rows, widths)]
            letters = <uint8_t *> data(arrays[0])
            memset(letters, width - 1, rows)
            for s in range(count):
                memcpy(letters + starts[s], <char *> sequences[s], lengths[s])
        else:
            arrays = new_planes(rows, [width, *widths])
            for s in range(count):
                vectors = singles(sequences[s], lengths[s], width)
                memcpy(<float *> data(arrays[0]) + starts[s] * width, data(vectors),
                       lengths[s] * width * sizeof(float))
        kept = [singles(keep[k], rows - 2 * self.margin, self.c[k].outputs) for k in range(len(keep))]
        for k in range(self.count + 1):
            planes[k] = <float *> data(arrays[k])
            masks[k] = <float *> data(kept[k]) if k < len(kept) else NULL

        with nogil:
            for s in range(count):
                for k in range(self.count):
                    pm_network_for(isa_level()).convolve(
                        self.c + k, letters + starts[s] if letters and k == 0 else NULL,
                        NULL if letters and k == 0 else planes[k] + starts[s] * self.c[k].inputs,
                        masks[k] + (starts[s] - self.margin) * self.c[k].outputs if masks[k] else NULL,
                        <int> lengths[s], planes[k + 1] + starts[s] * self.c[k].outputs)
                for t in range(starts[s], starts[s] + lengths[s] if letters else 0):
                    if letters[t] == width - 1:
                        memset(planes[self.count] + t * outputs, 0, outputs * sizeof(float))
        return arrays, [slice(starts[s], starts[s] + lengths[s]) for s in range(count)]
