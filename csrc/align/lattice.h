/* The scores of one problem, laid out for the sweeps.
 *
 * A row is striped: column j lies in lane j / width of vector j % width. Neighbouring columns are
 * then in neighbouring vectors, and only the insertions that cross from lane to lane need a scan.
 */
#include "number.h"

/* One piece's insertion scores, and the powers of `extend` that carry a gap across lanes. */
typedef struct {
    num open, extend, ratio;
    num across; /* extend^(width - 1) */
    num hop[5]; /* extend^(width · 2^k) */
} insertion;

typedef struct { num *open, *extend, *ratio; } deletion; /* by column */

/* With traits, the match scores of a run of rows. */
typedef struct {
    vreal *columns; /* the vectors and biases of b, by [k / 2][trait][k % 2] */
    num *scores;
    int first, rows;
} cell_cache;

typedef struct {
    const pm_scoring *scoring;
    const pm_problem *problem;
    int origin, columns; /* its columns 0 to `columns` are the problem's from `origin` on */
    int width, end_vector; /* the latter holds the last column */
    const num *edges;    /* a window of a maximum: for each row, an EDGE of the whole lattice, */
    int lane;            /* of which this lane enters the window */
    int open_start, open_end; /* whether paths may start, and end, at any match */
    double rounder;           /* see `on_grid` */
    num *profile;             /* for each letter, its match scores along a row */
    num *marked;              /* a copy of one row of match scores, with the bonus added */
    deletion delete[PIECES];
    insertion insert[3][PIECES]; /* by place */
    num *row_gaps;               /* with traits: open and ratio of an insertion, by row and piece */
    cell_cache *cells;
} lattice;

/* What enters the lanes of a row from the left: Y of each piece, and then the diagonal. */
enum { EDGE = PIECES + 1 };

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
    return on_grid(g, spread(((const scalar *)g->scoring->table[TYPE])[part]));
}

PM_INLINE num gap_entry(const lattice *g, int kind, int piece, int step, int place) {
    return entry(g, pm_gap_part(g->scoring, kind, piece, step, place));
}

/* Column j of a plane, in every lane. */
PM_INLINE num cell(const lattice *g, const num *plane, int j) {
    return spread(get(plane + j % g->width, j / g->width));
}

PM_INLINE void set_cell(const lattice *g, num *plane, int j, num x) {
    put(plane + j % g->width, j / g->width, get(&x, 0));
}

/* The insertion scores of row i, by piece; `insertion_score` has the row's own open and ratio. */
PM_INLINE const insertion *insertion_of(const lattice *g, int i) {
    return g->insert[pm_place(g->problem, i, g->problem->n)];
}

PM_INLINE num insertion_score(const lattice *g, int kind, int piece, int i) {
    const insertion *gap = insertion_of(g, i) + piece;
    if (!TRAITS) return kind == PM_OPEN ? gap->open : gap->ratio;
    const num *site = g->row_gaps + (i / LANES * PIECES + piece) * 2 + (kind == PM_RATIO);
    return times(kind == PM_OPEN ? gap->open : gap->ratio, spread(get(site, i % LANES)));
}

#if TRAITS
#include "traits.h"
#endif

static num *deletion_scores(const lattice *g, int kind, int piece, pm_arena *arena) {
    num *plane = PM_TAKE(arena, num, g->width);
    if (!plane) return NULL;
    const int m = g->problem->m;
    num internal = gap_entry(g, kind, piece, PM_DELETE, PM_INTERNAL);
    for (int k = 0; k < g->width; k++) plane[k] = internal;
    for (int end = 0, j = g->columns; end < 2; end++, j = 0)
        set_cell(g, plane, j, gap_entry(g, kind, piece, PM_DELETE, pm_place(g->problem, g->origin + j, m)));
    return plane;
}

static void prepare_insertion(const lattice *g, int piece, int place, insertion *gap) {
    gap->open = gap_entry(g, PM_OPEN, piece, PM_INSERT, place);
    gap->extend = gap_entry(g, PM_EXTEND, piece, PM_INSERT, place);
    gap->ratio = gap_entry(g, PM_RATIO, piece, PM_INSERT, place);
    num power = one(), square = gap->extend;
    for (int rest = g->width - 1; rest; rest /= 2) {
        if (rest & 1) power = times(power, square);
        if (rest > 1) square = times(square, square);
    }
    gap->across = power;
    gap->hop[0] = times(power, gap->extend);
    for (int k = 1; 1 << k < LANES; k++) gap->hop[k] = times(gap->hop[k - 1], gap->hop[k - 1]);
}

/* Column 0 and the columns past m hold the wildcard, which a global path never matches there. A
 * local path could, so for it they are closed: column 0 only if a path can start there, since two
 * minus infinities would wrap round. */
static void prepare_profile(lattice *g) {
    const int letters = g->scoring->letters, m = g->columns, width = g->width;
    for (int k = 0; k < width; k++) {
        uint8_t column[LANES];
        for (int lane = 0, j = k; lane < LANES; lane++, j += width)
            column[lane] = g->origin + j >= 1 && j <= m ? g->problem->b[g->origin + j - 1] : letters - 1;
        expand(g->scoring->table[TYPE], letters, column, g->profile + k, width);
    }
    if (MAXIMUM && sizeof(real) == 8)
        for (int k = 0; k < letters * width; k++) g->profile[k] = on_grid(g, g->profile[k]);
    const num closed = zero();
    for (int j = g->open_start && !g->origin ? 0 : m + 1; g->scoring->local && j < width * LANES; j = j ? j + 1 : m + 1)
        for (int x = 0, k = j % width, lane = j / width; x < letters; x++)
            put(g->profile + x * width + k, lane, get(&closed, 0));
}

/* Lay out the columns from `first` to `last`. */
static int prepare_window(lattice *g, const pm_scoring *scoring, const pm_problem *problem,
                          int first, int last, pm_arena *arena) {
    g->scoring = scoring;
    g->problem = problem;
    g->origin = first, g->columns = last - first, g->edges = NULL;
    g->width = g->columns / LANES + 1;
    g->end_vector = g->columns % g->width;
    g->open_start = scoring->local && problem->first;
    g->open_end = scoring->local && problem->last;
    double largest = scoring->largest;
#if TRAITS
    largest += largest_from_traits(scoring, problem);
    if (SCALED && largest > (sizeof(real) == 4 ? 85 : 700)) return PM_OUT_OF_RANGE;
#endif
    if (MAXIMUM && sizeof(real) == 8)
        g->rounder = ldexp(1.5, ilogb(largest * (problem->n + problem->m + 64) + 1e-300) + 3);
    g->profile = PM_TAKE(arena, num, (size_t)scoring->letters * g->width);
    g->marked = PM_TAKE(arena, num, g->width);
    EACH_PIECE(q) {
        g->delete[q].open = deletion_scores(g, PM_OPEN, q, arena);
        g->delete[q].extend = deletion_scores(g, PM_EXTEND, q, arena);
        g->delete[q].ratio = MAXIMUM ? NULL : deletion_scores(g, PM_RATIO, q, arena);
        for (int place = 0; place < 3; place++) prepare_insertion(g, q, place, &g->insert[place][q]);
    }
    if (arena->failed) return PM_NO_MEMORY;
    prepare_profile(g);
#if TRAITS
    return prepare_traits(g, arena);
#else
    return PM_OK;
#endif
}

static int prepare_lattice(lattice *g, const pm_scoring *scoring, const pm_problem *problem,
                           pm_arena *arena) {
    return prepare_window(g, scoring, problem, 0, problem->m, arena);
}

/* The scores of the matches that end in row i. They hold until the next call. */
PM_INLINE const num *match_scores(const lattice *g, int i) {
#if TRAITS
    const num *scores = cell_scores(g, i - 1);
#else
    const num *scores = g->profile + (size_t)g->problem->a[i - 1] * g->width;
#endif
    const int mark = g->problem->marks ? g->problem->marks[i - 1] : 0, j = mark - g->origin;
    if (!mark || j < 0 || j > g->columns) return scores;
    memcpy(g->marked, scores, g->width * sizeof(num));
    set_cell(g, g->marked, j, times(cell(g, scores, j), entry(g, pm_mark_part(g->scoring))));
    return g->marked;
}
