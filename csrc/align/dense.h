/* The dense form: a score for each cell, and gap scores for each row and column. */
#include "lattice.h"

PM_INLINE num with_direction(const lattice *g, vscore scores, vscore direction) {
    num x = on_grid(g, from_score(scores));
    if (TANGENT) x.part[DERIVATIVE] = x.part[VALUE] * direction;
    return x;
}

/* The k-th vector of a striped row, whose column j is at values[j - skip]. */
PM_INLINE vscore striped(const lattice *g, const double *values, int skip, int k, double padding) {
    vscore v;
    for (int lane = 0, j = k; lane < LANES; lane++, j += g->width)
        v[lane] = g->origin + j >= skip && j <= g->columns ? values[g->origin + j - skip] : padding;
    return v;
}

/* Open, extend and ratio, from the scores and the directions of the first two. */
PM_INLINE void gap_numbers(const lattice *g, const vscore s[2], const vscore direction[2], num out[3]) {
    for (int kind = 0; kind < 2; kind++) out[kind] = with_direction(g, s[kind], direction[kind]);
    const vscore ratio = select_f64(s[PM_OPEN] > -INFINITY, s[PM_EXTEND] - s[PM_OPEN], s[PM_OPEN]);
    out[PM_RATIO] = with_direction(g, ratio, direction[PM_EXTEND] - direction[PM_OPEN]);
}

static int prepare_dense(lattice *g, pm_arena *arena) {
    const pm_dense *scores = g->scoring->dense, *direction = TANGENT ? g->scoring->direction : scores;
    g->row_insertions = PM_TAKE(arena, insertion, g->problem->n + 1);
    if (arena->failed) return PM_NO_MEMORY;
    vscore s[2], d[2];
    num gap[3];
    for (int i = 0; i <= g->problem->n; i++) {
        for (int kind = 0; kind < 2; kind++)
            s[kind] = splat_f64(scores->gaps[kind][0][i]), d[kind] = splat_f64(direction->gaps[kind][0][i]);
        gap_numbers(g, s, d, gap);
        prepare_insertion(g->row_insertions + i, gap[PM_OPEN], gap[PM_EXTEND], gap[PM_RATIO], g->width);
    }
    for (int k = 0; k < g->width; k++) {
        for (int kind = 0; kind < 2; kind++) {
            s[kind] = striped(g, scores->gaps[kind][1], 0, k, -INFINITY);
            d[kind] = striped(g, direction->gaps[kind][1], 0, k, 0);
        }
        gap_numbers(g, s, d, gap);
        g->delete->open[k] = gap[PM_OPEN], g->delete->extend[k] = gap[PM_EXTEND];
        if (!MAXIMUM) g->delete->ratio[k] = gap[PM_RATIO];
    }
    return PM_OK;
}

/* Write the match scores of TILE_ROWS rows, from `top` on. */
static void fill_cells(const lattice *g, int top, num *out) {
    const size_t m = g->problem->m;
    for (int i = top; i < top + TILE_ROWS && i < g->problem->n; i++)
        for (int k = 0; k < g->width; k++) {
            const vscore s = striped(g, g->scoring->dense->match + i * m, 1, k, -INFINITY);
            *out++ = with_direction(g, s, TANGENT ? striped(g, g->scoring->direction->match + i * m, 1, k, 0) : s);
        }
}
