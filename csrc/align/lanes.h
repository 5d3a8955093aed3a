/* Best scores with a target in each lane, which needs no scan and keeps no table.
 *
 * It is the recurrence of sweep.h, a few columns at a time. A lane's score is read at the column
 * where its target ends; what the lane computes after that is never used.
 *
 * Every global path uses all the letters, so charging each letter a constant changes no choice.
 * LEVEL charges it minus the internal extend, which makes extending free. It needs both directions
 * to score alike, and opening to be no better than extending, so that a gap may open after itself.
 */
enum { GLOBAL, LOCAL, LEVEL };

/* What a column hands to the next, for one row. */
typedef struct {
    num any; /* M + X + Y */
    num y;   /* the next column's Y */
} frontier;

typedef struct { num open, extend; } gap_scores;

/* Finish a node from its M, and turn `x` into the X of the node below. */
PM_INLINE void finish_node(const int mode, frontier *node, num m, num *x, gap_scores down,
                           gap_scores right) {
    const num y = node->y, not_y = plus(m, *x);
    node->any = plus(not_y, y);
    if (mode == LEVEL) {
        const num opened = times(node->any, right.open);
        node->y = plus(y, opened), *x = plus(*x, opened);
        return;
    }
    node->y = times_plus(y, right.extend, times(not_y, right.open));
    *x = times_plus(*x, down.extend, times(plus(m, y), down.open));
}

PM_INLINE real gap_score(const pm_scoring *scoring, int kind, int step, int place) {
    return ((const real *)scoring->table[TYPE])[pm_gap_part(scoring, kind, 0, step, place)];
}

PM_INLINE num uniform(double score) { return spread((scalar){{(real)score}}); }

PM_INLINE gap_scores gap_of(const pm_scoring *scoring, int step, int place, real charge) {
    return (gap_scores){uniform(gap_score(scoring, PM_OPEN, step, place) + charge),
                        uniform(gap_score(scoring, PM_EXTEND, step, place) + charge)};
}

static int mode_of(const pm_scoring *scoring) {
    if (scoring->local) return LOCAL;
    const real open = gap_score(scoring, PM_OPEN, PM_DELETE, PM_INTERNAL);
    const real extend = gap_score(scoring, PM_EXTEND, PM_DELETE, PM_INTERNAL);
    const int alike = open == gap_score(scoring, PM_OPEN, PM_INSERT, PM_INTERNAL) &&
                      extend == gap_score(scoring, PM_EXTEND, PM_INSERT, PM_INTERNAL);
    return sizeof(real) < 8 && alike && open <= extend && extend <= 0 ? LEVEL : GLOBAL;
}

PM_INLINE num choose(vmask mask, num yes, num no) {
    return (num){{OF_BASE(select)(mask, yes.part[0], no.part[0])}};
}

/* One query against a group of targets. */
typedef struct {
    const uint8_t *a;
    int n;
    ptrdiff_t stride; /* between two letters in the profile */
    gap_scores down[3], right[3];
    frontier *nodes;
    num peak;
} lane_sweep;

/* Move the frontier on by `count` columns, whose deletions score `down`. `origin` is M in row 0. */
PM_INLINE void cross_columns(const int mode, const int count, lane_sweep *s, const num *scores,
                             num origin, gap_scores down) {
    frontier *restrict nodes = s->nodes, node = nodes[0];
    const uint8_t *restrict a = s->a;
    const ptrdiff_t n = s->n, stride = s->stride;
    const gap_scores across = s->right[PM_INTERNAL];
    num x[4], diagonal[4], peak = s->peak;
    for (int c = 0; c < count; c++) {
        x[c] = zero(), diagonal[c] = node.any;
        finish_node(GLOBAL, &node, origin, x + c, down, s->right[PM_LEFT]);
    }
    nodes[0] = node;
#define ROW(i, way, right)                                                                       \
    node = nodes[i];                                                                             \
    _Pragma("GCC unroll 4") for (int c = 0; c < count; c++) {                                    \
        const num before = mode == LOCAL ? plus(diagonal[c], one()) : diagonal[c];               \
        const num m = times(before, (scores + a[i - 1] * stride)[c]);                            \
        if (mode == LOCAL) peak = plus(peak, m);                                                 \
        diagonal[c] = node.any;                                                                  \
        finish_node(way, &node, m, x + c, down, right);                                          \
    }                                                                                            \
    nodes[i] = node
#pragma GCC unroll 2
    for (ptrdiff_t i = 1; i < n; i++) { ROW(i, mode, across); }
    ROW(n, GLOBAL, s->right[PM_RIGHT]);
#undef ROW
    s->peak = peak;
}

/* `ends` marks the columns where a lane ends, and has room for a few more. */
PM_INLINE num best_of_query(const int mode, lane_sweep *s, const num *profile, int columns,
                            vreal lengths, const uint8_t *ends, num start) {
    const int count = mode == LEVEL ? 4 : 2, local = mode == LOCAL;
    for (int i = 0; i <= s->n; i++) s->nodes[i] = (frontier){zero(), zero()};
    num result = zero();
    s->peak = one();
    for (int j = local; j <= columns;) {
        const num *scores = profile + j;
        const gap_scores inner = s->down[j ? PM_INTERNAL : PM_LEFT], last = s->down[PM_RIGHT];
        if (j && !memchr(ends + j, 1, count)) {
            cross_columns(mode, count, s, scores, zero(), inner);
            j += count;
            continue;
        }
        vmask here = {0}; /* lane by lane, since GCC 12 crashes on the vector comparison at -O1 */
        for (int lane = 0; lane < LANES; lane++) here[lane] = -(lengths[lane] == (real)j);
        const gap_scores down = {choose(here, last.open, inner.open),
                                 choose(here, last.extend, inner.extend)};
        cross_columns(local ? LOCAL : GLOBAL, 1, s, scores, j++ ? zero() : start, down);
        result = choose(here, local ? s->peak : s->nodes[s->n].any, result);
    }
    return result;
}

static int best_of_group(const pm_scoring *scoring, const pm_sequence *queries, int query_count,
                         const pm_sequence *targets, int target_count, double unit, double *out,
                         pm_arena *arena) {
    const int letters = scoring->letters, columns = targets[0].length;
    int rows = 0;
    for (int q = 0; q < query_count; q++) rows = queries[q].length > rows ? queries[q].length : rows;
    /* This stride spreads the letters over the sets of the cache. */
    lane_sweep s = {.stride = columns / 8 * 8 + 12, .nodes = PM_TAKE(arena, frontier, rows + 1)};
    num *profile = PM_TAKE(arena, num, s.stride * letters);
    uint8_t *ends = PM_TAKE(arena, uint8_t, columns + 4);
    uint8_t *by_column = PM_TAKE(arena, uint8_t, (size_t)(columns + 1) * LANES);
    if (arena->failed) return PM_NO_MEMORY;

    const int mode = mode_of(scoring);
    const real charge = mode == LEVEL ? -gap_score(scoring, PM_EXTEND, PM_DELETE, PM_INTERNAL) : 0;
    for (int place = 0; place < 3; place++) {
        s.down[place] = gap_of(scoring, PM_DELETE, place, charge);
        s.right[place] = gap_of(scoring, PM_INSERT, place, charge);
    }
    vreal lengths = {0};
    memset(ends, 0, columns + 4);
    memset(by_column, letters - 1, (size_t)(columns + 1) * LANES);
    for (int lane = 0; lane < target_count; lane++) {
        const pm_sequence target = targets[lane];
        lengths[lane] = (real)target.length;
        ends[target.length] = 1;
        for (int j = 1; j <= target.length; j++) by_column[j * LANES + lane] = target.letters[j - 1];
    }
    scalar *charged = PM_TAKE(arena, scalar, letters * letters + 8);
    if (!charged) return PM_NO_MEMORY;
    for (int k = 0; k < letters * letters + 8; k++)
        charged[k].part[0] = ((const real *)scoring->table[TYPE])[k] + 2 * charge;
    for (int j = 0; j <= columns; j++)
        expand(charged, letters, by_column + j * LANES, profile + j, s.stride);
    for (int q = 0; q < query_count; q++) {
        s.a = queries[q].letters, s.n = queries[q].length;
        /* Starting in debt for the longest target keeps the sums within the type's bounds. */
        const num start = uniform(-(double)charge * (s.n + columns));
#define RUN(mode) best_of_query(mode, &s, profile, columns, lengths, ends, start)
        const num scores = mode == LOCAL ? RUN(LOCAL) : mode == LEVEL ? RUN(LEVEL) : RUN(GLOBAL);
#undef RUN
        for (int lane = 0; lane < target_count; lane++) {
            const double debt = (double)charge * (columns - targets[lane].length);
            out[queries[q].offset + targets[lane].offset] = unit * (scores.part[0][lane] + debt);
        }
    }
    return PM_OK;
}
