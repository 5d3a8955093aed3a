/* Exact draws: walk back from (n, m), and choose the step into each node in proportion to its
 * forward sum times the step out. All draws cross a row together, so the table is read once. */
#include "random.h"

typedef struct {
    int j, next; /* the column, and the step out of it */
    uint64_t random;
} walker;

static int draw_step(const lattice *g, const row *r, int i, walker *w) {
    const int j = w->j;
    if (!i || !j) return i ? PM_DELETE : PM_INSERT;
    num m = spread(cell(g, r->m, j)), x = spread(cell(g, r->x, j)), y = spread(cell(g, r->y, j));
    if (w->next == PM_DELETE) x = times(x, spread(cell(g, g->ratio, j)));
    if (w->next == PM_INSERT) y = times(y, insertion_of(g, i)->ratio);
    const num share = inverse(plus(plus(m, x), y));
    const double u = pm_uniform(&w->random) - plain(times(m, share))[0];
    return u < 0 ? PM_MATCH : u < plain(times(x, share))[0] ? PM_DELETE : PM_INSERT;
}

static int draw_paths(const lattice *g, table *t, const pm_sum *job, pm_arena *arena) {
    const int n = g->problem->n, m = g->problem->m;
    walker *walkers = PM_TAKE(arena, walker, job->draws);
    if (!walkers) return PM_NO_MEMORY;
    uint64_t seeds = job->seed;
    for (int d = 0; d < job->draws; d++) {
        walkers[d] = (walker){m, PM_MATCH, (uint64_t)(pm_uniform(&seeds) * 0x1p53)};
        job->paths[d].length = 0;
    }
    for (int i = n; i >= 0; i--) {
        row *r = table_row(t, i);
        settle(g, 0, i, r);
        for (int d = 0; d < job->draws; d++) {
            walker *w = walkers + d;
            pm_path *path = job->paths + d;
            while (i || w->j) {
                w->next = draw_step(g, r, i, w);
                path->steps[n + m - ++path->length] = (uint8_t)w->next;
                w->j -= w->next != PM_DELETE;
                if (w->next != PM_INSERT) break;
            }
        }
    }
    for (int d = 0; d < job->draws; d++) close_path(g->problem, job->paths + d);
    return PM_OK;
}
