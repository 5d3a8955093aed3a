/* The outside pass: the rules backwards, each passing the outside value of its target to its
 * sources. A term times the outside value of its target is its expected count.
 *
 * Outside values are divided by Z, and multiplied by HEADROOM. An inside value that underflowed
 * can matter only if its outside value is huge, and the headroom turns that into an overflow,
 * which the processor reports.
 */
#define HEADROOM (SCALED ? 0x1p30 : 1)

PM_INLINE void accumulate(N *to, N product) { *to = add(*to, product); }

static void outside_by_cell(const chart *c, int first_rule, int i) {
    const pm_rule *rules = c->grammar->rules;
    int first, last = group_spans(c, first_rule, i, &first);
    for (int j = last; j >= first; j--)
        for (int k = first_rule + rules[first_rule].group - 1; k >= first_rule; k--) {
            visitor v = {.value = outside(c, rules[k].target, i)[j], .counts = ZERO};
            visit_terms(c, SCATTER, &v, k, i, j);
            if (is_zero(v.counts)) continue;
            accumulate((N *)c->counts[k], v.counts);
            if (rules[k].kind == PM_PAIR) accumulate(c->pair_counts + j, v.counts);
            for (int f = 0; f < 2 && rules[k].factors[f] >= 0; f++) {
                const factor *it = c->factors + rules[k].factors[f];
                if (it->counts) accumulate(it->counts + it->rows[i] + j, v.counts);
            }
        }
}

PM_INLINE void outside_step(const chart *c, int k, int i, int counting) {
    const pm_rule *rule = c->grammar->rules + k;
    N *target = outside(c, rule->target, i);
    step s;
    if (!plan_step(c, k, i, &s)) return;
    N *source = outside(c, rule->source, i + rule->left) - rule->right, *counts[3];
    int scan = is_scan(rule), counted = 0;
    if (scan) {
        N value = target[s.last];
        for (ptrdiff_t j = s.last; j >= s.first; j--)
            target[j - 1] = value = add(target[j - 1], mul(value, step_weight(&s, j)));
        if (!counting) return;
    }
    for (; counting && counted < 2 && rule->factors[counted] >= 0; counted++) {
        const factor *it = c->factors + rule->factors[counted];
        counts[counted] = it->counts + it->rows[i];
    }
    if (rule->kind == PM_PAIR) counts[counted++] = c->pair_counts;
    V total = splat(ZERO);
#define OUTER(count) vmul(step_weights(&s, count, j, constant), load(target + j))
#define RUN(count)                                                                                 \
    if (!counting && !counted) ALONG_STEP(c, s, add_to(source + j, OUTER(count)));                 \
    else                                                                                           \
        ALONG_STEP(c, s, {                                                                         \
            V outer = OUTER(count), product = vmul(outer, load(s.source + j));                     \
            if (!scan) add_to(source + j, outer);                                                  \
            for (int f = 0; f < count; f++)                                                        \
                if (f < counted) add_to(counts[f] + j, product);                                   \
            total = vadd(total, product);                                                          \
        })
    if (s.count == 0) {
        RUN(0);
    } else if (s.count == 1) {
        RUN(1);
    } else if (s.count == 2) {
        RUN(2);
    } else {
        RUN(3);
    }
#undef RUN
#undef OUTER
    if (counting) c->counts[k][0] = vadd(c->counts[k][0], total);
}

/* out B[i,k) += w Σ_j out A[i,j) C[k,j), and out C[k,j) += w B[i,k) out A[i,j).
 * Every possible pair gets its outside value, so that one whose B underflowed is noticed. */
static void outside_split(const chart *c, int k, int i) {
    const pm_rule *rule = c->grammar->rules + k;
    N *target = outside(c, rule->target, i), *first = outside(c, rule->source, i),
      w = c->weights[k][0];
    const N *source = inside(c, rule->source, i);
    N total = ZERO;
    int last = c->row_end[i];
    store(target + last + 1, splat(ZERO));
    for (int at = 0, count = list_splits(c, source, c->pairs + c->rows[i], i); at < count;) {
        int ks[BLOCK], before = at;
        V weights[BLOCK], sums[BLOCK];
        const N *rows[BLOCK];
        N *seconds[BLOCK];
        at = next_splits(c, source, w, at, count, ks, weights);
        for (int u = 0; u < BLOCK; u++) {
            rows[u] = inside(c, rule->second, ks[u]);
            seconds[u] = outside(c, rule->second, ks[u]);
            sums[u] = splat(ZERO);
        }
        for (ptrdiff_t j = ALIGNED(ks[0]); j <= last; j += LANES) {
            V outer = load(target + j);
            for (int u = 0; u < BLOCK; u++) {
                sums[u] = vadd(sums[u], vmul(outer, load(rows[u] + j)));
                add_to(seconds[u] + j, vmul(weights[u], outer));
            }
        }
        for (int u = 0; u < BLOCK; u++) {
            if (u >= at - before) break;
            N outer = mul(w, sum_lanes(sums[u]));
            accumulate(first + ks[u], outer);
            total = add(total, mul(outer, source[ks[u]]));
        }
    }
    accumulate((N *)c->counts[k], total);
}

PM_INLINE void outside_loop_block(const chart *c, const pm_rule *rule, ptrdiff_t m, int vectors,
                            const N *weights, const N *outers, const N *source, N *out, V *counts) {
    V sum[BLOCK], values[BLOCK];
    for (int u = 0; u < vectors; u++) {
        sum[u] = load(out + m + u * LANES);
        values[u] = load(source + m + u * LANES);
    }
    const ptrdiff_t lefts = rule->lefts, rights = rule->rights, line = c->ring_line;
    for (ptrdiff_t b = 0; b < rights; b++, outers += line) {
        V weight = splat(weights[b * lefts]), product = splat(ZERO);
        for (int u = 0; u < vectors; u++) {
            V outer = load(outers + m + u * LANES);
            sum[u] = vadd(sum[u], vmul(weight, outer));
            if (counts)
                product = u ? vadd(product, vmul(outer, values[u])) : vmul(outer, values[u]);
        }
        if (counts) counts[b] = vadd(counts[b], vmul(weight, product));
    }
    for (int u = 0; u < vectors; u++) store(out + m + u * LANES, sum[u]);
}

/* out B[i+l,m) += Σ_r w(l,r) u[i,i+l) outer(r,m), with outer(r,m) = u[m,m+r) out A[i,m+r). */
static void outside_loop(const chart *c, int k, int i, int counting) {
    const pm_rule *rule = c->grammar->rules + k;
    const N *sources[PM_LONGEST_LOOP];
    N *target = outside(c, rule->target, i);
    int lefts = plan_loop(c, k, i, sources), last = c->row_end[i] - rule->right;
    int first = ALIGNED(i + rule->left);
    if (!lefts) return;
    N *outers = c->scratch + ALIGNED(rule->lefts * rule->rights + LANES - 1) - first;
    store(target + c->row_end[i] + 1, splat(ZERO));
    for (int b = 0, r = rule->right; b < rule->rights; b++, r++) {
        N *row = outers + b * c->ring_line;
        int m = first;
        for (; m + r <= c->row_end[i]; m += LANES)
            store(row + m, vmul(load(target + m + r), load(skips(c, r) + m + r)));
        for (; m <= last; m += LANES) store(row + m, splat(ZERO));
    }
    for (int a = 0; a < lefts; a++) {
        int row = i + rule->left + a;
        N *out = outside(c, rule->source, row);
        V *counts = c->counts[k] + a * rule->rights;
#define COUNT(m, vectors)                                                                          \
    outside_loop_block(c, rule, m, vectors, c->scratch + a, outers, sources[a], out, counts)
#define RUN(m, vectors)                                                                            \
    outside_loop_block(c, rule, m, vectors, c->scratch + a, outers, sources[a], out, NULL)
        if (counting) IN_BLOCKS(row, last, COUNT);
        else IN_BLOCKS(row, last, RUN);
#undef RUN
#undef COUNT
    }
}

static int open_outside(chart *c, int counting, pm_arena *arena) {
    const pm_grammar *grammar = c->grammar;
    c->pair_counts = zeros(arena, c->line);
    c->counts = PM_TAKE(arena, V *, grammar->rule_count);
    for (int k = 0; c->counts && k < grammar->rule_count; k++)
        c->counts[k] =
            (V *)zeros(arena, (size_t)grammar->rules[k].lefts * grammar->rules[k].rights * LANES);
    for (int f = 0; counting && f < grammar->factor_count; f++)
        c->factors[f].counts = zeros(arena, (size_t)c->factors[f].kinds * c->line);
    for (int t = 0; t < grammar->table_count; t++) {
        table *it = c->tables + t;
        size_t size = grammar->tables[t].suffix ? (size_t)c->n + 1 : c->cells;
        if (!grammar->tables[t].suffix && grammar->tables[t].depth >= 0) {
            for (it->ring = 1; it->ring <= grammar->tables[t].depth;) it->ring *= 2;
            size = (size_t)it->ring * c->ring_line;
        }
        it->outside = zeros(arena, size);
    }
    return !arena->failed;
}

static void report_pairs(const chart *c, int i, const pm_results *out) {
    size_t row = (size_t)i * c->problem->stride;
    int last = MIN(c->row_end[i], i + c->problem->max_span);
    const N *counts = c->pair_counts + 1;
    if (out->probabilities)
        for (ptrdiff_t j = i; j < last; j++)
            out->probabilities[row + j] = to_odds(counts[j]) * (1 / HEADROOM);
    if (out->pair_covariances)
        for (ptrdiff_t j = i; j < last; j++)
            out->pair_covariances[row + j] = derivative(counts[j]) * (1 / HEADROOM);
    clear(c->pair_counts + ALIGNED(i), (size_t)(c->row_end[i] + 1 - ALIGNED(i)));
}

static void fill_outside(const chart *c, int counting, const pm_results *out) {
    const pm_grammar *grammar = c->grammar;
    const pm_rule *rules = grammar->rules;
    outside(c, 0, 0)[c->n] = mul(inverse(inside(c, 0, 0)[c->n]), number(0, HEADROOM, 0));
    for (int i = 0; i <= c->n; i++) {
        for (int k = grammar->rule_count - 1; k >= 0; k--) {
            if (rules[k].group < 0) continue;
            if (rules[k].group) outside_by_cell(c, k, i);
            else if (rules[k].kind == PM_SPLIT) outside_split(c, k, i);
            else if (rules[k].kind == PM_LOOP) outside_loop(c, k, i, counting);
            else if (rules[k].kind != PM_EMPTY) outside_step(c, k, i, counting);
            else
                accumulate((N *)c->counts[k],
                           mul(outside(c, rules[k].target, i)[i], c->weights[k][0]));
        }
        report_pairs(c, i, out);
        for (int t = 0, room = row_length(c, i) + LANES; t < grammar->table_count; t++)
            if (c->tables[t].ring) clear(outside(c, t, i) + ALIGNED(i) - PAD, (size_t)room);
    }
}

PM_INLINE void report(const pm_results *out, int part, N counts) {
    if (out->counts) out->counts[part] += to_odds(counts) * (1 / HEADROOM);
    if (out->part_covariances) out->part_covariances[part] += derivative(counts) * (1 / HEADROOM);
}

static void report_parts(const chart *c, const pm_results *out) {
    for (int k = 0; k < c->grammar->rule_count; k++) {
        const pm_rule *rule = c->grammar->rules + k;
        for (int w = 0; w < rule->lefts * rule->rights; w++)
            report(out, rule->part + w, sum_lanes(c->counts[k][w]));
    }
    for (int f = 0; f < c->grammar->factor_count; f++) {
        const pm_factor *spec = c->grammar->factors + f;
        const factor *it = c->factors + f;
        for (int d = 0; spec->lengths && d <= c->n; d++)
            report(out, factor_part(c, f, 0, d), it->counts[LANES + d]);
        for (int k = 0; !spec->lengths && k < it->kinds; k++) {
            N sums[125];
            const N *row = it->counts + (size_t)k * c->line;
            for (int r = 0; r < it->rights; r++) sums[r] = ZERO;
            for (int j = 0; j <= c->n; j++) accumulate(sums + it->right[j], row[j]);
            for (int r = 0; r < it->rights; r++)
                report(out, spec->part + it->lefts[k] * it->rights + r, sums[r]);
        }
    }
}
