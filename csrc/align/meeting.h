/* A forward row and a backward row, brought together at the same nodes. */

typedef struct {
    int i;
    row *forward, *backward;
    num weight; /* turns the product of the two into a probability */
} meeting;

/* The probability that a match ends at each node of the t-th vector from the right; `carry` is
 * the backward row's, and moves on to the next vector. */
PM_INLINE num match_probability(const num *forward, const row *backward, ptrdiff_t k, num weight,
                                num *carry, num extend) {
    const num leaving = plus(plus(plus(backward->m[k], backward->x[k]), backward->y[k]), *carry);
    *carry = times(*carry, extend);
    return times(times(forward[k], leaving), weight);
}

/* Write a row's match probabilities as plain numbers, in column order from column 0. */
PM_INLINE void match_probabilities(const lattice *g, const meeting *at, real *out) {
    num carry = at->backward->carry;
    const num extend = insertion_of(g, at->i)->extend;
    for (int k = g->width - 1; k >= 0; k--) {
        vreal p = plain(match_probability(at->forward->m, at->backward, k, at->weight, &carry, extend));
        for (int lane = 0; lane < LANES; lane++) out[lane * g->width + k] = p[lane];
    }
}

PM_INLINE double probability(double x) { return x < 0 ? 0 : x > 1 ? 1 : x; }

static void take_matrix_row(const lattice *g, const meeting *at, real *scratch, double *matrix) {
    const int m = g->problem->m;
    match_probabilities(g, at, scratch);
    for (int j = 1; j <= m; j++) matrix[(size_t)(at->i - 1) * m + j - 1] = probability(scratch[j]);
}

static void take_confidence_row(const lattice *g, const meeting *at, real *scratch, double *out) {
    const int n = g->problem->n, m = g->problem->m, mark = g->problem->marks[at->i - 1];
    double *unmatched = out + n, matched = 0;
    match_probabilities(g, at, scratch);
    for (int j = 1; j <= m; j++)
        unmatched[j - 1] = probability((at->i == n ? 1 : unmatched[j - 1]) - scratch[j]);
    for (int j = 1; j <= m && !mark; j++) matched += scratch[j];
    out[at->i - 1] = probability(mark ? scratch[mark] : 1 - matched);
}
