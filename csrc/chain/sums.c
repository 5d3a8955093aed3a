/* Sums over all paths: log Z, probabilities, covariances with a direction, and exact samples.
 *
 * The forward pass keeps the row before each block. The backward pass computes each block's
 * forward rows again from there, so memory does not grow with the length of a sequence.
 */
#include "random.h"
#include "sweep.h"

typedef enum { DONE, OUT_OF_RANGE, OUT_OF_RANGE_AFTER_OUTPUT } outcome;

static f64 fill_block(pm_sweep *s, const pm_arithmetic *method, i64 b, const f64 *saved) {
    const pm_job *job = s->block.job;
    const i64 stride = job->chain->stride;
    pm_move_block(&s->block, b * s->block.capacity);
    if (b) memcpy(s->forward - stride, saved + 2 * b * stride, sizeof(f64) * (size_t)stride);
    if (s->transition_direction) {
        if (b)
            memcpy(s->forward_tangent - stride, saved + (2 * b + 1) * stride,
                   sizeof(f64) * (size_t)stride);
        pm_score_states(&s->block, &job->direction, s->values);
    }
    return method->forward(s);
}

/* Draw from the end backwards: p(y_t = i | y_t+1 = j) is forward_t[i] odds[i][j], normalised. */
static void draw_block(const pm_sweep *s, const pm_arithmetic *method, uint64_t *random) {
    const pm_job *job = s->block.job;
    f64 odds[PM_MAX_STATES];
    for (int t = s->block.rows - 1; t >= 0; t--) {
        i32 *drawn = job->samples + (pm_output_row(&s->block) + t) * job->draws;
        const int ends = s->block.first + t + 1 == s->block.length;
        for (i64 draw = 0; draw < job->draws; draw++) {
            method->sampling_odds(s, t, ends ? -1 : drawn[job->draws + draw], odds);
            f64 total = 0;
            for (int i = 0; i < job->chain->states; i++) odds[i] = total += odds[i];
            f64 target = total * pm_uniform(random);
            int state = 0;
            for (int i = 0; i + 1 < job->chain->states; i++) state += odds[i] <= target;
            drawn[draw] = state;
        }
    }
}

static outcome sum_sequence(pm_sweep *s, const pm_arithmetic *method, f64 *saved) {
    const pm_job *job = s->block.job;
    const i64 stride = job->chain->stride, item = s->block.item, capacity = s->block.capacity;
    const i64 blocks = (s->block.length + capacity - 1) / capacity;
    const size_t row_bytes = sizeof(f64) * (size_t)stride;
    uint64_t random = job->samples ? job->seeds[item] : 0;
    f64 log_partition = 0, expected = 0;

    for (i64 b = 0; b < blocks; b++) {
        log_partition += fill_block(s, method, b, saved);
        if (b + 1 == blocks) break;
        f64 *next = saved + 2 * (b + 1) * stride;
        memcpy(next, s->forward + (capacity - 1) * stride, row_bytes);
        if (s->transition_direction)
            memcpy(next + stride, s->forward_tangent + (capacity - 1) * stride, row_bytes);
    }
    if (blocks) log_partition += method->terminate(s, &expected);
    job->totals[item] = log_partition;
    if (job->expected) job->expected[item] = expected;
    if (job->dots) job->dots[item] = 0;

    for (i64 b = blocks - 1; b >= 0; b--) {
        if (b + 1 < blocks) fill_block(s, method, b, saved);
        memset(s->transition_marginals, 0, (size_t)(stride + 2) * row_bytes);
        if (!method->backward(s)) return b + 1 < blocks ? OUT_OF_RANGE_AFTER_OUTPUT : OUT_OF_RANGE;
        if (b == 0) memcpy(s->transition_marginals + stride * stride, s->marginals, row_bytes);
        if (b + 1 == blocks)
            memcpy(s->transition_marginals + (stride + 1) * stride,
                   s->marginals + (s->block.rows - 1) * stride, row_bytes);
        if (job->samples) draw_block(s, method, &random);
        pm_write_outputs(&s->block, s->marginals, s->transition_marginals);
    }
    return DONE;
}

/* Return whether the gradient holds blocks of a sequence that then went out of range. */
static int sum_batch(pm_sweep *s, f64 *saved, u8 *needs_logs) {
    const pm_job *job = s->block.job;
    int must_repeat = 0;
    pm_clear_gradient(job);
    for (i64 item = 0; item < job->count; item++) {
        pm_start_item(&s->block, item);
        if (!needs_logs[item]) {
            outcome result = sum_sequence(s, &pm_scaled, saved);
            needs_logs[item] = result != DONE;
            must_repeat |= result == OUT_OF_RANGE_AFTER_OUTPUT && job->gradient;
        }
        if (needs_logs[item]) sum_sequence(s, &pm_logarithmic, saved);
    }
    return must_repeat;
}

int pm_chain_sums(const pm_job *job, pm_arena *arena) {
    const i64 stride = job->chain->stride;
    pm_sweep s = {.block = pm_open_block(job, 0, arena),
                  .transitions = job->weights.params + job->chain->transitions};
    const i64 cells = s.block.capacity * stride;
    s.emissions = PM_TAKE(arena, f64, cells);
    s.forward = PM_TAKE(arena, f64, cells + stride);
    s.marginals = PM_TAKE(arena, f64, cells);
    s.backward = PM_TAKE(arena, f64, stride);
    s.transition_marginals = PM_TAKE(arena, f64, (stride + 2) * stride);
    if (job->direction.params) {
        s.transition_direction = job->direction.params + job->chain->transitions;
        s.values = PM_TAKE(arena, f64, cells);
        s.forward_tangent = PM_TAKE(arena, f64, cells + stride);
        s.backward_tangent = PM_TAKE(arena, f64, stride);
    }
    f64 *saved = PM_TAKE(arena, f64, (s.block.longest / s.block.capacity + 1) * 2 * stride);
    u8 *needs_logs = PM_TAKE(arena, u8, job->count);
    unsigned before = pm_flush_subnormals();
    pm_prepare_odds(&s, arena);
    if (!arena->failed) {
        s.forward += stride;
        if (s.transition_direction) s.forward_tangent += stride;
        memset(needs_logs, 0, (size_t)job->count);
        if (sum_batch(&s, saved, needs_logs)) sum_batch(&s, saved, needs_logs);
    }
    pm_restore_subnormals(before);
    return arena->failed ? -1 : 0;
}
