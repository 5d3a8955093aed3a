/* The paths that agree with a partial reference: those that pass through each of its matches.
 *
 * Those cut the lattice into segments that are independent of each other, and mostly tiny.
 */
#ifndef PM_ALIGN_AGREE_H
#define PM_ALIGN_AGREE_H

#include "path.h"

/* The segment from node (i, j) up to the reference's next match, or to the end. */
static inline pm_problem pm_segment(const pm_scoring *scoring, const pm_problem *whole, int i, int j) {
    int stop = i;
    while (stop < whole->n && !whole->reference[stop]) stop++;
    const int last = stop == whole->n, m = (last ? whole->m : whole->reference[stop] - 1) - j;
    pm_problem part = {.a = whole->a + i, .b = whole->b + j, .n = stop - i, .m = m};
    part.first = i == 0;
    part.last = last;
    for (int side = 0; side < 2 && scoring->rank; side++) {
        const ptrdiff_t offset = (side ? j : i) * pm_residue_size(scoring);
        part.residues[side] = whole->residues[side] + offset;
        part.gradient[side] = whole->gradient[side] ? whole->gradient[side] + offset : NULL;
    }
    return part;
}

static inline int pm_agreeing_best(const pm_align_kernels *kernels, const pm_scoring *scoring,
                                   const pm_problem *whole, pm_path *path, pm_arena *arena) {
    path->length = 0;
    for (int i = 0, j = 0;;) {
        const pm_problem part = pm_segment(scoring, whole, i, j);
        pm_path own = {.steps = path->steps + path->length};
        if (part.n + part.m && kernels->best(scoring, &part, &own, arena)) return PM_NO_MEMORY;
        path->length += own.length;
        if (part.first) path->i = own.i, path->j = own.j;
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
        const pm_problem part = pm_segment(scoring, whole, i, j);
        if (part.n + part.m) {
            pm_sum own = *job;
            if (kernels->sum(scoring, &part, &own, arena)) return PM_NO_MEMORY;
            job->log_partition += own.log_partition;
        }
        if (part.last) return PM_OK;
        i += part.n + 1;
        j += part.m + 1;
        job->log_partition += pm_match_score(scoring, whole, i - 1, j - 1, job->values);
    }
}

#endif
