/* The alignment recurrence, a row at a time, in either direction and in any arithmetic.
 *
 * A row is striped: column j lies in lane j / width of vector j % width. Neighbouring columns are
 * then in neighbouring vectors, and only the insertions that cross from lane to lane need a scan.
 */
#include "number.h"

/* The insertion scores of a row, and the powers of `extend` that carry a gap across lanes. */
typedef struct {
    num open, extend, ratio;
    num across; /* extend^(width - 1) */
    num hop[5]; /* extend^(width · 2^k) */
} insertion;

typedef struct {
    const pm_scoring *scoring;
    const pm_problem *problem;
    int width;
    double rounder;             /* see `entry` */
    num *profile;               /* for each letter, its match scores along a row */
    num *marked;                /* a copy of one such row, with the bonus added */
    num *open, *extend, *ratio; /* deletion scores by column */
    insertion insert[3];        /* by place */
} lattice;

/* The paths that reach the nodes of a row, by their last step: match, delete or insert.
 * `y` lacks the insertions that began in another lane: add carry · extend^t at the t-th vector. */
typedef struct {
    num *m, *x, *y;
    num carry;
    int64_t shift; /* scaled odds: the true values are these times 2^shift */
} row;

/* Scaled odds are brought back to a sum of 2^TOP every few rows. No match cell is let below
 * 2^FLOOR, so that what underflow would have lost is overstated, and sums.h can bound it. */
enum { RESCALE_ROWS = 8, TOP = 16, FLOOR = sizeof(real) == 4 ? -104 : -1000 };
#define SPOILED ((int64_t)1 << 50)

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

PM_INLINE num gap_entry(const lattice *g, int kind, int step, int place) {
    return entry(g, pm_gap_part(g->scoring->letters, kind, step, place));
}

PM_INLINE scalar cell(const lattice *g, const num *plane, int j) {
    return get(plane + j % g->width, j / g->width);
}

PM_INLINE void set_cell(const lattice *g, num *plane, int j, num x) {
    put(plane + j % g->width, j / g->width, get(&x, 0));
}

PM_INLINE const insertion *insertion_of(const lattice *g, int i) {
    return g->insert + pm_place(g->problem, i, g->problem->n);
}

static num *deletion_scores(const lattice *g, int kind, pm_arena *arena) {
    num *plane = PM_TAKE(arena, num, g->width);
    if (!plane) return NULL;
    const int m = g->problem->m;
    num internal = gap_entry(g, kind, PM_DELETE, PM_INTERNAL);
    for (int k = 0; k < g->width; k++) plane[k] = internal;
    set_cell(g, plane, m, gap_entry(g, kind, PM_DELETE, pm_place(g->problem, m, m)));
    set_cell(g, plane, 0, gap_entry(g, kind, PM_DELETE, pm_place(g->problem, 0, m)));
    return plane;
}

static void prepare_insertion(const lattice *g, int place, insertion *gap) {
    gap->open = gap_entry(g, PM_OPEN, PM_INSERT, place);
    gap->extend = gap_entry(g, PM_EXTEND, PM_INSERT, place);
    gap->ratio = gap_entry(g, PM_RATIO, PM_INSERT, place);
    num power = one(), square = gap->extend;
    for (int rest = g->width - 1; rest; rest /= 2) {
        if (rest & 1) power = times(power, square);
        if (rest > 1) square = times(square, square);
    }
    gap->across = power;
    gap->hop[0] = times(power, gap->extend);
    for (int k = 1; 1 << k < LANES; k++) gap->hop[k] = times(gap->hop[k - 1], gap->hop[k - 1]);
}

/* Lay out the scores of a problem. Column 0 and the columns past m hold the wildcard. */
static int prepare_lattice(lattice *g, const pm_scoring *scoring, const pm_problem *problem,
                           pm_arena *arena) {
    const int letters = scoring->letters, m = problem->m, width = m / LANES + 1;
    g->scoring = scoring;
    g->problem = problem;
    g->width = width;
    if (MAXIMUM && sizeof(real) == 8)
        g->rounder = ldexp(1.5, ilogb(scoring->largest * (problem->n + m + 64) + 1e-300) + 3);
    g->profile = PM_TAKE(arena, num, (size_t)letters * width);
    g->marked = PM_TAKE(arena, num, width);
    g->open = deletion_scores(g, PM_OPEN, arena);
    g->extend = deletion_scores(g, PM_EXTEND, arena);
    g->ratio = MAXIMUM ? NULL : deletion_scores(g, PM_RATIO, arena);
    if (arena->failed) return PM_NO_MEMORY;
    for (int place = 0; place < 3; place++) prepare_insertion(g, place, g->insert + place);
    for (int k = 0; k < width; k++) {
        uint8_t column[LANES];
        for (int lane = 0, j = k; lane < LANES; lane++, j += width)
            column[lane] = j >= 1 && j <= m ? problem->b[j - 1] : letters - 1;
        expand(scoring->table[TYPE], letters, column, g->profile + k, width);
    }
    if (MAXIMUM && sizeof(real) == 8)
        for (int k = 0; k < letters * width; k++) g->profile[k] = on_grid(g, g->profile[k]);
    return PM_OK;
}

/* The scores of the matches that end in row i. A marked row holds until the next call. */
PM_INLINE const num *match_scores(const lattice *g, int i) {
    const num *scores = g->profile + (size_t)g->problem->a[i - 1] * g->width;
    const int j = g->problem->marks ? g->problem->marks[i - 1] : 0;
    if (!j) return scores;
    memcpy(g->marked, scores, g->width * sizeof(num));
    num bonus = entry(g, pm_mark_part(g->scoring->letters));
    set_cell(g, g->marked, j, times(spread(cell(g, scores, j)), bonus));
    return g->marked;
}

/* Add the carry into `y`, which then stands by itself. */
PM_INLINE void settle(const lattice *g, int backward, int i, row *r) {
    num carry = r->carry, extend = insertion_of(g, i)->extend;
    for (int t = 0; t < g->width; t++, carry = times(carry, extend)) {
        num *y = r->y + (backward ? g->width - 1 - t : t);
        *y = plus(*y, carry);
    }
    r->carry = zero();
}

#if SCALED
/* Multiply a row by the power of two that brings its sum to 2^TOP. A row that has left the
 * type's range gets a shift past SPOILED, which the rows after it inherit. */
PM_INLINE void rescale(const lattice *g, row *r) {
    const int width = g->width;
    num *m = r->m, *x = r->x, *y = r->y;
    vreal total = r->carry.part[VALUE];
    for (int k = 0; k < width; k++) total += m[k].part[VALUE] + x[k].part[VALUE] + y[k].part[VALUE];
    union { double value; int64_t bits; } sum = {OF_BASE(sum)(total)}, factor;
    const int excess = (int)(sum.bits >> 52 & 2047) - 1023 - TOP;
    if (abs(excess) > -FLOOR) {
        r->shift = 2 * SPOILED;
        return;
    }
    factor.bits = (int64_t)(1023 - excess) << 52;
    const vreal by = OF_BASE(splat)((real)factor.value);
    for (int k = 0; k < width; k++) {
        m[k] = scaled(m[k], by);
        x[k] = scaled(x[k], by);
        y[k] = scaled(y[k], by);
    }
    r->carry = scaled(r->carry, by);
    r->shift += excess;
}
#endif

/* Compute row i from the row before it; the two may share their memory. Forward:
 *
 *     M(i, j) = (M + X + Y)(i - 1, j - 1) · match(i, j)
 *     X(i, j) = (M + Y)(i - 1, j) · open(j) + X(i - 1, j) · extend(j)
 *     Y(i, j) = (M + X)(i, j - 1) · open(i) + Y(i, j - 1) · extend(i)
 *
 * from M(0, 0) = 1. A gap costs the same read from either end, so backward is the mirror image,
 * from M(n, m) = 1: it sums the paths that leave a node, by their first step.
 */
PM_INLINE void advance_from(const lattice *g, const int backward, const int start, int i,
                            const row *from, row *to) {
    const int width = g->width, before = backward ? i + 1 : i - 1;
    const num *open = g->open, *extend = g->extend, *scores = NULL;
    const num *old_m = from->m, *old_x = from->x, *old_y = from->y;
    num *new_m = to->m, *new_x = to->x, *new_y = to->y;
    const insertion *gap = insertion_of(g, i), *old_gap = insertion_of(g, before);
    const num y_open = gap->open, y_extend = gap->extend, old_extend = old_gap->extend;
    num least = zero(), carry = zero(), diagonal = zero(), y = zero();
    if (SCALED) least.part[VALUE] = OF_BASE(splat)((real)ldexp(1, FLOOR));

    if (start) {
        for (int k = 0; k < width; k++) new_m[k] = zero();
        set_cell(g, new_m, backward ? g->problem->m : 0, one());
    } else {
        const int k = backward ? 0 : width - 1;
        scores = match_scores(g, backward ? i + 1 : i);
        carry = from->carry;
        diagonal = times_plus(carry, old_gap->across, plus(plus(old_m[k], old_x[k]), old_y[k]));
        if (backward) diagonal = times(diagonal, scores[k]);
        SHIFT(diagonal, backward, 1);
    }
    for (ptrdiff_t k = backward ? width - 1 : 0; k != (backward ? -1 : width); k += 1 - 2 * backward) {
        num m, x;
        if (start) {
            m = new_m[k];
            x = zero();
        } else {
            const num above_x = old_x[k], above_other = plus(plus(old_m[k], old_y[k]), carry);
            carry = times(carry, old_extend);
            x = times_plus(above_other, open[k], times(above_x, extend[k]));
            if (backward) m = diagonal;
            else m = SCALED ? times_plus(diagonal, scores[k], least) : times(diagonal, scores[k]);
            diagonal = plus(above_other, above_x);
            if (backward)
                diagonal = SCALED ? times_plus(diagonal, scores[k], least) : times(diagonal, scores[k]);
        }
        new_m[k] = m;
        new_x[k] = x;
        new_y[k] = y;
        y = times_plus(y, y_extend, times(plus(m, x), y_open));
    }

    /* What leaves a lane enters the next, and goes on through it at extend^width. */
    SHIFT(y, backward, 1);
    const num *hop = gap->hop;
#define HOP(distance)                                                                            \
    do {                                                                                         \
        num far = y;                                                                             \
        SHIFT(far, backward, distance);                                                          \
        y = times_plus(far, *hop++, y);                                                          \
    } while (0)
    PM_DOUBLING(LANES, HOP);
#undef HOP
    to->carry = y;
    to->shift = start ? 0 : from->shift;
#if SCALED
    if (i % RESCALE_ROWS == 0 || i == g->problem->n) rescale(g, to);
#endif
}

static void advance_forward(const lattice *g, int i, const row *from, row *to) {
    if (i == 0) advance_from(g, 0, 1, i, to, to);
    else advance_from(g, 0, 0, i, from, to);
}

#if !MAXIMUM
static void advance_backward(const lattice *g, int i, row *r) {
    if (i == g->problem->n) advance_from(g, 1, 1, i, r, r);
    else advance_from(g, 1, 0, i, r, r);
}
#endif

/* All paths that reach column j of a forward row i. */
PM_INLINE num reaching(const lattice *g, int i, row *r, int j) {
    settle(g, 0, i, r);
    return plus(plus(spread(cell(g, r->m, j)), spread(cell(g, r->x, j))), spread(cell(g, r->y, j)));
}

static void take_row(const lattice *g, row *r, pm_arena *arena) {
    r->m = PM_TAKE(arena, num, g->width);
    r->x = PM_TAKE(arena, num, g->width);
    r->y = PM_TAKE(arena, num, g->width);
}
