/* Best scores with a target in each lane, which needs no scan and keeps no table.
 *
 * It is the recurrence of sweep.h, a column at a time. A lane's score is read at the column where
 * its target ends; what the lane computes after that is never used.
 */

/* What a column hands to the next, for one row. */
typedef struct {
    num any; /* M + X + Y */
    num y;   /* the next column's Y */
} frontier;

typedef struct { num open, extend; } gap_scores;

/* Finish a node from its M, and turn `x` into the X of the node below. */
PM_INLINE void finish_node(frontier *node, num m, num *x, gap_scores down, gap_scores right) {
    const num y = node->y, not_x = plus(m, y);
    node->any = plus(not_x, *x);
    node->y = times_plus(y, right.extend, times(plus(m, *x), right.open));
    *x = times_plus(*x, down.extend, times(not_x, down.open));
}

PM_INLINE gap_scores gap_of(const pm_scoring *scoring, int step, int place) {
    const scalar *scores = scoring->table[TYPE];
    return (gap_scores){spread(scores[pm_gap_part(scoring, PM_OPEN, 0, step, place)]),
                        spread(scores[pm_gap_part(scoring, PM_EXTEND, 0, step, place)])};
}

PM_INLINE num lane_match(const int local, num diagonal, num score, num *peak) {
    const num m = times(local ? plus(diagonal, one()) : diagonal, score);
    if (local) *peak = plus(*peak, m);
    return m;
}

PM_INLINE num choose(vmask mask, num yes, num no) {
    return (num){{OF_BASE(select)(mask, yes.part[0], no.part[0])}};
}

PM_INLINE num best_of_query(const pm_scoring *scoring, const int local, const pm_sequence *query,
                            const num *profile, int columns, vreal lengths,
                            frontier *restrict nodes) {
    const int n = query->length;
    const uint8_t *restrict a = query->letters;
    gap_scores down[3], right[3];
    for (int place = 0; place < 3; place++) {
        down[place] = gap_of(scoring, PM_DELETE, place);
        right[place] = gap_of(scoring, PM_INSERT, place);
    }
    for (int i = 0; i <= n; i++) nodes[i] = (frontier){zero(), zero()};
    num result = zero(), peak = one();
    for (int j = local; j <= columns; j++) {
        const num *scores = profile + j * scoring->letters;
        const vmask ends = (vmask)(lengths == (real)j);
        const gap_scores inner = down[j ? PM_INTERNAL : PM_LEFT], across = right[PM_INTERNAL];
        const gap_scores here = {choose(ends, down[PM_RIGHT].open, inner.open),
                                 choose(ends, down[PM_RIGHT].extend, inner.extend)};
        num x = zero(), diagonal = nodes[0].any;
        finish_node(nodes, j ? zero() : one(), &x, here, right[PM_LEFT]);
#pragma GCC unroll 4
        for (ptrdiff_t i = 1; i < n; i++) {
            const num m = lane_match(local, diagonal, scores[a[i - 1]], &peak);
            diagonal = nodes[i].any;
            finish_node(nodes + i, m, &x, here, across);
        }
        const num m = lane_match(local, diagonal, scores[a[n - 1]], &peak);
        finish_node(nodes + n, m, &x, here, right[PM_RIGHT]);
        result = choose(ends, local ? peak : nodes[n].any, result);
    }
    return result;
}

static int best_of_group(const pm_scoring *scoring, const pm_sequence *queries, int query_count,
                         const pm_sequence *targets, int target_count, double unit, double *out,
                         pm_arena *arena) {
    const int letters = scoring->letters, columns = targets[0].length;
    int rows = 0;
    for (int q = 0; q < query_count; q++) rows = queries[q].length > rows ? queries[q].length : rows;
    num *profile = PM_TAKE(arena, num, (size_t)(columns + 1) * letters);
    frontier *nodes = PM_TAKE(arena, frontier, rows + 1);
    uint8_t *by_column = PM_TAKE(arena, uint8_t, (size_t)(columns + 1) * LANES);
    if (arena->failed) return PM_NO_MEMORY;

    vreal lengths = {0};
    memset(by_column, letters - 1, (size_t)(columns + 1) * LANES);
    for (int lane = 0; lane < target_count; lane++) {
        const pm_sequence target = targets[lane];
        lengths[lane] = (real)target.length;
        for (int j = 1; j <= target.length; j++) by_column[j * LANES + lane] = target.letters[j - 1];
    }
    for (int j = 0; j <= columns; j++)
        expand(scoring->table[TYPE], letters, by_column + j * LANES, profile + j * letters, 1);
    for (int q = 0; q < query_count; q++) {
        const num scores =
            scoring->local ? best_of_query(scoring, 1, queries + q, profile, columns, lengths, nodes)
                           : best_of_query(scoring, 0, queries + q, profile, columns, lengths, nodes);
        for (int lane = 0; lane < target_count; lane++)
            out[queries[q].offset + targets[lane].offset] = unit * scores.part[0][lane];
    }
    return PM_OK;
}
