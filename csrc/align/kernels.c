/* The entry points: each picks the narrowest number type that is sound for its problem. */
#include <math.h>

#include "instances.h"

enum { MOST_PADDING = 32, LONGEST_LANE = 1 << 15 };

static const pm_maximum *maximum(const pm_scoring *scoring, int type) {
    static const pm_maximum *const plain[] = {
        &PM_VARIANT(pm_max_i16), &PM_VARIANT(pm_max_i32), &PM_VARIANT(pm_max_f64)};
    return scoring->rank ? &PM_VARIANT(pm_traits_max_f64) : plain[type];
}

/* Every node can be reached by two gaps, which bounds its scores from below. That bound must stay
 * within a third of the type: minus infinity lies at two thirds, and drifts as far again. */
static int maximum_type(const pm_scoring *scoring, int n, int m) {
    if (scoring->rank) return PM_MAX_F64;
    const double columns = m + MOST_PADDING, steps = n + 2 * columns;
    const double low = 6 * scoring->largest + steps * scoring->largest_extend;
    const double high = 2 * scoring->largest + steps * scoring->best_gap +
                        (n < columns ? n : columns) * scoring->best_pair;
    const double needed = (3 * low > high ? 3 * low : high) / scoring->unit;
    if (scoring->table[PM_MAX_I16] && needed < INT16_MAX && columns < INT16_MAX) return PM_MAX_I16;
    return scoring->table[PM_MAX_I32] && needed < INT32_MAX ? PM_MAX_I32 : PM_MAX_F64;
}

/* Doubles are rounded to a grid on which any sum is exact. One huge penalty makes that grid coarse,
 * though no good path pays it; then go again on the grid that the best path's own sums need. */
static int best_of_pair(const pm_scoring *scoring, int type, const pm_problem *problem,
                        pm_path *path, double *score, pm_arena *arena) {
    const double steps = problem->n + problem->m + 64;
    for (pm_scoring finer = *scoring;;) {
        pm_arena_reset(arena);
        if (maximum(scoring, type)->pair(&finer, problem, path, score, arena)) return PM_NO_MEMORY;
        const double blur = finer.largest * steps * 0x1p-46;
        const double needed = 2 * (fabs(*score) / steps + scoring->best_pair + scoring->best_gap) + blur;
        if (type != PM_MAX_F64 || needed * 1024 >= finer.largest || finer.largest < 1e-200) return PM_OK;
        finer.largest = needed;
    }
}

static int best(const pm_scoring *scoring, const pm_problem *problem, pm_path *path,
                pm_arena *arena) {
    double score;
    const int type = maximum_type(scoring, problem->n, problem->m);
    return best_of_pair(scoring, type, problem, path, &score, arena);
}

static int scores(const pm_scoring *scoring, const pm_sequence *queries, int query_count,
                  const pm_sequence *targets, int target_count, double *out, pm_arena *arena) {
    int rows = 0;
    for (int q = 0; q < query_count; q++) rows = queries[q].length > rows ? queries[q].length : rows;
    for (int t = 0, count; t < target_count; t += count) {
        const int columns = targets[t].length, type = maximum_type(scoring, rows, columns);
        const pm_maximum *kernel = maximum(scoring, type);
        const double unit = type == PM_MAX_F64 ? 1 : scoring->unit;
        double filled = 0;
        for (count = 0; count < kernel->lanes && t + count < target_count; count++)
            filled += targets[t + count].length / (double)columns / kernel->lanes;
        /* The two kernels round real scores differently, so for those only the length decides. */
        if (count && columns < LONGEST_LANE && (filled > 0.45 || type == PM_MAX_F64)) {
            pm_arena_reset(arena);
            if (kernel->group(scoring, queries, query_count, targets + t, count, unit, out, arena))
                return PM_NO_MEMORY;
            continue;
        }
        count = 1;
        for (const pm_sequence *query = queries; query < queries + query_count; query++) {
            const pm_problem pair = {query->letters, targets[t].letters, query->length, columns, 1, 1,
                                     .traits = {query->traits, targets[t].traits}};
            double *score = out + query->offset + targets[t].offset;
            if (best_of_pair(scoring, type, &pair, NULL, score, arena)) return PM_NO_MEMORY;
            *score *= unit;
        }
    }
    return PM_OK;
}

static int sum(const pm_scoring *scoring, const pm_problem *problem, pm_sum *job, pm_arena *arena) {
    static pm_summation *const instances[4][3] = {
        {PM_VARIANT(pm_sum_f32), PM_VARIANT(pm_sum_f64), PM_VARIANT(pm_sum_wide)},
        {PM_VARIANT(pm_tangent_f32), PM_VARIANT(pm_tangent_f64), PM_VARIANT(pm_tangent_wide)},
        {PM_VARIANT(pm_traits_sum_f32), PM_VARIANT(pm_traits_sum_f64), PM_VARIANT(pm_traits_sum_wide)},
        {PM_VARIANT(pm_traits_tangent_f32), PM_VARIANT(pm_traits_tangent_f64),
         PM_VARIANT(pm_traits_tangent_wide)}};
    const int family = scoring->tangent + 2 * !!scoring->rank;
    /* These two cannot take back what they wrote, so a plain sum first shows the type sound. */
    const int rehearse = job->want == PM_SAMPLE || job->want == PM_COVARIANCE;
    int status = PM_OUT_OF_RANGE;
    for (int type = job->exact || rehearse ? PM_SUM_F64 : PM_SUM_F32;
         status == PM_OUT_OF_RANGE && type <= PM_SUM_WIDE; type++) {
        if (!scoring->table[type]) continue;
        pm_summation *instance = instances[family][type - PM_SUM_F32];
        pm_arena_reset(arena);
        if (rehearse && type != PM_SUM_WIDE) {
            if ((status = instance(scoring, problem, &(pm_sum){.want = PM_TOTAL}, arena))) continue;
            pm_arena_reset(arena);
        }
        status = instance(scoring, problem, job, arena);
    }
    return status;
}

const pm_align_kernels PM_VARIANT(pm_align) = {best, sum, scores};
