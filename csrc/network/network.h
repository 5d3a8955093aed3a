/* A layer of a convolutional network along a sequence; convolve.c has its formula. */
#ifndef PM_NETWORK_H
#define PM_NETWORK_H

#include <stddef.h>
#include <stdint.h>

#include "dispatch.h"

typedef struct {
    int kernel_size, dilation, inputs, outputs; /* `outputs` is a multiple of 16 */
    int relu, residual;
    const float *weights, *bias;
} pm_layer;

typedef struct {
    /* The input is `letters`, or if that is NULL `in`. `mask` may be NULL. */
    void (*convolve)(const pm_layer *, const uint8_t *letters, const float *in, const float *mask,
                     int length, float *out);
} pm_network_kernels;

PM_DECLARE_VARIANTS(pm_network_kernels, pm_network)

#endif
