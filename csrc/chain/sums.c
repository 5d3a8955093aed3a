/* Sums over all paths: log Z, probabilities, covariances with a direction, and exact samples.
 *
 * The forward pass keeps the row before each block. The backward pass computes each block's
 * forward rows again from there, so memory does not grow with the length of a sequence.
 */
#include "random.h"
#include "sweep.h"

typedef enum { DONE, UNTRUSTED, UNTRUSTED_AND_DELIVERED } outcome;

static f64 fill_block(pm_sweep *s, const pm_way *way, i64 b, const f64 *saved) {
    const pm_job *job = s->block.job;
    const i64 stride = job->chain->stride;
    pm_move_block(&s->block, b * s->block.room);
    if (b) memcpy(s->forward - stride, saved + 2 * b * stride, sizeof(f64) * (size_t)stride);
    if (s->move_values) {
        if (b)
            memcpy(s->forward_tangent - stride, saved + (2 * b + 1) * stride,
                   sizeof(f64) * (size_t)stride);
        pm_score_states(&s->block, &job->direction, s->values);
    }
    return way->forward(s);
}

/* Draw from the end backwards: p(y_t = i | y_t+1 = j) is forward_t[i] odds[i][j], normalised. */
static void draw_block(const pm_sweep *s, const pm_way *way, uint64_t *random) {
    const pm_job *job = s->block.job;
    f64 odds[PM_MOST_STATES];
    for (int t = s->block.rows - 1; t >= 0; t--) {
        i32 *drawn = job->samples + (pm_place(&s->block) + t) * job->draws;
        const int ends = s->block.first + t + 1 == s->block.length;
        for (i64 draw = 0; draw < job->draws; draw++) {
            way->given_next(s, t, ends ? -1 : drawn[job->draws + draw], odds);
            f64 total = 0;
            for (int i = 0; i < job->chain->states; i++) odds[i] = total += odds[i];
            f64 target = total * pm_uniform(random);
            int state = 0;
            for (int i = 0; i + 1 < job->chain->states; i++) state += odds[i] <= target;
            drawn[draw] = state;
        }
    }
}

static outcome sum_sequence(pm_sweep *s, const pm_way *way, f64 *saved) {
    const pm_job *job = s->block.job;
    const i64 stride = job->chain->stride, item = s->block.item, room = s->block.room;
    const i64 blocks = (s->block.length + room - 1) / room;
    const size_t row_bytes = sizeof(f64) * (size_t)stride;
    uint64_t random = job->samples ? job->seeds[item] : 0;
    f64 log_partition = 0, expected = 0;

    for (i64 b = 0; b < blocks; b++) {
        log_partition += fill_block(s, way, b, saved);
        if (b + 1 == blocks) break;
        f64 *next = saved + 2 * (b + 1) * stride;
        memcpy(next, s->forward + (room - 1) * stride, row_bytes);
        if (s->move_values)
            memcpy(next + stride, s->forward_tangent + (room - 1) * stride, row_bytes);
    }
    if (blocks) log_partition += way->turn(s, &expected);
    job->totals[item] = log_partition;
    if (job->expected) job->expected[item] = expected;
    if (job->probed) job->probed[item] = 0;

    for (i64 b = blocks - 1; b >= 0; b--) {
        if (b + 1 < blocks) fill_block(s, way, b, saved);
        memset(s->move_masses, 0, (size_t)(stride + 2) * row_bytes);
        if (!way->backward(s)) return b + 1 < blocks ? UNTRUSTED_AND_DELIVERED : UNTRUSTED;
        if (b == 0) memcpy(s->move_masses + stride * stride, s->masses, row_bytes);
        if (b + 1 == blocks)
            memcpy(s->move_masses + (stride + 1) * stride,
                   s->masses + (s->block.rows - 1) * stride, row_bytes);
        if (job->samples) draw_block(s, way, &random);
        pm_deliver(&s->block, s->masses, s->move_masses);
    }
    return DONE;
}

/* Return whether the gradient holds masses that were later found wrong. */
static int sum_batch(pm_sweep *s, f64 *saved, u8 *untrusted) {
    const pm_job *job = s->block.job;
    int spoiled = 0;
    pm_clear_gradient(job);
    for (i64 item = 0; item < job->count; item++) {
        pm_start_item(&s->block, item);
        if (!untrusted[item]) {
            outcome result = sum_sequence(s, &pm_scaled, saved);
            untrusted[item] = result != DONE;
            spoiled |= result == UNTRUSTED_AND_DELIVERED && job->gradient;
        }
        if (untrusted[item]) sum_sequence(s, &pm_logarithmic, saved);
    }
    return spoiled;
}

int pm_chain_sums(const pm_job *job, pm_arena *arena) {
    const i64 stride = job->chain->stride;
    pm_sweep s = {.block = pm_open_block(job, 0, arena),
                  .moves = job->weights.parts + job->chain->moves};
    const i64 cells = s.block.room * stride;
    s.emissions = PM_TAKE(arena, f64, cells);
    s.forward = PM_TAKE(arena, f64, cells + stride);
    s.masses = PM_TAKE(arena, f64, cells);
    s.backward = PM_TAKE(arena, f64, stride);
    s.move_masses = PM_TAKE(arena, f64, (stride + 2) * stride);
    if (job->direction.parts) {
        s.move_values = job->direction.parts + job->chain->moves;
        s.values = PM_TAKE(arena, f64, cells);
        s.forward_tangent = PM_TAKE(arena, f64, cells + stride);
        s.backward_tangent = PM_TAKE(arena, f64, stride);
    }
    f64 *saved = PM_TAKE(arena, f64, (s.block.longest / s.block.room + 1) * 2 * stride);
    u8 *untrusted = PM_TAKE(arena, u8, job->count);
    unsigned before = pm_flush_subnormals();
    pm_prepare_odds(&s, arena);
    if (!arena->failed) {
        s.forward += stride;
        if (s.move_values) s.forward_tangent += stride;
        memset(untrusted, 0, (size_t)job->count);
        if (sum_batch(&s, saved, untrusted)) sum_batch(&s, saved, untrusted);
    }
    pm_restore_subnormals(before);
    return arena->failed ? -1 : 0;
}
