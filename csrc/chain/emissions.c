/* From attributes to emission scores, and from masses back to the attributes.
 *
 *     emission_t[c] = sum over the attributes a of position t of value_t(a) * part[a][c]
 *
 * Both ways visit the same rows, so each walk is written once, with a flag for the way.
 */
#include "block.h"

enum { BLOCK_CELLS = 1 << 15, WAITING = 256, AHEAD = 24 };

typedef enum { LISTED, VALUED, TAPPED, NUMBERS } source;

typedef struct {
    const pm_block *block;
    f64 *parts, *rows; /* scoring writes rows, and pulling adds to parts */
    f64 coefficient;
    int squares;
} walk;

pm_block pm_open_block(const pm_job *job, int extra, pm_arena *arena) {
    const pm_window *window = job->inputs->window;
    pm_block block = {.job = job};
    for (i64 item = 0; item < job->count; item++) {
        pm_start_item(&block, item);
        block.longest = larger(block.longest, block.length);
    }
    i64 room = smaller(larger(BLOCK_CELLS / job->chain->stride, 256), block.longest + 8);
    block.room = (int)room / 8 * 8;
    i64 cells = (i64)(block.room + extra) * job->chain->width;
    block.columns = PM_TAKE(arena, f64, cells);
    block.probe = job->probed ? PM_TAKE(arena, f64, cells) : NULL;
    if (window) {
        i64 span = block.room + extra + 4 * window->reach;
        block.codes = PM_TAKE(arena, i32, span * (window->patterns + 1));
        block.tap_places = PM_TAKE(arena, i32, window->taps);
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
    for (int tap = 0; tap < window->taps; tap++)
        block->tap_places[tap] =
            (window->tap_patterns[tap] + 1) * span + 2 * reach + window->tap_shifts[tap];
}

/* The attributes with dense rows, for the nv vectors from column `left`. */
PM_INLINE void walk_tile(int nv, int pulling, source kind, const walk *w, int left) {
    const pm_block block = *w->block;
    const pm_inputs inputs = *block.job->inputs;
    const pm_window window = inputs.window ? *inputs.window : (pm_window){0};
    const u32 none = (u32)block.job->chain->dense_rows;
    const size_t width = (size_t)block.job->chain->width;
    const int squares = w->squares;
    const f64 coefficient = w->coefficient;
    f64 *const parts = w->parts + left, *row = w->rows + left;
    const i64 prefetched =
        kind == LISTED || kind == VALUED ? inputs.offsets[block.origin + block.length] - AHEAD : 0;

    for (int t = 0; t < block.rows; t++, row += width) {
        i64 here = block.first + t, from = 0, to = window.taps, shift = 0;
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
            if (pulling) sum[v] = coefficient * load_f64(row + v * LANES);
            else sum[v] = kind == NUMBERS ? load_f64(row + v * LANES) : splat_f64(0);
        }
        for (i64 k = from; k < to; k++) {
            u32 attribute = kind == NUMBERS  ? (u32)(k + shift)
                            : kind == TAPPED ? (u32)(window.tap_rows[k] +
                                                     block.codes[block.tap_places[k] + t])
                                             : (u32)inputs.attributes[k];
            if (kind == LISTED || kind == VALUED) attribute = attribute < none ? attribute : none;
            if (kind <= VALUED && nv * LANES > 8 && k < prefetched) {
                const u32 later = (u32)inputs.attributes[k + AHEAD];
                const f64 *cells = parts + (later < none ? later : none) * width;
                for (int j = 0; j < nv * LANES; j += 8) __builtin_prefetch(cells + j);
            }
            f64 value = kind == VALUED ? inputs.values[k] : kind == NUMBERS ? inputs.numbers[k] : 1;
            if (pulling && squares) value *= value;
            f64 *part = parts + attribute * width;
            EACH_OF_TILE(v, nv) {
                vf64 known = load_f64(part + v * LANES);
                if (pulling) store_f64(part + v * LANES, known + value * sum[v]);
                else sum[v] += value * known;
            }
        }
        if (!pulling) EACH_OF_TILE(v, nv) store_f64(row + v * LANES, sum[v]);
    }
}

PM_INLINE void walk_dense(int pulling, source kind, const walk *w) {
    const int width = w->block->job->chain->width;
    for (int left = 0; left < width; left += TILE * LANES) {
#define CALL(nv) walk_tile(nv, pulling, kind, w, left)
        WITH_CONSTANT((width - left) / LANES, CALL, TILE)
#undef CALL
    }
}

/* The attributes with a few weights each. They are picked out first, without branching, so that
 * their cache misses overlap. */
PM_INLINE void walk_sparse(int pulling, const walk *w) {
    const pm_chain chain = *w->block->job->chain;
    const pm_inputs inputs = *w->block->job->inputs;
    const i64 *offsets = inputs.offsets + w->block->origin + w->block->first;
    const int rows = w->block->rows;
    f64 *parts = w->parts + (i64)(chain.dense_rows + 1) * chain.width;
    i64 entries[WAITING], k = offsets[0];
    i32 positions[WAITING], from[WAITING], to[WAITING];

    for (int t = 0; t < rows;) {
        int waiting = 0;
        while (t < rows && waiting < WAITING) {
            for (i64 stop = smaller(offsets[t + 1], k + WAITING - waiting); k < stop; k++) {
                entries[waiting] = k, positions[waiting] = t;
                waiting += inputs.attributes[k] >= chain.dense_rows;
            }
            t += k == offsets[t + 1];
        }
        for (int n = 0; n < waiting; n++) {
            int attribute = inputs.attributes[entries[n]] - chain.dense_rows;
            from[n] = chain.sparse_starts[attribute], to[n] = chain.sparse_starts[attribute + 1];
            __builtin_prefetch(parts + from[n]);
            __builtin_prefetch(chain.sparse_columns + from[n]);
        }
        for (int n = 0; n < waiting; n++) {
            f64 value = inputs.values ? inputs.values[entries[n]] : 1;
            if (pulling) value *= w->squares ? value * w->coefficient : w->coefficient;
            f64 *row = w->rows + positions[n] * chain.width;
            for (int p = from[n]; p < to[n]; p++) {
                if (pulling) parts[p] += value * row[chain.sparse_columns[p]];
                else row[chain.sparse_columns[p]] += value * parts[p];
            }
        }
    }
}

/* The share of each symbol within a radius, by a running sum: the cost is the same for any radius.
 * Scoring slides over the parts of the symbols, and pulling over the masses of the block. */
PM_INLINE void walk_box(int pulling, const walk *w, i64 radius, int first_row) {
    const pm_block block = *w->block;
    const i32 *symbols = block.job->inputs->symbols + block.origin + block.first;
    const i64 width = block.job->chain->width;
    const i64 low = larger(-radius, -block.first);
    const i64 high = smaller(block.rows + radius, block.length - block.first);
    const i64 read_from = pulling ? 0 : low, read_to = pulling ? block.rows : high;
    const i64 write_from = pulling ? low : 0, write_to = pulling ? high : block.rows;
    f64 share = 1 / (2. * (f64)radius + 1);
    if (pulling) share *= w->coefficient;

    EACH_VECTOR(j, width) {
        f64 *parts = w->parts + first_row * width + j, *rows = w->rows + j;
#define READ(k) load_f64(pulling ? rows + (k) * width : parts + symbols[k] * width)
        vf64 sum = {0};
        for (i64 k = read_from; k < smaller(write_from + radius, read_to); k++) sum += READ(k);
        for (i64 k = write_from; k < write_to; k++) {
            vf64 change = k + radius < read_to ? READ(k + radius) : splat_f64(0);
            if (k - radius > read_from) change -= READ(k - radius - 1);
            sum += change;
            f64 *target = pulling ? parts + symbols[k] * width : rows + k * width;
            store_f64(target, load_f64(target) + share * sum);
        }
#undef READ
    }
}

PM_INLINE void walk_all(int pulling, const walk *w) {
    const pm_inputs *inputs = w->block->job->inputs;
    const pm_window *window = inputs->window;
    if (window) {
        find_codes(w->block);
        walk_dense(pulling, TAPPED, w);
        if (window->numbers) walk_dense(pulling, NUMBERS, w);
        for (int box = 0; box < window->boxes; box++)
            walk_box(pulling, w, window->box_radii[box], window->box_rows[box]);
        return;
    }
    if (inputs->values) walk_dense(pulling, VALUED, w);
    else walk_dense(pulling, LISTED, w);
    if (w->block->job->chain->sparse_rows) walk_sparse(pulling, w);
}

void pm_score_columns(const pm_block *block, const pm_scores *scores, f64 *out) {
    const i64 width = block->job->chain->width;
    walk_all(0, &(walk){.block = block, .parts = (f64 *)scores->parts, .rows = out});
    if (!scores->marks) return;
    for (int t = 0; t < block->rows; t++, out += width) {
        const f64 *bonus = scores->bonus + scores->marks[block->origin + block->first + t] * width;
        EACH_VECTOR(j, width) store_f64(out + j, load_f64(out + j) + load_f64(bonus + j));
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

void pm_pull(const pm_block *block, const f64 *masses) {
    const pm_job *job = block->job;
    walk_all(1, &(walk){block, job->gradient, (f64 *)masses, job->coefficients[block->item],
                        job->squares});
}
