/* The embeddings form: what the residues add to the lookup, for each cell and for each gap. */
#include "lookup.h"
#include "product.h"

/* The gap-open scores of the lines first, first + stride, ..., one in each lane; 0 along an edge. */
PM_INLINE vscore gap_sites(const lattice *g, int side, int gap_class, int first, int stride) {
    const int lines = side ? g->problem->m : g->problem->n;
    vscore scores = {0};
    for (int lane = 0, line = first; lane < LANES && line <= lines; lane++, line += stride)
        if (pm_place(g->problem, line, lines) == PM_INTERNAL)
            scores[lane] = g->problem->residues[side][pm_gap_site(g->scoring, line, gap_class)];
    return scores * score_scale(g->scoring);
}

static __attribute__((noinline)) int prepare_embeddings(lattice *g, pm_arena *arena) {
    const int n = g->problem->n, width = g->width;
    g->embedded = take_embedded(g->scoring, width, arena);
    g->gap_sites = PM_TAKE(arena, num, (n / LANES + 1) * CLASSES * 2);
    if (prepare_lookup(g, arena)) return PM_NO_MEMORY;
    const ptrdiff_t size = pm_residue_size(g->scoring);
    const score scale = score_scale(g->scoring);
    for (int k = 0; k < width; k++)
        for (int lane = !k && !g->origin, j = k + lane * width; j <= g->columns; lane++, j += width)
            put_residue(g->scoring->rank, scale, g->embedded, k, lane,
                        g->problem->residues[1] + (g->origin + j - 1) * size);
    EACH_CLASS(q) {
        const deletion *gap = g->delete + q;
        for (int k = 0; k < width; k++) {
            const vscore site = gap_sites(g, 1, q, g->origin + k, width);
            gap->open[k] = times(gap->open[k], on_grid(g, from_score(site)));
            if (!MAXIMUM) gap->ratio[k] = times(gap->ratio[k], from_score(-site));
        }
        for (int k = 0; k <= n / LANES; k++) {
            const vscore site = gap_sites(g, 0, q, k * LANES, 1);
            g->gap_sites[(k * CLASSES + q) * 2] = on_grid(g, from_score(site));
            g->gap_sites[(k * CLASSES + q) * 2 + 1] = from_score(-site);
        }
    }
    return PM_OK;
}

/* Write the match scores of TILE_ROWS residues of a, from `top` on. */
static void fill_cells(const lattice *g, int top, num *out) {
    const int n = g->problem->n, rank = g->scoring->rank;
    const ptrdiff_t width = g->width;
    const vscore *embedded = g->embedded;
    tile_rows rows;
    take_tile(&rows, g->scoring, score_scale(g->scoring), g->problem->residues[0], top, n);
    for (ptrdiff_t k = 0; k < width; k += 2) {
        vscore sums[TILE_ROWS][2];
        multiply_tile(rank, &rows, embedded, k, sums);
        for (int c = 0; c < 2; c++)
            for (int t = 0; t < TILE_ROWS; t++)
                if (k + c < width) *(vscore *)(out + t * width + k + c) = sums[t][c];
    }
    for (int i = top; i < top + TILE_ROWS && i < n; i++, out += width) {
        const num *profile = g->profile + g->problem->a[i] * width;
        for (ptrdiff_t k = 0; k < width; k++)
            out[k] = times(profile[k], on_grid(g, from_score(*(vscore *)(out + k))));
    }
}
