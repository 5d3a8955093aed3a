"""Marshals sequences for the convolution kernel, and drops the GIL."""

cimport numpy as cnp
from libc.stdint cimport uint8_t
from libc.string cimport memcpy, memset

from pymagic._runtime cimport isa_level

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


cdef inline cnp.ndarray plane(cnp.npy_intp rows, cnp.npy_intp columns):
    cdef cnp.npy_intp shape[2]
    shape[0], shape[1] = rows, columns
    return cnp.PyArray_ZEROS(2, shape, cnp.NPY_FLOAT32, 0)


cdef cnp.ndarray singles(object values, cnp.npy_intp rows, cnp.npy_intp columns):
    cdef cnp.ndarray array = cnp.PyArray_FROMANY(
        values, cnp.NPY_FLOAT32, 2, 2, cnp.NPY_ARRAY_IN_ARRAY | cnp.NPY_ARRAY_FORCECAST)
    if array.shape[0] != rows or array.shape[1] != columns:
        raise ValueError("an array does not fit the network")
    return array


cdef class Layers:
    """A network with its weights, as `pymagic.network` describes it."""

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
        if count and isinstance(sequences[0], bytes):
            arrays = [room(rows)]
            letters = <uint8_t *> data(arrays[0])
            memset(letters, width - 1, rows)
            for s in range(count):
                memcpy(letters + starts[s], <char *> sequences[s], lengths[s])
        else:
            arrays = [plane(rows, width)]
            for s in range(count):
                vectors = singles(sequences[s], lengths[s], width)
                memcpy(<float *> data(arrays[0]) + starts[s] * width, data(vectors),
                       lengths[s] * width * sizeof(float))
        arrays += [plane(rows, self.c[k].outputs) for k in range(self.count)]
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
