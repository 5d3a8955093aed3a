/* Reading a finished path: its score, its parts and its corners. */
#ifndef PM_ALIGN_PATH_H
#define PM_ALIGN_PATH_H

#include "align.h"

/* Return the score of a path, bonuses aside. Unless `counts` is NULL, add its parts there. */
static inline double pm_path_score(const pm_scoring *scoring, const pm_problem *problem,
                                   const pm_path *path, double *counts) {
    const int letters = scoring->letters;
    double score = 0;
    for (int t = 0, i = 0, j = 0, before = PM_MATCH; t < path->length; t++) {
        int step = path->steps[t], kind = step == before ? PM_EXTEND : PM_OPEN, part;
        if (step == PM_MATCH) {
            if (counts && problem->marks && problem->marks[i] == j + 1)
                counts[pm_mark_part(letters)]++;
            part = problem->a[i++] * letters + problem->b[j++];
        } else if (step == PM_DELETE) {
            part = pm_gap_part(letters, kind, step, pm_place(problem, j, problem->m));
            i++;
        } else {
            part = pm_gap_part(letters, kind, step, pm_place(problem, i, problem->n));
            j++;
        }
        score += scoring->scores[part];
        if (counts) counts[part]++;
        before = step;
    }
    return score;
}

/* The number of nodes where a path starts, turns or ends. */
static inline int pm_path_corner_count(const pm_path *path) {
    int count = 2;
    for (int t = 1; t < path->length; t++) count += path->steps[t] != path->steps[t - 1];
    return count;
}

/* Write those nodes as Biopython's coordinates: a row of i, then a row of j. */
static inline void pm_path_corners(const pm_path *path, int count, intptr_t *corners) {
    intptr_t i = 0, j = 0;
    corners[0] = corners[count] = 0;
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
