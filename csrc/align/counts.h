/* Expected counts of the parts. With F forward and B backward at a node, over the total:
 *
 *     a match ends here          F_M · (B_M + B_X + B_Y + fresh)
 *     a deletion ends here       F_X · (B_M + B_Y)         once per gap, so it counts the opens
 *     a deletion runs through    F_X · B_X · extend / open
 *
 * and likewise for insertions, piece by piece. Sums stay in lanes until the end.
 */
#include "path.h"

typedef struct {
    num *pairs;                   /* by letter of a, and column */
    num *deletions[2][PIECES];    /* by kind and piece, and column */
    num insertions[2][PIECES][3]; /* by kind, piece and place */
    float *credit[2];             /* the traits' gradient, kept apart until it is known sound */
} tally;

/* In a stretch, line 0 credits the letter before it. */
PM_INLINE size_t credit_size(const lattice *g, int side) {
    return (size_t)((side ? g->problem->m : g->problem->n) + 1) * pm_trait_count(g->scoring);
}

static void start_tally(tally *t, const lattice *g, pm_arena *arena) {
    const size_t pairs = (size_t)g->scoring->letters * g->width, count = pairs + 2 * PIECES * g->width;
    for (int side = 0; side < 2; side++) {
        const int wanted = TRAITS && g->problem->credit[side];
        float *credit = wanted ? PM_TAKE(arena, float, credit_size(g, side)) : NULL;
        if (credit) memset(credit, 0, credit_size(g, side) * sizeof(float));
        t->credit[side] = credit ? credit + pm_trait_count(g->scoring) : NULL;
    }
    if (!(t->pairs = PM_TAKE(arena, num, count))) return;
    for (size_t k = 0; k < count; k++) t->pairs[k] = zero();
    for (int kind = 0; kind < 2; kind++)
        EACH_PIECE(q) {
            t->deletions[kind][q] = t->pairs + pairs + (kind * PIECES + q) * g->width;
            for (int place = 0; place < 3; place++) t->insertions[kind][q][place] = zero();
        }
}

static void tally_row(tally *t, const lattice *g, const meeting *at) {
    const int i = at->i, place = pm_place(g->problem, i, g->problem->n);
    const int letter = i ? g->problem->a[i - 1] : g->scoring->letters - 1;
    num *pairs = t->pairs + (size_t)letter * g->width;
    num *opens[PIECES], *extends[PIECES], y_opens[PIECES], y_extends[PIECES];
    EACH_PIECE(q) {
        opens[q] = t->deletions[PM_OPEN][q], extends[q] = t->deletions[PM_EXTEND][q];
        y_opens[q] = y_extends[q] = zero();
    }
    settle(g, 0, i, at->forward);
    const row f = *at->forward;
    const num weight = at->weight;
    reader it = start_reader(g, at);
    for (ptrdiff_t k = g->width - 1; k >= 0; k--) {
        const leaving b = read_vector(&it, k);
        pairs[k] = times_plus(times(f.m[k], b.after_match), weight, pairs[k]);
        EACH_PIECE(q) {
            const num f_x = f.x[q][k], f_y = f.y[q][k];
            opens[q][k] = times_plus(times(f_x, plus(b.m, b.any_y)), weight, opens[q][k]);
            extends[q][k] = times_plus(times(f_x, b.x[q]), weight, extends[q][k]);
            y_opens[q] = times_plus(f_y, plus(b.m, b.any_x), y_opens[q]);
            y_extends[q] = times_plus(f_y, b.y[q], y_extends[q]);
        }
    }
    EACH_PIECE(q) {
        const num opened = times(y_opens[q], weight), ratio = insertion_score(g, PM_RATIO, q, i);
        num *sums = &t->insertions[PM_OPEN][q][place];
        *sums = plus(*sums, opened);
        sums = &t->insertions[PM_EXTEND][q][place];
        *sums = times_plus(times(y_extends[q], weight), ratio, *sums);
        if (TRAITS && t->credit[0] && place == PM_INTERNAL)
            t->credit[0][pm_site(g->scoring, i, q)] += (float)OF_BASE(sum)(plain(opened));
    }
}

/* Credit the traits with a row's matches. Most cells are too unlikely to matter. */
static void credit_row(tally *t, const lattice *g, const meeting *at, real *scratch, int exact) {
    const real negligible = exact ? 0 : TANGENT ? 1e-4 : 3e-5;
    pm_problem own = *g->problem;
    memcpy(own.credit, t->credit, sizeof own.credit);
    match_probabilities(g, at, scratch);
    for (int j = 1; j <= own.m; j++)
        if (fabs(scratch[j]) > negligible)
            pm_credit_match(g->scoring, &own, at->i - 1, j - 1, (float)scratch[j]);
}

static void finish_tally(const tally *t, const lattice *g, double *counts) {
    const pm_scoring *scoring = g->scoring;
    const int letters = scoring->letters, width = g->width, m = g->problem->m;
    for (int k = 0; k < width; k++) {
        EACH_PIECE(q) {
            const vreal opens = plain(t->deletions[PM_OPEN][q][k]);
            const vreal extends = plain(times(t->deletions[PM_EXTEND][q][k], g->delete[q].ratio[k]));
            for (int lane = 0, j = k; j <= m; lane++, j += width) {
                const int place = pm_place(g->problem, j, m);
                counts[pm_gap_part(scoring, PM_OPEN, q, PM_DELETE, place)] += opens[lane];
                counts[pm_gap_part(scoring, PM_EXTEND, q, PM_DELETE, place)] += extends[lane];
                if (TRAITS && t->credit[1] && place == PM_INTERNAL)
                    t->credit[1][pm_site(scoring, j, q)] += (float)opens[lane];
            }
        }
        for (int lane = !k, j = k + lane * width; j <= m; lane++, j += width)
            for (int x = 0; x < letters; x++)
                counts[x * letters + g->problem->b[j - 1]] +=
                    plain(spread(get(t->pairs + (size_t)x * width + k, lane)))[0];
    }
    EACH_PIECE(q) {
        for (int kind = 0; kind < 2; kind++)
            for (int place = 0; place < 3; place++)
                counts[pm_gap_part(scoring, kind, q, PM_INSERT, place)] +=
                    OF_BASE(sum)(plain(t->insertions[kind][q][place]));
    }
    for (int side = 0; TRAITS && side < 2 && t->credit[side]; side++) {
        const ptrdiff_t traits = pm_trait_count(scoring), stop = credit_size(g, side) - traits;
        for (ptrdiff_t k = g->problem->first ? 0 : -traits; k < stop; k++)
            g->problem->credit[side][k] += t->credit[side][k];
    }
}
