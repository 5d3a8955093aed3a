/* The best path (Viterbi).
 *
 * No back pointers are stored: the trace finds each again from the row before. A long sequence
 * keeps one row per block. Each block is traced at once, from a guess made LOOKAHEAD positions
 * further on, and only a block whose guess proves wrong is computed a second time.
 *
 * Among equal scores the last position takes the first state, and each step back the last state.
 */
#include "block.h"

enum { LOOKAHEAD = 128, STRANDS = 4 };

typedef struct {
    pm_block block;
    const f64 *moves;
    f64 *arrivals; /* the moves, transposed */
    f64 *best;     /* a row per position of the block, with the row before it at -1 */
    i32 *trail;    /* a state per position of the block */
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
#if LANES == 4
    if (nv == 1) {
        const four matrix = four_of(moves);
        for (vf64 best = load_f64(row - 4); row < stop; row += 4)
            store_f64(row, best = four_max_plus(best, matrix) + load_f64(row));
    }
#endif
    for (; row < stop; row += stride) {
        multiply(nv, MAX_PLUS, reached, row - stride, 1, moves, states, stride);
        EACH_VECTOR(j, stride) store_f64(row + j, load_f64(reached + j) + load_f64(row + j));
    }
}

/* The last i with the largest row[i] + arrival[i]. */
PM_INLINE int origin_of(const f64 *row, const f64 *arrival, int stride, int states) {
    int state = 0;
    if (stride == 4) {
        f64 a = row[0] + arrival[0], b = row[1] + arrival[1];
        f64 c = row[2] + arrival[2], d = row[3] + arrival[3];
        int high = (c > d ? c : d) >= (a > b ? a : b);
        state = 2 * high + (((b >= a) + 2 * (d >= c)) >> high & 1);
    } else {
        vf64 top = splat_f64(-INFINITY), where = {0}, index;
        for (int lane = 0; lane < LANES; lane++) index[lane] = lane;
        EACH_VECTOR(j, stride) top = max_f64(top, load_f64(row + j) + load_f64(arrival + j));
        top = splat_f64(top_f64(top));
        EACH_VECTOR(j, stride) {
            mask_f64 tied = (mask_f64)(load_f64(row + j) + load_f64(arrival + j) == top);
            where = max_f64(where, (vf64)(tied & (mask_f64)index));
            index += LANES;
        }
        state = (int)top_f64(where);
    }
    return state < states ? state : 0;
}

/* Follow the path back from `state` in the last row; return its state just before the block.
 *
 * Each step waits for the one before. So STRANDS parts of the block are traced side by side, from
 * guesses, and each is then corrected until it meets its own trail, which is soon.
 */
PM_INLINE int trace(int nv, const search *s, int state) {
    const int stride = nv ? nv * LANES : s->block.job->chain->stride;
    const int states = s->block.job->chain->states, rows = s->block.rows;
    const int part = rows < 16 * STRANDS ? 0 : rows / STRANDS;
    const f64 *const before = s->best - stride, *const arrivals = s->arrivals;
    i32 *const trail = s->trail;
    int heads[STRANDS] = {0};
#define STEP(t, at) \
    (trail[t] = at, origin_of(before + (t) * stride, arrivals + at * stride, stride, states))
    for (int t = rows - 1; t >= STRANDS * part; t--) state = STEP(t, state);
    heads[STRANDS - 1] = state;
    for (int t = part - 1; t >= 0; t--)
        EACH_OF_TILE(k, STRANDS) heads[k] = STEP(k * part + t, heads[k]);
    state = heads[STRANDS - 1];
    for (int k = STRANDS - 2; k >= 0; k--) {
        int t = (k + 1) * part - 1;
        for (; t >= k * part && trail[t] != state; t--) state = STEP(t, state);
        if (t >= k * part) state = heads[k];
    }
#undef STEP
    memcpy(s->block.job->path + pm_place(&s->block), trail,
           sizeof(i32) * (size_t)smaller(rows, s->block.room));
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
#define CALL(nv) state = trace(nv, s, state)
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
    s.trail = PM_TAKE(arena, i32, room + LOOKAHEAD);
    if (arena->failed) return -1;
    memset(s.best, 0, sizeof(f64) * (size_t)stride);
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
