/* The rules one cell at a time, exactly as grammar.h writes them.
 *
 * This is used for suffix tables, rules that depend on each other within a row, and the
 * traceback. It is also the plain reference for the vector code.
 */
enum { GATHER, SCATTER, CHOOSE };

typedef struct {
    int table, i, j; /* no table if negative */
} cell;

typedef struct {
    int rule, offset; /* its weight is the part `offset` after the rule's own */
    cell children[2];
} term;

typedef struct {
    N value;            /* GATHER: the sum. SCATTER: the outside value. CHOOSE: see `visit_term` */
    N counts;           /* SCATTER: the rule's expected count */
    double uniform;     /* CHOOSE: what is left of a uniform number */
    double probability; /* CHOOSE: the probability of the chosen term */
    term chosen;
} visitor;

/* Visit one term, whose weight is w. When choosing the best, `value` is the best term so far, and
 * the first of equal terms wins; when sampling, it is the inverse of their sum. */
PM_INLINE void visit_term(const chart *c, int mode, visitor *v, N w, term t) {
    cell a = t.children[0], b = t.children[1];
    N first = a.table < 0 ? ONE : inside(c, a.table, a.i)[a.j];
    N second = b.table < 0 ? ONE : inside(c, b.table, b.i)[b.j];
    N value = mul(w, mul(first, second));
    if (mode == GATHER) v->value = add(v->value, value);
#if BEST
    if (mode == CHOOSE && value > v->value) v->value = value, v->chosen = t;
#else
    if (mode == CHOOSE && v->uniform >= 0 && !is_zero(value))
        v->uniform -= v->probability = to_odds(mul(value, v->value)), v->chosen = t;
    if (mode == SCATTER) {
        N outer = mul(v->value, w), *to;
        if (a.table >= 0) to = outside(c, a.table, a.i) + a.j, *to = add(*to, mul(outer, second));
        if (b.table >= 0) to = outside(c, b.table, b.i) + b.j, *to = add(*to, mul(outer, first));
        if (t.offset) {
            N *counts = (N *)(c->counts[t.rule] + t.offset);
            *counts = add(*counts, mul(v->value, value));
        } else {
            v->counts = add(v->counts, mul(v->value, value));
        }
    }
#endif
}

PM_INLINE int has_span(const chart *c, int t, int i, int j) {
    return i <= j && (c->grammar->tables[t].suffix || j <= c->row_end[i]);
}

/* Visit each term that rule k adds to the span [i,j). */
PM_INLINE void visit_terms(const chart *c, int mode, visitor *v, int k, int i, int j) {
    const pm_rule *rule = c->grammar->rules + k;
    const cell none = {-1, 0, 0};
    N w = c->weights[k][0];
    if (j - i < rule->least || j - i > rule->most) return;
    if (rule->kind == PM_EMPTY) {
        visit_term(c, mode, v, w, (term){k, 0, {none, none}});
    } else if (rule->kind == PM_SPLIT) {
        if (!c->tables[rule->source].nonzero[i]) return;
        for (int m = i, last = MIN(j, c->row_end[i]); m <= last; m++)
            if (has_span(c, rule->second, m, j))
                visit_term(c, mode, v, w,
                           (term){k, 0, {{rule->source, i, m}, {rule->second, m, j}}});
    } else {
        if (rule->kind == PM_PAIR) w = j <= c->row_end[i] ? mul(w, c->pairs[c->rows[i] + j]) : ZERO;
        for (int f = 0; f < 2 && rule->factors[f] >= 0; f++) {
            const factor *it = c->factors + rule->factors[f];
            w = mul(w, it->weights[it->rows[i] + j]);
        }
        for (int a = 0, l = rule->left; a < rule->lefts && i + l <= j; a++, l++)
            for (int b = 0, r = rule->right; b < rule->rights && i + l <= j - r; b++, r++) {
                if (!c->tables[rule->source].nonzero[i + l]) break;
                if (!has_span(c, rule->source, i + l, j - r)) continue;
                N each = rule->kind == PM_LOOP ? c->weights[k][b * rule->lefts + a] : w;
                if (rule->kind != PM_PAIR)
                    each = mul(each, mul(skips(c, l)[i + l], skips(c, r)[j]));
                cell child = {rule->source, i + l, j - r};
                visit_term(c, mode, v, each, (term){k, a * rule->rights + b, {child, none}});
            }
    }
}

/* The spans of row i that a group of rules fills run from *first to the result. */
PM_INLINE int group_spans(const chart *c, int k, int i, int *first) {
    int suffix = c->grammar->tables[c->grammar->rules[k].target].suffix;
    *first = suffix ? c->n : i;
    return suffix ? c->n : c->row_end[i];
}

static void inside_by_cell(const chart *c, int first_rule, int i) {
    const pm_rule *rules = c->grammar->rules;
    int first, last = group_spans(c, first_rule, i, &first);
    for (int j = first; j <= last; j++)
        for (int k = first_rule; k < first_rule + rules[first_rule].group; k++) {
            N *target = inside(c, rules[k].target, i) + j;
            visitor v = {.value = *target};
            visit_terms(c, GATHER, &v, k, i, j);
            *target = v.value;
            c->tables[rules[k].target].nonzero[i] = 1;
        }
}

static double pair_score(const pm_problem *problem, int i, int j) {
    double score = problem->pair_scores ? problem->pair_scores[(size_t)i * problem->stride + j] : 0;
    for (int r = 0; r < problem->rank; r++)
        score += (double)problem->opening[(size_t)i * problem->rank + r] *
                 problem->closing[(size_t)r * problem->length + j];
    return score;
}
