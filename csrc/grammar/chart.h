/* The memory of one parse: its tables, and the weights laid out in rows along the sequence.
 *
 * Every row is addressed by j, and is aligned where j is a multiple of LANES. PAD zeros lie
 * before each row of a table, so a vector may start before a row or run past its end.
 */
#define BLOCK 4 /* vectors that a loop holds in registers */
#define PAD (BLOCK * LANES < 8 ? 8 : BLOCK * LANES)
#define ALIGNED(j) ((j) & ~(LANES - 1))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

typedef struct {
    N *inside, *outside;
    const ptrdiff_t *rows; /* where row i would have j = 0 */
    uint8_t *nonzero;      /* [i]: 0 if row i is known to be all zeros */
    int ring;              /* if not 0, outside has only this many rows, a power of two */
} table;

/* Rows whose bases on the left are the same share their weights. */
typedef struct {
    N *weights, *counts;
    int32_t *rows;
    uint8_t *left, *right; /* the bases at each i and at each j, as numbers */
    uint8_t lefts[125];    /* those that occur, in the order of their rows */
    int kinds, rights;
} factor;

typedef struct {
    const pm_grammar *grammar;
    const pm_problem *problem;
    int n;
    int line;            /* the allocated length of a row that covers the sequence */
    int ring_line;       /* and of one that covers the band */
    size_t cells;        /* of a table */
    ptrdiff_t *rows;     /* of the tables that are not suffix tables */
    int *enclosing;      /* where the forced pair around base i closes, or n */
    int *row_end;        /* the last j worth computing in row i */
    table *tables;
    factor *factors;
    N **weights;         /* of each rule; a LOOP's are r by r */
    V **counts;          /* of those weights; a LOOP's are l by l */
    N *skips;            /* [r][j]: the weight of leaving [j-r,j) unpaired */
    N *scales;           /* [j]: of base j - 1 */
    int exponent;        /* of the product of the scales */
    N *pairs;            /* a table of pair(i,j-1) */
    N *pair_counts;      /* one row of it */
    f32 *partners;       /* [base][j]: 0 if base j - 1 may close a pair with it, else -inf */
    f32 *closing;        /* [r][j]: the closing vectors, for base j - 1 */
    f32 *scores;         /* one row of pair scores */
    N *scratch;
    int *splits;
    N window[3 * LANES]; /* zeros, ones, zeros */
} chart;

PM_INLINE V load(const N *from) {
    V v;
    memcpy(&v, from, sizeof v);
    return v;
}
PM_INLINE void store(N *to, V v) { memcpy(to, &v, sizeof v); }
PM_INLINE void add_to(N *to, V v) { store(to, vadd(load(to), v)); }

PM_INLINE void clear(N *from, size_t count) {
    for (size_t k = 0; k < count; k += LANES) store(from + k, splat(ZERO));
}

static N *zeros(pm_arena *arena, size_t count) {
    N *block = PM_TAKE(arena, N, count + LANES);
    if (block) clear(block, count);
    return block;
}

/* Ones in the lanes of the vector at j that lie from `first` on, or up to `last`. */
PM_INLINE V from_lane(const chart *c, int j, int first) {
    return load(c->window + LANES + j - first);
}
PM_INLINE V to_lane(const chart *c, int j, int last) {
    return load(c->window + 2 * LANES - 1 + j - last);
}

PM_INLINE N *inside(const chart *c, int t, int i) {
    return c->tables[t].inside + c->tables[t].rows[i];
}

PM_INLINE N *outside(const chart *c, int t, int i) {
    const table *it = c->tables + t;
    if (!it->ring) return it->outside + it->rows[i];
    return it->outside + (ptrdiff_t)(i & (it->ring - 1)) * c->ring_line + PAD - ALIGNED(i);
}

PM_INLINE N *skips(const chart *c, int count) { return c->skips + (size_t)count * c->line; }

PM_INLINE int last_of_row(const chart *c, int i) { return MIN(c->n, i + c->problem->width); }

/* The padding before row i and the row itself, in whole vectors. */
PM_INLINE int row_length(const chart *c, int i) {
    return PAD + ALIGNED(last_of_row(c, i)) + LANES - ALIGNED(i);
}

PM_INLINE N part_weight(const chart *c, int part) {
    const double *values = c->problem->part_values;
    return number(c->grammar->scores[part], c->grammar->odds[part], values ? values[part] : 0);
}

static int factor_part(const chart *c, int f, int i, int j) {
    const pm_factor *spec = c->grammar->factors + f;
    const factor *it = c->factors + f;
    if (spec->lengths) return spec->part + MIN(j - i, spec->lengths - 1);
    return spec->part + it->left[i] * it->rights + it->right[j];
}

static void read_bases(const chart *c, const int32_t *offsets, int count,
                       uint8_t *restrict numbers) {
    const uint8_t *codes = c->problem->codes;
    int n = c->n;
    memset(numbers, 0, (size_t)n + 1);
    for (int k = 0; k < count; k++) {
        int offset = offsets[k], p = 0;
        for (; p <= n && p + offset < 0; p++) numbers[p] = (uint8_t)(numbers[p] * 5 + 4);
        for (int end = MIN(n + 1, n - offset); p < end; p++)
            numbers[p] = (uint8_t)(numbers[p] * 5 + codes[p + offset]);
        for (; p <= n; p++) numbers[p] = (uint8_t)(numbers[p] * 5 + 4);
    }
}

static void lay_out_factor(chart *c, int f, pm_arena *arena) {
    const pm_factor *spec = c->grammar->factors + f;
    factor *it = c->factors + f;
    int n = c->n;
    *it = (factor){.rows = PM_TAKE(arena, int32_t, n + 1), .rights = 1};
    if (spec->lengths) {
        it->kinds = 2; /* one row, and padding before it */
        it->weights = zeros(arena, 2 * (size_t)c->line);
        if (arena->failed) return;
        for (int i = 0; i <= n; i++) {
            it->rows[i] = LANES - i;
            it->weights[LANES + i] = part_weight(c, factor_part(c, f, 0, i));
        }
        return;
    }
    it->left = PM_TAKE(arena, uint8_t, n + 1);
    it->right = PM_TAKE(arena, uint8_t, n + 1);
    if (arena->failed) return;
    read_bases(c, spec->left, spec->lefts, it->left);
    read_bases(c, spec->right, spec->rights, it->right);
    for (int k = 0; k < spec->rights; k++) it->rights *= 5;
    uint8_t place[125] = {0};
    for (int i = 0; i <= n; i++) {
        if (!place[it->left[i]])
            it->lefts[it->kinds++] = it->left[i], place[it->left[i]] = (uint8_t)it->kinds;
        it->rows[i] = (place[it->left[i]] - 1) * c->line;
    }
    it->weights = PM_TAKE(arena, N, (size_t)it->kinds * c->line);
    if (arena->failed) return;
    for (int k = 0; k < it->kinds; k++) {
        N choices[125], *restrict row = it->weights + (size_t)k * c->line;
        const uint8_t *restrict right = it->right;
        const int first = spec->part + it->lefts[k] * it->rights;
        store(row + ALIGNED(n), splat(ZERO));
        if (n < 2 * it->rights) {
            for (int j = 0; j <= n; j++) row[j] = part_weight(c, first + right[j]);
            continue;
        }
        for (int r = 0; r < it->rights; r++) choices[r] = part_weight(c, first + r);
#pragma GCC unroll 4
        for (int j = 0; j <= n; j++) row[j] = choices[right[j]];
    }
}

static void lay_out_rules(chart *c, pm_arena *arena) {
    for (int k = 0; k < c->grammar->rule_count; k++) {
        const pm_rule *rule = c->grammar->rules + k;
        N *weights = c->weights[k] = PM_TAKE(arena, N, rule->lefts * rule->rights);
        for (int l = 0; weights && l < rule->lefts; l++)
            for (int r = 0; r < rule->rights; r++)
                weights[r * rule->lefts + l] = part_weight(c, rule->part + l * rule->rights + r);
    }
}

PM_INLINE int constraint_on(const chart *c, int i) {
    return c->problem->constraints ? c->problem->constraints[i] : PM_FREE;
}

PM_INLINE int can_pair(const chart *c, int a, int b) {
    return c->grammar->pairable >> (5 * a + b) & 1;
}

static void lay_out_pairs(chart *c, int line) {
    const pm_problem *problem = c->problem;
    for (int k = 0; k < 5 * line; k++) c->partners[k] = -INFINITY;
    for (int j = 0; j < c->n; j++) {
        int constraint = constraint_on(c, j);
        if (constraint != PM_FREE && constraint != PM_PAIRED && constraint != PM_CLOSES) continue;
        for (int base = 0; base < 4; base++)
            if (can_pair(c, base, problem->codes[j])) c->partners[base * line + j + 1] = 0;
    }
    memset(c->closing, 0, sizeof(f32) * (size_t)problem->rank * line);
    for (int r = 0; r < problem->rank; r++)
        memcpy(c->closing + (size_t)r * line + 1, problem->closing + (size_t)r * c->n,
               sizeof(f32) * c->n);
}

/* No span that starts inside a forced pair can end outside it. */
static void find_row_ends(chart *c) {
    c->enclosing[c->n] = c->row_end[c->n] = c->n;
    for (int i = c->n - 1; i >= 0; i--) {
        int partner = constraint_on(c, i);
        c->enclosing[i] =
            partner < 0 ? c->enclosing[i + 1] : partner < i ? i : c->enclosing[partner + 1];
        c->row_end[i] = MIN(c->enclosing[i], last_of_row(c, i));
    }
}

/* The allocated length of a row of single-precision scores. */
PM_INLINE int score_line(const chart *c) { return (c->n / LANES_f32 + 2) * LANES_f32; }

static int open_chart(chart *c, const pm_grammar *grammar, const pm_problem *problem,
                      pm_arena *arena) {
    int n = problem->length, side = grammar->longest_skip + 1;
    pm_arena_reset(arena);
    *c = (chart){.grammar = grammar, .problem = problem, .n = n};
    c->line = ALIGNED(n + side) + 2 * LANES;
    c->ring_line = PAD + ALIGNED(problem->width) + 3 * LANES;
    for (int k = 0; k < 3 * LANES; k++) c->window[k] = k / LANES == 1 ? ONE : ZERO;
    ptrdiff_t *suffix_rows = PM_TAKE(arena, ptrdiff_t, n + 1);
    c->rows = PM_TAKE(arena, ptrdiff_t, n + 1);
    c->enclosing = PM_TAKE(arena, int, n + 1);
    c->row_end = PM_TAKE(arena, int, n + 1);
    c->splits = PM_TAKE(arena, int, n + 2);
    c->tables = PM_TAKE(arena, table, grammar->table_count);
    c->factors = PM_TAKE(arena, factor, grammar->factor_count);
    c->weights = PM_TAKE(arena, N *, grammar->rule_count);
    c->skips = zeros(arena, (size_t)side * c->line);
    c->scales = zeros(arena, c->line);
    c->scratch = zeros(arena, (size_t)side * (side + c->ring_line) + LANES);
    c->partners = PM_TAKE(arena, f32, 5 * score_line(c));
    c->closing = PM_TAKE(arena, f32, (size_t)problem->rank * score_line(c));
    c->scores = PM_TAKE(arena, f32, score_line(c));
    if (arena->failed) return 0;
    for (int i = 0; i <= n; i++) {
        suffix_rows[i] = i - n;
        c->rows[i] = (ptrdiff_t)c->cells + PAD - ALIGNED(i);
        c->cells += (size_t)row_length(c, i);
        c->skips[i] = ONE;
    }
    c->cells += PAD;
    for (int t = 0; t < grammar->table_count; t++) {
        int suffix = grammar->tables[t].suffix;
        N *cells = suffix ? zeros(arena, (size_t)n + 1) : PM_TAKE(arena, N, c->cells);
        if (cells && !suffix) clear(cells + c->cells - PAD, PAD);
        uint8_t *nonzero = PM_TAKE(arena, uint8_t, n + 1);
        if (nonzero) memset(nonzero, 0, (size_t)n + 1);
        c->tables[t] =
            (table){.inside = cells, .rows = suffix ? suffix_rows : c->rows, .nonzero = nonzero};
    }
    c->pairs = PM_TAKE(arena, N, c->cells);
    for (int f = 0; f < grammar->factor_count; f++) lay_out_factor(c, f, arena);
    lay_out_rules(c, arena);
    lay_out_pairs(c, score_line(c));
    find_row_ends(c);
    return !arena->failed;
}
