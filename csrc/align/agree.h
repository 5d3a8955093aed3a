/* The paths that agree with a partial reference: those that pass through every marked cell.
 *
 * The marks cut the lattice into stretches that are independent of each other, and mostly tiny.
 */
#ifndef PM_ALIGN_AGREE_H
#define PM_ALIGN_AGREE_H

#include "path.h"

/* The stretch from node (i, j) up to the next marked match, or to the end. */
static inline pm_problem pm_stretch(const pm_scoring *scoring, const pm_problem *whole, int i, int j) {
    int stop = i;
    while (stop < whole->n && !whole->marks[stop]) stop++;
    const int last = stop == whole->n, m = (last ? whole->m : whole->marks[stop] - 1) - j;
    pm_problem part = {.a = whole->a + i, .b = whole->b + j, .n = stop - i, .m = m};
    part.first = i == 0;
    part.last = last;
    for (int side = 0; side < 2 && scoring->rank; side++) {
        const ptrdiff_t offset = (side ? j : i) * pm_trait_count(scoring);
        part.traits[side] = whole->traits[side] + offset;
        part.credit[side] = whole->credit[side] ? whole->credit[side] + offset : NULL;
    }
    return part;
}

static inline int pm_agreeing_best(const pm_align_kernels *kernels, const pm_scoring *scoring,
                                   const pm_problem *whole, pm_path *path, pm_arena *arena) {
    path->length = 0;
    for (int i = 0, j = 0;;) {
        const pm_problem part = pm_stretch(scoring, whole, i, j);
        pm_path piece = {.steps = path->steps + path->length};
        if (part.n + part.m && kernels->best(scoring, &part, &piece, arena)) return PM_NO_MEMORY;
        path->length += piece.length;
        if (part.first) path->i = piece.i, path->j = piece.j;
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
        const pm_problem part = pm_stretch(scoring, whole, i, j);
        if (part.n + part.m) {
            pm_sum piece = *job;
            if (kernels->sum(scoring, &part, &piece, arena)) return PM_NO_MEMORY;
            job->log_partition += piece.log_partition;
        }
        if (part.last) return PM_OK;
        i += part.n + 1;
        j += part.m + 1;
        job->log_partition += pm_match_score(scoring, whole, i - 1, j - 1, job->values);
    }
}

#endif
