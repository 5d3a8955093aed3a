/* Sums over all paths: a forward sweep, then a backward one whose rows meet it.
 *
 * Scaled odds keep a range of 2^(TOP - FLOOR) within a row. What their floor adds to the total is
 * at most 2^FLOOR times the other sweep's row times the weight of the two rows, so a bound on that
 * weight shows the result sound. Where it fails, kernels.c tries a wider type.
 */
#define MAXIMUM 0

#include "instances.h"
#include "table.h"

#define DECODES (!TANGENT && !DENSE)
#define SAMPLES (!TANGENT && !SINGLE)
#define COVARIES (SAMPLES && !EMBEDDINGS && !DENSE)

#include "counts.h"
#if DECODES
#include "decode.h"
#endif
#if SAMPLES
#include "sample.h"
#endif
#if COVARIES
#include "covariance.h"
#endif

/* Bounds on the binary exponent of a sound weight. The upper one keeps the floor's share below
 * the type's precision; the lower one keeps products of forward and backward values finite. */
enum {
    MOST_WEIGHT = -FLOOR - TOP - (sizeof(real) == 4 ? 36 : 100),
    LEAST_WEIGHT = sizeof(real) == 4 ? -85 : -750
};

static int sum_paths(const pm_scoring *scoring, const pm_problem *problem, pm_sum *job,
                     pm_arena *arena) {
    const int n = problem->n, want = job->want;
    lattice g;
    table t;
    if (prepare_lattice(&g, scoring, problem, arena)) return PM_NO_MEMORY;
    g.matches_only = !TANGENT && want <= PM_DECODE;
    if (fill_table(&t, &g, g.matches_only ? KEEP_M : KEEP_ALL, arena)) return PM_NO_MEMORY;

    const num total = all_paths(&g, table_row(&t, n));
    const int64_t total_shift = table_row(&t, n)->shift;
    const double z = total.part[VALUE][0];
    if (total_shift > OUT_OF_RANGE_SHIFT || !(z > 0) || !isfinite(total.part[DERIVATIVE][0]))
        return PM_OUT_OF_RANGE;
    job->log_partition = log(z) + log(2) * (WIDE ? total.part[EXPONENT][0] : (double)total_shift);
    job->expected = total.part[DERIVATIVE][0] / z;
    if (job->log_partition < -1e100) return PM_IMPOSSIBLE;
    if (WIDE && want == PM_TOTAL) return PM_OK;

    row *backward = take_rows(&g, 1, KEEP_ALL, arena);
    vreal *p = PM_TAKE(arena, vreal, g.width);
    pm_match *found = PM_TAKE(arena, pm_match, g.columns + 1);
    running_counts counts = {0};
    job->match_count = 0;
    if (want == PM_COUNTS) start_counts(&counts, &g, arena);
#if DECODES
    decoder path = {0};
    if (want == PM_DECODE) start_decoder(&path, &g, arena);
#endif
#if SAMPLES
    if (want == PM_SAMPLE) return draw_paths(&g, &t, job, arena);
#endif
#if COVARIES
    suffixes second = {0};
    if (want == PM_COVARIANCE) start_suffixes(&second, &g, job, arena);
#endif
    if (arena->failed) return PM_NO_MEMORY;

    const int z_exponent = SCALED ? ilogb(z) : 0;
    const num share = inverse(scaled(total, OF_BASE(splat)((real)ldexp(1, -z_exponent))));
    row_pair at = {.backward = backward, .weight = share};
    advance_backward(&g, n, backward);
    for (int64_t exponent = 0, i = n; i >= 0; i--) {
        at.i = (int)i;
        at.forward = table_row(&t, at.i);
        const int64_t needed = at.forward->shift + backward->shift - total_shift - z_exponent;
        if (SCALED && needed != exponent) {
            if (needed > MOST_WEIGHT || needed < LEAST_WEIGHT) return PM_OUT_OF_RANGE;
            at.weight = scaled(share, OF_BASE(splat)((real)ldexp(1, (int)(exponent = needed))));
        }
        if (want == PM_COUNTS) count_row(&counts, &g, &at, p, job);
        if (i == 0) break; /* no match ends in row 0 */
        if (want == PM_COUNTS) count_matches(&counts, &g, at.i, p, found, job);
#if COVARIES
        if (want == PM_COVARIANCE) covariance_row(&second, &g, &at, job);
#endif
        advance_backward(&g, at.i - 1, backward); /* which leaves what a compact row i needs */
#if DECODES
        if (want == PM_DECODE) {
            decode_row(&path, &g, &at, (real)job->threshold);
        } else if (g.matches_only && want != PM_TOTAL) {
            match_probabilities(&g, &at, p);
            take_probabilities(&g, at.i, p, found, job);
        }
#endif
    }
    if (want == PM_COUNTS) finish_counts(&counts, &g, job);
#if DECODES
    if (want == PM_DECODE) {
        decode_row(&path, &g, &at, 0); /* row 0, for the bits of row 1 */
        finish_decoder(&path, &g, job->threshold, job->paths);
    }
#endif
    return PM_OK;
}

int PM_VARIANT(NAME)(const pm_scoring *scoring, const pm_problem *problem, pm_sum *job,
                     pm_arena *arena) {
    const unsigned before = pm_flush_subnormals();
    const int status = sum_paths(scoring, problem, job, arena);
    pm_restore_subnormals(before);
    return status;
}
