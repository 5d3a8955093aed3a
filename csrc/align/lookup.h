/* The lookup form: a query profile of match scores, and gap scores by place. */
#include "lattice.h"

static void prepare_deletions(const lattice *g, int kind, int gap_class, num *state) {
    const num internal = gap_entry(g, kind, gap_class, PM_DELETE, PM_INTERNAL);
    for (int k = 0; k < g->width; k++) state[k] = internal;
    for (int end = 0, j = g->columns; end < 2; end++, j = 0) {
        const int place = pm_place(g->problem, g->origin + j, g->problem->m);
        set_cell(g, state, j, gap_entry(g, kind, gap_class, PM_DELETE, place));
    }
}

/* Column 0 and the columns past m hold the wildcard, which a global path never matches there. A
 * local path could, so for it they are forbidden: column 0 only if a path can start there, since
 * two minus infinities would wrap round. */
static void prepare_profile(lattice *g) {
    const int letters = g->scoring->letters, m = g->columns, width = g->width;
    for (int k = 0; k < width; k++) {
        uint8_t column[LANES];
        for (int lane = 0, j = k; lane < LANES; lane++, j += width)
            column[lane] = g->origin + j >= 1 && j <= m ? g->problem->b[g->origin + j - 1] : letters - 1;
        expand(g->scoring->table[TYPE], letters, column, g->profile + k, width);
    }
    if (MAXIMUM && sizeof(real) == 8)
        for (int k = 0; k < letters * width; k++) g->profile[k] = on_grid(g, g->profile[k]);
    const num forbidden = zero();
    for (int j = g->open_start && !g->origin ? 0 : m + 1; g->scoring->local && j < width * LANES; j = j ? j + 1 : m + 1)
        for (int x = 0, k = j % width, lane = j / width; x < letters; x++)
            put(g->profile + x * width + k, lane, get(&forbidden, 0));
}

static int prepare_lookup(lattice *g, pm_arena *arena) {
    g->profile = PM_TAKE(arena, num, (size_t)g->scoring->letters * g->width);
    g->reference_row = PM_TAKE(arena, num, g->width);
    if (arena->failed) return PM_NO_MEMORY;
    EACH_CLASS(q) {
        prepare_deletions(g, PM_OPEN, q, g->delete[q].open);
        prepare_deletions(g, PM_EXTEND, q, g->delete[q].extend);
        if (!MAXIMUM) prepare_deletions(g, PM_RATIO, q, g->delete[q].ratio);
        for (int place = 0; place < 3; place++)
            prepare_insertion(&g->insert[place][q], gap_entry(g, PM_OPEN, q, PM_INSERT, place),
                              gap_entry(g, PM_EXTEND, q, PM_INSERT, place),
                              gap_entry(g, PM_RATIO, q, PM_INSERT, place), g->width);
    }
    prepare_profile(g);
    return PM_OK;
}
