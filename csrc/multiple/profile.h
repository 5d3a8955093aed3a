/* Profiles of aligned sequences, in the embeddings form of align/align.h.
 *
 * Two columns score the mean of the scores of their pairs of residues. That mean is a dot product:
 * with f the letter frequencies of a column, u its mean embedding and S the substitution matrix,
 *
 *     mean score = (f, u) · (S f', u') + the two mean biases
 *
 * so the pairwise kernels align profiles as they do sequences. A profile has a `left` form for
 * being the first of a pair, and a `right` form for being the second.
 */
#ifndef PM_PROFILE_H
#define PM_PROFILE_H

#include <string.h>

#include "align/align.h"

typedef struct {
    const uint8_t *letters;
    const float *residues;  /* NULL without embeddings */
    const int32_t *columns; /* of each residue */
    int length;
} pm_row;

typedef struct {
    int letters;         /* the length of f, a multiple of 4 */
    int wildcard, rank;
    const float *matrix; /* letters × letters; a row for each letter of the second sequence */
    float occupancy;     /* a column is scored if this share of the rows that span it have a residue */
    float gap_bonus;     /* what opening a gap gains where all rows have one */
} pm_profile_form;

/* Fill `left`, which starts as zeros, and `right` with the scored columns, `scored` with their
 * numbers and `consensus` with their commonest letters. Return how many there are. `counts` is 3 × (width + 1) zeros. */
static int pm_profile(const pm_profile_form *form, const pm_row *rows, int row_count, int width,
                      int32_t *counts, int32_t *scored, uint8_t *consensus, float *restrict left,
                      float *restrict right) {
    const int letters = form->letters, own = form->rank + PM_RESIDUE_EXTRAS;
    const ptrdiff_t size = letters + own;
    int32_t *present = counts, *spanning = counts + width + 1, *index = spanning + width + 1;
    for (const pm_row *row = rows; row < rows + row_count; row++) {
        for (int k = 0; k < row->length; k++) present[row->columns[k]]++;
        spanning[row->columns[0]]++, spanning[row->columns[row->length - 1] + 1]--;
    }
    int length = 0;
    for (int c = 0; c < width; c++) {
        spanning[c + 1] += spanning[c];
        index[c] = present[c] && present[c] >= form->occupancy * spanning[c] ? length++ : -1;
        if (index[c] >= 0) scored[index[c]] = c;
    }
    for (const pm_row *row = rows; row < rows + row_count; row++)
        for (int k = 0; k < row->length; k++) {
            const int c = row->columns[k];
            if (index[c] < 0) continue;
            float *sums = left + index[c] * size;
            const float share = 1.f / present[c];
            if (row->letters[k] != form->wildcard) sums[row->letters[k]] += share;
            for (int d = 0; row->residues && d < own; d++)
                sums[letters + d] += share * row->residues[(ptrdiff_t)k * own + d];
            if (k + 1 < row->length && index[row->columns[k + 1]] != index[c] + 1)
                for (int gap_class = 0; gap_class < 2; gap_class++)
                    sums[letters + form->rank + PM_GAP_SITE + gap_class] += share * form->gap_bonus;
        }
    for (int k = 0; k < length; k++, left += size, right += size) {
        memset(right, 0, letters * sizeof *right);
        consensus[k] = form->wildcard;
        for (int b = 0; b < letters; b++) {
            if (left[b] == 0) continue;
            if (consensus[k] == form->wildcard || left[b] > left[consensus[k]]) consensus[k] = b;
            for (int a = 0; a < letters; a++) right[a] += left[b] * form->matrix[b * letters + a];
        }
        memcpy(right + letters, left + letters, own * sizeof *right);
    }
    return length;
}

#endif
