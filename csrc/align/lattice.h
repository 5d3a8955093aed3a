/* The scores of one problem, laid out for the sweeps.
 *
 * A row is striped: column j lies in lane j / width of vector j % width. Neighbouring columns are
 * then in neighbouring vectors, and only the insertions that cross from lane to lane need a scan.
 */
#ifndef PM_ALIGN_LATTICE_H
#define PM_ALIGN_LATTICE_H

#include "number.h"

/* The scores of an insertion, and the powers of `extend` that carry it across lanes. */
typedef struct {
    num open, extend, ratio;
    num across; /* extend^(width - 1) */
    num hop[5]; /* extend^(width · 2^k) */
} insertion;

typedef struct { num *open, *extend, *ratio; } deletion; /* by column */

/* Match scores that are computed for each cell, TILE_ROWS rows at a time. */
enum { TILE_ROWS = 6 };
typedef struct {
    num *scores;
    int first, stop; /* the rows that it holds */
    int keeps_all;   /* else it holds one tile */
} cell_cache;

typedef struct {
    const pm_scoring *scoring;
    const pm_problem *problem;
    int origin, columns; /* its columns 0 to `columns` are the problem's from `origin` on */
    int width, end_vector; /* the latter holds the last column */
    const num *edges;    /* a window of a maximum: for each row, an EDGE of the whole lattice, */
    int lane;            /* of which this lane enters the window */
    int open_start, open_end; /* whether paths may start, and end, at any match */
    int matches_only;         /* whether rows are in the compact form that sweep.h describes */
    double rounder;           /* see `on_grid` */
    num *profile;             /* for each letter, its match scores along a row */
    num *reference_row;       /* a copy of one row of match scores, with the reference's added */
    deletion delete[CLASSES];
    insertion insert[3][CLASSES]; /* by place */
    insertion *row_insertions;    /* dense: by row, in place of `insert` */
    num *gap_sites;               /* embeddings: a factor of open and of ratio, by row and class */
    vscore *embedded;             /* embeddings: those of b, as `multiply_tile` takes them */
    cell_cache *cells;
} lattice;

/* What enters the lanes of a row from the left: Y of each class, and then the diagonal. */
enum { EDGE = CLASSES + 1 };

PM_INLINE num with_edge(const lattice *g, int i, int which, num x) {
    if (MAXIMUM && g->edges) x.part[0][0] = get(g->edges + (size_t)i * EDGE + which, g->lane).part[0];
    return x;
}

/* Adding and taking away `rounder` leaves a multiple of a unit in which the problem's sums are
 * exact. Only the maximum over doubles needs it. */
PM_INLINE num on_grid(const lattice *g, num x) {
#if MAXIMUM
    if (sizeof(real) == 8) x.part[0] = x.part[0] + (real)g->rounder - (real)g->rounder;
#endif
    return (void)g, x;
}

PM_INLINE num entry(const lattice *g, int part) {
    return on_grid(g, broadcast(((const scalar *)g->scoring->table[TYPE])[part]));
}

PM_INLINE num gap_entry(const lattice *g, int kind, int gap_class, int step, int place) {
    return entry(g, pm_gap_part(g->scoring, kind, gap_class, step, place));
}

/* Column j of a state, in every lane. */
PM_INLINE num cell(const lattice *g, const num *state, int j) {
    return broadcast(get(state + j % g->width, j / g->width));
}

PM_INLINE void set_cell(const lattice *g, num *state, int j, num x) {
    put(state + j % g->width, j / g->width, get(&x, 0));
}

/* The insertion scores of row i, by class; `insertion_score` has the row's own open and ratio. */
PM_INLINE const insertion *insertion_of(const lattice *g, int i) {
    return DENSE ? g->row_insertions + i : g->insert[pm_place(g->problem, i, g->problem->n)];
}

PM_INLINE num insertion_score(const lattice *g, int kind, int gap_class, int i) {
    const insertion *gap = insertion_of(g, i) + gap_class;
    if (!EMBEDDINGS) return kind == PM_OPEN ? gap->open : gap->ratio;
    const num *site = g->gap_sites + ((size_t)i / LANES * CLASSES + gap_class) * 2 + (kind == PM_RATIO);
    return times(kind == PM_OPEN ? gap->open : gap->ratio, broadcast(get(site, (size_t)i % LANES)));
}

PM_INLINE void prepare_insertion(insertion *gap, num open, num extend, num ratio, int width) {
    gap->open = open, gap->extend = extend, gap->ratio = ratio;
    num power = one(), square = extend;
    for (int rest = width - 1; rest; rest /= 2) {
        if (rest & 1) power = times(power, square);
        if (rest > 1) square = times(square, square);
    }
    gap->across = power;
    gap->hop[0] = times(power, extend);
    for (int k = 1; 1 << k < LANES; k++) gap->hop[k] = times(gap->hop[k - 1], gap->hop[k - 1]);
}

#endif
