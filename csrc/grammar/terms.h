/* The rules one cell at a time, exactly as grammar.h writes them.
 *
 * This serves tails, rules that depend on each other within a row, and tracing a parse. It is
 * also the plain reference for the vector code.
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
    N value;       /* GATHER: the sum. SCATTER: the outside value. CHOOSE: see `meet` */
    N uses;        /* SCATTER: of the rule */
    double chance; /* CHOOSE: what is left of a uniform number */
    double share;  /* CHOOSE: the probability of the chosen term */
    term chosen;
} visit;

/* Take one term, whose weight is w. When choosing the best, `value` is the best term so far, and
 * the first of equal terms wins; when sampling, it is the inverse of their sum. */
PM_INLINE void meet(const chart *c, int mode, visit *v, N w, term t) {
    cell a = t.children[0], b = t.children[1];
    N first = a.table < 0 ? ONE : inside(c, a.table, a.i)[a.j];
    N second = b.table < 0 ? ONE : inside(c, b.table, b.i)[b.j];
    N value = mul(w, mul(first, second));
    if (mode == GATHER) v->value = add(v->value, value);
#if BEST
    if (mode == CHOOSE && value > v->value) v->value = value, v->chosen = t;
#else
    if (mode == CHOOSE && v->chance >= 0 && !is_zero(value))
        v->chance -= v->share = plain(mul(value, v->value)), v->chosen = t;
    if (mode == SCATTER) {
        N flow = mul(v->value, w), *to;
        if (a.table >= 0) to = outside(c, a.table, a.i) + a.j, *to = add(*to, mul(flow, second));
        if (b.table >= 0) to = outside(c, b.table, b.i) + b.j, *to = add(*to, mul(flow, first));
        if (t.offset) {
            N *uses = (N *)(c->uses[t.rule] + t.offset);
            *uses = add(*uses, mul(v->value, value));
        } else {
            v->uses = add(v->uses, mul(v->value, value));
        }
    }
#endif
}

PM_INLINE int holds(const chart *c, int t, int i, int j) {
    return i <= j && (c->program->tables[t].tail || j <= c->reach[i]);
}

/* Meet each term that rule k adds to the span [i,j). */
PM_INLINE void meet_terms(const chart *c, int mode, visit *v, int k, int i, int j) {
    const pm_rule *rule = c->program->rules + k;
    const cell none = {-1, 0, 0};
    N w = c->weights[k][0];
    if (j - i < rule->least || j - i > rule->most) return;
    if (rule->kind == PM_EMPTY) {
        meet(c, mode, v, w, (term){k, 0, {none, none}});
    } else if (rule->kind == PM_SPLIT) {
        if (!c->tables[rule->source].live[i]) return;
        for (int m = i, last = MIN(j, c->reach[i]); m <= last; m++)
            if (holds(c, rule->second, m, j))
                meet(c, mode, v, w, (term){k, 0, {{rule->source, i, m}, {rule->second, m, j}}});
    } else {
        if (rule->kind == PM_PAIR) w = j <= c->reach[i] ? mul(w, c->pairs[c->rows[i] + j]) : ZERO;
        for (int f = 0; f < 2 && rule->factors[f] >= 0; f++) {
            const factor *it = c->factors + rule->factors[f];
            w = mul(w, it->weights[it->rows[i] + j]);
        }
        for (int a = 0, l = rule->left; a < rule->lefts && i + l <= j; a++, l++)
            for (int b = 0, r = rule->right; b < rule->rights && i + l <= j - r; b++, r++) {
                if (!c->tables[rule->source].live[i + l]) break;
                if (!holds(c, rule->source, i + l, j - r)) continue;
                N each = rule->kind == PM_LOOP ? c->weights[k][b * rule->lefts + a] : w;
                if (rule->kind != PM_PAIR)
                    each = mul(each, mul(skips(c, l)[i + l], skips(c, r)[j]));
                cell child = {rule->source, i + l, j - r};
                meet(c, mode, v, each, (term){k, a * rule->rights + b, {child, none}});
            }
    }
}

/* The spans of row i that a group of rules fills run from *first to the result. */
PM_INLINE int group_spans(const chart *c, int k, int i, int *first) {
    int tail = c->program->tables[c->program->rules[k].target].tail;
    *first = tail ? c->n : i;
    return tail ? c->n : c->reach[i];
}

static void inside_by_cell(const chart *c, int first_rule, int i) {
    const pm_rule *rules = c->program->rules;
    int first, last = group_spans(c, first_rule, i, &first);
    for (int j = first; j <= last; j++)
        for (int k = first_rule; k < first_rule + rules[first_rule].group; k++) {
            N *target = inside(c, rules[k].target, i) + j;
            visit v = {.value = *target};
            meet_terms(c, GATHER, &v, k, i, j);
            *target = v.value;
            c->tables[rules[k].target].live[i] = 1;
        }
}

static double pair_score(const pm_strand *strand, int i, int j) {
    double score = strand->pair_scores ? strand->pair_scores[(size_t)i * strand->stride + j] : 0;
    for (int r = 0; r < strand->rank; r++)
        score += (double)strand->opening[(size_t)i * strand->rank + r] *
                 strand->closing[(size_t)r * strand->length + j];
    return score;
}
