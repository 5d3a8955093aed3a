/* The traceback: of the best parse, or a stochastic one that samples parses. */

/* The term that a cell takes for any uniform number in [low, high). */
typedef struct {
    cell at;
    double low, high, score;
    term taken;
} choice;

typedef struct {
    int *next; /* for each rule, the next with its target; then for each table, its first rule */
    cell *stack;
    choice *cache; /* a hash table of each cell's likeliest term, which most samples repeat */
    size_t mask;
    uint64_t seed;
} tracer;

PM_INLINE double count_part(const chart *c, int part, double *counts) {
    if (counts) counts[part]++;
    return c->grammar->scores[part];
}

PM_INLINE double count_term(const chart *c, cell at, term t, double *counts) {
    const pm_rule *rule = c->grammar->rules + t.rule;
    double score = count_part(c, rule->part + t.offset, counts);
    for (int f = 0; f < 2 && rule->factors[f] >= 0; f++)
        score += count_part(c, factor_part(c, rule->factors[f], at.i, at.j), counts);
    return rule->kind == PM_PAIR ? score + pair_score(c->problem, at.i, at.j - 1) : score;
}

/* The term's rule is negative if the cell has none. */
static choice choose(const chart *c, const int *next, cell at, double uniform) {
    visitor v = {.value = ZERO, .uniform = uniform, .chosen = {.rule = -1}};
#if !BEST
    v.value = inverse(inside(c, at.table, at.i)[at.j]);
#endif
    for (int k = next[c->grammar->rule_count + at.table]; k >= 0 && v.uniform >= 0; k = next[k])
        visit_terms(c, CHOOSE, &v, k, at.i, at.j);
    const double high = uniform - v.uniform;
    const double score = v.chosen.rule < 0 ? NAN : count_term(c, at, v.chosen, NULL);
    return (choice){at, high - v.probability, high, score, v.chosen};
}

/* Return the score of one parse in double precision. */
static double trace(const chart *c, tracer *t, int32_t *partners, double *counts) {
    double score = 0;
    int depth = 0;
    for (int i = 0; i < c->n; i++) partners[i] = -1;
    t->stack[depth++] = (cell){0, 0, c->n};
    while (depth) {
        const cell at = t->stack[--depth];
        const double uniform = pm_uniform(&t->seed);
        choice fresh, *it = t->cache + ((at.table * 1013u + at.i * 37u + at.j * 7919u) & t->mask);
        const int known = it->at.table == at.table && it->at.i == at.i && it->at.j == at.j;
        if (!known || uniform < it->low || uniform >= it->high) {
            fresh = choose(c, t->next, at, uniform);
            if (fresh.taken.rule < 0) return NAN;
            if (!known || fresh.high - fresh.low > it->high - it->low) *it = fresh;
            it = &fresh;
        }
        score += counts ? count_term(c, at, it->taken, counts) : it->score;
        if (c->grammar->rules[it->taken.rule].kind == PM_PAIR)
            partners[at.i] = at.j - 1, partners[at.j - 1] = at.i;
        /* The shorter child goes first, which keeps the stack short. */
        const cell *children = it->taken.children;
        int longer = children[1].j - children[1].i > children[0].j - children[0].i;
        if (children[longer].table >= 0) t->stack[depth++] = children[longer];
        if (children[!longer].table >= 0) t->stack[depth++] = children[!longer];
    }
    return score;
}

/* A cell waits on the stack only while a span at most half as long as its parent's is traced,
 * or an empty one, which passes through each table at most once. */
static int trace_parses(const chart *c, int count, pm_results *out, pm_arena *arena) {
    const int rules = c->grammar->rule_count, tables = c->grammar->table_count;
    tracer t = {.seed = out->seed};
    while (count > 1 && t.mask < 16 * (size_t)c->n) t.mask = 2 * t.mask + 1;
    t.next = PM_TAKE(arena, int, rules + tables);
    t.stack = PM_TAKE(arena, cell, 64 + tables);
    t.cache = PM_TAKE(arena, choice, t.mask + 1);
    if (arena->failed) return PM_NO_MEMORY;
    for (size_t k = 0; k <= t.mask; k++) t.cache[k].at = (cell){-1, 0, 0};
    for (int k = 0; k < tables; k++) t.next[rules + k] = -1;
    for (int k = rules - 1; k >= 0; k--) {
        int *first = t.next + rules + c->grammar->rules[k].target;
        t.next[k] = *first, *first = k;
    }
    for (int k = 0; k < count; k++)
        out->parse_scores[k] = trace(c, &t, out->partners + (size_t)k * c->n, out->parse_counts);
    return PM_PARSED;
}
