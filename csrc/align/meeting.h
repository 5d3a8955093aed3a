/* A forward row and a backward row, brought together at the same nodes. */

typedef struct {
    int i;
    row *forward, *backward;
    num weight; /* turns the product of the two into a probability */
} meeting;

/* Reads a backward row from its last vector to its first, adding the carry as it goes. */
typedef struct {
    num *m, *x[PIECES], *y[PIECES];
    num carry[PIECES], extend[PIECES], fresh;
} reader;

/* The paths that leave the nodes of one vector. */
typedef struct {
    num m, x[PIECES], y[PIECES], any_x, any_y;
    num after_match; /* all of those, and stopping */
} leaving;

PM_INLINE reader start_reader(const lattice *g, const meeting *at) {
    const row *r = at->backward;
    reader it = {.m = r->m, .fresh = r->fresh};
    EACH_PIECE(q) {
        it.x[q] = r->x[q], it.y[q] = r->y[q];
        it.carry[q] = r->carry[q];
        it.extend[q] = insertion_of(g, at->i)[q].extend;
    }
    return it;
}

PM_INLINE leaving read_vector(reader *it, ptrdiff_t k) {
    leaving b = {.m = it->m[k]};
    EACH_PIECE(q) {
        b.x[q] = it->x[q][k];
        b.y[q] = plus(it->y[q][k], it->carry[q]);
        it->carry[q] = times(it->carry[q], it->extend[q]);
        b.any_x = q ? plus(b.any_x, b.x[q]) : b.x[q];
        b.any_y = q ? plus(b.any_y, b.y[q]) : b.y[q];
    }
    b.after_match = plus(plus(b.m, b.any_y), plus(b.any_x, it->fresh));
    return b;
}

/* The probability that a match ends at each node of the next vector. */
PM_INLINE vreal match_probability(const num *forward, reader *it, ptrdiff_t k, num weight) {
    return plain(times(times(forward[k], read_vector(it, k).after_match), weight));
}

/* Write a row's match probabilities in column order, from column 0. */
static void match_probabilities(const lattice *g, const meeting *at, real *out) {
    reader it = start_reader(g, at);
    for (int width = g->width, k = width - 1; k >= 0; k--) {
        const vreal p = match_probability(at->forward->m, &it, k, at->weight);
        for (int lane = 0; lane < LANES; lane++) out[lane * width + k] = p[lane];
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
