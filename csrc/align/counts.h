/* Expected counts of the parts. With F forward and B backward at a node, over the total:
 *
 *     a match ends here          F_M · (B_M + B_X + B_Y)
 *     a deletion ends here       F_X · (B_M + B_Y)         once per gap, so it counts the opens
 *     a deletion runs through    F_X · B_X · extend / open
 *
 * and likewise for insertions. Sums stay in lanes until the end.
 */

typedef struct {
    num *pairs;          /* by letter of a, and column */
    num *deletions[2];   /* by kind, and column */
    num insertions[2][3]; /* by kind, and place */
} tally;

static void start_tally(tally *t, const lattice *g, pm_arena *arena) {
    const size_t pairs = (size_t)g->scoring->letters * g->width, count = pairs + 2 * g->width;
    if (!(t->pairs = PM_TAKE(arena, num, count))) return;
    for (size_t k = 0; k < count; k++) t->pairs[k] = zero();
    for (int kind = 0; kind < 2; kind++) {
        t->deletions[kind] = t->pairs + pairs + kind * g->width;
        for (int place = 0; place < 3; place++) t->insertions[kind][place] = zero();
    }
}

static void tally_row(tally *t, const lattice *g, const meeting *at) {
    const int i = at->i, place = pm_place(g->problem, i, g->problem->n);
    const int letter = i ? g->problem->a[i - 1] : g->scoring->letters - 1;
    num *pairs = t->pairs + (size_t)letter * g->width;
    num *opens = t->deletions[PM_OPEN], *extends = t->deletions[PM_EXTEND];
    settle(g, 0, i, at->forward);
    const row f = *at->forward, b = *at->backward;
    const num weight = at->weight, extend = g->insert[place].extend;
    num carry = b.carry, y_opens = zero(), y_extends = zero();
    for (ptrdiff_t k = g->width - 1; k >= 0; k--, carry = times(carry, extend)) {
        const num b_m = b.m[k], b_x = b.x[k], b_y = plus(b.y[k], carry), not_x = plus(b_m, b_y);
        const num f_m = f.m[k], f_x = f.x[k], f_y = f.y[k];
        pairs[k] = times_plus(times(f_m, plus(not_x, b_x)), weight, pairs[k]);
        opens[k] = times_plus(times(f_x, not_x), weight, opens[k]);
        extends[k] = times_plus(times(f_x, b_x), weight, extends[k]);
        y_opens = times_plus(f_y, plus(b_m, b_x), y_opens);
        y_extends = times_plus(f_y, b_y, y_extends);
    }
    num *sums = &t->insertions[PM_OPEN][place];
    *sums = times_plus(y_opens, weight, *sums);
    sums = &t->insertions[PM_EXTEND][place];
    *sums = times_plus(times(y_extends, weight), g->insert[place].ratio, *sums);
}

static void finish_tally(const tally *t, const lattice *g, double *counts) {
    const int letters = g->scoring->letters, width = g->width, m = g->problem->m;
    for (int k = 0; k < width; k++) {
        const vreal gaps[2] = {plain(t->deletions[PM_OPEN][k]),
                               plain(times(t->deletions[PM_EXTEND][k], g->ratio[k]))};
        for (int lane = 0, j = k; j <= m; lane++, j += width) {
            const int place = pm_place(g->problem, j, m);
            for (int kind = 0; kind < 2; kind++)
                counts[pm_gap_part(letters, kind, PM_DELETE, place)] += gaps[kind][lane];
            for (int x = 0; j && x < letters; x++)
                counts[x * letters + g->problem->b[j - 1]] +=
                    plain(spread(get(t->pairs + (size_t)x * width + k, lane)))[0];
        }
    }
    for (int kind = 0; kind < 2; kind++)
        for (int place = 0; place < 3; place++)
            counts[pm_gap_part(letters, kind, PM_INSERT, place)] +=
                OF_BASE(sum)(plain(t->insertions[kind][place]));
}
