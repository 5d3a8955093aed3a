/* The state of a sum over all paths, and the two ways to compute it.
 *
 * The scaled way multiplies odds, and notices when their range was not enough. The logarithmic way
 * then takes over for that sequence; it is slow, and holds for any scores.
 *
 * A direction u adds up over the parts of a path. Each quantity then has a tangent: its derivative
 * as the scores move along u. The tangent of a part's probability is its covariance with u.
 */
#ifndef PM_CHAIN_SWEEP_H
#define PM_CHAIN_SWEEP_H

#include "block.h"

#define pm_scaled PM_VARIANT(pm_scaled)
#define pm_logarithmic PM_VARIANT(pm_logarithmic)

typedef struct {
    pm_block block;
    const f64 *moves, *move_values; /* the weights and the direction, which may be NULL */

    /* A row per position; `forward` and its tangent also hold the row before the block, at -1. */
    f64 *emissions, *values, *forward, *forward_tangent, *masses;
    f64 *backward, *backward_tangent; /* one row, carried from block to block */
    f64 *move_masses;                 /* over the block, laid out as the moves */

    /* Of the scaled way: e^(move - top), that times the direction, and their transposes. */
    f64 *odds, *odds_tangent, *arrivals, *arrivals_tangent, *pairs;
    f64 move_top, start_top, end_top;
    f64 *symbol_odds, *symbol_tops; /* if one symbol decides a position's emissions */
} pm_sweep;

typedef struct {
    /* Fill the block's forward rows; return the logarithm of the factor taken out of them. */
    f64 (*forward)(pm_sweep *sweep);
    /* After the last block: set `backward` and the mean of u; return the rest of log Z. */
    f64 (*turn)(pm_sweep *sweep, f64 *expected);
    /* Fill the block's masses; return 0 if they cannot be trusted. */
    int (*backward)(pm_sweep *sweep);
    /* Write odds for the states of row t, given the next state or, if that is -1, the end. */
    void (*given_next)(const pm_sweep *sweep, int t, int next, f64 *odds);
} pm_way;

extern const pm_way pm_scaled, pm_logarithmic;

#define pm_prepare_odds PM_VARIANT(pm_prepare_odds)
void pm_prepare_odds(pm_sweep *sweep, pm_arena *arena);

#endif
