/* The forward rows, kept for a reader that goes from the last row to the first.
 *
 * A small table is kept whole. A large one keeps a checkpoint every √n rows or so, and computes
 * a block again when the reader comes to it: twice the work, in O(m √n) memory.
 */
#include "sweep.h"

enum { WHOLE_TABLE_BYTES = 24 << 20 };

typedef struct {
    const lattice *lattice;
    int block;        /* rows in a block */
    int base;         /* the first row of the block in memory */
    row *rows;        /* that block */
    row *checkpoints; /* the last row of each block */
} table;

static void fill_block(table *t, int base) {
    const int rest = t->lattice->problem->n + 1 - base, count = rest < t->block ? rest : t->block;
    const row *from = base ? t->checkpoints + base / t->block - 1 : NULL;
    for (int r = 0; r < count; from = t->rows + r++)
        advance_forward(t->lattice, base + r, from, t->rows + r);
    t->base = base;
}

/* Sweep forward, keeping the first `kept` planes of each row. The rows share the other
 * planes, which are right for row n only. */
static int fill_table(table *t, const lattice *g, int kept, pm_arena *arena) {
    const int rows = g->problem->n + 1;
    const size_t width = g->width, plane_bytes = width * sizeof(num);
    const int whole = (size_t)rows * (kept * plane_bytes + sizeof(row)) <= WHOLE_TABLE_BYTES;
    t->lattice = g;
    t->block = whole ? rows : (int)sqrt((double)KEEP_ALL * rows / kept) + 1;
    const int checkpoints = (rows - 1) / t->block;
    t->rows = PM_TAKE(arena, row, t->block);
    t->checkpoints = PM_TAKE(arena, row, checkpoints);
    num *planes = PM_TAKE(arena, num, (size_t)t->block * kept * width);
    row shared = {0};
    take_row(g, &shared, arena);
    for (int c = 0; c < checkpoints && !arena->failed; c++) take_row(g, t->checkpoints + c, arena);
    if (arena->failed) return PM_NO_MEMORY;

    for (int r = 0; r < t->block; r++, planes += kept * width) {
        EACH_PIECE(q) t->rows[r].x[q] = shared.x[q], t->rows[r].y[q] = shared.y[q];
        place_planes(g, t->rows + r, planes, kept);
    }
    for (int c = 0; c < checkpoints; c++) {
        fill_block(t, c * t->block);
        const row *last = t->rows + t->block - 1;
        row *saved = t->checkpoints + c;
        num *memory = saved->m;
        *saved = *last;
        place_planes(g, saved, memory, KEEP_ALL);
        memcpy(saved->m, last->m, plane_bytes);
        EACH_PIECE(q) memcpy(saved->x[q], last->x[q], plane_bytes);
        EACH_PIECE(q) memcpy(saved->y[q], last->y[q], plane_bytes);
    }
    fill_block(t, checkpoints * t->block);
    return PM_OK;
}

/* Row i, which is no later than the last one asked for. */
PM_INLINE row *table_row(table *t, int i) {
    if (i < t->base) fill_block(t, i - i % t->block);
    return t->rows + (i - t->base);
}

/* A path is traced from its end, into the end of its room. It starts at node (i, j). */
PM_INLINE void close_path(const pm_problem *problem, pm_path *path, int i, int j) {
    path->i = i;
    path->j = j;
    memmove(path->steps, path->steps + problem->n + problem->m - path->length, path->length);
}
