/* Best scores with a target in each lane, which needs no scan and keeps no table.
 *
 * It is the recurrence of sweep.h, a few columns at a time. A lane's score is read at the column
 * where its target ends; what the lane computes after that is never used.
 *
 * Adding a constant for every letter that a path has used changes no choice at a node. The SHIFTED
 * modes add minus the internal extend, which makes extending free. They need both directions to
 * score alike, and opening to be no better than extending, so that a gap may open after itself.
 */
#if EMBEDDINGS
#include "product.h"
#endif

enum { GLOBAL, LOCAL, SHIFTED, SHIFTED_LOCAL };
enum { MOST_COLUMNS = 4 };

/* What a column hands to the next, for one row. */
typedef struct {
    num any;        /* M + X + Y */
    num y[CLASSES]; /* the next column's Y */
} frontier;

typedef struct { num open[CLASSES], extend[CLASSES]; } gap_scores;

/* Finish a node from its M, and turn `x` into the X of the node below. In the SHIFTED modes, the
 * two nodes after it get at least `*least`, unless that is NULL. */
PM_INLINE void finish_node(const int mode, frontier *node, num m, num x[CLASSES], const gap_scores *down,
                           const gap_scores *right, const num *least) {
    if (mode & SHIFTED) {
        node->any = plus(plus(m, x[0]), node->y[0]);
        num opened = times(node->any, right->open[0]);
        if (least) opened = plus(opened, *least);
        node->y[0] = plus(node->y[0], opened), x[0] = plus(x[0], opened);
        return;
    }
    num not_x = m, not_y = m;
    EACH_CLASS(q) not_x = plus(not_x, node->y[q]), not_y = plus(not_y, x[q]);
    node->any = plus(not_x, not_y);
    EACH_CLASS(q) {
        node->y[q] = times_plus(node->y[q], right->extend[q], times(not_y, right->open[q]));
        x[q] = times_plus(x[q], down->extend[q], times(not_x, down->open[q]));
    }
}

PM_INLINE real gap_score(const pm_scoring *scoring, int kind, int gap_class, int step, int place) {
    return ((const real *)scoring->table[TYPE])[pm_gap_part(scoring, kind, gap_class, step, place)];
}

PM_INLINE num uniform(double x) { return broadcast((scalar){{(real)x}}); }

PM_INLINE gap_scores gap_of(const pm_scoring *scoring, int step, int place, real shift) {
    gap_scores gap;
    EACH_CLASS(q) {
        gap.open[q] = uniform(gap_score(scoring, PM_OPEN, q, step, place) + shift);
        gap.extend[q] = uniform(gap_score(scoring, PM_EXTEND, q, step, place) + shift);
    }
    return gap;
}

static int mode_of(const pm_scoring *scoring) {
    const real open = gap_score(scoring, PM_OPEN, 0, PM_DELETE, PM_INTERNAL);
    const real extend = gap_score(scoring, PM_EXTEND, 0, PM_DELETE, PM_INTERNAL);
    const int alike = open == gap_score(scoring, PM_OPEN, 0, PM_INSERT, PM_INTERNAL) &&
                      extend == gap_score(scoring, PM_EXTEND, 0, PM_INSERT, PM_INTERNAL);
    const int shifts = !EMBEDDINGS && sizeof(real) < 8 && alike && open <= extend && extend <= 0;
    return (scoring->local ? LOCAL : GLOBAL) | (shifts ? SHIFTED : 0);
}

PM_INLINE num choose(vmask mask, num yes, num no) {
    return (num){{OF_BASE(select)(mask, yes.part[0], no.part[0])}};
}

/* One query against a group of targets. */
typedef struct {
    const pm_scoring *scoring;
    const pm_sequence *query;
    int columns;
    vreal lengths;
    const uint8_t *ends; /* whether any lane ends at a column */
    const num *profile;  /* by letter and column */
    ptrdiff_t stride;    /* between two letters in the profile */
    gap_scores down[3], right[3];
    frontier *nodes;
    num peak;
    const num *zeros; /* SHIFTED_LOCAL: what the score 0 has become at the nodes with i + j = k */
    /* With embeddings: */
    const vscore *embedded;
    const num *column_sites; /* the gap-open scores of the targets, by column and class */
    num *row_opens;          /* the internal open of an insertion, by row and class */
    num *products;           /* of one pair of columns, by row */
} lane_sweep;

#if EMBEDDINGS
/* Fill `products` for the columns j and j + 1, of which the first is even. */
static void multiply_columns(const lane_sweep *s, int j) {
    const int n = s->query->length, rank = s->scoring->rank;
    const score scale = score_scale(s->scoring);
    for (int top = 0; top < n; top += TILE_ROWS) {
        tile_rows rows;
        take_tile(&rows, s->scoring, scale, s->query->residues, top, n);
        vscore sums[TILE_ROWS][2];
        multiply_tile(rank, &rows, s->embedded, j, sums);
        num *out = s->products + 2 * (top + 1);
        for (int t = 0; t < TILE_ROWS; t++)
            for (int c = 0; c < 2; c++) out[2 * t + c] = from_score(sums[t][c]);
    }
}
#endif

/* Move the frontier on by `count` columns from j, whose deletions score `down`. `origin` is M in
 * row 0. */
PM_INLINE void cross_columns(const int mode, const int count, lane_sweep *s, int j, num origin,
                             const gap_scores *down) {
    frontier *restrict nodes = s->nodes, node = nodes[0];
    const uint8_t *restrict a = s->query->letters;
    const ptrdiff_t n = s->query->length, stride = s->stride;
    const num *profile = s->profile + j, *zeros = s->zeros + j, *row_opens = s->row_opens;
    const num *products = s->products + j % 2;
    gap_scores right = s->right[PM_INTERNAL];
    num x[MOST_COLUMNS][CLASSES], diagonal[MOST_COLUMNS], peak = s->peak;
    num tops[MOST_COLUMNS]; /* SHIFTED_LOCAL: the best M so far where i + j = this row's i + j + c */
    for (int c = 0; c < count; c++) {
        EACH_CLASS(q) x[c][q] = zero();
        diagonal[c] = node.any, tops[c] = zeros[c + 1];
        if (mode == SHIFTED_LOCAL) node.any = zeros[c], x[c][0] = zeros[c + 1];
        else finish_node(GLOBAL, &node, origin, x[c], down + c, s->right + PM_LEFT, NULL);
    }
    nodes[0] = node;
#define ROW(i, way, right)                                                                       \
    node = nodes[i];                                                                             \
    _Pragma("GCC unroll 4") for (int c = 0; c < count; c++) {                                    \
        num m = times(mode == LOCAL ? plus(diagonal[c], one()) : diagonal[c], (profile + a[i - 1] * stride)[c]); \
        if (EMBEDDINGS) m = times(m, products[2 * i + c]);                                       \
        if (mode == LOCAL) peak = plus(peak, m);                                                 \
        if (mode == SHIFTED_LOCAL) {                                                             \
            const num top = c + 1 < count ? plus(tops[c], m) : m;                                \
            if (c) tops[c - 1] = top;                                                            \
            else peak = plus(peak, (num){{top.part[0] - zeros[i].part[0]}});                     \
        }                                                                                        \
        diagonal[c] = node.any;                                                                  \
        finish_node(way, &node, m, x[c], down + c, right,                                        \
                    mode == SHIFTED_LOCAL && c % 2 == 0 ? zeros + i + c + 1 : NULL);             \
    }                                                                                            \
    nodes[i] = node
#pragma GCC unroll 2
    for (ptrdiff_t i = 1; i < n; i++) {
        if (EMBEDDINGS) EACH_CLASS(q) right.open[q] = row_opens[i * CLASSES + q];
        ROW(i, mode, &right);
    }
    ROW(n, mode == SHIFTED ? GLOBAL : mode, s->right + (mode & LOCAL ? PM_INTERNAL : PM_RIGHT));
#undef ROW
    for (int c = 1; mode == SHIFTED_LOCAL && c < count; c++)
        peak = plus(peak, (num){{tops[c - 1].part[0] - zeros[n + c].part[0]}});
    s->peak = peak;
}

PM_INLINE gap_scores deletion_at(const lane_sweep *s, int j) {
    gap_scores gap = s->down[j ? PM_INTERNAL : PM_LEFT];
    if (EMBEDDINGS && j) EACH_CLASS(q) gap.open[q] = times(gap.open[q], s->column_sites[j * CLASSES + q]);
    return gap;
}

PM_INLINE num best_of_query(const int mode, lane_sweep *s, num start) {
    const int count = mode & SHIFTED ? MOST_COLUMNS : 2, n = s->query->length;
    for (int i = 0; i <= n; i++) {
        s->nodes[i].any = mode == SHIFTED_LOCAL ? s->zeros[i] : zero();
        EACH_CLASS(q) s->nodes[i].y[q] = zero();
    }
    num result = zero();
    s->peak = one();
    gap_scores down[MOST_COLUMNS];
    for (int j = mode & LOCAL; j <= s->columns;) {
#if EMBEDDINGS
        if (j % 2 == 0 || j == (mode & LOCAL)) multiply_columns(s, j - j % 2);
#endif
        if (mode == SHIFTED_LOCAL || (j && !(EMBEDDINGS && j % 2) && !memchr(s->ends + j, 1, count))) {
            for (int c = 0; c < count; c++) down[c] = deletion_at(s, j + c);
            cross_columns(mode, count, s, j, zero(), down);
            j += count;
            continue;
        }
        vmask here = {0}; /* lane by lane, since GCC 12 crashes on the vector comparison at -O1 */
        for (int lane = 0; lane < LANES; lane++) here[lane] = -(s->lengths[lane] == (real)j);
        *down = deletion_at(s, j);
        EACH_CLASS(q) {
            down->open[q] = choose(here, s->down[PM_RIGHT].open[q], down->open[q]);
            down->extend[q] = choose(here, s->down[PM_RIGHT].extend[q], down->extend[q]);
        }
        cross_columns(mode == SHIFTED ? GLOBAL : mode, 1, s, j, j ? zero() : start, down);
        result = choose(here, mode & LOCAL ? s->peak : s->nodes[n].any, result);
        j++;
    }
    return mode == SHIFTED_LOCAL ? s->peak : result; /* wildcards and gaps add nothing to a peak */
}

#if EMBEDDINGS
static int embed_targets(lane_sweep *s, const pm_sequence *targets, int count, int rows, pm_arena *arena) {
    const pm_scoring *scoring = s->scoring;
    const score scale = score_scale(scoring);
    vscore *embedded = take_embedded(scoring, s->columns + 1, arena);
    num *sites = PM_TAKE(arena, num, (size_t)(s->columns + 1) * CLASSES);
    s->row_opens = PM_TAKE(arena, num, (size_t)(rows + 1) * CLASSES);
    s->products = PM_TAKE(arena, num, 2 * (size_t)(rows + 1 + TILE_ROWS));
    if (arena->failed) return PM_NO_MEMORY;
    for (int j = 1; j <= s->columns; j++) {
        vscore opens[CLASSES] = {{0}};
        for (int lane = 0; lane < count && j <= targets[lane].length; lane++) {
            const float *residues = targets[lane].residues;
            put_residue(scoring->rank, scale, embedded, j, lane, residues + (j - 1) * pm_residue_size(scoring));
            EACH_CLASS(q) opens[q][lane] = residues[pm_gap_site(scoring, j, q)];
        }
        EACH_CLASS(q) sites[j * CLASSES + q] = from_score(opens[q] * scale);
    }
    s->embedded = embedded, s->column_sites = sites;
    return PM_OK;
}

static void embed_query(lane_sweep *s) {
    const score scale = score_scale(s->scoring);
    for (int i = 1; i < s->query->length; i++)
        EACH_CLASS(q) {
            const vscore site = splat_f32(s->query->residues[pm_gap_site(s->scoring, i, q)] * scale);
            s->row_opens[i * CLASSES + q] = times(s->right[PM_INTERNAL].open[q], from_score(site));
        }
}
#endif

static int best_of_group(const pm_scoring *scoring, const pm_sequence *queries, int query_count,
                         const pm_sequence *targets, int target_count, double unit, double *out,
                         pm_arena *arena) {
    const int letters = scoring->letters, columns = targets[0].length, mode = mode_of(scoring);
    int rows = 0;
    for (int q = 0; q < query_count; q++) rows = queries[q].length > rows ? queries[q].length : rows;
    /* This stride puts the letters in different sets of the cache. */
    lane_sweep s = {.scoring = scoring, .columns = columns, .stride = columns / 8 * 8 + 12};
    const int diagonals = rows + columns + MOST_COLUMNS + 2;
    num *profile = PM_TAKE(arena, num, s.stride * letters), *zeros = PM_TAKE(arena, num, diagonals);
    uint8_t *ends = PM_TAKE(arena, uint8_t, columns + MOST_COLUMNS);
    uint8_t *by_column = PM_TAKE(arena, uint8_t, (size_t)(columns + MOST_COLUMNS) * LANES);
    scalar *shifted = PM_TAKE(arena, scalar, letters * letters + 8);
    s.nodes = PM_TAKE(arena, frontier, rows + 1);
    s.profile = s.products = profile, s.zeros = zeros, s.ends = ends;
    if (arena->failed) return PM_NO_MEMORY;
#if EMBEDDINGS
    if (embed_targets(&s, targets, target_count, rows, arena)) return PM_NO_MEMORY;
#endif

    const real shift = mode & SHIFTED ? -gap_score(scoring, PM_EXTEND, 0, PM_DELETE, PM_INTERNAL) : 0;
    for (int place = 0; place < 3; place++) {
        s.down[place] = gap_of(scoring, PM_DELETE, place, shift);
        s.right[place] = gap_of(scoring, PM_INSERT, place, shift);
    }
    /* Shifts count up to 0 at the last node, which keeps the sums within the type's bounds. */
    for (int k = 0; mode == SHIFTED_LOCAL && k < diagonals; k++)
        zeros[k] = uniform((double)shift * (k - diagonals));
    memset(ends, 0, columns + MOST_COLUMNS);
    memset(by_column, letters - 1, (size_t)(columns + MOST_COLUMNS) * LANES);
    for (int lane = 0; lane < target_count; lane++) {
        const pm_sequence target = targets[lane];
        s.lengths[lane] = (real)target.length;
        ends[target.length] = 1;
        for (int j = 1; j <= target.length; j++) by_column[j * LANES + lane] = target.letters[j - 1];
    }
    for (int k = 0; k < letters * letters + 8; k++)
        shifted[k].part[0] = ((const real *)scoring->table[TYPE])[k] + 2 * shift;
    for (int j = 0; j < columns + MOST_COLUMNS; j++)
        expand(shifted, letters, by_column + j * LANES, profile + j, s.stride);
    for (s.query = queries; s.query < queries + query_count; s.query++) {
        const num start = uniform(-(double)shift * (s.query->length + columns));
#if EMBEDDINGS
        embed_query(&s);
#endif
#define RUN(mode) best_of_query(mode, &s, start)
        const num scores = EMBEDDINGS || sizeof(real) == 8 || !(mode & SHIFTED)
                               ? (mode & LOCAL ? RUN(LOCAL) : RUN(GLOBAL))
                               : (mode & LOCAL ? RUN(SHIFTED_LOCAL) : RUN(SHIFTED));
#undef RUN
        for (int lane = 0; lane < target_count; lane++) {
            const double missing = mode == SHIFTED ? (double)shift * (columns - targets[lane].length) : 0;
            out[s.query->offset + targets[lane].offset] = unit * (scores.part[0][lane] + missing);
        }
    }
    return PM_OK;
}
