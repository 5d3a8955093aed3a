/* The dot products of residue embeddings, as a matrix product in tiles that stay in registers. */
#ifndef PM_ALIGN_PRODUCT_H
#define PM_ALIGN_PRODUCT_H

#include "lattice.h"

/* The residues of b lie in pairs of vectors, by [k / 2][number][k % 2]; the bias comes last. */
PM_INLINE vscore *take_embedded(const pm_scoring *scoring, int vectors, pm_arena *arena) {
    const size_t count = (size_t)(vectors + 1) / 2 * 2 * (scoring->rank + 1);
    vscore *embedded = PM_TAKE(arena, vscore, count);
    return embedded ? memset(embedded, 0, count * sizeof(vscore)) : NULL;
}

PM_INLINE void put_residue(int rank, score scale, vscore *embedded, size_t k, int lane,
                           const float *restrict residue) {
    score *restrict to = (score *)(embedded + k / 2 * 2 * (rank + 1) + k % 2) + lane;
    for (ptrdiff_t r = 0; r < rank; r += 4)
        for (int t = 0; t < 4; t++) to[(r + t) * 2 * LANES] = residue[r + t] * scale;
    to[rank * 2 * LANES] = residue[rank] * scale;
}

/* TILE_ROWS residues of a, from `top` on. The last of its n fills any that are missing. */
typedef struct {
    const float *residue[TILE_ROWS];
    vscore bias[TILE_ROWS];
} tile_rows;

PM_INLINE void take_tile(tile_rows *rows, const pm_scoring *scoring, score scale, const float *residues,
                         int top, int n) {
    for (int t = 0; t < TILE_ROWS; t++) {
        rows->residue[t] = residues + (top + t < n ? top + t : n - 1) * pm_residue_size(scoring);
        rows->bias[t] = rows->residue[t][scoring->rank] * scale - (vscore){0};
    }
}

/* Set `sums` to the scores of those residues against the vectors k and k + 1, for an even k. Each
 * is summed in one order, so that it does not depend on its tile. */
PM_INLINE void multiply_tile(int rank, const tile_rows *rows, const vscore *embedded, size_t k,
                             vscore sums[TILE_ROWS][2]) {
    const vscore *columns = embedded + k * (rank + 1);
    for (int t = 0; t < TILE_ROWS; t++)
        for (int c = 0; c < 2; c++) sums[t][c] = columns[2 * rank + c] + rows->bias[t];
    for (ptrdiff_t r = 0; r < rank; r++)
        for (int t = 0; t < TILE_ROWS; t++)
            for (int c = 0; c < 2; c++) sums[t][c] += columns[2 * r + c] * (score)rows->residue[t][r];
}

#endif
