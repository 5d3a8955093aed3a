/* The library of a group of profiles: the probability that two of their positions are aligned,
 * wherever it passes a threshold. A single sequence is a profile too.
 *
 * The positions of all profiles are numbered end to end, so the library is one symmetric sparse
 * matrix, stored by rows. Its loops are bound by memory, and have no vector variants.
 */
#ifndef PM_LIBRARY_H
#define PM_LIBRARY_H

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "align/align.h"

typedef struct {
    int32_t position;
    float probability;
} pm_entry;

typedef struct {
    int count;
    const int32_t *first; /* the first position of each profile, and then the number of them all */
    int64_t *row;         /* where each position's entries start, and then the number of them all */
    pm_entry *entries;    /* by rising position within a row */
} pm_library;

/* Fill a library, whose `row` is zeros, from the matches of the pairs (0, 1), (0, 2), ... (1, 2), ...
 * Those of pair k run from spans[2k] to spans[2k + 1]. Index i of a match in profile x stands for
 * the position scored[x][i] of x. `overlap` gets each pair's sum of squared probabilities. */
static void pm_fill_library(pm_library *library, const pm_match *matches, const int64_t *spans,
                            const int32_t *const *scored, double *overlap) {
    const int32_t *first = library->first, positions = first[library->count];
    int64_t *row = library->row;
    for (int filling = 0; filling < 2; filling++) {
        for (int x = 0, pair = 0; x < library->count; x++)
            for (int y = x + 1; y < library->count; y++, pair++)
                for (int64_t k = spans[2 * pair]; k < spans[2 * pair + 1]; k++) {
                    const int32_t r = first[x] + scored[x][matches[k].i];
                    const int32_t t = first[y] + scored[y][matches[k].j];
                    const float p = matches[k].probability;
                    if (filling) {
                        library->entries[row[r]++] = (pm_entry){t, p};
                        library->entries[row[t]++] = (pm_entry){r, p};
                    } else {
                        row[r + 1]++, row[t + 1]++;
                        overlap[pair] += p * p;
                    }
                }
        if (!filling)
            for (int32_t r = 0; r < positions; r++) row[r + 1] += row[r];
    }
    memmove(row + 1, row, positions * sizeof *row); /* filling moved each start to the next */
    row[0] = 0;
}

/* The consistency transformation, for the entries (r, t) with r in profile x and t in a later one:
 *
 *     out(r, t) = (own[r] + own[t]) P(r, t) + Σ_k via[k] P(r, k) P(k, t)
 *
 * `own` and `via` weigh each position. A term is left out if P(r, k) is below `least`. `sums` has a
 * finite number for each position. */
static void pm_consistency(const pm_library *library, int x, const float *own, const float *via,
                           float least, float *restrict sums, float *out) {
    const int32_t later = library->first[x + 1];
    const pm_entry *entries = library->entries;
    const int64_t *row = library->row;
    for (int32_t r = library->first[x]; r < later; r++) {
        int64_t upper = row[r + 1];
        for (; upper > row[r] && entries[upper - 1].position >= later; upper--) {
            const pm_entry direct = entries[upper - 1];
            sums[direct.position] = (own[r] + own[direct.position]) * direct.probability;
        }
        if (upper == row[r + 1]) continue;
        for (int64_t e = row[r]; e < row[r + 1]; e++) {
            const int32_t k = entries[e].position;
            const float factor = via[k] * entries[e].probability;
            if (entries[e].probability < least || factor == 0) continue;
            for (int64_t f = row[k + 1] - 1; f >= row[k] && entries[f].position >= later; f--)
                sums[entries[f].position] += factor * entries[f].probability;
        }
        for (int64_t e = upper; e < row[r + 1]; e++) out[e] = sums[entries[e].position];
    }
}

/* Copy the value of each entry above the diagonal to its mirror image. `next` is a copy of `row`. */
static void pm_mirror(const pm_library *library, int64_t *next, float *values) {
    for (int32_t r = 0; r < library->first[library->count]; r++)
        for (int64_t e = next[r]; e < library->row[r + 1]; e++)
            values[next[library->entries[e].position]++] = values[e];
}

/* For each position r, two sums over its entries (r, t) of weight[t] values(r, t): `inside` over
 * the t in r's column, and `total` over all. */
static void pm_support(const pm_library *library, const float *values, const int32_t *column,
                       const float *weight, float *inside, float *total) {
    for (int32_t r = 0; r < library->first[library->count]; r++) {
        inside[r] = total[r] = 0;
        for (int64_t e = library->row[r]; e < library->row[r + 1]; e++) {
            const int32_t t = library->entries[e].position;
            total[r] += weight[t] * values[e];
            inside[r] += (column[t] == column[r]) * weight[t] * values[e];
        }
    }
}

#endif
