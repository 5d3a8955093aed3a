/* The work space of forward-backward, and its two kinds of arithmetic.
 *
 * Scaled odds are fast, and detect when the scores are out of their range. That sequence is then
 * computed again with logarithms, which are slow and work for any scores.
 *
 * A direction u is a second set of scores. The tangent of a quantity is its derivative as the
 * scores move along u. The tangent of a probability is the covariance with u.
 */
#ifndef PM_CHAIN_SWEEP_H
#define PM_CHAIN_SWEEP_H

#include "block.h"

#define pm_scaled PM_VARIANT(pm_scaled)
#define pm_logarithmic PM_VARIANT(pm_logarithmic)

typedef struct {
    pm_block block;
    const f64 *transitions, *transition_direction; /* the second may be NULL */

    /* A row per position. `values` are the emissions of the direction, or NULL. `forward` and its
     * tangent also hold the row before the block, at -1. */
    f64 *emissions, *values, *forward, *forward_tangent, *marginals;
    f64 *backward, *backward_tangent; /* one row, carried from block to block */
    f64 *transition_marginals;        /* over the block, laid out as the transitions */

    /* For scaled odds: e^(transition - max), that times the direction, and their transposes. */
    f64 *odds, *odds_tangent, *transposed, *transposed_tangent, *pairs;
    f64 transition_max, start_max, end_max;
    f64 *symbol_odds, *symbol_maxima; /* if one symbol decides a position's emissions */
} pm_sweep;

typedef struct {
    /* Fill the block's forward rows; return the logarithm of the factor taken out of them. */
    f64 (*forward)(pm_sweep *sweep);
    /* After the last block: set `backward` and the mean of u; return the rest of log Z. */
    f64 (*terminate)(pm_sweep *sweep, f64 *expected);
    /* Fill the block's marginals; return 0 if the scores were out of range. */
    int (*backward)(pm_sweep *sweep);
    /* Write odds for the states of row t, given the next state or, if that is -1, the end. */
    void (*sampling_odds)(const pm_sweep *sweep, int t, int next, f64 *odds);
} pm_arithmetic;

extern const pm_arithmetic pm_scaled, pm_logarithmic;

#define pm_prepare_odds PM_VARIANT(pm_prepare_odds)
void pm_prepare_odds(pm_sweep *sweep, pm_arena *arena);

#endif
