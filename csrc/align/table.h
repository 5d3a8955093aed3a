/* The forward rows of a sum, kept for a reader that goes from the last row to the first.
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
    if (from && t->lattice->matches_only) { /* compact rows are advanced in place */
        copy_row(t->lattice, from, t->rows);
        from = t->rows;
    }
    for (int r = 0; r < count; from = t->rows + r++)
        advance_forward(t->lattice, base + r, from, t->rows + r);
    t->base = base;
}

/* Sweep forward, keeping the first `kept` states of each row. The others are right for row n only. */
static int fill_table(table *t, const lattice *g, int kept, pm_arena *arena) {
    const int rows = g->problem->n + 1;
    const int whole = rows * ((size_t)kept * g->width * sizeof(num) + sizeof(row)) <= WHOLE_TABLE_BYTES;
    t->lattice = g;
    t->block = whole ? rows : (int)sqrt((double)KEEP_ALL * rows / kept) + 1;
    const int checkpoints = (rows - 1) / t->block;
    t->rows = take_rows(g, t->block, kept, arena);
    t->checkpoints = take_rows(g, checkpoints, KEEP_ALL, arena);
    if (arena->failed) return PM_NO_MEMORY;
    for (int c = 0; c < checkpoints; c++) {
        fill_block(t, c * t->block);
        copy_row(g, t->rows + t->block - 1, t->checkpoints + c);
    }
    fill_block(t, checkpoints * t->block);
    return PM_OK;
}

/* Row i, which is no later than the last one asked for. */
PM_INLINE row *table_row(table *t, int i) {
    if (i < t->base) fill_block(t, i - i % t->block);
    return t->rows + (i - t->base);
}
