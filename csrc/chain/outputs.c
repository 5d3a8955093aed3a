/* Writing a job's outputs from its marginals, and the kernels that need no recurrence. */
#include "block.h"

/* A marginal of 0 adds nothing, even if its score is -inf. */
static f64 dot(const f64 *marginals, const f64 *scores, int length) {
    vf64 sum = {0};
    EACH_VECTOR(j, length) {
        vf64 marginal = load_f64(marginals + j);
        sum += marginal * select_f64((mask_f64)(marginal != 0), load_f64(scores + j), marginal);
    }
    return sum_f64(sum);
}

static void add_up(f64 *to, int targets, const f64 *from, int sources, const i32 *target_of) {
    for (int j = 0; j < targets; j++) to[j] = 0;
    for (int j = 0; j < sources; j++) to[target_of[j]] += from[j];
}

static void write_labels(const pm_block *block, const f64 *marginals, i32 *likeliest) {
    const pm_chain chain = *block->job->chain;
    f64 *table = block->job->table, summed[PM_MAX_STATES];
    const i64 place = pm_output_row(block);
    for (int t = 0; t < block->rows; t++) {
        const f64 *row = marginals + t * chain.width;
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

static void write_outputs(const pm_block *block, f64 *marginals, const f64 *transitions,
                          i32 *likeliest) {
    const pm_job *job = block->job;
    const pm_chain chain = *job->chain;
    const int cells = block->rows * chain.width, pairs = (chain.stride + 2) * chain.stride;
    if (chain.columns < chain.states) {
        for (int t = 0; t < block->rows; t++)
            add_up(block->columns + t * chain.width, chain.width, marginals + t * chain.stride,
                   chain.states, chain.column_of_state);
        marginals = block->columns;
    }
    if (job->table || likeliest) write_labels(block, marginals, likeliest);
    if (job->dots) {
        pm_score_columns(block, &job->dot_with, block->dot_with);
        job->dots[block->item] += dot(marginals, block->dot_with, cells) +
                                  dot(transitions, job->dot_with.params + chain.transitions, pairs);
    }
    if (job->gradient) {
        if (job->variances)
            for (int k = 0; k < cells; k++) marginals[k] *= 1 - marginals[k];
        pm_add_gradient(block, marginals);
        f64 *gradient = job->gradient + chain.transitions;
        const f64 coefficient = job->coefficients[block->item];
        EACH_VECTOR(j, pairs)
        store_f64(gradient + j, load_f64(gradient + j) + coefficient * load_f64(transitions + j));
    }
}

void pm_write_outputs(const pm_block *block, f64 *marginals, const f64 *transitions) {
    write_outputs(block, marginals, transitions, block->job->path);
}

static void count_block(const pm_block *block, f64 *marginals, f64 *transitions) {
    const int stride = block->job->chain->stride;
    const i32 *path = block->job->path + pm_output_row(block);
    memset(marginals, 0, sizeof(f64) * (size_t)(block->rows * stride));
    for (int t = 0; t < block->rows; t++) {
        if (path[t] < 0) continue;
        int before = block->first + t ? path[t - 1] : stride;
        marginals[t * stride + path[t]] = 1;
        if (before >= 0) transitions[before * stride + path[t]] += 1;
        if (block->first + t + 1 == block->length) transitions[(stride + 1) * stride + path[t]] = 1;
    }
}

/* A locally normalised model has a softmax at each position:
 *
 *     p(j | i, t) = softmax_j(transition[i][j] + emission_t[j])
 *
 * A step is left out if its state, or the state that it needs before it, is unknown (-1).
 */
static void local_block(const pm_block *block, f64 *marginals, f64 *transitions) {
    const pm_job *job = block->job;
    const int stride = job->chain->stride, states = job->chain->states;
    const i32 *path = job->path + pm_output_row(block);
    f64 loss = 0;
    pm_score_states(block, &job->weights, marginals);
    for (int t = 0; t < block->rows; t++) {
        f64 *row = marginals + t * stride;
        int before = block->first + t && !job->ignore_transitions ? path[t - 1] : stride;
        if (path[t] < 0 || before < 0) {
            memset(row, 0, sizeof(f64) * (size_t)stride);
            continue;
        }
        const f64 *next = job->weights.params + job->chain->transitions + before * stride;
        if (job->ignore_transitions)
            for (int j = states; j < stride; j++) row[j] = -INFINITY;
        else EACH_VECTOR(j, stride) store_f64(row + j, load_f64(row + j) + load_f64(next + j));
        f64 right = row[path[t]], top = to_odds(row, row, stride), total = sum_of(row, stride);
        loss += log(total) + top - right;
        EACH_VECTOR(j, stride) store_f64(row + j, load_f64(row + j) * (1 / total));
        if (!job->variances) row[path[t]] -= 1;
        if (!job->ignore_transitions)
            for (int j = 0; j < stride; j++) transitions[before * stride + j] += row[j];
    }
    job->totals[block->item] += loss;
}

static int follow_paths(const pm_job *job, pm_arena *arena,
                        void (*find_marginals)(const pm_block *, f64 *, f64 *)) {
    const int stride = job->chain->stride;
    pm_block block = pm_open_block(job, 0, arena);
    f64 *marginals = PM_TAKE(arena, f64, block.capacity * stride);
    f64 *transitions = PM_TAKE(arena, f64, (stride + 2) * stride);
    if (arena->failed) return -1;
    pm_clear_gradient(job);
    for (i64 item = 0; item < job->count; item++) {
        pm_start_item(&block, item);
        if (job->totals) job->totals[item] = 0;
        if (job->dots) job->dots[item] = 0;
        for (i64 first = 0; first < block.length; first += block.capacity) {
            pm_move_block(&block, first);
            memset(transitions, 0, sizeof(f64) * (size_t)((stride + 2) * stride));
            find_marginals(&block, marginals, transitions);
            write_outputs(&block, marginals, transitions, NULL);
        }
    }
    return 0;
}

static int count(const pm_job *job, pm_arena *arena) {
    return follow_paths(job, arena, count_block);
}

static int local(const pm_job *job, pm_arena *arena) {
    return follow_paths(job, arena, local_block);
}

static int emissions(const pm_job *job, pm_arena *arena) {
    pm_block block = pm_open_block(job, 0, arena);
    if (arena->failed) return -1;
    for (i64 item = 0; item < job->count; item++) {
        pm_start_item(&block, item);
        for (i64 first = 0; first < block.length; first += block.capacity) {
            pm_move_block(&block, first);
            pm_score_columns(&block, &job->weights,
                             job->table + pm_output_row(&block) * job->chain->width);
        }
    }
    return 0;
}

static void difference_block(const pm_block *block, f64 *marginals, i64 draw) {
    const pm_job *job = block->job;
    const pm_chain *chain = job->chain;
    f64 *transitions = job->gradient + chain->transitions;
    memset(marginals, 0, sizeof(f64) * (size_t)(block->rows * chain->width));
    for (int t = 0; t < block->rows; t++)
        for (int side = 0; side < 2; side++) {
            const i32 *state = job->samples + (pm_output_row(block) + t) * job->draws + draw + side;
            const int before = block->first + t ? state[-job->draws] : chain->stride;
            const f64 sign = side ? -1 : 1, marginal = sign * job->coefficients[block->item];
            marginals[t * chain->width + chain->column_of_state[*state]] += sign;
            transitions[before * chain->stride + *state] += marginal;
            if (block->first + t + 1 == block->length)
                transitions[(chain->stride + 1) * chain->stride + *state] += marginal;
        }
    pm_add_gradient(block, marginals);
}

/* Only the linked params are read, so only they are cleared between items. */
static int sample_differences(const pm_job *job, pm_arena *arena) {
    pm_block block = pm_open_block(job, 0, arena);
    if (arena->failed) return -1;
    pm_clear_gradient(job);
    for (i64 item = 0; item < job->count; item++) {
        const i64 *span = job->spans + 3 * item;
        pm_start_item(&block, item);
        for (block.first = span[0]; block.first < span[1]; block.first += block.capacity) {
            block.rows = (int)smaller(block.capacity, span[1] - block.first);
            difference_block(&block, block.columns, span[2]);
        }
        f32 *row = job->differences + item * job->features;
        for (i64 k = 0; k < job->links; k++)
            row[job->link_features[k]] += (f32)job->gradient[job->link_params[k]];
        for (i64 k = 0; k < job->links; k++) job->gradient[job->link_params[k]] = 0;
    }
    return 0;
}

const pm_chain_kernels PM_VARIANT(pm_chain) = {
    pm_chain_best, pm_chain_sums, count, local, emissions, sample_differences,
};
