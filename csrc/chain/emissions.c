/* From attributes to emission scores, and from marginals back to the attributes' gradient.
 *
 *     emission_t[c] = sum over the attributes a of position t of value_t(a) * params[a][c]
 *
 * Both directions visit the same rows, so each loop is written once, with a flag `backward`.
 */
#include "block.h"

enum { BLOCK_CELLS = 1 << 15, QUEUE = 256, AHEAD = 24 };

typedef enum { LISTED, VALUED, WINDOW, NUMBERS } source;

typedef struct {
    const pm_block *block;
    f64 *params, *rows; /* the forward direction writes rows; backward adds to params */
    f64 coefficient;
    int variances;
} walk;

pm_block pm_open_block(const pm_job *job, int extra, pm_arena *arena) {
    const pm_window *window = job->inputs->window;
    pm_block block = {.job = job};
    for (i64 item = 0; item < job->count; item++) {
        pm_start_item(&block, item);
        block.longest = larger(block.longest, block.length);
    }
    i64 capacity = smaller(larger(BLOCK_CELLS / job->chain->stride, 256), block.longest + 8);
    block.capacity = (int)capacity / 8 * 8;
    i64 cells = (i64)(block.capacity + extra) * job->chain->width;
    block.columns = PM_TAKE(arena, f64, cells);
    block.dot_with = job->dots ? PM_TAKE(arena, f64, cells) : NULL;
    if (window) {
        i64 span = block.capacity + extra + 4 * window->reach;
        block.codes = PM_TAKE(arena, i32, span * (window->patterns + 1));
        block.template_offsets = PM_TAKE(arena, i32, window->templates);
    }
    return block;
}

static void find_codes(const pm_block *block) {
    const pm_window *window = block->job->inputs->window;
    const int reach = window->reach, span = block->rows + 4 * reach;
    i32 *symbols = block->codes;
    i64 from = block->first - 2 * reach;
    i64 low = larger(0, -from), high = smaller(span, block->length - from);
    for (i64 k = 0; k < low; k++) symbols[k] = window->alphabet - 1;
    memcpy(symbols + low, block->job->inputs->symbols + (block->origin + from + low),
           sizeof(i32) * (size_t)(high - low));
    for (i64 k = high; k < span; k++) symbols[k] = window->alphabet - 1;

    for (int p = 0; p < window->patterns; p++) {
        i32 *restrict codes = symbols + (p + 1) * span;
        memset(codes, 0, sizeof(i32) * (size_t)span);
        for (int term = window->term_starts[p]; term < window->term_starts[p + 1]; term++) {
            const i32 *table = window->term_codes + (i64)term * window->alphabet;
            const int offset = window->term_offsets[term];
            for (int k = reach; k < span - reach; k++) codes[k] += table[symbols[k + offset]];
        }
    }
    for (int k = 0; k < window->templates; k++)
        block->template_offsets[k] =
            (window->template_patterns[k] + 1) * span + 2 * reach + window->template_shifts[k];
}

/* The attributes with dense rows, for the nv vectors from column `left`. */
PM_INLINE void walk_tile(int nv, int backward, source kind, const walk *w, int left) {
    const pm_block block = *w->block;
    const pm_inputs inputs = *block.job->inputs;
    const pm_window window = inputs.window ? *inputs.window : (pm_window){0};
    const u32 none = (u32)block.job->chain->dense_rows;
    const size_t width = (size_t)block.job->chain->width;
    const int variances = w->variances;
    const f64 coefficient = w->coefficient;
    f64 *const params = w->params + left, *row = w->rows + left;
    const i64 prefetched =
        kind == LISTED || kind == VALUED ? inputs.offsets[block.origin + block.length] - AHEAD : 0;

    for (int t = 0; t < block.rows; t++, row += width) {
        i64 here = block.first + t, from = 0, to = window.templates, shift = 0;
        if (kind == LISTED || kind == VALUED) {
            from = inputs.offsets[block.origin + here];
            to = inputs.offsets[block.origin + here + 1];
        } else if (kind == NUMBERS) {
            i64 radius = window.number_radius;
            from = (block.origin + larger(here - radius, 0)) * window.numbers;
            to = (block.origin + smaller(here + radius + 1, block.length)) * window.numbers;
            shift = window.number_row - (block.origin + here - radius) * window.numbers;
        }
        vf64 sum[TILE];
        EACH_OF_TILE(v, nv) {
            if (backward) sum[v] = coefficient * load_f64(row + v * LANES);
            else sum[v] = kind == NUMBERS ? load_f64(row + v * LANES) : splat_f64(0);
        }
        for (i64 k = from; k < to; k++) {
            u32 attribute =
                kind == NUMBERS  ? (u32)(k + shift)
                : kind == WINDOW ? (u32)(window.template_rows[k] +
                                         block.codes[block.template_offsets[k] + t])
                                 : (u32)inputs.attributes[k];
            if (kind == LISTED || kind == VALUED) attribute = attribute < none ? attribute : none;
            if (kind <= VALUED && nv * LANES > 8 && k < prefetched) {
                const u32 later = (u32)inputs.attributes[k + AHEAD];
                const f64 *cells = params + (later < none ? later : none) * width;
                for (int j = 0; j < nv * LANES; j += 8) __builtin_prefetch(cells + j);
            }
            f64 value = kind == VALUED ? inputs.values[k] : kind == NUMBERS ? inputs.numbers[k] : 1;
            if (backward && variances) value *= value;
            f64 *weights = params + attribute * width;
            EACH_OF_TILE(v, nv) {
                vf64 known = load_f64(weights + v * LANES);
                if (backward) store_f64(weights + v * LANES, known + value * sum[v]);
                else sum[v] += value * known;
            }
        }
        if (!backward) EACH_OF_TILE(v, nv) store_f64(row + v * LANES, sum[v]);
    }
}

PM_INLINE void walk_dense(int backward, source kind, const walk *w) {
    const int width = w->block->job->chain->width;
    for (int left = 0; left < width; left += TILE * LANES) {
#define CALL(nv) walk_tile(nv, backward, kind, w, left)
        WITH_CONSTANT((width - left) / LANES, CALL, TILE)
#undef CALL
    }
}

/* The attributes with a few weights each. They are picked out first, without branching, so that
 * their cache misses overlap. */
PM_INLINE void walk_sparse(int backward, const walk *w) {
    const pm_chain chain = *w->block->job->chain;
    const pm_inputs inputs = *w->block->job->inputs;
    const i64 *offsets = inputs.offsets + w->block->origin + w->block->first;
    const int rows = w->block->rows;
    f64 *params = w->params + (i64)(chain.dense_rows + 1) * chain.width;
    i64 entries[QUEUE], k = offsets[0];
    i32 positions[QUEUE], from[QUEUE], to[QUEUE];

    for (int t = 0; t < rows;) {
        int queued = 0;
        while (t < rows && queued < QUEUE) {
            for (i64 stop = smaller(offsets[t + 1], k + QUEUE - queued); k < stop; k++) {
                entries[queued] = k, positions[queued] = t;
                queued += inputs.attributes[k] >= chain.dense_rows;
            }
            t += k == offsets[t + 1];
        }
        for (int n = 0; n < queued; n++) {
            int attribute = inputs.attributes[entries[n]] - chain.dense_rows;
            from[n] = chain.sparse_starts[attribute], to[n] = chain.sparse_starts[attribute + 1];
            __builtin_prefetch(params + from[n]);
            __builtin_prefetch(chain.sparse_columns + from[n]);
        }
        for (int n = 0; n < queued; n++) {
            f64 value = inputs.values ? inputs.values[entries[n]] : 1;
            if (backward) value *= w->variances ? value * w->coefficient : w->coefficient;
            f64 *row = w->rows + positions[n] * chain.width;
            for (int p = from[n]; p < to[n]; p++) {
                if (backward) params[p] += value * row[chain.sparse_columns[p]];
                else row[chain.sparse_columns[p]] += value * params[p];
            }
        }
    }
}

/* The frequency of each symbol within a radius, by a running sum, which costs the same for any
 * radius. It runs over the symbols' weights, or if `backward` over the block's marginals. */
PM_INLINE void walk_composition(int backward, const walk *w, int index) {
    const pm_block block = *w->block;
    const i64 radius = block.job->inputs->window->composition_radii[index];
    const i64 first_row = block.job->inputs->window->composition_rows[index];
    const i32 *symbols = block.job->inputs->symbols + block.origin + block.first;
    const i64 width = block.job->chain->width;
    const i64 low = larger(-radius, -block.first);
    const i64 high = smaller(block.rows + radius, block.length - block.first);
    const i64 read_from = backward ? 0 : low, read_to = backward ? block.rows : high;
    const i64 write_from = backward ? low : 0, write_to = backward ? high : block.rows;
    f64 share = 1 / (2. * (f64)radius + 1);
    if (backward) share *= w->coefficient;

    EACH_VECTOR(j, width) {
        f64 *params = w->params + first_row * width + j, *rows = w->rows + j;
#define READ(k) load_f64(backward ? rows + (k) * width : params + symbols[k] * width)
        vf64 sum = {0};
        for (i64 k = read_from; k < smaller(write_from + radius, read_to); k++) sum += READ(k);
        for (i64 k = write_from; k < write_to; k++) {
            vf64 change = k + radius < read_to ? READ(k + radius) : splat_f64(0);
            if (k - radius > read_from) change -= READ(k - radius - 1);
            sum += change;
            f64 *target = backward ? params + symbols[k] * width : rows + k * width;
            store_f64(target, load_f64(target) + share * sum);
        }
#undef READ
    }
}

PM_INLINE void walk_all(int backward, const walk *w) {
    const pm_inputs *inputs = w->block->job->inputs;
    const pm_window *window = inputs->window;
    if (window) {
        find_codes(w->block);
        walk_dense(backward, WINDOW, w);
        if (window->numbers) walk_dense(backward, NUMBERS, w);
        for (int k = 0; k < window->compositions; k++) walk_composition(backward, w, k);
        return;
    }
    if (!inputs->offsets) {
        const i64 cells = w->block->rows * w->block->job->chain->width;
        if (!backward) memset(w->rows, 0, sizeof(f64) * (size_t)cells);
        return;
    }
    if (inputs->values) walk_dense(backward, VALUED, w);
    else walk_dense(backward, LISTED, w);
    if (w->block->job->chain->sparse_rows) walk_sparse(backward, w);
}

void pm_score_columns(const pm_block *block, const pm_scores *scores, f64 *out) {
    const i64 width = block->job->chain->width;
    walk_all(0, &(walk){.block = block, .params = (f64 *)scores->params, .rows = out});
    if (!scores->table) return;
    for (i64 t = 0, p = block->origin + block->first; t < block->rows; t++, p++, out += width) {
        const f64 *row = scores->table + (scores->table_rows ? scores->table_rows[p] : p) * width;
        EACH_VECTOR(j, width) store_f64(out + j, load_f64(out + j) + load_f64(row + j));
    }
}

void pm_score_states(const pm_block *block, const pm_scores *scores, f64 *out) {
    const pm_chain chain = *block->job->chain;
    pm_score_columns(block, scores, chain.states == chain.columns ? out : block->columns);
    if (chain.states == chain.columns) return;
    for (int t = 0; t < block->rows; t++, out += chain.stride) {
        const f64 *row = block->columns + t * chain.width;
        for (int j = 0; j < chain.states; j++) out[j] = row[chain.column_of_state[j]];
        for (int j = chain.states; j < chain.stride; j++) out[j] = 0;
    }
}

void pm_add_gradient(const pm_block *block, const f64 *marginals) {
    const pm_job *job = block->job;
    walk_all(1, &(walk){block, job->gradient, (f64 *)marginals, job->coefficients[block->item],
                        job->variances});
}
