/* The states M and X of a maximum, kept for a traceback, which moves only up and to the left.
 *
 * A small table is one tile. For a large one, the forward sweep runs in place, and keeps a row
 * every `block` rows and what enters each lane from the left. A tile is then one lane's columns by
 * one block, and only the tiles that the path crosses are computed again: about a tenth of them.
 */
#include "sweep.h"

enum { WHOLE_TILE_BYTES = 4 << 20 };

typedef struct {
    const lattice *whole;
    lattice window;   /* the columns of the tile */
    int base;         /* its first row */
    row *rows;        /* its rows */
    row *last;        /* row n of the whole lattice */
    int block;
    row *checkpoints; /* the rows 0, block, 2 block, ...; NULL if there is one tile */
    num *edges;
} tiling;

static int sweep_tiles(tiling *t, const lattice *g, pm_arena *arena) {
    const int n = g->problem->n;
    const size_t row_bytes = KEEP_M_X * g->width * sizeof(num) + sizeof(row);
    t->whole = g;
    if ((n + 1) * row_bytes <= WHOLE_TILE_BYTES) {
        t->window = *g;
        if (!(t->rows = take_rows(g, n + 1, KEEP_M_X, arena))) return PM_NO_MEMORY;
        for (int i = 0; i <= n; i++) advance_forward(g, i, t->rows + i - !!i, t->rows + i);
        t->last = t->rows + n;
        return PM_OK;
    }
    t->block = (int)sqrt(4.0 * n) + 1;
    t->base = t->window.origin = INT32_MAX;
    t->checkpoints = take_rows(g, n / t->block + 1, KEEP_ALL, arena);
    t->edges = PM_TAKE(arena, num, (size_t)(n + 1) * EDGE);
    row *r = t->last = take_rows(g, 1, KEEP_ALL, arena);
    if (arena->failed) return PM_NO_MEMORY;
    for (int i = 0; i <= n; i++) {
        advance_forward(g, i, r, r);
        t->edges[(size_t)i * EDGE + CLASSES] = r->diagonal;
        EACH_CLASS(q) t->edges[(size_t)i * EDGE + q] = r->carry[q];
        if (i % t->block) continue;
        copy_row(g, r, t->checkpoints + i / t->block);
        apply_carry(g, 0, i, t->checkpoints + i / t->block);
    }
    return PM_OK;
}

/* The state M of row i, across the whole lattice. This overwrites `last`. */
static const num *whole_matches(tiling *t, int i) {
    if (!t->checkpoints) return t->rows[i].m;
    copy_row(t->whole, t->checkpoints + i / t->block, t->last);
    for (int r = i - i % t->block + 1; r <= i; r++) advance_forward(t->whole, r, t->last, t->last);
    return t->last->m;
}

/* Copy the window's columns of a state. Its padding repeats the last, and so stays finite. */
static void narrow(const tiling *t, const num *from, num *to) {
    const lattice *w = &t->window;
    for (int lane = 0, j = 0; lane < LANES; lane++)
        for (int k = 0; k < w->width; k++, j += j < w->columns)
            put(to + k, lane, get(from + j, w->lane));
}

/* Compute the tile that holds node (i, j), as far as that node. */
static int fill_tile(tiling *t, int i, int j, pm_arena *arena) {
    const lattice *g = t->whole;
    lattice *w = &t->window;
    if (j < w->origin) {
        const int lane = j / g->width;
        if (prepare_window(w, g->scoring, g->problem, lane * g->width, j, arena)) return PM_NO_MEMORY;
        w->lane = lane;
        w->edges = lane ? t->edges : NULL;
        if (!t->rows) t->rows = take_rows(&(lattice){.width = g->width / LANES + 1}, t->block, KEEP_M_X, arena);
        if (!t->rows) return PM_NO_MEMORY;
    }
    const row *top = t->checkpoints + i / t->block;
    t->base = i - i % t->block;
    narrow(t, top->m, t->rows->m);
    EACH_CLASS(q) {
        narrow(t, top->x[q], t->rows->x[q]);
        narrow(t, top->y[q], t->rows->y[q]);
        t->rows->carry[q] = zero();
    }
    t->rows->restart = top->restart, t->rows->matches = top->matches;
    for (int r = 1; r <= i - t->base; r++) advance_forward(w, t->base + r, t->rows + r - 1, t->rows + r);
    return PM_OK;
}
