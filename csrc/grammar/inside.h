/* The inside pass, a row at a time. */

/* A STEP or PAIR along one row: its spans, its constant, and the rows that multiply it. */
typedef struct {
    int first, last, count;
    N constant;
    const N *source, *rows[3];
} step;

PM_INLINE int may_open(const chart *c, int i) {
    int constraint = constraint_on(c, i);
    return constraint > i || constraint == PM_FREE || constraint == PM_PAIRED ||
           constraint == PM_OPENS;
}

/* Return 0 if the rule adds nothing to row i, which is usual when the structure is fixed. */
PM_INLINE int plan_step(const chart *c, int k, int i, step *s) {
    const pm_rule *rule = c->grammar->rules + k;
    s->first = i + rule->least;
    s->last = MIN(c->row_end[i], i + rule->most);
    if (s->first > s->last || !c->tables[rule->source].nonzero[i + rule->left]) return 0;
    if (rule->kind == PM_PAIR ? !may_open(c, i) : is_zero(skips(c, rule->left)[i + rule->left]))
        return 0;
    s->constant = c->weights[k][0];
    s->source = inside(c, rule->source, i + rule->left) - rule->right;
    s->count = 0;
    s->rows[0] = s->rows[1] = s->rows[2] = NULL;
    for (; s->count < 2 && rule->factors[s->count] >= 0; s->count++) {
        const factor *it = c->factors + rule->factors[s->count];
        s->rows[s->count] = it->weights + it->rows[i];
    }
    if (rule->kind == PM_PAIR) {
        s->rows[s->count++] = c->pairs + c->rows[i];
    } else {
        s->constant = mul(s->constant, skips(c, rule->left)[i + rule->left]);
        if (rule->right) s->rows[s->count++] = skips(c, rule->right);
    }
    return 1;
}

PM_INLINE V step_weights(const step *s, int count, ptrdiff_t j, V constant) {
    for (int f = 0; f < count; f++) constant = vmul(constant, load(s->rows[f] + j));
    return constant;
}

PM_INLINE N step_weight(const step *s, ptrdiff_t j) {
    N weight = s->count > 1 ? mul(s->rows[0][j], s->rows[1][j]) : s->rows[0][j];
    return mul(s->count > 2 ? mul(weight, s->rows[2][j]) : weight, s->constant);
}

/* Run a statement on each vector j of a step, with `constant` zero in the lanes that are not in it.
 */
#define ALONG_STEP(c, s, ...)                                                                      \
    do {                                                                                           \
        ptrdiff_t j = ALIGNED((s).first), end = ALIGNED((s).last);                                 \
        V whole = splat((s).constant), constant = vmul(whole, from_lane(c, j, (s).first));         \
        for (; j < end; j += LANES, constant = whole) __VA_ARGS__;                                 \
        constant = vmul(constant, to_lane(c, j, (s).last));                                        \
        __VA_ARGS__;                                                                               \
    } while (0)

/* A rule such as A -> A a reads what it has just written. */
PM_INLINE int is_scan(const pm_rule *rule) { return rule->source == rule->target && !rule->left; }

/* A[i,j) += w f(i,j) u[i,i+l) B[i+l,j-r) u[j-r,j), or with pair(i,j-1) in place of u. */
PM_INLINE void inside_step(const chart *c, int k, int i) {
    const pm_rule *rule = c->grammar->rules + k;
    N *target = inside(c, rule->target, i);
    step s;
    if (!plan_step(c, k, i, &s)) return;
    c->tables[rule->target].nonzero[i] = 1;
    if (is_scan(rule)) {
        N value = target[s.first - 1];
        for (ptrdiff_t j = s.first; j <= s.last; j++)
            target[j] = value = add(target[j], mul(value, step_weight(&s, j)));
        return;
    }
#define RUN(count)                                                                                 \
    ALONG_STEP(c, s,                                                                               \
               add_to(target + j, vmul(step_weights(&s, count, j, constant), load(s.source + j))))
    if (s.count == 0) RUN(0);
    else if (s.count == 1) RUN(1);
    else if (s.count == 2) RUN(2);
    else RUN(3);
#undef RUN
}

PM_INLINE void inside_empty(const chart *c, int k, int i) {
    int t = c->grammar->rules[k].target;
    inside(c, t, i)[i] = add(inside(c, t, i)[i], c->weights[k][0]);
    c->tables[t].nonzero[i] = 1;
}

/* List the k of row i where `source` or `also` is not zero: about 3 in 8 for the pairs of RNA. */
PM_INLINE int list_splits(const chart *c, const N *source, const N *also, int i) {
    int count = 0, *restrict splits = c->splits;
    for (int k = i, last = c->row_end[i]; k <= last; k++)
        splits[count] = k, count += (int)!is_zero(source[k]) | (int)!is_zero(also[k]);
    return count;
}

/* Take up to BLOCK splits that the padding lets start together, and fill up with zero weights. */
PM_INLINE int next_splits(const chart *c, const N *source, N w, int at, int count, int *ks,
                          V *weights) {
    int first = c->splits[at];
    for (int u = 0; u < BLOCK; u++) {
        int near = at < count && c->splits[at] - first <= PAD - LANES;
        ks[u] = near ? c->splits[at] : first;
        weights[u] = splat(near ? mul(w, source[ks[u]]) : ZERO);
        at += near;
    }
    return at;
}

/* A[i,j) += w Σ_k B[i,k) C[k,j): a sum of the rows of C. */
static void inside_split(const chart *c, int k, int i) {
    const pm_rule *rule = c->grammar->rules + k;
    N *target = inside(c, rule->target, i);
    const N *source = inside(c, rule->source, i);
    int last = c->row_end[i];
    if (!c->tables[rule->source].nonzero[i]) return;
    c->tables[rule->target].nonzero[i] = 1;
    for (int at = 0, count = list_splits(c, source, source, i); at < count;) {
        int ks[BLOCK];
        V weights[BLOCK];
        const N *rows[BLOCK];
        at = next_splits(c, source, c->weights[k][0], at, count, ks, weights);
        for (int u = 0; u < BLOCK; u++) rows[u] = inside(c, rule->second, ks[u]);
        for (ptrdiff_t j = ALIGNED(ks[0]); j <= last; j += LANES) {
            V sum = load(target + j);
            for (int u = 0; u < BLOCK; u++) sum = vadd(sum, vmul(weights[u], load(rows[u] + j)));
            store(target + j, sum);
        }
    }
    store(target + last + 1, splat(ZERO));
}

/* Put w(l,r) u[i,i+l) in the scratch memory, r by r, and return how many l fit in row i. */
PM_INLINE int plan_loop(const chart *c, int k, int i, const N **sources) {
    const pm_rule *rule = c->grammar->rules + k;
    int lefts = MIN(rule->lefts, c->row_end[i] - i - rule->left - rule->right + 1), usable = 0;
    N unpaired[PM_LONGEST_LOOP];
    int nonzero = 0;
    for (int l = rule->left; usable < lefts && !is_zero(skips(c, l)[i + l]); usable++, l++) {
        unpaired[usable] = skips(c, l)[i + l];
        sources[usable] = inside(c, rule->source, i + l);
        nonzero |= c->tables[rule->source].nonzero[i + l];
    }
    if (!nonzero) return 0;
    N *restrict planned = c->scratch;
    const N *restrict weights = c->weights[k];
    for (int b = 0; b < rule->rights; b++, planned += rule->lefts, weights += rule->lefts)
        for (ptrdiff_t a = 0; a < usable; a++) planned[a] = mul(weights[a], unpaired[a]);
    return usable;
}

PM_INLINE void loop_block(const chart *c, const pm_rule *rule, int i, ptrdiff_t j, int vectors,
                          int lefts, const N **sources, N *target) {
    V total[BLOCK];
    int room = j + vectors * LANES - i - rule->left - rule->right;
    for (int u = 0; u < vectors; u++) total[u] = load(target + j + u * LANES);
    for (int b = 0, r = rule->right; b < MIN(rule->rights, room); b++, r++) {
        V sum[BLOCK];
        const N *weights = c->scratch + b * rule->lefts;
        for (int u = 0; u < vectors; u++) sum[u] = splat(ZERO);
        for (ptrdiff_t a = 0, end = MIN(lefts, room - b); a < end; a++) {
            V weight = splat(weights[a]);
            const N *from = sources[a] + j - r;
            for (int u = 0; u < vectors; u++)
                sum[u] = vadd(sum[u], vmul(weight, load(from + u * LANES)));
        }
        for (int u = 0; u < vectors; u++)
            total[u] = vadd(total[u], vmul(sum[u], load(skips(c, r) + j + u * LANES)));
    }
    for (int u = 0; u < vectors; u++) store(target + j + u * LANES, total[u]);
}

/* Run block(j, vectors) over the vectors from `first` to `last`, BLOCK at a time. */
#define IN_BLOCKS(first, last, block)                                                              \
    do {                                                                                           \
        int j = ALIGNED(first);                                                                    \
        for (; j + 3 * LANES <= (last); j += 4 * LANES) block(j, 4);                               \
        if (j + 2 * LANES <= (last)) block(j, 3);                                                  \
        else if (j + LANES <= (last)) block(j, 2);                                                 \
        else if (j <= (last)) block(j, 1);                                                         \
    } while (0)

/* A[i,j) += Σ_r u[j-r,j) Σ_l w(l,r) u[i,i+l) B[i+l,j-r): a convolution of the rows of B. */
static void inside_loop(const chart *c, int k, int i) {
    const pm_rule *rule = c->grammar->rules + k;
    const N *sources[PM_LONGEST_LOOP];
    N *target = inside(c, rule->target, i);
    int lefts = plan_loop(c, k, i, sources), last = c->row_end[i];
    if (!lefts) return;
    c->tables[rule->target].nonzero[i] = 1;
#define RUN(j, vectors) loop_block(c, rule, i, j, vectors, lefts, sources, target)
    IN_BLOCKS(i + rule->least, last, RUN);
#undef RUN
    store(target + last + 1, splat(ZERO));
}

/* Choose the scale of base i, a power of two that brings the longest span of the row before to
 * about 1. Every span is multiplied by the scales of its bases, which leaves
 * T[i,j) Z[j,n) / Z[i,n): about the probability of the span, were the sequence to start at i. */
static void scale_base(chart *c, int i) {
    N scale = ONE;
#if SCALED
    double largest = 0;
    for (int t = 0, j = c->enclosing[i + 1]; t < c->grammar->table_count; t++)
        if (c->grammar->tables[t].suffix ? j == c->n : j <= c->row_end[i + 1])
            largest = MAX(largest, to_odds(inside(c, t, i + 1)[j]));
    int exponent = largest > 0 && largest < INFINITY ? ilogb(largest) : 0;
    scale = number(0, ldexp(1, -exponent), 0);
    c->exponent += exponent;
#endif
    c->scales[i + 1] = scale;
    int constraint = constraint_on(c, i);
    N unpaired = constraint == PM_FREE || constraint == PM_UNPAIRED ? scale : ZERO;
    for (int r = 1; r <= c->grammar->longest_skip && i + r <= c->n; r++)
        skips(c, r)[i + r] = mul(unpaired, skips(c, r - 1)[i + r]);
}

/* Fill row i of pair(i,j-1). */
static void fill_pairs(const chart *c, int i) {
    const pm_problem *problem = c->problem;
    N *pairs = c->pairs + c->rows[i];
    int first = i + c->grammar->min_hairpin + 2, last = MIN(c->row_end[i], i + problem->max_span);
    clear(pairs + ALIGNED(i), (size_t)(c->row_end[i] + 1 - ALIGNED(i)));
    if (first > last) return;
    int constraint = constraint_on(c, i), line = score_line(c);
    const double *values =
        problem->pair_values ? problem->pair_values + (size_t)i * problem->stride : NULL;
    if (constraint > i) {
        const int j = constraint + 1;
        if (j < first || j > last || !can_pair(c, problem->codes[i], problem->codes[j - 1])) return;
        double score = pair_score(problem, i, j - 1);
        N pair = number(score, SCALED ? exp(score) : 0, values ? values[j - 1] : 0);
        pairs[j] = mul(pair, mul(c->scales[i + 1], c->scales[j]));
    }
    if (constraint >= 0 || !may_open(c, i)) return;
    f32 *scores = c->scores;
    for (int j = first & -LANES_f32; j <= last; j += LANES_f32) {
        vf32 sum = load_f32(c->partners + problem->codes[i] * line + j);
        for (int r = 0; r < problem->rank; r++)
            sum += problem->opening[(size_t)i * problem->rank + r] *
                   load_f32(c->closing + (size_t)r * line + j);
        store_f32(scores + j, sum);
    }
    const double *given =
        problem->pair_scores ? problem->pair_scores + (size_t)i * problem->stride : NULL;
#ifdef FROM_SCORES
    if (given)
        for (int j = first; j <= last; j++) scores[j] += (f32)given[j - 1];
    step s = {.first = first, .last = last, .constant = c->scales[i + 1]};
    ALONG_STEP(
        c, s,
        store(pairs + j, vmul(vmul(constant, load(c->scales + j)), FROM_SCORES(load(scores + j)))));
#else
    for (int j = first; j <= last; j++) {
        const double score = given ? scores[j] + given[j - 1] : scores[j];
        if (score == -INFINITY) continue;
        N pair = number(score, SCALED && score != 0 ? exp(score) : 1, values ? values[j - 1] : 0);
        pairs[j] = mul(pair, mul(c->scales[i + 1], c->scales[j]));
    }
#endif
}

static void fill_inside(chart *c) {
    const pm_grammar *grammar = c->grammar;
    for (int i = c->n; i >= 0; i--) {
        if (i < c->n) scale_base(c, i);
        fill_pairs(c, i);
        for (int t = 0, room = row_length(c, i); t < grammar->table_count; t++)
            if (!grammar->tables[t].suffix) clear(inside(c, t, i) + ALIGNED(i) - PAD, (size_t)room);
        for (int k = 0; k < grammar->rule_count; k++) {
            const pm_rule *rule = grammar->rules + k;
            if (rule->group) inside_by_cell(c, k, i), k += rule->group - 1;
            else if (rule->kind == PM_SPLIT) inside_split(c, k, i);
            else if (rule->kind == PM_LOOP) inside_loop(c, k, i);
            else if (rule->kind != PM_EMPTY) inside_step(c, k, i);
            else inside_empty(c, k, i);
        }
    }
}
