/* Lay out a problem's scores, whatever their form, and give them to a sweep row by row. */
#if DENSE
#include "dense.h"
#define prepare_form prepare_dense
#elif EMBEDDINGS
#include "embeddings.h"
#define prepare_form prepare_embeddings
#else
#include "lookup.h"
#define prepare_form prepare_lookup
#endif

enum { ALL_CELLS_BYTES = 16 << 20 };

/* Lay out the columns from `first` to `last`. */
static int prepare_window(lattice *g, const pm_scoring *scoring, const pm_problem *problem,
                          int first, int last, pm_arena *arena) {
    g->scoring = scoring;
    g->problem = problem;
    g->origin = first, g->columns = last - first, g->edges = NULL, g->matches_only = 0;
    g->width = g->columns / LANES + 1;
    g->end_vector = g->columns % g->width;
    g->open_start = scoring->local && problem->first;
    g->open_end = scoring->local && problem->last;
    if (MAXIMUM && sizeof(real) == 8)
        g->rounder = ldexp(1.5, ilogb(scoring->largest * (problem->n + problem->m + 64) + 1e-300) + 3);
    EACH_CLASS(q) {
        g->delete[q].open = PM_TAKE(arena, num, g->width);
        g->delete[q].extend = PM_TAKE(arena, num, g->width);
        g->delete[q].ratio = MAXIMUM ? NULL : PM_TAKE(arena, num, g->width);
    }
    if (EMBEDDINGS || DENSE) {
        const size_t rows = problem->n + TILE_ROWS;
        const int all = g->columns == problem->m && rows * g->width * sizeof(num) <= ALL_CELLS_BYTES;
        if (!(g->cells = PM_TAKE(arena, cell_cache, 1))) return PM_NO_MEMORY;
        *g->cells = (cell_cache){PM_TAKE(arena, num, (all ? rows : TILE_ROWS) * g->width), 0, 0, all};
    }
    return prepare_form(g, arena);
}

static int prepare_lattice(lattice *g, const pm_scoring *scoring, const pm_problem *problem,
                           pm_arena *arena) {
    return prepare_window(g, scoring, problem, 0, problem->m, arena);
}

/* The scores of the matches that end in row i. They hold until the next call. The first sweep asks
 * for the rows in order. */
PM_INLINE const num *match_scores(const lattice *g, int i) {
#if EMBEDDINGS || DENSE
    cell_cache *cache = g->cells;
    if (i <= cache->first || i > cache->stop) {
        const int top = (i - 1) / TILE_ROWS * TILE_ROWS;
        cache->first = cache->keeps_all ? 0 : top, cache->stop = top + TILE_ROWS;
        fill_cells(g, top, cache->scores + (size_t)(top - cache->first) * g->width);
    }
    const num *scores = cache->scores + (size_t)(i - 1 - cache->first) * g->width;
#else
    const num *scores = g->profile + (size_t)g->problem->a[i - 1] * g->width;
#endif
    if (DENSE || !g->problem->reference) return scores;
    const int partner = g->problem->reference[i - 1], j = partner - g->origin;
    if (!partner || j < 0 || j > g->columns) return scores;
    memcpy(g->reference_row, scores, g->width * sizeof(num));
    set_cell(g, g->reference_row, j, times(cell(g, scores, j), entry(g, pm_reference_part(g->scoring))));
    return g->reference_row;
}
