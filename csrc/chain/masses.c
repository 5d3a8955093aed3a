/* Delivering masses to a job's outputs, and the kernels that need no recurrence. */
#include "block.h"

/* A part without mass adds nothing, even if its score is -inf. */
static f64 weigh(const f64 *masses, const f64 *scores, int length) {
    vf64 sum = {0};
    EACH_VECTOR(j, length) {
        vf64 mass = load_f64(masses + j);
        sum += mass * select_f64((mask_f64)(mass != 0), load_f64(scores + j), mass);
    }
    return sum_f64(sum);
}

static void add_up(f64 *to, int targets, const f64 *from, int sources, const i32 *target_of) {
    for (int j = 0; j < targets; j++) to[j] = 0;
    for (int j = 0; j < sources; j++) to[target_of[j]] += from[j];
}

static void deliver_labels(const pm_block *block, const f64 *masses, i32 *likeliest) {
    const pm_chain chain = *block->job->chain;
    f64 *table = block->job->table, summed[PM_MOST_STATES];
    const i64 place = pm_place(block);
    for (int t = 0; t < block->rows; t++) {
        const f64 *row = masses + t * chain.width;
        if (chain.labels < chain.columns) {
            add_up(summed, chain.labels, row, chain.columns, chain.label_of_column);
            row = summed;
        }
        if (table) {
            /* Whole vectors may run on into the next rows, which are written later. */
            f64 *out = table + (place + t) * chain.labels;
            if (row != summed && t + 8 < block->rows)
                EACH_VECTOR(j, chain.labels) store_f64(out + j, load_f64(row + j));
            else memcpy(out, row, sizeof(f64) * (size_t)chain.labels);
        }
        if (likeliest) {
            int label = 0;
            f64 top = row[0];
            for (int j = 1; j < chain.labels; j++) {
                label = row[j] > top ? j : label;
                top = row[j] > top ? row[j] : top;
            }
            likeliest[place + t] = label;
        }
    }
}

static void deliver(const pm_block *block, f64 *masses, const f64 *moves, i32 *likeliest) {
    const pm_job *job = block->job;
    const pm_chain chain = *job->chain;
    const int cells = block->rows * chain.width, move_cells = (chain.stride + 2) * chain.stride;
    if (chain.columns < chain.states) {
        for (int t = 0; t < block->rows; t++)
            add_up(block->columns + t * chain.width, chain.width, masses + t * chain.stride,
                   chain.states, chain.column_of_state);
        masses = block->columns;
    }
    if (job->table || likeliest) deliver_labels(block, masses, likeliest);
    if (job->probed) {
        pm_score_columns(block, &job->probe, block->probe);
        job->probed[block->item] += weigh(masses, block->probe, cells) +
                                    weigh(moves, job->probe.parts + chain.moves, move_cells);
    }
    if (job->gradient) {
        if (job->squares)
            for (int k = 0; k < cells; k++) masses[k] *= 1 - masses[k];
        pm_pull(block, masses);
        f64 *gradient = job->gradient + chain.moves, coefficient = job->coefficients[block->item];
        EACH_VECTOR(j, move_cells)
        store_f64(gradient + j, load_f64(gradient + j) + coefficient * load_f64(moves + j));
    }
}

void pm_deliver(const pm_block *block, f64 *masses, const f64 *moves) {
    deliver(block, masses, moves, block->job->path);
}

static void count_block(const pm_block *block, f64 *masses, f64 *moves) {
    const int stride = block->job->chain->stride;
    const i32 *path = block->job->path + pm_place(block);
    memset(masses, 0, sizeof(f64) * (size_t)(block->rows * stride));
    for (int t = 0; t < block->rows; t++) {
        if (path[t] < 0) continue;
        int before = block->first + t ? path[t - 1] : stride;
        masses[t * stride + path[t]] = 1;
        if (before >= 0) moves[before * stride + path[t]] += 1;
        if (block->first + t + 1 == block->length) moves[(stride + 1) * stride + path[t]] = 1;
    }
}

/* Each step is a classifier of its own:
 *
 *     p(j | i, t) = exp(move[i][j] + emission_t[j]) / sum_k exp(move[i][k] + emission_t[k])
 *
 * A step is left out if its state, or the state that it needs before it, is unknown (-1).
 */
static void step_block(const pm_block *block, f64 *masses, f64 *moves) {
    const pm_job *job = block->job;
    const int stride = job->chain->stride, states = job->chain->states;
    const i32 *path = job->path + pm_place(block);
    f64 loss = 0;
    pm_score_states(block, &job->weights, masses);
    for (int t = 0; t < block->rows; t++) {
        f64 *row = masses + t * stride;
        int before = block->first + t && !job->memoryless ? path[t - 1] : stride;
        if (path[t] < 0 || before < 0) {
            memset(row, 0, sizeof(f64) * (size_t)stride);
            continue;
        }
        const f64 *move = job->weights.parts + job->chain->moves + before * stride;
        if (job->memoryless)
            for (int j = states; j < stride; j++) row[j] = -INFINITY;
        else EACH_VECTOR(j, stride) store_f64(row + j, load_f64(row + j) + load_f64(move + j));
        f64 right = row[path[t]], top = to_odds(row, row, stride), total = sum_of(row, stride);
        loss += log(total) + top - right;
        EACH_VECTOR(j, stride) store_f64(row + j, load_f64(row + j) * (1 / total));
        if (!job->squares) row[path[t]] -= 1;
        if (!job->memoryless)
            for (int j = 0; j < stride; j++) moves[before * stride + j] += row[j];
    }
    job->totals[block->item] += loss;
}

static int follow_paths(const pm_job *job, pm_arena *arena,
                        void (*find_masses)(const pm_block *, f64 *, f64 *)) {
    const int stride = job->chain->stride;
    pm_block block = pm_open_block(job, 0, arena);
    f64 *masses = PM_TAKE(arena, f64, block.room * stride);
    f64 *moves = PM_TAKE(arena, f64, (stride + 2) * stride);
    if (arena->failed) return -1;
    pm_clear_gradient(job);
    for (i64 item = 0; item < job->count; item++) {
        pm_start_item(&block, item);
        if (job->totals) job->totals[item] = 0;
        if (job->probed) job->probed[item] = 0;
        for (i64 first = 0; first < block.length; first += block.room) {
            pm_move_block(&block, first);
            memset(moves, 0, sizeof(f64) * (size_t)((stride + 2) * stride));
            find_masses(&block, masses, moves);
            deliver(&block, masses, moves, NULL);
        }
    }
    return 0;
}

static int count(const pm_job *job, pm_arena *arena) {
    return follow_paths(job, arena, count_block);
}

static int steps(const pm_job *job, pm_arena *arena) {
    return follow_paths(job, arena, step_block);
}

static int emissions(const pm_job *job, pm_arena *arena) {
    pm_block block = pm_open_block(job, 0, arena);
    if (arena->failed) return -1;
    for (i64 item = 0; item < job->count; item++) {
        pm_start_item(&block, item);
        for (i64 first = 0; first < block.length; first += block.room) {
            pm_move_block(&block, first);
            pm_score_columns(&block, &job->weights,
                             job->table + pm_place(&block) * job->chain->width);
        }
    }
    return 0;
}

static void contrast_block(const pm_block *block, f64 *masses, i64 draw) {
    const pm_job *job = block->job;
    const pm_chain *chain = job->chain;
    f64 *moves = job->gradient + chain->moves;
    memset(masses, 0, sizeof(f64) * (size_t)(block->rows * chain->width));
    for (int t = 0; t < block->rows; t++)
        for (int side = 0; side < 2; side++) {
            const i32 *state = job->samples + (pm_place(block) + t) * job->draws + draw + side;
            const int before = block->first + t ? state[-job->draws] : chain->stride;
            const f64 sign = side ? -1 : 1, mass = sign * job->coefficients[block->item];
            masses[t * chain->width + chain->column_of_state[*state]] += sign;
            moves[before * chain->stride + *state] += mass;
            if (block->first + t + 1 == block->length)
                moves[(chain->stride + 1) * chain->stride + *state] += mass;
        }
    pm_pull(block, masses);
}

/* Only the linked parts are read, so only they are cleared between items. */
static int contrast(const pm_job *job, pm_arena *arena) {
    pm_block block = pm_open_block(job, 0, arena);
    if (arena->failed) return -1;
    pm_clear_gradient(job);
    for (i64 item = 0; item < job->count; item++) {
        const i64 *span = job->spans + 3 * item;
        pm_start_item(&block, item);
        for (block.first = span[0]; block.first < span[1]; block.first += block.room) {
            block.rows = (int)smaller(block.room, span[1] - block.first);
            contrast_block(&block, block.columns, span[2]);
        }
        f32 *row = job->contrasts + item * job->chosen;
        for (i64 k = 0; k < job->links; k++)
            row[job->link_targets[k]] += (f32)job->gradient[job->link_parts[k]];
        for (i64 k = 0; k < job->links; k++) job->gradient[job->link_parts[k]] = 0;
    }
    return 0;
}

const pm_chain_kernels PM_VARIANT(pm_chain) = {
    pm_chain_best, pm_chain_sums, count, steps, emissions, contrast,
};
