/* Kernels for a linear chain, which has one state at each position:
 *
 *     score(y) = start[y_0] + sum_t emission_t[y_t] + sum_t transition[y_t-1][y_t] + end[y_last]
 *
 * The emissions come from a table, from weighted attributes as in a conditional random field, or
 * from both. Several states may share a column of emissions, and several columns a label, so that
 * a chain can count the positions of a segment.
 *
 * Vectors run across the states, so a sequence's result does not depend on its batch. A long
 * sequence is cut into blocks, and only one row per block is kept.
 */
#ifndef PM_CHAIN_H
#define PM_CHAIN_H

#include <stdint.h>

#include "arena.h"
#include "dispatch.h"

#define PM_MAX_STATES 1024

/* The shape of a chain, and of its parameter vector, which holds in order:
 *
 *     dense_rows + 1 rows of `width`   weights of the attributes below dense_rows, then zeros
 *     sparse_starts[sparse_rows]       weights of the other attributes, padded to `transitions`
 *     stride + 2 rows of `stride`      transitions from each state, then start, then end
 *
 * A forbidden or padding transition is -inf in the weights, and 0 in a direction.
 */
typedef struct {
    int labels, columns, states;
    int width, stride; /* columns and states, rounded up to whole vectors */
    const int32_t *column_of_state, *label_of_column;
    int dense_rows, sparse_rows;
    const int32_t *sparse_starts, *sparse_columns;
    int64_t transitions, size; /* where the transitions start, and the number of parameters */
} pm_chain;

/* Attributes that are computed from the symbols and numbers around a position.
 *
 * The symbols are 0 .. alphabet - 1, and the last stands for a position beyond either end.
 * A pattern's code at t is the sum over its terms of term_codes[term][symbol at t + term_offset].
 * A template is a pattern at a shift; its attribute at t is its row + the code at t + shift.
 * A composition has an attribute for each symbol, valued by its frequency within a radius.
 */
typedef struct {
    int alphabet, reach; /* no offset, shift or sum of the two is further than `reach` */
    int patterns, templates, compositions;
    const int32_t *term_starts, *term_offsets, *term_codes;
    const int32_t *template_patterns, *template_shifts, *template_rows;
    const int32_t *composition_radii, *composition_rows;
    int numbers, number_radius, number_row; /* an attribute for each number at each offset */
} pm_window;

/* Sequence i covers the positions from starts[i] up to starts[i + 1]. Its attributes come from a
 * window or from lists; with neither, it has none. */
typedef struct {
    const int64_t *starts;
    const pm_window *window;
    const int32_t *symbols;
    const double *numbers;
    const int64_t *offsets;    /* where each position's list starts */
    const int32_t *attributes; /* -1 is none */
    const double *values;      /* NULL means 1 */
} pm_inputs;

typedef struct {
    const double *params;      /* NULL if the job does not use these scores */
    const double *table;       /* if given, rows of `width` that are added to the emissions */
    const int32_t *table_rows; /* the row for each position; NULL means its own */
} pm_scores;

/* A batch, and what to compute for it. An output that is NULL is not computed.
 *
 * Item k is sequence indices[k], and its rows in the arrays by position start at output_starts[k].
 * Each kernel finds a marginal for every state and transition: a probability, a covariance or a
 * count. Summed by parameter, they make a matrix M with a row per item, which is never stored.
 */
typedef struct {
    const pm_chain *chain;
    const pm_inputs *inputs;
    int64_t count;
    const int64_t *indices, *output_starts;
    pm_scores weights, direction, dot_with;

    double *totals;             /* per item */
    double *expected;           /* per item: the mean of the direction */
    double *dots;               /* per item: M dot_with */
    const double *coefficients; /* per item */
    double *gradient;           /* per parameter, overwritten: coefficients M */
    int variances;              /* sum p (1 - p) value^2 for the attributes instead */
    int ignore_transitions;     /* in `local` */

    double *table; /* by position: a marginal per label, or from `emissions` a score per column */
    int32_t *path; /* by position: a state, or from `sums` the most probable label */
    int64_t draws;
    const uint64_t *seeds; /* per item */
    int32_t *samples;      /* by position: a state per draw */

    const int64_t *spans; /* per item: a first position, one past the last, and a draw */
    int64_t links, features;
    const int32_t *link_params, *link_features; /* link k adds a parameter's count to a feature */
    float *differences;                         /* per item: a row of the features, at first 0 */
} pm_job;

/* Each returns 0, or -1 if memory ran out. */
typedef int pm_chain_kernel(const pm_job *job, pm_arena *arena);

typedef struct {
    /* Viterbi: writes `path`. The totals are its scores, or -inf if there is no path. */
    pm_chain_kernel *best;
    /* Forward-backward. The totals are log Z, and the marginals are probabilities, or covariances
     * with the direction if there is one. */
    pm_chain_kernel *sums;
    /* The marginals are the counts along `path`, in which -1 is unknown. */
    pm_chain_kernel *count;
    /* The totals are -log p(`path`) under a locally normalised model (MEMM), and the marginals are
     * its gradient. */
    pm_chain_kernel *local;
    /* Writes `table`. */
    pm_chain_kernel *emissions;
    /* Writes `differences`: over a span, one draw's feature counts minus the next draw's.
     * `gradient` is its scratch memory. */
    pm_chain_kernel *sample_differences;
} pm_chain_kernels;

PM_DECLARE_VARIANTS(pm_chain_kernels, pm_chain)

#endif
