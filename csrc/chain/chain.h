/* Kernels for a linear chain: one state per position, scored by emissions and moves.
 *
 *     score(y) = start[y_0] + sum_t emission_t[y_t] + sum_t move[y_t-1][y_t] + end[y_last]
 *
 * A label may own several columns of emission weights, and a column several states: that is how
 * a chain counts its way into a segment. Vectors run across the states, so the arithmetic of a
 * sequence does not depend on its batch. A long sequence is cut into blocks, and only one row per
 * block is kept.
 */
#ifndef PM_CHAIN_H
#define PM_CHAIN_H

#include <stdint.h>

#include "arena.h"
#include "dispatch.h"

#define PM_MOST_STATES 1024

/* The shape of a chain, and of its vector of parts. That vector holds, in order:
 *
 *     dense_rows + 1 rows of `width`   emissions of the attributes below dense_rows, then zeros
 *     sparse_starts[sparse_rows]       emissions of the other attributes, padded to `moves`
 *     stride + 2 rows of `stride`      moves from each state, then start, then end
 *
 * Among weights, a forbidden or padding move is -inf; in a direction it is 0.
 */
typedef struct {
    int labels, columns, states;
    int width, stride; /* columns and states, rounded up to whole vectors */
    const int32_t *column_of_state, *label_of_column;
    int dense_rows, sparse_rows;
    const int32_t *sparse_starts, *sparse_columns;
    int64_t moves, size; /* where the moves start, and the number of parts */
} pm_chain;

/* Attributes that are read off the symbols and numbers around a position.
 *
 * The symbols are 0 .. alphabet - 1, and the last stands for a place beyond either end.
 * A pattern's code at t is the sum over its terms of term_codes[term][symbol at t + term_offset].
 */
typedef struct {
    int alphabet, reach; /* no offset, shift or sum of the two is further than `reach` */
    int patterns, taps, boxes;
    const int32_t *term_starts, *term_offsets, *term_codes;
    const int32_t *tap_patterns, *tap_shifts, *tap_rows; /* row + the code at t + shift */
    const int32_t *box_radii, *box_rows; /* row + each symbol within the radius, averaged */
    int numbers, number_radius, number_row; /* a row per number and offset, times its value */
} pm_window;

/* Sequence i covers the positions from starts[i] up to starts[i + 1]. */
typedef struct {
    const int64_t *starts;
    const pm_window *window; /* either this, with symbols and perhaps numbers, */
    const int32_t *symbols;
    const double *numbers;
    const int64_t *offsets; /* or a list of attributes per position; -1 is none */
    const int32_t *attributes;
    const double *values; /* NULL means 1 */
} pm_inputs;

typedef struct {
    const double *parts;  /* NULL where a job has no use for these scores */
    const int32_t *marks; /* if given, position p also scores row marks[p] of `bonus` */
    const double *bonus;
} pm_scores;

/* A batch, and what is wanted of it. An output that is NULL is not computed.
 *
 * Item k is sequence which[k], and its rows in arrays by position start at places[k]. Each kernel
 * puts a mass on every part: a probability, a covariance or a count. `gradient` and `probed` are
 * the two products with those masses.
 */
typedef struct {
    const pm_chain *chain;
    const pm_inputs *inputs;
    int64_t count;
    const int64_t *which, *places;
    pm_scores weights, direction, probe;

    double *totals;   /* per item */
    double *expected; /* per item: the mean of the direction */
    double *probed;   /* per item: the sum of mass * probe */
    const double *coefficients;
    double *gradient; /* per part, overwritten: the sum over items of coefficient * mass */
    int squares;      /* sum p (1 - p) value^2 for the emissions instead */
    int memoryless;   /* in `steps`, ignore the moves */

    double *table; /* by position: a mass per label, or from `emissions` a score per column */
    int32_t *path; /* by position: a state, or from `sums` the most probable label */
    int64_t draws;
    const uint64_t *seeds; /* per item */
    int32_t *samples;      /* by position: a state per draw */

    const int64_t *spans; /* per item: a first position, one past the last, and a draw */
    int64_t links, chosen;
    const int32_t *link_parts, *link_targets; /* link k adds a part to one of `chosen` features */
    float *contrasts;                         /* per item: a row of those features, at first 0 */
} pm_job;

/* Each returns 0, or -1 if memory ran out. */
typedef int pm_chain_kernel(const pm_job *job, pm_arena *arena);

typedef struct {
    pm_chain_kernel *best;  /* writes `path`; totals are its scores, -inf if there is none */
    pm_chain_kernel *sums;  /* totals are log Z; masses are probabilities, or covariances with
                               the direction if there is one */
    pm_chain_kernel *count; /* masses are the counts along `path`, where -1 is unknown */
    pm_chain_kernel *steps; /* totals are -log p(`path`) normalised step by step; masses are the
                               gradient of that */
    pm_chain_kernel *emissions; /* writes `table` */
    pm_chain_kernel *contrast;  /* writes `contrasts`: over a span, the counts of a draw less
                                   those of the next draw; `gradient` is its scratch */
} pm_chain_kernels;

PM_DECLARE_VARIANTS(pm_chain_kernels, pm_chain)

#endif
