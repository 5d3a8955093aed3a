/* Reading a finished path: its score, its parts and its corners. */
#ifndef PM_ALIGN_PATH_H
#define PM_ALIGN_PATH_H

#include "align.h"

/* Add `weight` times the gradient, in the residues, of the match of a[i] and b[j]. */
static inline void pm_add_match_gradient(const pm_scoring *scoring, const pm_problem *problem, int i,
                                   int j, float weight) {
    const ptrdiff_t rank = scoring->rank, a = i * pm_residue_size(scoring), b = j * pm_residue_size(scoring);
    const float *restrict of_a = problem->residues[0] + a, *restrict of_b = problem->residues[1] + b;
    float *restrict to_a = problem->gradient[0] + a, *restrict to_b = problem->gradient[1] + b;
    for (ptrdiff_t r = 0; r < rank; r++) {
        to_a[r] += weight * of_b[r];
        to_b[r] += weight * of_a[r];
    }
    to_a[rank + PM_BIAS] += weight;
    to_b[rank + PM_BIAS] += weight;
}

/* Return the score of matching a[i] and b[j]. Unless `counts` is NULL, count it there. */
static inline double pm_match_score(const pm_scoring *scoring, const pm_problem *problem, int i,
                                    int j, double *counts) {
    if (scoring->dense) return scoring->dense->match[(size_t)i * problem->m + j];
    const int part = problem->a[i] * scoring->letters + problem->b[j], rank = scoring->rank;
    if (counts) {
        counts[part]++;
        if (problem->reference && problem->reference[i] == j + 1) counts[pm_reference_part(scoring)]++;
        if (problem->gradient[0]) pm_add_match_gradient(scoring, problem, i, j, 1);
    }
    if (!rank) return scoring->scores[part];
    const float *a = problem->residues[0] + i * pm_residue_size(scoring);
    const float *b = problem->residues[1] + j * pm_residue_size(scoring);
    double sums[4] = {scoring->scores[part], a[rank + PM_BIAS], b[rank + PM_BIAS], 0};
    for (int r = 0; r < rank; r += 4)
        for (int k = 0; k < 4; k++) sums[k] += (double)a[r + k] * b[r + k];
    return sums[0] + sums[1] + sums[2] + sums[3];
}

/* The same for a gap along row or column `line`, which takes the gap class that scores it best. */
static inline double pm_gap_score(const pm_scoring *scoring, const pm_problem *problem, int step,
                                  int line, int length, double *counts) {
    const int side = step == PM_DELETE, place = pm_place(problem, line, side ? problem->m : problem->n);
    if (scoring->dense) {
        const double extend = length > 1 ? scoring->dense->gaps[PM_EXTEND][side][line] : 0;
        return scoring->dense->gaps[PM_OPEN][side][line] + (length - 1) * extend;
    }
    const int has_site = scoring->rank && place == PM_INTERNAL;
    double best = 0;
    int chosen = 0;
    for (int gap_class = 0; gap_class < pm_gap_classes(scoring); gap_class++) {
        double score = scoring->scores[pm_gap_part(scoring, PM_OPEN, gap_class, step, place)];
        score += (length - 1) * scoring->scores[pm_gap_part(scoring, PM_EXTEND, gap_class, step, place)];
        if (has_site) score += problem->residues[side][pm_gap_site(scoring, line, gap_class)];
        if (!gap_class || score > best) best = score, chosen = gap_class;
    }
    if (counts) {
        counts[pm_gap_part(scoring, PM_OPEN, chosen, step, place)]++;
        counts[pm_gap_part(scoring, PM_EXTEND, chosen, step, place)] += length - 1;
        if (has_site && problem->gradient[0]) problem->gradient[side][pm_gap_site(scoring, line, chosen)]++;
    }
    return best;
}

/* The same for a whole path, without the score of the reference's matches. */
static inline double pm_path_score(const pm_scoring *scoring, const pm_problem *problem,
                                   const pm_path *path, double *counts) {
    double score = 0;
    for (int t = 0, i = path->i, j = path->j; t < path->length;) {
        const int start = t, step = path->steps[t++];
        if (step == PM_MATCH) {
            score += pm_match_score(scoring, problem, i++, j++, counts);
            continue;
        }
        while (t < path->length && path->steps[t] == step) t++;
        score += pm_gap_score(scoring, problem, step, step == PM_DELETE ? j : i, t - start, counts);
        *(step == PM_DELETE ? &i : &j) += t - start;
    }
    return score;
}

/* The number of nodes where a path starts, turns or ends. */
static inline int pm_path_corner_count(const pm_path *path) {
    int count = path->length ? 2 : 1;
    for (int t = 1; t < path->length; t++) count += path->steps[t] != path->steps[t - 1];
    return count;
}

/* Write those nodes as Biopython's coordinates: a row of i, then a row of j. */
static inline void pm_path_corners(const pm_path *path, int count, intptr_t *corners) {
    intptr_t i = corners[0] = path->i, j = corners[count] = path->j;
    for (int t = 0; t < path->length;) {
        int start = t, step = path->steps[t];
        while (t < path->length && path->steps[t] == step) t++;
        i += step == PM_INSERT ? 0 : t - start;
        j += step == PM_DELETE ? 0 : t - start;
        corners++;
        corners[0] = i;
        corners[count] = j;
    }
}

#endif
