/* Second moments of the match features, in O(cells · d).
 *
 * Let V_s(i, j) be the expected feature counts of the rest of a path that has entered node (i, j)
 * by step s. The backward sums give the probability p(t | s) of each step t out, and
 *
 *     V_s(i, j) = p(M | s) (V_M(i + 1, j + 1) + that match) + p(X | s) V_X(i + 1, j)
 *                                                           + p(Y | s) V_Y(i, j + 1)
 *
 * A match with feature f then adds its probability times V_M to row f. Each V is an average of
 * others, so none can overflow, and a node that hardly any path visits may keep a stale one.
 */

typedef struct {
    vreal visit, match; /* the probability of the node, and that a match ends there */
    vreal step[3][3];   /* p(t | s) at [s][t] */
} transitions;

typedef struct {
    size_t vectors; /* in one V */
    vreal *m[2], *x, *y; /* V_M of even and odd rows, and V_X, by column; V_Y of the last node */
    transitions *row;
} suffixes;

static void start_suffixes(suffixes *s, const lattice *g, const pm_sum *job, pm_arena *arena) {
    s->vectors = job->features / LANES;
    const size_t row_size = (g->problem->m + 2) * s->vectors, count = 3 * row_size + s->vectors;
    s->row = PM_TAKE(arena, transitions, g->width);
    if (!(s->m[0] = PM_TAKE(arena, vreal, count))) return;
    memset(s->m[0], 0, count * sizeof(vreal));
    s->m[1] = s->m[0] + row_size;
    s->x = s->m[1] + row_size;
    s->y = s->x + row_size;
}

static void find_transitions(transitions *out, const lattice *g, const row_pair *at) {
    apply_carry(g, 0, at->i, at->forward);
    apply_carry(g, 1, at->i, at->backward);
    const row *f = at->forward, *b = at->backward;
    for (int k = 0; k < g->width; k++) {
        const num entering[3] = {f->m[k], f->x[0][k], f->y[0][k]};
        out[k].visit = (vreal){0};
        for (int s = 0; s < 3; s++) {
            num next[3] = {b->m[k], b->x[0][k], b->y[0][k]};
            if (s == PM_DELETE) next[s] = times(next[s], g->delete[0].ratio[k]);
            if (s == PM_INSERT) next[s] = times(next[s], insertion_of(g, at->i)->ratio);
            num total = plus(plus(next[0], next[1]), next[2]);
            if (s == PM_MATCH) total = plus(total, b->restart);
            const vreal p = plain(times(times(entering[s], total), at->weight));
            out[k].visit += p;
            if (s == PM_MATCH) out[k].match = p;
            if (SCALED) total.part[VALUE] += 0x1p-1022; /* nothing leaves a node past the end */
            const num part = inverse(total);
            for (int t = 0; t < 3; t++) out[k].step[s][t] = plain(times(next[t], part));
        }
    }
}

static void covariance_row(suffixes *s, const lattice *g, const row_pair *at, const pm_sum *job) {
    const int i = at->i, m = g->problem->m, width = g->width;
    const double negligible = job->exact ? 1e-19 : 1e-11;
    const int32_t *feature = job->feature + g->problem->a[i - 1] * g->scoring->letters;
    const size_t vectors = s->vectors;
    find_transitions(s->row, g, at);
    for (int j = m, k = m % width, lane = m / width; j >= 1; j--, k--) {
        if (k < 0) k = width - 1, lane--;
        const transitions *c = s->row + k;
        if (c->visit[lane] < negligible) continue;
        vreal p[3][3];
        for (int from = 0; from < 3; from++)
            for (int to = 0; to < 3; to++) p[from][to] = splat_f64(c->step[from][to][lane]);
        const int f = feature[g->problem->b[j - 1]];
        const vreal weight = splat_f64(f < 0 ? 0 : job->scale * c->match[lane]);
        double *restrict sums = job->values + (size_t)(f < 0 ? 0 : f) * job->features;
        const vreal *restrict diagonal = s->m[(i + 1) & 1] + (j + 1) * vectors;
        vreal *restrict v_m = s->m[i & 1] + j * vectors, *restrict v_x = s->x + j * vectors;
        vreal *restrict v_y = s->y;
        for (size_t v = 0; v < vectors; v++) {
            const vreal by_m = diagonal[v], by_x = v_x[v], by_y = v_y[v];
            const vreal rest = p[0][0] * by_m + p[0][1] * by_x + p[0][2] * by_y;
            v_m[v] = rest;
            v_x[v] = p[1][0] * by_m + p[1][1] * by_x + p[1][2] * by_y;
            v_y[v] = p[2][0] * by_m + p[2][1] * by_x + p[2][2] * by_y;
            store_f64(sums + v * LANES, load_f64(sums + v * LANES) + weight * rest);
        }
        if (f >= 0) ((double *)v_m)[f] += 1;
    }
}
