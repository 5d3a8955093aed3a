/* The outside pass: the rules backwards, each handing the outside value of its target to its
 * sources. A term times the outside value of its target is how often a parse uses it.
 *
 * Outside values are divided by Z, and multiplied by HEADROOM. An inside value that underflowed
 * can matter only if its outside value is huge, and the headroom turns that into an overflow,
 * which the processor reports.
 */
#define HEADROOM (SCALED ? 0x1p30 : 1)

PM_INLINE void add_use(N *to, N use) { *to = add(*to, use); }

static void outside_by_cell(const chart *c, int first_rule, int i) {
    const pm_rule *rules = c->program->rules;
    int first, last = group_spans(c, first_rule, i, &first);
    for (int j = last; j >= first; j--)
        for (int k = first_rule + rules[first_rule].group - 1; k >= first_rule; k--) {
            visit v = {.value = outside(c, rules[k].target, i)[j], .uses = ZERO};
            meet_terms(c, SCATTER, &v, k, i, j);
            if (is_zero(v.uses)) continue;
            add_use((N *)c->uses[k], v.uses);
            if (rules[k].kind == PM_PAIR) add_use(c->pair_uses + j, v.uses);
            for (int f = 0; f < 2 && rules[k].factors[f] >= 0; f++) {
                const factor *it = c->factors + rules[k].factors[f];
                if (it->uses) add_use(it->uses + it->rows[i] + j, v.uses);
            }
        }
}

PM_INLINE void outside_step(const chart *c, int k, int i, int counting) {
    const pm_rule *rule = c->program->rules + k;
    N *target = outside(c, rule->target, i);
    step s;
    if (!plan_step(c, k, i, &s)) return;
    N *source = outside(c, rule->source, i + rule->left) - rule->right, *uses[3];
    int scan = is_scan(rule), users = 0;
    if (scan) {
        N value = target[s.last];
        for (ptrdiff_t j = s.last; j >= s.first; j--)
            target[j - 1] = value = add(target[j - 1], mul(value, step_weight(&s, j)));
        if (!counting) return;
    }
    for (; counting && users < 2 && rule->factors[users] >= 0; users++) {
        const factor *it = c->factors + rule->factors[users];
        uses[users] = it->uses + it->rows[i];
    }
    if (rule->kind == PM_PAIR) uses[users++] = c->pair_uses;
    V total = splat(ZERO);
#define FLOW(count) vmul(step_weights(&s, count, j, constant), load(target + j))
#define RUN(count)                                                                                 \
    if (!counting && !users) ALONG_STEP(c, s, add_to(source + j, FLOW(count)));                    \
    else                                                                                           \
        ALONG_STEP(c, s, {                                                                         \
            V flow = FLOW(count), use = vmul(flow, load(s.source + j));                            \
            if (!scan) add_to(source + j, flow);                                                   \
            for (int f = 0; f < count; f++)                                                        \
                if (f < users) add_to(uses[f] + j, use);                                           \
            total = vadd(total, use);                                                              \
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
#undef FLOW
    if (counting) c->uses[k][0] = vadd(c->uses[k][0], total);
}

/* out B[i,k) += w Σ_j out A[i,j) C[k,j), and out C[k,j) += w B[i,k) out A[i,j). */
static void outside_split(const chart *c, int k, int i) {
    const pm_rule *rule = c->program->rules + k;
    N *target = outside(c, rule->target, i), *first = outside(c, rule->source, i),
      w = c->weights[k][0];
    const N *source = inside(c, rule->source, i);
    N total = ZERO;
    int last = c->reach[i];
    store(target + last + 1, splat(ZERO));
    for (int at = 0, count = list_splits(c, source, i); at < count;) {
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
            V flow = load(target + j);
            for (int u = 0; u < BLOCK; u++) {
                sums[u] = vadd(sums[u], vmul(flow, load(rows[u] + j)));
                add_to(seconds[u] + j, vmul(weights[u], flow));
            }
        }
        for (int u = 0; u < BLOCK; u++) {
            if (u >= at - before) break;
            N flow = mul(w, across(sums[u]));
            add_use(first + ks[u], flow);
            total = add(total, mul(flow, source[ks[u]]));
        }
    }
    add_use((N *)c->uses[k], total);
}

PM_INLINE void unloop_block(const chart *c, const pm_rule *rule, ptrdiff_t m, int vectors,
                            const N *weights, const N *flows, const N *source, N *out, V *uses) {
    V sum[BLOCK], values[BLOCK];
    for (int u = 0; u < vectors; u++) {
        sum[u] = load(out + m + u * LANES);
        values[u] = load(source + m + u * LANES);
    }
    const ptrdiff_t lefts = rule->lefts, rights = rule->rights, line = c->ring_line;
    for (ptrdiff_t b = 0; b < rights; b++, flows += line) {
        V weight = splat(weights[b * lefts]), use = splat(ZERO);
        for (int u = 0; u < vectors; u++) {
            V flow = load(flows + m + u * LANES);
            sum[u] = vadd(sum[u], vmul(weight, flow));
            if (uses) use = u ? vadd(use, vmul(flow, values[u])) : vmul(flow, values[u]);
        }
        if (uses) uses[b] = vadd(uses[b], vmul(weight, use));
    }
    for (int u = 0; u < vectors; u++) store(out + m + u * LANES, sum[u]);
}

/* out B[i+l,m) += Σ_r w(l,r) u[i,i+l) flow(r,m), with flow(r,m) = u[m,m+r) out A[i,m+r). */
static void outside_loop(const chart *c, int k, int i, int counting) {
    const pm_rule *rule = c->program->rules + k;
    const N *sources[PM_LONGEST_LOOP];
    N *target = outside(c, rule->target, i);
    int lefts = plan_loop(c, k, i, sources), last = c->reach[i] - rule->right;
    int first = ALIGNED(i + rule->left);
    if (!lefts) return;
    N *flows = c->scratch + ALIGNED(rule->lefts * rule->rights + LANES - 1) - first;
    store(target + c->reach[i] + 1, splat(ZERO));
    for (int b = 0, r = rule->right; b < rule->rights; b++, r++) {
        N *row = flows + b * c->ring_line;
        int m = first;
        for (; m + r <= c->reach[i]; m += LANES)
            store(row + m, vmul(load(target + m + r), load(skips(c, r) + m + r)));
        for (; m <= last; m += LANES) store(row + m, splat(ZERO));
    }
    for (int a = 0; a < lefts; a++) {
        int row = i + rule->left + a;
        N *out = outside(c, rule->source, row);
        V *uses = c->uses[k] + a * rule->rights;
#define COUNT(m, vectors)                                                                          \
    unloop_block(c, rule, m, vectors, c->scratch + a, flows, sources[a], out, uses)
#define RUN(m, vectors)                                                                            \
    unloop_block(c, rule, m, vectors, c->scratch + a, flows, sources[a], out, NULL)
        if (counting) IN_BLOCKS(row, last, COUNT);
        else IN_BLOCKS(row, last, RUN);
#undef RUN
#undef COUNT
    }
}

static int open_outside(chart *c, int counting, pm_arena *arena) {
    const pm_program *program = c->program;
    c->pair_uses = zeros(arena, c->line);
    c->uses = PM_TAKE(arena, V *, program->rule_count);
    for (int k = 0; c->uses && k < program->rule_count; k++)
        c->uses[k] =
            (V *)zeros(arena, (size_t)program->rules[k].lefts * program->rules[k].rights * LANES);
    for (int f = 0; counting && f < program->factor_count; f++)
        c->factors[f].uses = zeros(arena, (size_t)c->factors[f].kinds * c->line);
    for (int t = 0; t < program->table_count; t++) {
        table *it = c->tables + t;
        size_t size = program->tables[t].tail ? (size_t)c->n + 1 : c->cells;
        if (!program->tables[t].tail && program->tables[t].depth >= 0) {
            for (it->ring = 1; it->ring <= program->tables[t].depth;) it->ring *= 2;
            size = (size_t)it->ring * c->ring_line;
        }
        it->outside = zeros(arena, size);
    }
    return !arena->failed;
}

static void hand_over_pairs(const chart *c, int i, const pm_parses *out) {
    size_t row = (size_t)i * c->strand->stride;
    int last = MIN(c->reach[i], i + c->strand->max_span);
    const N *uses = c->pair_uses + 1;
    if (out->probabilities)
        for (ptrdiff_t j = i; j < last; j++)
            out->probabilities[row + j] = plain(uses[j]) * (1 / HEADROOM);
    if (out->pair_covariances)
        for (ptrdiff_t j = i; j < last; j++)
            out->pair_covariances[row + j] = slope(uses[j]) * (1 / HEADROOM);
    clear(c->pair_uses + ALIGNED(i), (size_t)(c->reach[i] + 1 - ALIGNED(i)));
}

static void fill_outside(const chart *c, int counting, const pm_parses *out) {
    const pm_program *program = c->program;
    const pm_rule *rules = program->rules;
    outside(c, 0, 0)[c->n] = mul(inverse(inside(c, 0, 0)[c->n]), number(0, HEADROOM, 0));
    for (int i = 0; i <= c->n; i++) {
        for (int k = program->rule_count - 1; k >= 0; k--) {
            if (rules[k].group < 0) continue;
            if (rules[k].group) outside_by_cell(c, k, i);
            else if (rules[k].kind == PM_SPLIT) outside_split(c, k, i);
            else if (rules[k].kind == PM_LOOP) outside_loop(c, k, i, counting);
            else if (rules[k].kind != PM_EMPTY) outside_step(c, k, i, counting);
            else add_use((N *)c->uses[k], mul(outside(c, rules[k].target, i)[i], c->weights[k][0]));
        }
        hand_over_pairs(c, i, out);
        for (int t = 0, room = row_room(c, i) + LANES; t < program->table_count; t++)
            if (c->tables[t].ring) clear(outside(c, t, i) + ALIGNED(i) - PAD, (size_t)room);
    }
}

PM_INLINE void hand_over(const pm_parses *out, int part, N uses) {
    if (out->counts) out->counts[part] += plain(uses) * (1 / HEADROOM);
    if (out->part_covariances) out->part_covariances[part] += slope(uses) * (1 / HEADROOM);
}

static void hand_over_parts(const chart *c, const pm_parses *out) {
    for (int k = 0; k < c->program->rule_count; k++) {
        const pm_rule *rule = c->program->rules + k;
        for (int w = 0; w < rule->lefts * rule->rights; w++)
            hand_over(out, rule->part + w, across(c->uses[k][w]));
    }
    for (int f = 0; f < c->program->factor_count; f++) {
        const pm_factor *spec = c->program->factors + f;
        const factor *it = c->factors + f;
        for (int d = 0; spec->lengths && d <= c->n; d++)
            hand_over(out, factor_part(c, f, 0, d), it->uses[LANES + d]);
        for (int k = 0; !spec->lengths && k < it->kinds; k++) {
            N sums[125];
            const N *row = it->uses + (size_t)k * c->line;
            for (int r = 0; r < it->rights; r++) sums[r] = ZERO;
            for (int j = 0; j <= c->n; j++) add_use(sums + it->right[j], row[j]);
            for (int r = 0; r < it->rights; r++)
                hand_over(out, spec->part + it->lefts[k] * it->rights + r, sums[r]);
        }
    }
}
