"""The context features of each base, which are the network's input."""

cimport numpy as cnp
from libc.math cimport exp
from libc.stdint cimport uint8_t

cnp.import_array()

cdef enum:
    WINDOW = 5  # the bases around a position, one-hot
    SCALES = 3  # of the exponential decay with the distance from each end
    NEAR = 256  # past which that is 0
    REACH = 40  # of the local composition, on each side
    WIDTH = 4 * WINDOW + 2 * SCALES + 4

INPUTS = WIDTH

cdef float decay[NEAR][SCALES]
for _distance in range(NEAR):
    for _k, _scale in enumerate((2.0, 8.0, 32.0)):
        decay[_distance][_k] = exp(-_distance / _scale)


def context_features(cnp.ndarray codes not None):
    """Return a row for each base; `codes` is as `encode` gives it."""
    cdef cnp.npy_intp shape[2]
    cdef Py_ssize_t i, k, n = len(codes)
    shape[0], shape[1] = n, WIDTH
    inputs = cnp.PyArray_ZEROS(2, shape, cnp.NPY_FLOAT32, 0)
    cdef float *row = <float *> cnp.PyArray_DATA(inputs)
    cdef const uint8_t *bases = <uint8_t *> cnp.PyArray_DATA(codes)
    cdef float mean
    cdef float[5] around = [1, 1, 1, 1, 0]
    for i in range(min(n, REACH)):
        around[bases[i]] += 1
    for i in range(n):
        for k in range(max(i - WINDOW // 2, 0), min(i + WINDOW // 2 + 1, n)):
            if bases[k] < 4:
                row[4 * (k - i + WINDOW // 2) + bases[k]] = 1
        for k in range(SCALES):
            row[4 * WINDOW + k] = decay[i][k] if i < NEAR else 0
            row[4 * WINDOW + SCALES + k] = decay[n - 1 - i][k] if n - 1 - i < NEAR else 0
        if i + REACH < n:
            around[bases[i + REACH]] += 1
        if i > REACH:
            around[bases[i - REACH - 1]] -= 1
        mean = (around[0] + around[1] + around[2] + around[3]) / 4
        for k in range(4):
            row[WIDTH - 4 + k] = around[k] / mean - 1
        row += WIDTH
    return inputs
