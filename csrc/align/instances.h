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

extern const pm_maximum PM_VARIANT(pm_max_i16), PM_VARIANT(pm_max_i32), PM_VARIANT(pm_max_f64);
extern const pm_maximum PM_VARIANT(pm_traits_max_f64);
pm_summation PM_VARIANT(pm_sum_f32), PM_VARIANT(pm_sum_f64), PM_VARIANT(pm_sum_wide);
pm_summation PM_VARIANT(pm_tangent_f32), PM_VARIANT(pm_tangent_f64), PM_VARIANT(pm_tangent_wide);
pm_summation PM_VARIANT(pm_traits_sum_f32), PM_VARIANT(pm_traits_tangent_f32);
pm_summation PM_VARIANT(pm_traits_sum_f64), PM_VARIANT(pm_traits_tangent_f64);
pm_summation PM_VARIANT(pm_traits_sum_wide), PM_VARIANT(pm_traits_tangent_wide);

#endif
