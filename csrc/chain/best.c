/* The best path (Viterbi).
 *
 * No back pointers are stored: the trace finds each again from the row before. A long sequence
 * keeps one row per block. Each block is traced at once, from a guess made LOOKAHEAD positions
 * further on, and only a block whose guess proves wrong is computed a second time.
 *
 * Among equal scores the last position takes the first state, and each step back the last state.
 */
#include "block.h"

enum { LOOKAHEAD = 128 };

typedef struct {
    pm_block block;
    const f64 *moves;
    f64 *arrivals; /* the moves, transposed */
    f64 *best;     /* a row per position of the block, with the row before it at -1 */
} search;

/* best_t[j] = emission_t[j] + max_i (best_t-1[i] + move[i][j]),  best_0 = emission_0 + start */
PM_INLINE void climb(int nv, const search *s) {
    KNOWN_SHAPE(nv, s->block.job->chain);
    const f64 *const moves = s->moves;
    f64 reached[PM_MOST_STATES], *row = s->best, *const stop = row + s->block.rows * stride;
    if (!s->block.first) {
        for (int j = 0; j < stride; j++) row[j] += moves[stride * stride + j];
        row += stride;
    }
    for (; row < stop; row += stride) {
        multiply(nv, MAX_PLUS, reached, row - stride, 1, moves, states, stride);
        EACH_VECTOR(j, stride) store_f64(row + j, load_f64(reached + j) + load_f64(row + j));
    }
}

/* The last i with the largest row[i] + arrival[i]. */
PM_INLINE int origin_of(const f64 *row, const f64 *arrival, int stride, int states) {
    vf64 top = splat_f64(-INFINITY), where = {0}, index;
    for (int lane = 0; lane < LANES; lane++) index[lane] = lane;
    EACH_VECTOR(j, stride) top = max_f64(top, load_f64(row + j) + load_f64(arrival + j));
    top = splat_f64(top_f64(top));
    EACH_VECTOR(j, stride) {
        mask_f64 tied = (mask_f64)(load_f64(row + j) + load_f64(arrival + j) == top);
        where = max_f64(where, (vf64)(tied & (mask_f64)index));
        index += LANES;
    }
    int state = (int)top_f64(where);
    return state < states ? state : 0;
}

/* Follow the path back from `state` in row `last`; return its state just before the block. */
PM_INLINE int trace(int nv, const search *s, int last, int state) {
    const int stride = nv ? nv * LANES : s->block.job->chain->stride;
    const int states = s->block.job->chain->states, room = s->block.room;
    i32 *path = s->block.job->path + pm_place(&s->block);
    for (int t = last; t >= 0; t--) {
        if (t < room) path[t] = state;
        if (t || s->block.first)
            state = origin_of(s->best + (t - 1) * stride, s->arrivals + state * stride, stride,
                              states);
    }
    return state;
}

static void fill_block(search *s, i64 first, int extra, const f64 *before) {
    const int stride = s->block.job->chain->stride;
    pm_move_block(&s->block, first);
    s->block.rows = (int)smaller(s->block.rows + extra, s->block.length - first);
    if (first) memcpy(s->best - stride, before, sizeof(f64) * (size_t)stride);
    pm_score_states(&s->block, &s->block.job->weights, s->best);
#define CALL(nv) climb(nv, s)
    WITH_CONSTANT(stride / LANES, CALL, 0)
#undef CALL
}

static int trace_block(const search *s, int state) {
#define CALL(nv) state = trace(nv, s, s->block.rows - 1, state)
    WITH_CONSTANT(s->block.job->chain->stride / LANES, CALL, 0)
#undef CALL
    return state;
}

/* The first state with the best score in the block's last row, and that score. */
static int leader(const search *s, f64 *score) {
    const pm_chain *chain = s->block.job->chain;
    const f64 *row = s->best + (s->block.rows - 1) * chain->stride;
    const f64 *end = s->moves + (chain->stride + 1) * chain->stride;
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
    search s = {.block = pm_open_block(job, LOOKAHEAD, arena),
                .moves = job->weights.parts + job->chain->moves};
    const i64 room = s.block.room, most = s.block.longest / room + 2;
    s.arrivals = PM_TAKE(arena, f64, stride * stride);
    s.best = PM_TAKE(arena, f64, (room + LOOKAHEAD + 1) * stride);
    f64 *before = PM_TAKE(arena, f64, most * stride); /* the row before each block */
    i32 *entries = PM_TAKE(arena, i32, most);         /* the path's state in that row */
    if (arena->failed) return -1;
    s.best += stride;
    transpose(s.arrivals, s.moves, stride);

    for (i64 item = 0; item < job->count; item++) {
        pm_start_item(&s.block, item);
        const i64 blocks = (s.block.length + room - 1) / room;
        job->totals[item] = 0;
        for (i64 b = 0; b < blocks; b++) {
            fill_block(&s, b * room, LOOKAHEAD, before + b * stride);
            if (b + 1 < blocks)
                memcpy(before + (b + 1) * stride, s.best + (room - 1) * stride,
                       sizeof(f64) * (size_t)stride);
            entries[b] = trace_block(&s, leader(&s, job->totals + item));
        }
        for (i64 b = blocks - 2; b >= 0; b--) {
            if (job->path[job->places[item] + (b + 1) * room - 1] == entries[b + 1]) continue;
            fill_block(&s, b * room, 0, before + b * stride);
            entries[b] = trace_block(&s, entries[b + 1]);
        }
    }
    return 0;
}
