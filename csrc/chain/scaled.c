/* Forward-backward on scaled odds, e^score, which needs no logarithm at each position.
 *
 * Odds are at most 1, and every RESCALE positions a power of two brings the forward row back to
 * about 1. The backward rows share those factors, so forward * backward is a probability.
 *
 * A state whose forward value underflows may still matter later. So FLOOR is added to each value,
 * which makes it an upper bound, and adds at most FLOOR * backward to any probability. While the
 * backward values stay under CEILING that is negligible; otherwise the caller uses logarithms.
 */
#include "sweep.h"

enum { RESCALE = 8, PAIR_ROWS = 48 };
#define FLOOR 0x1p-900
#define CEILING 0x1p800
#define NEGLIGIBLE 0x1p-99 /* what FLOOR can add to a probability; less is reported as 0 */

PM_INLINE void emission_odds(int nv, const pm_chain *chain, f64 *rows, int count, f64 *maxima,
                             f64 *sum) {
    const int stride = nv ? nv * LANES : chain->stride;
    f64 padding[PM_MAX_STATES], total = 0;
    for (int j = 0; j < stride; j++) padding[j] = j < chain->states ? 0 : -INFINITY;
    for (int t = 0; t < count; t++) {
        f64 *row = rows + (i64)t * stride;
        vf64 largest = splat_f64(-1e300);
        EACH_VECTOR(j, stride)
        largest = max_f64(largest, load_f64(row + j) + load_f64(padding + j));
        f64 top = top_f64(largest);
        EACH_VECTOR(j, stride) store_f64(row + j, load_f64(row + j) + load_f64(padding + j) - top);
        if (maxima) maxima[t] = top;
        total += top;
    }
    for (f64 *cell = rows; cell < rows + (i64)count * stride; cell += LANES)
        store_f64(cell, exp_f64(load_f64(cell)));
    *sum = total;
}

/* With one template, a row of odds per symbol saves an exponential per position. */
static void cache_symbol_odds(pm_sweep *s, pm_arena *arena) {
    const pm_job *job = s->block.job;
    const pm_window *window = job->inputs->window;
    if (!window || window->templates != 1 || window->reach || window->compositions ||
        window->numbers || job->weights.table || job->chain->states != job->chain->columns ||
        window->alphabet > s->block.longest * job->count)
        return;
    const i64 stride = job->chain->stride;
    s->symbol_odds = PM_TAKE(arena, f64, window->alphabet * stride);
    s->symbol_maxima = PM_TAKE(arena, f64, window->alphabet);
    if (arena->failed) return;
    for (int a = 0; a < window->alphabet; a++)
        memcpy(s->symbol_odds + a * stride,
               job->weights.params + (window->template_rows[0] + window->term_codes[a]) * stride,
               sizeof(f64) * (size_t)stride);
    emission_odds(0, job->chain, s->symbol_odds, window->alphabet, s->symbol_maxima, &(f64){0});
}

void pm_prepare_odds(pm_sweep *s, pm_arena *arena) {
    const int stride = s->block.job->chain->stride, square = stride * stride;
    s->odds = PM_TAKE(arena, f64, square + 2 * stride);
    s->transposed = PM_TAKE(arena, f64, square);
    if (s->transition_direction) {
        s->odds_tangent = PM_TAKE(arena, f64, square + 2 * stride);
        s->transposed_tangent = PM_TAKE(arena, f64, square);
        s->pairs = PM_TAKE(arena, f64, square);
    }
    cache_symbol_odds(s, arena);
    if (arena->failed) return;
    s->transition_max = to_odds(s->odds, s->transitions, square);
    s->start_max = to_odds(s->odds + square, s->transitions + square, stride);
    s->end_max = to_odds(s->odds + square + stride, s->transitions + square + stride, stride);
    transpose(s->transposed, s->odds, stride);
    if (!s->transition_direction) return;
    for (int k = 0; k < square + 2 * stride; k++)
        s->odds_tangent[k] = s->odds[k] * s->transition_direction[k];
    transpose(s->transposed_tangent, s->odds_tangent, stride);
}

/* Fill the block's emission odds, and return the logarithm of what they were divided by. */
PM_INLINE f64 find_odds(int nv, pm_sweep *s) {
    const pm_job *job = s->block.job;
    const int stride = nv ? nv * LANES : job->chain->stride, rows = s->block.rows;
    f64 total = 0, *const out = s->emissions;
    if (s->symbol_odds) {
        const i32 *symbols = job->inputs->symbols + s->block.origin + s->block.first;
        const f64 *const odds = s->symbol_odds, *const maxima = s->symbol_maxima;
        for (int t = 0; t < rows; t++) {
            const i64 symbol = symbols[t];
            EACH_VECTOR(j, stride)
            store_f64(out + t * stride + j, load_f64(odds + symbol * stride + j));
            total += maxima[symbol];
        }
    } else {
        pm_score_states(&s->block, &job->weights, out);
        emission_odds(nv, job->chain, out, rows, NULL, &total);
    }
    return total;
}

/* Return the power of two that brings `total` to about 1, and count its halvings. */
PM_INLINE f64 rescaling(f64 total, i64 *halvings) {
    uint64_t bits;
    memcpy(&bits, &total, sizeof bits);
    bits = bits >> 52 & 2047;
    *halvings += (i64)bits - 1023;
    bits = (2046 - bits) << 52;
    memcpy(&total, &bits, sizeof bits);
    return total;
}

#if LANES == 4
/* Rows 1 and on of the recurrence below, in whole runs of RESCALE; return the last row done. A run
 * finds its factor while it works, and applies it at its end. */
PM_INLINE int forward_by_fours(const pm_sweep *s, i64 *halvings) {
    const four matrix = four_of(s->odds);
    vf64 f = load_f64(s->forward);
    int t = 0;
    for (; t + RESCALE < s->block.rows; t += RESCALE) {
        f64 *odds = s->emissions + 4 * (t + 1), *row = s->forward + 4 * (t + 1), factor = 1;
        _Pragma("GCC unroll 8") for (int k = 0; k < RESCALE; k++) {
            vf64 emission = load_f64(odds + 4 * k);
            if (k == RESCALE - 4) factor = rescaling(sum_f64(f), halvings);
            if (k == RESCALE - 1) store_f64(odds + 4 * k, emission *= factor);
            store_f64(row + 4 * k, f = four_times(f, matrix, emission, splat_f64(FLOOR)));
        }
    }
    return t;
}
#endif

/* With A the odds of the transitions, e those of the emissions, d the direction, and ' a tangent:
 *
 *     f_t  = (f_t-1 A) e_t                               f_0 = start e_0
 *     f'_t = (f'_t-1 A + f_t-1 A') e_t + f_t d_t
 */
PM_INLINE f64 forward_rows(int nv, int tangent, pm_sweep *sweep) {
    f64 log_scale = find_odds(nv, sweep);
    const pm_sweep s = *sweep;
    KNOWN_SHAPE(nv, s.block.job->chain);
    f64 sum[PM_MAX_STATES], sum_tangent[PM_MAX_STATES];
    i64 halvings = 0;

    for (int t = 0; t < s.block.rows; t++) {
        f64 *row = s.forward + t * stride, *odds = s.emissions + t * stride;
        f64 *row_tangent = tangent ? s.forward_tangent + t * stride : NULL, factor = 1;
        const f64 *before = row - stride, *before_tangent = tangent ? row_tangent - stride : NULL;
        if (t % RESCALE == 0 && s.block.first + t) {
            factor = rescaling(sum_of(before, stride), &halvings);
            EACH_VECTOR(j, stride) {
                store_f64(row + j, load_f64(before + j) * factor);
                if (tangent) store_f64(row_tangent + j, load_f64(before_tangent + j) * factor);
            }
            before = row, before_tangent = row_tangent;
        }
        if (s.block.first + t) {
            multiply(nv, SET, sum, before, 1, s.odds, states, stride);
            if (tangent) {
                multiply(nv, SET, sum_tangent, before, 1, s.odds_tangent, states, stride);
                multiply(nv, ADD, sum_tangent, before_tangent, 1, s.odds, states, stride);
            }
        } else EACH_VECTOR(j, stride) {
            store_f64(sum + j, load_f64(s.odds + stride * stride + j));
            if (tangent) store_f64(sum_tangent + j, load_f64(s.odds_tangent + stride * stride + j));
        }
        EACH_VECTOR(j, stride) {
            vf64 emission = load_f64(odds + j), reached = load_f64(sum + j) * emission + FLOOR;
            store_f64(row + j, reached);
            if (tangent)
                store_f64(row_tangent + j, load_f64(sum_tangent + j) * emission +
                                               reached * load_f64(s.values + t * stride + j));
            if (t % RESCALE == 0) store_f64(odds + j, emission * factor);
        }
#if LANES == 4
        if (nv == 1 && !tangent && !t) t = forward_by_fours(&s, &halvings);
#endif
    }
    log_scale += s.block.first ? s.transition_max : s.start_max;
    log_scale += (s.block.rows - 1) * s.transition_max;
    return log_scale + (f64)halvings * 0x1.62e42fefa39efp-1;
}

static f64 forward(pm_sweep *s) {
    f64 log_scale;
#define CALL(nv) log_scale = s->values ? forward_rows(nv, 1, s) : forward_rows(nv, 0, s)
    WITH_CONSTANT(s->block.job->chain->stride / LANES, CALL, 0)
#undef CALL
    return log_scale;
}

/* Z = f_last . end,  b_last = end / Z,  b'_last = (end' - end E[u]) / Z */
static f64 terminate(pm_sweep *s, f64 *expected) {
    const int stride = s->block.job->chain->stride, last = (s->block.rows - 1) * stride;
    const int end = (stride + 1) * stride;
    f64 total = 0;
    for (int j = 0; j < stride; j++) total += s->forward[last + j] * s->odds[end + j];
    for (int j = 0; j < stride; j++) s->backward[j] = s->odds[end + j] / total;
    if (s->transition_direction) {
        const f64 *values = s->transition_direction + end;
        *expected = 0;
        for (int j = 0; j < stride; j++)
            *expected += s->backward[j] *
                         (s->forward_tangent[last + j] + s->forward[last + j] * values[j]);
        for (int j = 0; j < stride; j++)
            s->backward_tangent[j] = s->backward[j] * (values[j] - *expected);
    }
    return log(total) + s->end_max;
}

/* pairs[i][j] += sum_t before_t-1[i] after_t[j], a few rows at a time to stay in the cache. */
PM_INLINE void add_pairs(int nv, const pm_sweep *s, f64 *pairs, const f64 *before,
                         const f64 *after) {
    const int stride = s->block.job->chain->stride, states = s->block.job->chain->states;
    for (int t = !s->block.first; t < s->block.rows; t += PAIR_ROWS)
        for (int i = 0; i < states; i++)
            multiply(nv, ADD, pairs + i * stride, before + (t - 1) * stride + i, stride,
                     after + t * stride, (int)smaller(PAIR_ROWS, s->block.rows - t), stride);
}

/* With w_t = e_t b_t and w'_t = e_t (b'_t + d_t b_t), which replace e_t and d_t:
 *
 *     b_t-1  = A w_t                 state: f_t b_t              transition: A f_t-1 w_t
 *     b'_t-1 = A w'_t + A' w_t       state: f'_t b_t + f_t b'_t  transition: the product rule again
 */
PM_INLINE int backward_rows(int nv, int tangent, const pm_sweep *sweep) {
    const pm_sweep s = *sweep;
    KNOWN_SHAPE(nv, s.block.job->chain);
    f64 narrow[TILE * LANES], wide[PM_MAX_STATES], after_tangent[PM_MAX_STATES];
    f64 *const after = nv ? narrow : wide; /* a small array can live in registers */
    vf64 peak = {0};
#if LANES == 4
    const four matrix = four_of(s.transposed);
#endif
    EACH_VECTOR(j, stride) {
        store_f64(after + j, load_f64(s.backward + j));
        if (tangent) store_f64(after_tangent + j, load_f64(s.backward_tangent + j));
    }
    for (int row = (s.block.rows - 1) * stride; row >= 0; row -= stride) {
        __attribute__((unused)) vf64 onward = {0};
        EACH_VECTOR(j, stride) {
            vf64 b = load_f64(after + j), f = load_f64(s.forward + row + j), marginal = f * b;
            vf64 emission = load_f64(s.emissions + row + j);
            store_f64(s.emissions + row + j, onward = emission * b);
            mask_f64 kept = (mask_f64)(marginal > NEGLIGIBLE);
            if (tangent) {
                vf64 b_tangent = load_f64(after_tangent + j), d = load_f64(s.values + row + j);
                marginal = load_f64(s.forward_tangent + row + j) * b + f * b_tangent;
                store_f64(s.values + row + j, emission * (b_tangent + d * b));
            }
            store_f64(s.marginals + row + j, (vf64)(kept & (mask_f64)marginal));
            peak += b;
        }
#if LANES == 4
        if (nv == 1) store_f64(after, four_times(onward, matrix, splat_f64(1), splat_f64(-0.)));
        else
#endif
            multiply(nv, SET, after, s.emissions + row, 1, s.transposed, states, stride);
        if (tangent) {
            multiply(nv, SET, after_tangent, s.emissions + row, 1, s.transposed_tangent, states,
                     stride);
            multiply(nv, ADD, after_tangent, s.values + row, 1, s.transposed, states, stride);
        }
    }
    EACH_VECTOR(j, stride) {
        store_f64(s.backward + j, load_f64(after + j));
        if (tangent) store_f64(s.backward_tangent + j, load_f64(after_tangent + j));
    }
    if (!(sum_f64(peak) < CEILING)) return 0;
    if (!pm_wants_transitions(s.block.job)) return 1;

    const f64 *before = tangent ? s.forward_tangent : s.forward;
    add_pairs(nv, sweep, s.transition_marginals, before, s.emissions);
    if (tangent) {
        memset(s.pairs, 0, sizeof(f64) * (size_t)(stride * stride));
        add_pairs(nv, sweep, s.transition_marginals, s.forward, s.values);
        add_pairs(nv, sweep, s.pairs, s.forward, s.emissions);
    }
    EACH_VECTOR(k, stride * stride) {
        vf64 marginal = load_f64(s.transition_marginals + k) * load_f64(s.odds + k);
        if (tangent) marginal += load_f64(s.pairs + k) * load_f64(s.odds_tangent + k);
        else marginal = (vf64)((mask_f64)(marginal > NEGLIGIBLE) & (mask_f64)marginal);
        store_f64(s.transition_marginals + k, marginal);
    }
    return 1;
}

static int backward(pm_sweep *s) {
    int in_range;
#define CALL(nv) in_range = s->values ? backward_rows(nv, 1, s) : backward_rows(nv, 0, s)
    WITH_CONSTANT(s->block.job->chain->stride / LANES, CALL, 0)
#undef CALL
    return in_range;
}

static void sampling_odds(const pm_sweep *s, int t, int next, f64 *odds) {
    const int stride = s->block.job->chain->stride;
    const f64 *onward = next < 0 ? s->odds + (stride + 1) * stride : s->transposed + next * stride;
    EACH_VECTOR(j, stride)
    store_f64(odds + j, load_f64(s->forward + t * stride + j) * load_f64(onward + j));
}

const pm_arithmetic pm_scaled = {forward, terminate, backward, sampling_odds};
