/* A block of positions of one sequence: the unit that every chain kernel works on. */
#ifndef PM_CHAIN_BLOCK_H
#define PM_CHAIN_BLOCK_H

#include "chain.h"
#include "rows.h"

#define pm_open_block PM_VARIANT(pm_open_block)
#define pm_score_columns PM_VARIANT(pm_score_columns)
#define pm_score_states PM_VARIANT(pm_score_states)
#define pm_add_gradient PM_VARIANT(pm_add_gradient)
#define pm_write_outputs PM_VARIANT(pm_write_outputs)
#define pm_chain_best PM_VARIANT(pm_chain_best)
#define pm_chain_sums PM_VARIANT(pm_chain_sums)

typedef struct {
    const pm_job *job;
    int capacity; /* the most positions in a block: a multiple of 8 */
    i64 longest;  /* the length of the job's longest sequence */

    i64 item, origin, length; /* the sequence, and its first position among the inputs */
    i64 first;                /* the block, counted from the start of the sequence */
    int rows;

    f64 *columns, *dot_with; /* scratch: a row of `width` per position */
    i32 *codes;              /* scratch: the symbols and each pattern's codes, with margins */
    i32 *template_offsets;   /* where in `codes` each template finds the first position */
} pm_block;

/* Prepare for the blocks of a job; `extra` more rows than `capacity` may be scored at once. */
pm_block pm_open_block(const pm_job *job, int extra, pm_arena *arena);

PM_INLINE void pm_start_item(pm_block *block, i64 item) {
    const i64 *starts = block->job->inputs->starts + block->job->indices[item];
    block->item = item, block->origin = starts[0], block->length = starts[1] - starts[0];
}

PM_INLINE void pm_move_block(pm_block *block, i64 first) {
    block->first = first, block->rows = (int)smaller(block->capacity, block->length - first);
}

PM_INLINE int pm_ends_sequence(const pm_block *block) {
    return block->first + block->rows == block->length;
}

/* The block's first row in the job's arrays by position. */
PM_INLINE i64 pm_output_row(const pm_block *block) {
    return block->job->output_starts[block->item] + block->first;
}

/* Write the block's emissions: rows of `width`, or rows of `stride`. Padding is finite. */
void pm_score_columns(const pm_block *block, const pm_scores *scores, f64 *out);
void pm_score_states(const pm_block *block, const pm_scores *scores, f64 *out);

/* The transpose of pm_score_columns: add coefficient * marginals to the job's gradient. */
void pm_add_gradient(const pm_block *block, const f64 *marginals);

/* Write every output that the job asks for, from the marginals of states and of transitions. */
void pm_write_outputs(const pm_block *block, f64 *marginals, const f64 *transitions);

PM_INLINE int pm_wants_transitions(const pm_job *job) { return job->gradient || job->dots; }

PM_INLINE void pm_clear_gradient(const pm_job *job) {
    if (job->gradient) memset(job->gradient, 0, sizeof(f64) * (size_t)job->chain->size);
}

pm_chain_kernel pm_chain_best, pm_chain_sums;

#endif
