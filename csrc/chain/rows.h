/* Arithmetic on rows of doubles, a whole number of vectors long.
 *
 * A function that takes `nv` is compiled for each row length of 1 to TILE vectors, which then stay
 * in registers, and with nv = 0 for any length.
 */
#ifndef PM_CHAIN_ROWS_H
#define PM_CHAIN_ROWS_H

#include <math.h>
#include <stddef.h>

#include "vector.h"

#define LANES LANES_f64
#define TILE 6
#define EACH_VECTOR(j, length) for (int j = 0; j < (length); j += LANES)
#define EACH_OF_TILE(v, nv) _Pragma("GCC unroll 6") for (int v = 0; v < (nv); v++)

/* Run call(n) with n as a constant if it is at most TILE, and otherwise call(beyond). */
#define WITH_CONSTANT(n, call, beyond)                                                           \
    switch (n) {                                                                                 \
    case 1: call(1); break;                                                                      \
    case 2: call(2); break;                                                                      \
    case 3: call(3); break;                                                                      \
    case 4: call(4); break;                                                                      \
    case 5: call(5); break;                                                                      \
    case 6: call(6); break;                                                                      \
    default: call(beyond);                                                                       \
    }

PM_INLINE i64 smaller(i64 a, i64 b) { return a < b ? a : b; }
PM_INLINE i64 larger(i64 a, i64 b) { return a > b ? a : b; }

/* The largest entry, but finite even if all are -inf. */
PM_INLINE f64 top_of(const f64 *row, int length) {
    vf64 top = splat_f64(-1e300);
    EACH_VECTOR(j, length) top = max_f64(top, load_f64(row + j));
    return top_f64(top);
}

PM_INLINE f64 sum_of(const f64 *row, int length) {
    vf64 sum = {0};
    EACH_VECTOR(j, length) sum += load_f64(row + j);
    return sum_f64(sum);
}

/* Write e^(score - top), and return top. */
PM_INLINE f64 to_odds(f64 *odds, const f64 *scores, int length) {
    f64 top = top_of(scores, length);
    EACH_VECTOR(j, length) store_f64(odds + j, exp_f64(load_f64(scores + j) - top));
    return top;
}

PM_INLINE void transpose(f64 *to, const f64 *from, int stride) {
    for (int i = 0; i < stride; i++)
        for (int j = 0; j < stride; j++) to[j * stride + i] = from[i * stride + j];
}

typedef enum { SET, ADD, MAX_PLUS } product;

PM_INLINE vf64 join(product how, vf64 so_far, f64 x, const f64 *row) {
    if (how == MAX_PLUS) return max_f64(so_far, x + load_f64(row));
    return so_far + x * load_f64(row);
}

/* Even and odd rows go to separate sums, which halves the chain of dependent operations. */
PM_INLINE void multiply_tile(int nv, product how, f64 *out, const f64 *x, int step,
                             const f64 *matrix, int rows, int stride) {
    vf64 even[TILE], odd[TILE];
    EACH_OF_TILE(v, nv) {
        vf64 first = load_f64(matrix + v * LANES);
        even[v] = how == MAX_PLUS ? x[0] + first : x[0] * first;
        odd[v] = how == ADD ? load_f64(out + v * LANES) : splat_f64(how == SET ? -0. : -INFINITY);
    }
    int i = 1;
    for (; i + 1 < rows; i += 2) EACH_OF_TILE(v, nv) {
        odd[v] = join(how, odd[v], x[i * step], matrix + i * stride + v * LANES);
        even[v] = join(how, even[v], x[(i + 1) * step], matrix + (i + 1) * stride + v * LANES);
    }
    if (i < rows) EACH_OF_TILE(v, nv) {
        odd[v] = join(how, odd[v], x[i * step], matrix + i * stride + v * LANES);
    }
    EACH_OF_TILE(v, nv) {
        if (how == MAX_PLUS) store_f64(out + v * LANES, max_f64(even[v], odd[v]));
        else store_f64(out + v * LANES, even[v] + odd[v]);
    }
}

PM_INLINE void multiply_tiles(product how, f64 *out, const f64 *x, int step, const f64 *matrix,
                              int rows, int stride) {
    for (int j = 0; j < stride; j += TILE * LANES) {
#define CALL(nv) multiply_tile(nv, how, out + j, x, step, matrix + j, rows, stride)
        WITH_CONSTANT((stride - j) / LANES, CALL, TILE)
#undef CALL
    }
}

static __attribute__((noinline, unused)) void
multiply_wide(product how, f64 *out, const f64 *x, int step, const f64 *matrix, int rows,
              int stride) {
    if (how == SET) multiply_tiles(SET, out, x, step, matrix, rows, stride);
    if (how == ADD) multiply_tiles(ADD, out, x, step, matrix, rows, stride);
    if (how == MAX_PLUS) multiply_tiles(MAX_PLUS, out, x, step, matrix, rows, stride);
}

/* out[j] = sum_i x[i * step] * matrix[i][j]; or that added to out; or the max of x + matrix. */
PM_INLINE void multiply(int nv, product how, f64 *out, const f64 *x, int step, const f64 *matrix,
                        int rows, int stride) {
    if (nv) multiply_tile(nv, how, out, x, step, matrix, rows, nv * LANES);
    else multiply_wide(how, out, x, step, matrix, rows, stride);
}

#if LANES == 4
/* Up to four states fit one vector, and the time of a step is then its latency. That is least if x
 * stays in a register: lane j of pairs[r] is matrix[j ^ r][j], for x with its lanes permuted. */
typedef struct {
    vf64 pairs[4];
} four;

#define SWAPPED(x, r) ((vf64){(x)[0 ^ r], (x)[1 ^ r], (x)[2 ^ r], (x)[3 ^ r]})

PM_INLINE four four_of(const f64 *matrix) {
    four m;
    for (int r = 0; r < 4; r++)
        for (int j = 0; j < 4; j++) m.pairs[r][j] = matrix[(j ^ r) * 4 + j];
    return m;
}

/* (x m) scale + offset */
PM_INLINE vf64 four_times(vf64 x, four m, vf64 scale, vf64 offset) {
    vf64 near = x * (m.pairs[0] * scale) + offset, far = SWAPPED(x, 2) * (m.pairs[2] * scale);
    return (SWAPPED(x, 1) * (m.pairs[1] * scale) + near) +
           (SWAPPED(x, 3) * (m.pairs[3] * scale) + far);
}

PM_INLINE vf64 four_max_plus(vf64 x, four m) {
    vf64 near = max_f64(x + m.pairs[0], SWAPPED(x, 1) + m.pairs[1]);
    return max_f64(max_f64(near, SWAPPED(x, 2) + m.pairs[2]), SWAPPED(x, 3) + m.pairs[3]);
}
#endif

/* The stride and the number of states as the compiler may know them. Up to four states run as
 * four, since padding transitions are forbidden, so that the loop over them unrolls. */
#define KNOWN_SHAPE(nv, chain)                                                                   \
    const int stride = nv ? nv * LANES : (chain)->stride;                                        \
    const int states = stride <= 4 ? stride : (chain)->states

#endif
