/* Match probabilities, from a forward row and a backward row of the same nodes. */
#ifndef PM_ALIGN_POSTERIOR_H
#define PM_ALIGN_POSTERIOR_H

typedef struct {
    int i;
    row *forward, *backward;
    num weight; /* turns the product of the two into a probability */
} row_pair;

/* The probability that a match ends at each node of the k-th vector, from compact rows. */
PM_INLINE vreal match_probability(const num *forward, const num *backward, ptrdiff_t k, num weight) {
    return plain(times(times(forward[k], backward[k]), weight));
}

PM_INLINE void match_probabilities(const lattice *g, const row_pair *at, vreal *p) {
    const num *forward = at->forward->m, *backward = at->backward->m, weight = at->weight;
    for (ptrdiff_t k = 0, width = g->width; k < width; k++)
        p[k] = match_probability(forward, backward, k, weight);
}

PM_INLINE double probability(double x) { return x < 0 ? 0 : x > 1 ? 1 : x; }

/* Run `statement` for each column j from 1 of a striped row p, with `value` its entry. */
#define EACH_COLUMN(g, p, statement)                                                             \
    for (int lane = 0, j = 0; j <= (g)->columns; lane++)                                         \
        for (int k = 0; k < (g)->width && j <= (g)->columns; k++, j++) {                         \
            const real value = (p)[k][lane];                                                     \
            if (j) statement;                                                                    \
        }

/* List the columns of a striped row whose entries pass `least` in magnitude; return how many. */
PM_INLINE int cells_above(const lattice *g, int i, const vreal *p, real least, pm_match *found) {
    const int width = g->width, m = g->columns;
    vreal top = {0};
    for (int k = 0; k < width; k++) top = OF_BASE(max)(top, TANGENT ? OF_BASE(max)(p[k], -p[k]) : p[k]);
    int count = 0;
    for (int lane = 0; lane < LANES; lane++) {
        if (!(top[lane] > least)) continue;
        for (int k = !lane, j = lane * width + k; k < width && j <= m; k++, j++) {
            const real value = ((const real *)(p + k))[lane];
            found[count] = (pm_match){i - 1, j - 1, (float)value};
            count += fabs(value) > least;
        }
    }
    return count;
}

#if !TANGENT && !DENSE
/* Take what the job wants of the probabilities p of row i. `found` is scratch. */
static void take_probabilities(const lattice *g, int i, const vreal *p, pm_match *found, pm_sum *job) {
    const int n = g->problem->n, m = g->problem->m;
    if (job->want == PM_MATRIX) {
        double *out = job->values + (size_t)(i - 1) * m;
        EACH_COLUMN(g, p, out[j - 1] = probability(value))
    } else if (job->want == PM_SPARSE) {
        int64_t count = cells_above(g, i, p, (real)job->threshold, found);
        if (count > job->room - job->match_count) count = job->room - job->match_count;
        job->match_count += count;
        memcpy(job->matches + job->room - job->match_count, found, count * sizeof(pm_match));
    } else if (job->want == PM_CONFIDENCE) {
        const int partner = g->problem->reference[i - 1];
        double *unmatched = job->values + n, matched = 0;
        EACH_COLUMN(g, p, unmatched[j - 1] = probability((i == n ? 1 : unmatched[j - 1]) - value))
        EACH_COLUMN(g, p, matched += !partner || j == partner ? value : 0)
        job->values[i - 1] = probability(partner ? matched : 1 - matched);
    }
}
#endif

#endif
