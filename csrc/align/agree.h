/* The paths that agree with a partial reference: those that pass through every marked cell.
 *
 * The marks cut the lattice into stretches that are independent of each other, and mostly tiny.
 */
#ifndef PM_ALIGN_AGREE_H
#define PM_ALIGN_AGREE_H

#include "align.h"

/* The stretch from node (i, j) up to the next marked match, or to the end. */
static inline pm_problem pm_stretch(const pm_problem *whole, int i, int j) {
    int stop = i;
    while (stop < whole->n && !whole->marks[stop]) stop++;
    const int last = stop == whole->n, m = (last ? whole->m : whole->marks[stop] - 1) - j;
    return (pm_problem){whole->a + i, whole->b + j, stop - i, m, i == 0, last, NULL};
}

static inline int pm_agreeing_best(const pm_align_kernels *kernels, const pm_scoring *scoring,
                                   const pm_problem *whole, pm_path *path, pm_arena *arena) {
    path->length = 0;
    for (int i = 0, j = 0;;) {
        const pm_problem part = pm_stretch(whole, i, j);
        pm_path piece = {path->steps + path->length, 0};
        if (part.n + part.m && kernels->best(scoring, &part, &piece, arena)) return PM_NO_MEMORY;
        path->length += piece.length;
        if (part.last) return PM_OK;
        path->steps[path->length++] = PM_MATCH;
        i += part.n + 1;
        j += part.m + 1;
    }
}

/* The job wants PM_COUNTS, with no tangent. */
static inline int pm_agreeing_sum(const pm_align_kernels *kernels, const pm_scoring *scoring,
                                  const pm_problem *whole, pm_sum *job, pm_arena *arena) {
    job->log_partition = 0;
    for (int i = 0, j = 0;;) {
        const pm_problem part = pm_stretch(whole, i, j);
        if (part.n + part.m) {
            pm_sum piece = *job;
            if (kernels->sum(scoring, &part, &piece, arena)) return PM_NO_MEMORY;
            job->log_partition += piece.log_partition;
        }
        if (part.last) return PM_OK;
        i += part.n + 1;
        j += part.m + 1;
        const int pair = whole->a[i - 1] * scoring->letters + whole->b[j - 1];
        job->log_partition += scoring->scores[pair];
        job->values[pair]++;
    }
}

#endif
