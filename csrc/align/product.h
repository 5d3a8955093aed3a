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

PM_INLINE void put_residue(const pm_scoring *scoring, vscore *embedded, size_t k, int lane,
                           const float *residue) {
    const int rank = scoring->rank;
    const score scale = score_scale(scoring);
    score *to = (score *)(embedded + k / 2 * 2 * (rank + 1) + k % 2) + lane;
    for (int r = 0; r <= rank; r++) to[r * 2 * LANES] = residue[r] * scale;
}

/* Set `sums` to the scores of TILE_ROWS residues of a against the vectors k and k + 1, for an even
 * k. Each is summed in one order, so that it does not depend on its tile. */
PM_INLINE void multiply_tile(int rank, score scale, const float *const rows[TILE_ROWS],
                             const vscore *embedded, size_t k, vscore sums[TILE_ROWS][2]) {
    const vscore *columns = embedded + k * (rank + 1);
    for (int t = 0; t < TILE_ROWS; t++)
        for (int c = 0; c < 2; c++) sums[t][c] = columns[2 * rank + c] + rows[t][rank] * scale;
    for (ptrdiff_t r = 0; r < rank; r++)
        for (int t = 0; t < TILE_ROWS; t++)
            for (int c = 0; c < 2; c++) sums[t][c] += columns[2 * r + c] * (score)rows[t][r];
}

#endif
