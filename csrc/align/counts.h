/* Expected counts of the parts. With F forward and B backward at a node, over the total:
 *
 *     a match ends here          F_M · (B_M + B_X + B_Y + restart)
 *     a deletion ends here       F_X · (B_M + B_Y)         once per gap, so it counts the opens
 *     a deletion runs through    F_X · B_X · extend / open
 *
 * and likewise for insertions, in each gap class. Sums stay in lanes until the end.
 */
#include "path.h"
#include "posterior.h"

typedef struct {
    num *pairs;                    /* by letter of a, and column */
    num *deletions[2][CLASSES];    /* by kind and class, and column */
    num insertions[2][CLASSES][3]; /* by kind, class and place */
    float *gradient[2];            /* in the residues; kept apart until the sum is known sound */
} running_counts;

/* A segment also has a gradient in the residue before it. */
PM_INLINE size_t gradient_size(const lattice *g, int side) {
    return (size_t)((side ? g->problem->m : g->problem->n) + 1) * pm_residue_size(g->scoring);
}

static void start_counts(running_counts *t, const lattice *g, pm_arena *arena) {
    const size_t pairs = (size_t)g->scoring->letters * g->width, count = pairs + 2 * CLASSES * g->width;
    for (int side = 0; side < 2; side++) {
        const int wanted = EMBEDDINGS && g->problem->gradient[side];
        float *gradient = wanted ? PM_TAKE(arena, float, gradient_size(g, side)) : NULL;
        if (gradient) memset(gradient, 0, gradient_size(g, side) * sizeof(float));
        t->gradient[side] = gradient ? gradient + pm_residue_size(g->scoring) : NULL;
    }
    if (!(t->pairs = PM_TAKE(arena, num, count))) return;
    for (size_t k = 0; k < count; k++) t->pairs[k] = zero();
    for (int kind = 0; kind < 2; kind++)
        EACH_CLASS(q) {
            t->deletions[kind][q] = t->pairs + pairs + (kind * CLASSES + q) * g->width;
            for (int place = 0; place < 3; place++) t->insertions[kind][q][place] = zero();
        }
}

/* Count a row. Unless the form is a lookup, also leave its match probabilities in p. */
static void count_row(running_counts *t, const lattice *g, const row_pair *at, vreal *p, const pm_sum *job) {
    const int i = at->i, place = pm_place(g->problem, i, g->problem->n);
    const int letter = DENSE ? 0 : i ? g->problem->a[i - 1] : g->scoring->letters - 1;
    num *pairs = t->pairs + (size_t)letter * g->width, *opens[CLASSES], *extends[CLASSES];
    num y_opens[CLASSES], y_extends[CLASSES], carry[CLASSES], extend[CLASSES];
    apply_carry(g, 0, i, at->forward);
    const row f = *at->forward, b = *at->backward;
    const num weight = at->weight;
    EACH_CLASS(q) {
        opens[q] = t->deletions[PM_OPEN][q], extends[q] = t->deletions[PM_EXTEND][q];
        y_opens[q] = y_extends[q] = zero();
        carry[q] = b.carry[q], extend[q] = insertion_of(g, i)[q].extend;
    }
    for (ptrdiff_t k = g->width - 1; k >= 0; k--) {
        num b_y[CLASSES], not_x = b.m[k];
        const num b_x = summed_classes(b.x, k), not_y = plus(not_x, b_x);
        EACH_CLASS(q) {
            not_x = plus(not_x, b_y[q] = plus(b.y[q][k], carry[q]));
            carry[q] = times(carry[q], extend[q]);
        }
        const num matched = times(f.m[k], plus(not_x, plus(b_x, b.restart)));
        if (!DENSE) pairs[k] = times_plus(matched, weight, pairs[k]);
        if (DENSE || EMBEDDINGS) p[k] = plain(times(matched, weight));
        EACH_CLASS(q) {
            const num f_x = f.x[q][k], f_y = f.y[q][k];
            opens[q][k] = times_plus(times(f_x, not_x), weight, opens[q][k]);
            extends[q][k] = times_plus(times(f_x, b.x[q][k]), weight, extends[q][k]);
            y_opens[q] = times_plus(f_y, not_y, y_opens[q]);
            y_extends[q] = times_plus(f_y, b_y[q], y_extends[q]);
        }
    }
    EACH_CLASS(q) {
        const num ratio = insertion_score(g, PM_RATIO, q, i);
        const num found[2] = {times(y_opens[q], weight), times(times(y_extends[q], weight), ratio)};
        for (int kind = 0; kind < 2; kind++) {
            if (DENSE) job->counts->gaps[kind][0][i] = OF_BASE(sum)(plain(found[kind]));
            else t->insertions[kind][q][place] = plus(t->insertions[kind][q][place], found[kind]);
        }
        if (EMBEDDINGS && t->gradient[0] && place == PM_INTERNAL)
            t->gradient[0][pm_gap_site(g->scoring, i, q)] += (float)OF_BASE(sum)(plain(found[PM_OPEN]));
    }
}

/* Hand on the match probabilities p of row i. `found` is scratch. */
static void count_matches(running_counts *t, const lattice *g, int i, const vreal *p, pm_match *found,
                          const pm_sum *job) {
    if (DENSE) { /* a forbidden cell holds the floor of the scaled odds, not zero */
        const size_t start = (size_t)(i - 1) * g->columns;
        const double *scores = g->scoring->dense->match + start;
        double *out = job->counts->match + start;
        EACH_COLUMN(g, p, out[j - 1] = scores[j - 1] == -INFINITY ? 0 : TANGENT ? value : probability(value))
    } else if (EMBEDDINGS && t->gradient[0]) { /* most cells are too unlikely to matter */
        pm_problem own = *g->problem;
        memcpy(own.gradient, t->gradient, sizeof own.gradient);
        const int count = cells_above(g, i, p, job->exact ? 0 : TANGENT ? 1e-4 : 3e-5, found);
        for (const pm_match *x = found; x < found + count; x++)
            pm_add_match_gradient(g->scoring, &own, x->i, x->j, x->probability);
    }
}

static void finish_counts(const running_counts *t, const lattice *g, const pm_sum *job) {
    const pm_scoring *scoring = g->scoring;
    const int letters = scoring->letters, width = g->width, m = g->problem->m;
    double *counts = job->values;
    for (int k = 0; k < width; k++) {
        EACH_CLASS(q) {
            const vreal found[2] = {plain(t->deletions[PM_OPEN][q][k]),
                                    plain(times(t->deletions[PM_EXTEND][q][k], g->delete[q].ratio[k]))};
            for (int lane = 0, j = k; j <= m; lane++, j += width) {
                const int place = pm_place(g->problem, j, m);
                for (int kind = 0; kind < 2; kind++) {
                    if (DENSE) job->counts->gaps[kind][1][j] = found[kind][lane];
                    else counts[pm_gap_part(scoring, kind, q, PM_DELETE, place)] += found[kind][lane];
                }
                if (EMBEDDINGS && t->gradient[1] && place == PM_INTERNAL)
                    t->gradient[1][pm_gap_site(scoring, j, q)] += (float)found[PM_OPEN][lane];
            }
        }
        for (int lane = !k, j = k + lane * width; j <= m; lane++, j += width)
            for (int x = 0; x < letters; x++)
                counts[x * letters + g->problem->b[j - 1]] +=
                    plain(broadcast(get(t->pairs + (size_t)x * width + k, lane)))[0];
    }
    if (DENSE) return;
    EACH_CLASS(q) {
        for (int kind = 0; kind < 2; kind++)
            for (int place = 0; place < 3; place++)
                counts[pm_gap_part(scoring, kind, q, PM_INSERT, place)] +=
                    OF_BASE(sum)(plain(t->insertions[kind][q][place]));
    }
    for (int side = 0; EMBEDDINGS && side < 2 && t->gradient[side]; side++) {
        const ptrdiff_t size = pm_residue_size(scoring), stop = gradient_size(g, side) - size;
        for (ptrdiff_t k = g->problem->first ? 0 : -size; k < stop; k++)
            g->problem->gradient[side][k] += t->gradient[side][k];
    }
}
