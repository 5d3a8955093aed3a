/* The best path (Viterbi).
 *
 * No back pointers are stored: the traceback finds each again from the row before. A long sequence
 * keeps one row per block. Each block is traced back at once, from the best state LOOKAHEAD
 * positions further on, and is computed again only if the true path leaves it by another state.
 *
 * Among equal scores the last position takes the first state, and each step back the last state.
 */
#include "block.h"

enum { LOOKAHEAD = 128, SEGMENTS = 4 };

typedef struct {
    pm_block block;
    const f64 *transitions;
    f64 *transposed; /* the transitions, transposed */
    f64 *best;     /* a row per position of the block, with the row before it at -1 */
    i32 *traced;    /* a state per position of the block */
} viterbi;

/* best_t[j] = emission_t[j] + max_i (best_t-1[i] + transition[i][j])
 * best_0    = emission_0 + start */
PM_INLINE void viterbi_rows(int nv, const viterbi *s) {
    KNOWN_SHAPE(nv, s->block.job->chain);
    const f64 *const transitions = s->transitions;
    f64 reached[PM_MAX_STATES], *row = s->best, *const stop = row + s->block.rows * stride;
    if (!s->block.first) {
        for (int j = 0; j < stride; j++) row[j] += transitions[stride * stride + j];
        row += stride;
    }
#if LANES == 4
    if (nv == 1) {
        const four matrix = four_of(transitions);
        for (vf64 best = load_f64(row - 4); row < stop; row += 4)
            store_f64(row, best = four_max_plus(best, matrix) + load_f64(row));
    }
#endif
    for (; row < stop; row += stride) {
        multiply(nv, MAX_PLUS, reached, row - stride, 1, transitions, states, stride);
        EACH_VECTOR(j, stride) store_f64(row + j, load_f64(reached + j) + load_f64(row + j));
    }
}

/* The last i with the largest row[i] + incoming[i]. */
PM_INLINE int best_predecessor(const f64 *row, const f64 *incoming, int stride, int states) {
    int state = 0;
    if (stride == 4) {
        f64 a = row[0] + incoming[0], b = row[1] + incoming[1];
        f64 c = row[2] + incoming[2], d = row[3] + incoming[3];
        int high = (c > d ? c : d) >= (a > b ? a : b);
        state = 2 * high + (((b >= a) + 2 * (d >= c)) >> high & 1);
    } else {
        vf64 top = splat_f64(-INFINITY), where = {0}, index;
        for (int lane = 0; lane < LANES; lane++) index[lane] = lane;
        EACH_VECTOR(j, stride) top = max_f64(top, load_f64(row + j) + load_f64(incoming + j));
        top = splat_f64(top_f64(top));
        EACH_VECTOR(j, stride) {
            mask_f64 tied = (mask_f64)(load_f64(row + j) + load_f64(incoming + j) == top);
            where = max_f64(where, (vf64)(tied & (mask_f64)index));
            index += LANES;
        }
        state = (int)top_f64(where);
    }
    return state < states ? state : 0;
}

/* Follow the path back from `state` in the last row; return its state just before the block.
 *
 * Each step depends on the one before. So that the processor can overlap them, SEGMENTS pieces of
 * the block are traced together from guessed states, and each is then corrected until it rejoins
 * its first trace, which usually takes a few steps.
 */
PM_INLINE int trace(int nv, const viterbi *s, int state) {
    const int stride = nv ? nv * LANES : s->block.job->chain->stride;
    const int states = s->block.job->chain->states, rows = s->block.rows;
    const int length = rows < 16 * SEGMENTS ? 0 : rows / SEGMENTS;
    const f64 *const before = s->best - stride, *const transposed = s->transposed;
    i32 *const traced = s->traced;
    int heads[SEGMENTS] = {0};
#define STEP(t, at) \
    (traced[t] = at,  \
     best_predecessor(before + (t) * stride, transposed + at * stride, stride, states))
    for (int t = rows - 1; t >= SEGMENTS * length; t--) state = STEP(t, state);
    heads[SEGMENTS - 1] = state;
    for (int t = length - 1; t >= 0; t--)
        EACH_OF_TILE(k, SEGMENTS) heads[k] = STEP(k * length + t, heads[k]);
    state = heads[SEGMENTS - 1];
    for (int k = SEGMENTS - 2; k >= 0; k--) {
        int t = (k + 1) * length - 1;
        for (; t >= k * length && traced[t] != state; t--) state = STEP(t, state);
        if (t >= k * length) state = heads[k];
    }
#undef STEP
    memcpy(s->block.job->path + pm_output_row(&s->block), traced,
           sizeof(i32) * (size_t)smaller(rows, s->block.capacity));
    return state;
}

static void fill_block(viterbi *s, i64 first, int extra, const f64 *before) {
    const int stride = s->block.job->chain->stride;
    pm_move_block(&s->block, first);
    s->block.rows = (int)smaller(s->block.rows + extra, s->block.length - first);
    if (first) memcpy(s->best - stride, before, sizeof(f64) * (size_t)stride);
    pm_score_states(&s->block, &s->block.job->weights, s->best);
#define CALL(nv) viterbi_rows(nv, s)
    WITH_CONSTANT(stride / LANES, CALL, 0)
#undef CALL
}

static int trace_block(const viterbi *s, int state) {
#define CALL(nv) state = trace(nv, s, state)
    WITH_CONSTANT(s->block.job->chain->stride / LANES, CALL, 0)
#undef CALL
    return state;
}

/* The first state with the best score in the block's last row, and that score. */
static int best_state(const viterbi *s, f64 *score) {
    const pm_chain *chain = s->block.job->chain;
    const f64 *row = s->best + (s->block.rows - 1) * chain->stride;
    const f64 *end = s->transitions + (chain->stride + 1) * chain->stride;
    int state = 0, ends = pm_ends_sequence(&s->block);
    *score = -INFINITY;
    for (int j = 0; j < chain->states; j++) {
        f64 total = ends ? row[j] + end[j] : row[j];
        if (total > *score) *score = total, state = j;
    }
    return state;
}

int pm_chain_best(const pm_job *job, pm_arena *arena) {
    const int stride = job->chain->stride;
    viterbi s = {.block = pm_open_block(job, LOOKAHEAD, arena),
                .transitions = job->weights.params + job->chain->transitions};
    const i64 capacity = s.block.capacity, most = s.block.longest / capacity + 2;
    s.transposed = PM_TAKE(arena, f64, stride * stride);
    s.best = PM_TAKE(arena, f64, (capacity + LOOKAHEAD + 1) * stride);
    f64 *before = PM_TAKE(arena, f64, most * stride); /* the row before each block */
    i32 *entries = PM_TAKE(arena, i32, most);         /* the path's state in that row */
    s.traced = PM_TAKE(arena, i32, capacity + LOOKAHEAD);
    if (arena->failed) return -1;
    memset(s.best, 0, sizeof(f64) * (size_t)stride);
    s.best += stride;
    transpose(s.transposed, s.transitions, stride);

    for (i64 item = 0; item < job->count; item++) {
        pm_start_item(&s.block, item);
        const i64 blocks = (s.block.length + capacity - 1) / capacity;
        job->totals[item] = 0;
        for (i64 b = 0; b < blocks; b++) {
            fill_block(&s, b * capacity, LOOKAHEAD, before + b * stride);
            if (b + 1 < blocks)
                memcpy(before + (b + 1) * stride, s.best + (capacity - 1) * stride,
                       sizeof(f64) * (size_t)stride);
            entries[b] = trace_block(&s, best_state(&s, job->totals + item));
        }
        for (i64 b = blocks - 2; b >= 0; b--) {
            const i32 *path = job->path + job->output_starts[item];
            if (path[(b + 1) * capacity - 1] == entries[b + 1]) continue;
            fill_block(&s, b * capacity, 0, before + b * stride);
            entries[b] = trace_block(&s, entries[b + 1]);
        }
    }
    return 0;
}
