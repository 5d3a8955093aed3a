/* The entry points: each picks the narrowest number type that is sound for its problem. */
#include <math.h>

#include "instances.h"

enum { MOST_PADDING = 32, LONGEST_LANE = 1 << 15 };

/* Of some residues, the largest: squared norm of an embedding, magnitude of a bias, magnitude of a
 * gap-open score, and gap-open score above zero. */
typedef struct { float square, bias, site, gain; } magnitude;

static inline float larger(float a, float b) { return a > b ? a : b; }

static magnitude widened(magnitude most, const pm_scoring *scoring, const float *residues, int count) {
    typedef float four __attribute__((vector_size(16), aligned(4), may_alias));
    const int rank = scoring->rank;
    for (int i = 0; rank && i < count; i++, residues += pm_residue_size(scoring)) {
        four sums = {0};
        for (int r = 0; r < rank; r += 4) sums += *(const four *)(residues + r) * *(const four *)(residues + r);
        const float *sites = residues + rank + PM_GAP_SITE;
        most.square = larger(most.square, (sums[0] + sums[1]) + (sums[2] + sums[3]));
        most.bias = larger(most.bias, fabsf(residues[rank + PM_BIAS]));
        most.site = larger(most.site, larger(fabsf(sites[0]), fabsf(sites[1])));
        most.gain = larger(most.gain, larger(sites[0], sites[1]));
    }
    return most;
}

/* The scoring, with bounds that also cover what residues of these magnitudes add. */
static pm_scoring bounded_by(const pm_scoring *scoring, magnitude a, magnitude b) {
    pm_scoring own = *scoring;
    const double pair = sqrt((double)a.square * b.square) + a.bias + b.bias;
    own.largest += fmax(pair, larger(a.site, b.site));
    own.best_pair += pair, own.best_gap += larger(a.gain, b.gain);
    return own;
}

static pm_scoring bounded(const pm_scoring *scoring, const pm_problem *problem) {
    if (!scoring->rank) return *scoring;
    const int before = !problem->first; /* a segment also reads the residue before it */
    const ptrdiff_t back = before * pm_residue_size(scoring);
    return bounded_by(scoring, widened((magnitude){0}, scoring, problem->residues[0] - back, problem->n + before),
                      widened((magnitude){0}, scoring, problem->residues[1] - back, problem->m + before));
}

static const pm_maximum *maximum(const pm_scoring *scoring, int type) {
    static const pm_maximum *const instances[2][3] = {
        {&PM_VARIANT(pm_lookup_max_i16), &PM_VARIANT(pm_lookup_max_i32), &PM_VARIANT(pm_lookup_max_f64)},
        {NULL, &PM_VARIANT(pm_embeddings_max_i32), &PM_VARIANT(pm_embeddings_max_f64)}};
    return scoring->dense ? &PM_VARIANT(pm_dense_max_f64) : instances[!!scoring->rank][type];
}

/* Every node can be reached by two gaps, which bounds its scores from below. That bound must stay
 * within a third of the type: minus infinity lies at two thirds, and drifts as far again. */
static int maximum_type(const pm_scoring *scoring, int n, int m) {
    if (!scoring->table[PM_MAX_I32]) return PM_MAX_F64;
    const double columns = m + MOST_PADDING, steps = n + 2 * columns;
    const double low = 6 * scoring->largest + steps * scoring->largest_extend;
    const double high = 2 * scoring->largest + steps * scoring->best_gap +
                        (n < columns ? n : columns) * scoring->best_pair;
    const double needed = (3 * low > high ? 3 * low : high) / scoring->unit;
    if (scoring->table[PM_MAX_I16] && needed < INT16_MAX && columns < INT16_MAX) return PM_MAX_I16;
    return needed < INT32_MAX ? PM_MAX_I32 : PM_MAX_F64;
}

/* Doubles are rounded to a grid on which any sum is exact. One huge penalty makes that grid coarse,
 * though no good path pays it; then go again on the grid that the best path's own sums need. */
static int best_of_pair(const pm_scoring *scoring, const pm_problem *problem, pm_path *path,
                        double *score, pm_arena *arena) {
    pm_scoring own = bounded(scoring, problem);
    const int type = maximum_type(&own, problem->n, problem->m);
    for (const double steps = problem->n + problem->m + 64;;) {
        pm_arena_reset(arena);
        const int status = maximum(&own, type)->pair(&own, problem, path, score, arena);
        if (type != PM_MAX_F64) *score *= own.unit;
        if (status || type != PM_MAX_F64) return status;
        const double rounding = own.largest * steps * 0x1p-46;
        const double needed = 2 * (fabs(*score) / steps + own.best_pair + own.best_gap) + rounding;
        if (needed * 1024 >= own.largest || own.largest < 1e-200) return PM_OK;
        own.largest = needed;
    }
}

static int best(const pm_scoring *scoring, const pm_problem *problem, pm_path *path,
                pm_arena *arena) {
    double score = 0;
    return best_of_pair(scoring, problem, path, &score, arena);
}

static int scores(const pm_scoring *scoring, const pm_sequence *queries, int query_count,
                  const pm_sequence *targets, int target_count, double *out, pm_arena *arena) {
    int rows = 0;
    magnitude down = {0}, across = {0};
    for (const pm_sequence *query = queries; query < queries + query_count; query++) {
        rows = query->length > rows ? query->length : rows;
        down = widened(down, scoring, query->residues, query->length);
    }
    for (int t = 0; t < target_count; t++)
        across = widened(across, scoring, targets[t].residues, targets[t].length);
    const pm_scoring own = bounded_by(scoring, down, across);
    for (int t = 0, count; t < target_count; t += count) {
        const int columns = targets[t].length, type = maximum_type(&own, rows, columns);
        const pm_maximum *kernel = maximum(scoring, type);
        double filled = 0;
        for (count = 0; count < kernel->lanes && t + count < target_count; count++)
            filled += targets[t + count].length / (double)columns / kernel->lanes;
        /* The two kernels round real scores differently, so for those only the length decides. */
        if (count && columns < LONGEST_LANE && (filled > 0.45 || type == PM_MAX_F64)) {
            const double unit = type == PM_MAX_F64 ? 1 : scoring->unit;
            pm_arena_reset(arena);
            if (kernel->group(scoring, queries, query_count, targets + t, count, unit, out, arena))
                return PM_NO_MEMORY;
            continue;
        }
        count = 1;
        for (const pm_sequence *query = queries; query < queries + query_count; query++) {
            const pm_problem pair = {query->letters, targets[t].letters, query->length, columns, 1, 1,
                                     .residues = {query->residues, targets[t].residues}};
            if (best_of_pair(scoring, &pair, NULL, out + query->offset + targets[t].offset, arena))
                return PM_NO_MEMORY;
        }
    }
    return PM_OK;
}

static int sum(const pm_scoring *scoring, const pm_problem *problem, pm_sum *job, pm_arena *arena) {
    static pm_summation *const instances[3][2][3] = {
        {{PM_SUMS(pm_lookup_sum)}, {PM_SUMS(pm_lookup_tangent)}},
        {{PM_SUMS(pm_embeddings_sum)}, {PM_SUMS(pm_embeddings_tangent)}},
        {{NULL, PM_DOUBLE_SUMS(pm_dense_sum)}, {NULL, PM_DOUBLE_SUMS(pm_dense_tangent)}}};
    /* Past these, a score's odds would not fit the type. A dense ratio spans two scores. */
    const double limits[] = {85, scoring->dense ? 80 : 700, INFINITY};
    const double largest = bounded(scoring, problem).largest;
    /* These two cannot take back what they wrote, so a plain sum first shows the type sound. */
    const int check_first = job->want == PM_SAMPLE || job->want == PM_COVARIANCE;
    int status = PM_OUT_OF_RANGE;
    for (int type = job->exact || check_first ? PM_SUM_F64 : PM_SUM_F32;
         status == PM_OUT_OF_RANGE && type <= PM_SUM_WIDE; type++) {
        pm_summation *instance =
            instances[scoring->dense ? 2 : !!scoring->rank][scoring->tangent][type - PM_SUM_F32];
        if (!(scoring->dense ? !!instance : !!scoring->table[type]) || largest > limits[type - PM_SUM_F32])
            continue;
        pm_arena_reset(arena);
        if (check_first && type != PM_SUM_WIDE) {
            if ((status = instance(scoring, problem, &(pm_sum){.want = PM_TOTAL}, arena))) continue;
            pm_arena_reset(arena);
        }
        status = instance(scoring, problem, job, arena);
    }
    return status;
}

const pm_align_kernels PM_VARIANT(pm_align) = {best, sum, scores};
