/* The alignment recurrence, a row at a time, in either direction and in any arithmetic. */
#include "scores.h"

/* The paths that reach the nodes of a row, by their last step: match, delete or insert.
 * `y` lacks the insertions that began in another lane: add carry · extend^t at the t-th vector.
 *
 * A sum that wants only match probabilities uses a compact form. There y[0] holds M + Y over both
 * gap classes, rows share their states `x` and `y`, and the `m` of a backward row holds all the
 * paths that leave the nodes of the row before it, on that row's scale. */
typedef struct {
    num *m, *x[CLASSES], *y[CLASSES];
    int64_t shift; /* scaled odds: the true values are these times 2^shift */
    int peak;      /* local best path: the first row that holds the best of `matches` */
    num carry[CLASSES];
    num restart;   /* local: the weight of starting anew, which is 1 or 0 before scaling */
    num matches; /* local: the lanes add up to M over all nodes so far */
#if MAXIMUM
    num diagonal; /* what entered each lane from the node above and to the left of its first */
#endif
} row;

/* Scaled odds are brought back to a sum of 2^TOP every few rows. No match cell is let below
 * 2^FLOOR, so that what underflow would have lost is overstated, and sums.h can bound it. */
enum { RESCALE_ROWS = 8, TOP = 16, FLOOR = sizeof(real) == 4 ? -104 : -1000 };
#define OUT_OF_RANGE_SHIFT ((int64_t)1 << 50)

/* The k-th vector of a gap state, summed over the classes. */
PM_INLINE num summed_classes(num *const states[CLASSES], ptrdiff_t k) {
    return CLASSES == 1 ? states[0][k] : plus(states[0][k], states[CLASSES - 1][k]);
}

/* The k-th vector of M + Y, without the carry. */
PM_INLINE num not_deleting(const int compact, const num *m, num *const y[CLASSES], ptrdiff_t k) {
    return compact ? y[0][k] : plus(m[k], summed_classes(y, k));
}

/* Add the carry into `y`, which then stands by itself. */
PM_INLINE void apply_carry(const lattice *g, int backward, int i, row *r) {
    EACH_CLASS(q) {
        num carry = r->carry[q], extend = insertion_of(g, i)[q].extend;
        num *state = r->y[g->matches_only ? 0 : q];
        for (int t = 0, width = g->width; t < width; t++, carry = times(carry, extend)) {
            num *y = state + (backward ? width - 1 - t : t);
            *y = plus(*y, carry);
        }
        r->carry[q] = zero();
    }
}

#if SCALED
/* Multiply a row by the power of two that brings its sum to 2^TOP. A row that has left the
 * type's range gets a shift past OUT_OF_RANGE_SHIFT, which the rows after it inherit. */
PM_INLINE void rescale(const lattice *g, const int backward, const int compact, const insertion *gap,
                       row *r) {
    const int width = g->width;
    const row states = *r;
    num total = plus(r->restart, r->matches);
    EACH_CLASS(q) total = times_plus(r->carry[q], gap[q].across, plus(total, r->carry[q]));
    for (int k = 0; k < width; k++)
        total = plus(total, plus(not_deleting(compact, states.m, states.y, k), summed_classes(states.x, k)));
    union { double value; int64_t bits; } sum = {OF_BASE(sum)(total.part[VALUE])}, factor;
    const int excess = (int)(sum.bits >> 52 & 2047) - 1023 - TOP;
    if (abs(excess) > -FLOOR) {
        r->shift = 2 * OUT_OF_RANGE_SHIFT;
        return;
    }
    factor.bits = (int64_t)(1023 - excess) << 52;
    const vreal by = OF_BASE(splat)((real)factor.value);
    for (int k = 0; k < width; k++) {
        if (!(compact && backward)) states.m[k] = scaled(states.m[k], by);
        EACH_CLASS(q) states.x[q][k] = scaled(states.x[q][k], by);
        EACH_CLASS(q) if (!(compact && q)) states.y[q][k] = scaled(states.y[q][k], by);
    }
    EACH_CLASS(q) r->carry[q] = scaled(r->carry[q], by);
    r->restart = scaled(r->restart, by);
    r->matches = scaled(r->matches, by);
    r->shift += excess;
}
#endif

/* What enters a lane goes on through it at extend^width. */
PM_INLINE num carried(num y, const num *hop, const int backward) {
#define HOP(distance)                                                                            \
    do {                                                                                         \
        num far = y;                                                                             \
        SHIFT(far, backward, distance);                                                          \
        y = times_plus(far, *hop++, y);                                                          \
    } while (0)
    PM_DOUBLING(LANES, HOP);
#undef HOP
    return y;
}

PM_INLINE num matched(num before, num score) {
    if (!SCALED) return times(before, score);
    return times_plus(before, score, broadcast((scalar){{(real)ldexp(1, FLOOR)}}));
}

/* Compute row i from the row before it; the two may share their memory. Forward:
 *
 *     M(i, j)   = ((M + X + Y)(i - 1, j - 1) + restart) · match(i, j)
 *     X_q(i, j) = (M + Y)(i - 1, j) · open_q(j) + X_q(i - 1, j) · extend_q(j)
 *     Y_q(i, j) = (M + X)(i, j - 1) · open_q(i) + Y_q(i, j - 1) · extend_q(i)
 *
 * where X and Y are sums over the gap classes q. Global paths start from M(0, 0) = 1, and local ones
 * from restart = 1. A gap costs the same read from either end, so backward is the mirror image: it
 * sums the paths that leave a node, by their first step.
 */
PM_INLINE void advance(const lattice *g, const int backward, const int start, const int local,
                       const int compact, int i, const row *from, row *to) {
    const int width = g->width, open_origin = backward ? g->open_end : g->open_start;
    const insertion *gap = insertion_of(g, i), *old_gap = insertion_of(g, start ? i : backward ? i + 1 : i - 1);
    const num restart = !local ? zero() : !start ? from->restart : open_origin ? one() : zero();
    const num *scores = start ? NULL : match_scores(g, backward ? i + 1 : i), *old_m = from->m;
    num *new_m = to->m, diagonal = zero(), matches = local && !start ? from->matches : zero();
    num *old_x[CLASSES], *old_y[CLASSES], *new_x[CLASSES], *new_y[CLASSES];
    num y[CLASSES], y_open[CLASSES], y_extend[CLASSES], carry[CLASSES], old_extend[CLASSES];
    /* In a lookup, the scores of a deletion change only next to the vectors of the two ends. */
    const ptrdiff_t before_end = g->end_vector - 1;
    num x_open[CLASSES], x_extend[CLASSES];
    deletion down[CLASSES];
    EACH_CLASS(q) { /* local copies, since a store of a vector may alias anything else */
        new_x[q] = to->x[q], new_y[q] = to->y[q];
        old_x[q] = compact ? new_x[q] : from->x[q], old_y[q] = compact ? new_y[q] : from->y[q];
        down[q] = g->delete[q];
        x_open[q] = down[q].open[width - 1], x_extend[q] = down[q].extend[width - 1];
        y[q] = zero();
        y_open[q] = insertion_score(g, PM_OPEN, q, i);
        y_extend[q] = gap[q].extend;
        carry[q] = start ? zero() : from->carry[q];
        old_extend[q] = old_gap[q].extend;
    }

    if (start) {
        for (int k = 0; k < width; k++) new_m[k] = zero();
        if (!open_origin) set_cell(g, new_m, backward ? g->problem->m : 0, one());
    } else {
        const int k = backward ? 0 : width - 1;
        diagonal = plus(not_deleting(compact, old_m, old_y, k), summed_classes(old_x, k));
        EACH_CLASS(q) diagonal = times_plus(carry[q], old_gap[q].across, diagonal);
        if (backward) diagonal = matched(local ? plus(diagonal, restart) : diagonal, scores[k]);
        SHIFT(diagonal, backward, 1);
        diagonal = with_edge(g, i, CLASSES, diagonal);
        if (local && !backward) diagonal = plus(diagonal, restart);
    }
#if MAXIMUM
    to->diagonal = diagonal;
#endif
    for (ptrdiff_t k = backward ? width - 1 : 0; k != (backward ? -1 : width); k += 1 - 2 * backward) {
        num m, x[CLASSES];
        if (start) {
            m = new_m[k];
            EACH_CLASS(q) x[q] = zero();
        } else {
            m = backward ? diagonal : matched(diagonal, scores[k]);
            num not_x = not_deleting(compact, old_m, old_y, k);
            EACH_CLASS(q) not_x = plus(not_x, carry[q]);
            if (EMBEDDINGS || DENSE || PARTS > 1 || k <= 1 || (size_t)(k - before_end) <= 2)
                EACH_CLASS(q) x_open[q] = down[q].open[k], x_extend[q] = down[q].extend[k];
            diagonal = local ? plus(not_x, restart) : not_x;
            EACH_CLASS(q) {
                const num above = old_x[q][k];
                x[q] = times_plus(not_x, x_open[q], times(above, x_extend[q]));
                diagonal = plus(diagonal, above);
                carry[q] = times(carry[q], old_extend[q]);
            }
            if (backward && compact) new_m[k] = diagonal;
            if (backward) diagonal = matched(diagonal, scores[k]);
        }
        if (!(backward && compact)) new_m[k] = m;
        if (local) matches = plus(matches, m);
        num not_y = m;
        EACH_CLASS(q) not_y = plus(not_y, new_x[q][k] = x[q]);
        EACH_CLASS(q) {
            if (compact) m = times_plus(y[q], y_open[q], m); /* here `y` still lacks its open */
            else new_y[q][k] = y[q];
            y[q] = times_plus(y[q], y_extend[q], compact ? not_y : times(not_y, y_open[q]));
        }
        if (compact) new_y[0][k] = m;
    }

    EACH_CLASS(q) {
        if (compact) y[q] = times(y[q], y_open[q]);
        SHIFT(y[q], backward, 1);
        to->carry[q] = carried(with_edge(g, i, q, y[q]), gap[q].hop, backward);
    }
    if (MAXIMUM && local) {
        matches = folded(matches);
        to->peak = start || matches.part[0][0] > from->matches.part[0][0] ? i : from->peak;
    }
    if (local || !MAXIMUM) to->restart = restart, to->matches = matches;
    to->shift = start ? 0 : from->shift;
#if SCALED
    if (i % RESCALE_ROWS == 0 || i == g->problem->n) rescale(g, backward, compact, gap, to);
#endif
}

/* Choose the copy of `advance` that is compiled for this row. */
PM_INLINE void advance_any(const lattice *g, const int backward, int i, const row *from, row *to) {
    const int local = g->scoring->local, compact = !MAXIMUM && !TANGENT && g->matches_only;
    if (i == (backward ? g->problem->n : 0)) advance(g, backward, 1, local, compact, i, to, to);
    else if (WIDE) advance(g, backward, 0, local, compact, i, from, to); /* too rare to specialise */
    else if (compact && local) advance(g, backward, 0, 1, 1, i, from, to);
    else if (compact) advance(g, backward, 0, 0, 1, i, from, to);
    else if (local) advance(g, backward, 0, 1, 0, i, from, to);
    else advance(g, backward, 0, 0, 0, i, from, to);
}

static void advance_forward(const lattice *g, int i, const row *from, row *to) {
    advance_any(g, 0, i, from, to);
}

#if !MAXIMUM
static void advance_backward(const lattice *g, int i, row *r) { advance_any(g, 1, i, r, r); }
#endif

/* All paths, from the last forward row; it includes the empty local path. */
static num all_paths(const lattice *g, row *r) {
    const int end = g->end_vector;
    apply_carry(g, 0, g->problem->n, r);
    num total = plus(not_deleting(g->matches_only, r->m, r->y, end), summed_classes(r->x, end));
    total = broadcast(get(&total, g->columns / g->width));
    if (g->open_end) total = folded(r->matches);
    return g->open_start ? plus(total, r->restart) : total;
}

enum { KEEP_M = 1, KEEP_M_X = 1 + CLASSES, KEEP_ALL = 1 + 2 * CLASSES };

/* Rows that each have their own first `kept` states, in the order m, x, y, and share the rest. */
static row *take_rows(const lattice *g, int count, int kept, pm_arena *arena) {
    const size_t width = g->width;
    row *rows = PM_TAKE(arena, row, count);
    num *own = PM_TAKE(arena, num, (size_t)count * kept * width);
    num *shared = PM_TAKE(arena, num, (KEEP_ALL - kept) * width);
    if (arena->failed) return NULL;
    for (row *r = rows; r < rows + count; r++, own += kept * width) {
#define STATE(p) ((p) < kept ? own + (p) * width : shared + ((p) - kept) * width)
        r->m = own;
        EACH_CLASS(q) r->x[q] = STATE(KEEP_M + q), r->y[q] = STATE(KEEP_M_X + q);
#undef STATE
    }
    return rows;
}

static void copy_row(const lattice *g, const row *from, row *to) {
    const size_t bytes = g->width * sizeof(num);
    const row states = *to;
    *to = *from;
    to->m = memcpy(states.m, from->m, bytes);
    EACH_CLASS(q) to->x[q] = memcpy(states.x[q], from->x[q], bytes);
    EACH_CLASS(q) to->y[q] = memcpy(states.y[q], from->y[q], bytes);
}

/* A path is traced from its end, into the end of its room. It starts at node (i, j). */
PM_INLINE void close_path(const pm_problem *problem, pm_path *path, int i, int j) {
    path->i = i;
    path->j = j;
    memmove(path->steps, path->steps + problem->n + problem->m - path->length, path->length);
}
