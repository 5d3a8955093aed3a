/* What each instance of the recurrence gives to kernels.c. */
#ifndef PM_ALIGN_INSTANCES_H
#define PM_ALIGN_INSTANCES_H

#include "align.h"

typedef struct {
    int lanes; /* 0 if it has no `group` */
    /* The best path, or with `path` NULL its score alone, in the units of the type's table. */
    int (*pair)(const pm_scoring *, const pm_problem *, pm_path *path, double *score, pm_arena *);
    /* The scores, times `unit`, of every query against at most `lanes` targets. */
    int (*group)(const pm_scoring *, const pm_sequence *queries, int query_count,
                 const pm_sequence *targets, int target_count, double unit, double *out,
                 pm_arena *);
} pm_maximum;

typedef int pm_summation(const pm_scoring *, const pm_problem *, pm_sum *, pm_arena *);

extern const pm_maximum PM_VARIANT(pm_lookup_max_i16), PM_VARIANT(pm_lookup_max_i32),
    PM_VARIANT(pm_lookup_max_f64), PM_VARIANT(pm_embeddings_max_i32),
    PM_VARIANT(pm_embeddings_max_f64), PM_VARIANT(pm_dense_max_f64);

#define PM_DOUBLE_SUMS(name) PM_VARIANT(name##_f64), PM_VARIANT(name##_wide)
#define PM_SUMS(name) PM_VARIANT(name##_f32), PM_DOUBLE_SUMS(name)
pm_summation PM_SUMS(pm_lookup_sum), PM_SUMS(pm_lookup_tangent), PM_SUMS(pm_embeddings_sum),
    PM_SUMS(pm_embeddings_tangent), PM_DOUBLE_SUMS(pm_dense_sum), PM_DOUBLE_SUMS(pm_dense_tangent);

#endif
