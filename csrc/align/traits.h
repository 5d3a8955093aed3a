/* What the letters' traits add to a lattice: a score for each cell, and for each site of a gap. */

enum { TILE_ROWS = 6, ALL_CELLS_BYTES = 16 << 20 };

/* A bound on what the traits add to any one part. */
static double largest_from_traits(const pm_scoring *scoring, const pm_problem *problem) {
    const int rank = scoring->rank, lengths[2] = {problem->n, problem->m};
    double squares[2] = {0, 0}, extra = 0;
    for (int side = 0; side < 2; side++)
        for (int i = problem->first ? 0 : -1; i < lengths[side]; i++) {
            const float *traits = problem->traits[side] + i * pm_trait_count(scoring);
            float sums[4] = {0};
            for (int r = 0; r < rank; r += 4)
                for (int k = 0; k < 4; k++) sums[k] += traits[r + k] * traits[r + k];
            const double square = sums[0] + sums[1] + sums[2] + sums[3];
            if (square > squares[side]) squares[side] = square;
            for (int k = 0; k < PM_SITE + PIECES; k++)
                if (fabs(traits[rank + k]) > extra) extra = fabs(traits[rank + k]);
        }
    return sqrt(squares[0] * squares[1]) + 2 * extra;
}

/* The site scores of the lines first, first + stride, ..., one in each lane; 0 along an edge. */
PM_INLINE vreal sites(const lattice *g, int side, int piece, int first, int stride) {
    const int lines = side ? g->problem->m : g->problem->n;
    vreal scores = {0};
    for (int lane = 0, line = first; lane < LANES && line <= lines; lane++, line += stride)
        if (pm_place(g->problem, line, lines) == PM_INTERNAL)
            scores[lane] = g->problem->traits[side][pm_site(g->scoring, line, piece)];
    return scores;
}

static int prepare_traits(lattice *g, pm_arena *arena) {
    const int n = g->problem->n, m = g->columns, width = g->width, rank = g->scoring->rank;
    const size_t columns = (size_t)(width + 1) / 2 * 2 * (rank + 1);
    cell_cache *cache = g->cells = PM_TAKE(arena, cell_cache, 1);
    if (!cache) return PM_NO_MEMORY;
    const int all = m == g->problem->m && (size_t)n * width * sizeof(num) <= ALL_CELLS_BYTES;
    cache->rows = (all ? n / TILE_ROWS + 1 : 2) * TILE_ROWS;
    cache->first = -cache->rows;
    cache->scores = PM_TAKE(arena, num, (size_t)cache->rows * width);
    cache->columns = PM_TAKE(arena, vreal, columns);
    g->row_gaps = PM_TAKE(arena, num, (n / LANES + 1) * PIECES * 2);
    if (arena->failed) return PM_NO_MEMORY;

    memset(cache->columns, 0, columns * sizeof(vreal));
    for (int k = 0; k < width; k++)
        for (int lane = !k && !g->origin, j = k + lane * width; j <= m; lane++, j += width) {
            const float *traits = g->problem->traits[1] + (g->origin + j - 1) * pm_trait_count(g->scoring);
            real *to = (real *)(cache->columns + (size_t)(k / 2) * 2 * (rank + 1) + k % 2) + lane;
            for (int r = 0; r <= rank; r++) to[r * 2 * LANES] = traits[r];
        }
    EACH_PIECE(q) {
        const deletion *gap = g->delete + q;
        for (int k = 0; k < width; k++) {
            const vreal site = sites(g, 1, q, g->origin + k, width);
            gap->open[k] = times(gap->open[k], on_grid(g, from_score(site)));
            if (!MAXIMUM) gap->ratio[k] = times(gap->ratio[k], from_score(-site));
        }
        for (int k = 0; k <= n / LANES; k++) {
            const vreal site = sites(g, 0, q, k * LANES, 1);
            g->row_gaps[(k * PIECES + q) * 2] = on_grid(g, from_score(site));
            g->row_gaps[(k * PIECES + q) * 2 + 1] = from_score(-site);
        }
    }
    return PM_OK;
}

/* Fill the cache from letter `first` of a: a matrix product, in tiles that stay in registers. */
static void fill_cells(const lattice *g, int first) {
    cell_cache *cache = g->cells;
    const int n = g->problem->n, width = g->width, rank = g->scoring->rank;
    cache->first = first;
    for (int top = first; top < first + cache->rows && top < n; top += TILE_ROWS) {
        real rows[PM_MAX_RANK + 1][TILE_ROWS];
        const num *profile[TILE_ROWS];
        for (int t = 0; t < TILE_ROWS; t++) {
            const int i = top + t < n ? top + t : n - 1;
            const float *traits = g->problem->traits[0] + i * pm_trait_count(g->scoring);
            for (int r = 0; r <= rank; r++) rows[r][t] = traits[r];
            profile[t] = g->profile + (size_t)g->problem->a[i] * width;
        }
        num *out = cache->scores + (size_t)(top - first) * width;
        const vreal *columns = cache->columns;
        for (int k = 0; k < width; k += 2, columns += 2 * (rank + 1)) {
            vreal sums[TILE_ROWS][2];
            for (int t = 0; t < TILE_ROWS; t++)
                for (int c = 0; c < 2; c++) sums[t][c] = columns[2 * rank + c] + rows[rank][t];
            for (int r = 0; r < rank; r++)
                for (int t = 0; t < TILE_ROWS; t++)
                    for (int c = 0; c < 2; c++) sums[t][c] += columns[2 * r + c] * rows[r][t];
            for (int c = 0; c < 2; c++)
                for (int t = 0; t < TILE_ROWS; t++)
                    if (k + c < width) out[(size_t)t * width + k + c].part[VALUE] = sums[t][c];
        }
        for (int t = 0; t < TILE_ROWS; t++, out += width)
            for (int k = 0; k < width; k++)
                out[k] = times(profile[t][k], on_grid(g, from_score(out[k].part[VALUE])));
    }
}

PM_INLINE const num *cell_scores(const lattice *g, int i) {
    const cell_cache *cache = g->cells;
    if (i < cache->first || i >= cache->first + cache->rows) fill_cells(g, i - i % cache->rows);
    return cache->scores + (size_t)(i - cache->first) * g->width;
}
