/* One layer of the network:
 *
 *     out[i] = mask[i] · f(bias + Σ_t in[i + (t - kernel_size / 2) · dilation] · weights[t])
 *              + in[i], if residual
 *
 * where f is ReLU or nothing, and the mask is dropout's. The input is padded with zero rows, as far
 * as the kernel reaches. If it is letters, it stands for one-hot rows, and a letter pads it.
 * Each output is summed in one fixed order, so a sequence's outputs do not depend on its batch.
 */
#include "network.h"
#include "vector.h"

enum { ROWS = 6, LANES = LANES_f32, PAIR = 2 };

PM_INLINE void finish(const pm_layer *layer, vf32 sum, const float *in, const float *mask,
                      float *out, ptrdiff_t place) {
    if (layer->relu) sum = max_f32(sum, splat_f32(0));
    if (mask) sum *= load_f32(mask + place);
    if (layer->residual) sum += load_f32(in + place);
    store_f32(out + place, sum);
}

/* A one-hot input selects a row of the weights at each place of the kernel. */
PM_INLINE void from_letters(const pm_layer *layer, const int vectors, const uint8_t *letters,
                            const float *mask, int length, float *out) {
    const pm_layer own = *layer;
    const ptrdiff_t outputs = own.outputs, place = own.inputs * outputs, reach = own.kernel_size * own.dilation;
    letters -= own.kernel_size / 2 * own.dilation;
    for (ptrdiff_t i = 0; i < length; i++)
        for (ptrdiff_t c = 0; c < outputs; c += vectors * LANES) {
            vf32 sums[2 * PAIR];
            for (int v = 0; v < vectors; v++) sums[v] = load_f32(own.bias + c + v * LANES);
            const float *weights = own.weights + c;
            for (const uint8_t *x = letters + i; x < letters + i + reach; x += own.dilation, weights += place)
                for (int v = 0; v < vectors; v++) sums[v] += load_f32(weights + *x * outputs + v * LANES);
            for (int v = 0; v < vectors; v++)
                finish(&own, sums[v], out, mask, out, i * outputs + c + v * LANES);
        }
}

PM_INLINE void tile(const pm_layer *layer, const int vectors, const int rows, const float *in,
                    const float *mask, float *out, ptrdiff_t i, int c) {
    const ptrdiff_t inputs = layer->inputs, outputs = layer->outputs;
    vf32 sums[ROWS][PAIR];
    for (int r = 0; r < rows; r++)
        for (int v = 0; v < vectors; v++) sums[r][v] = load_f32(layer->bias + c + v * LANES);
    const float *weights = layer->weights + c;
    for (int t = 0; t < layer->kernel_size; t++) {
        const float *x = in + (i + (t - layer->kernel_size / 2) * layer->dilation) * inputs;
        for (ptrdiff_t k = 0; k < inputs; k++, weights += outputs)
            for (int r = 0; r < rows; r++)
                for (int v = 0; v < vectors; v++)
                    sums[r][v] += load_f32(weights + v * LANES) * x[r * inputs + k];
    }
    for (int r = 0; r < rows; r++)
        for (int v = 0; v < vectors; v++)
            finish(layer, sums[r][v], in, mask, out, (i + r) * outputs + c + v * LANES);
}

PM_INLINE void run(const pm_layer *layer, const int vectors, const uint8_t *letters,
                   const float *in, const float *mask, int length, float *out) {
    if (letters) {
        if (layer->outputs % (2 * PAIR * LANES)) from_letters(layer, vectors, letters, mask, length, out);
        else from_letters(layer, 2 * PAIR, letters, mask, length, out);
        return;
    }
    const pm_layer own = *layer;
    for (ptrdiff_t i = 0, rows = length < ROWS ? 1 : ROWS; i < length; i += rows) {
        if (i + rows > length) i = length - rows; /* the last tile overlaps the one before */
        for (int c = 0; c < own.outputs; c += vectors * LANES) {
            if (rows == ROWS) tile(&own, vectors, ROWS, in, mask, out, i, c);
            else tile(&own, vectors, 1, in, mask, out, i, c);
        }
    }
}

/* Outputs are a multiple of 16, which need not fill a pair of AVX-512 vectors. */
static void convolve(const pm_layer *layer, const uint8_t *letters, const float *in,
                     const float *mask, int length, float *out) {
    if (LANES == 16 && layer->outputs % (PAIR * LANES)) run(layer, 1, letters, in, mask, length, out);
    else run(layer, PAIR, letters, in, mask, length, out);
}

const pm_network_kernels PM_VARIANT(pm_network) = {convolve};
