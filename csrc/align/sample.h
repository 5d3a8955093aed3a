/* Exact draws: walk back from the end, and choose the step into each node in proportion to its
 * forward sum times the step out. All draws cross a row together, so the table is read once. */
#include "random.h"

enum { UNPLACED = -1, FINISHED = -2 };

typedef struct {
    int j;           /* the column; a local draw is UNPLACED until it comes to its last match */
    int next, gap_class; /* the step out of the node */
    uint64_t random;
} walker;

PM_INLINE double share(num part, num whole) { return plain(times(part, inverse(whole)))[0]; }

/* Choose the step into a node, or return 0 if a local path starts there. */
static int draw_step(const lattice *g, const row *r, int i, walker *w) {
    const int j = w->j;
    num options[2 * CLASSES + 2] = {cell(g, r->m, j)};
    EACH_CLASS(q) {
        num x = cell(g, r->x[q], j), y = cell(g, r->y[q], j);
        if (w->next == PM_DELETE) x = q == w->gap_class ? times(x, cell(g, g->delete[q].ratio, j)) : zero();
        if (w->next == PM_INSERT) y = q == w->gap_class ? times(y, insertion_score(g, PM_RATIO, q, i)) : zero();
        options[1 + q] = i ? x : zero();
        options[1 + CLASSES + q] = j ? y : zero();
    }
    if (!i || !j) options[0] = zero(); /* which the floor has filled */
    options[2 * CLASSES + 1] = w->next == PM_MATCH ? r->restart : zero();
    num total = zero();
    for (int s = 0; s < 2 * CLASSES + 2; s++) total = plus(total, options[s]);
    double u = pm_uniform(&w->random);
    int chosen = 2 * CLASSES + 1;
    for (int s = 0; s < 2 * CLASSES + 2 && u >= 0; s++) {
        const double p = share(options[s], total);
        if (p > 0) chosen = s, u -= p;
    }
    w->next = !chosen ? PM_MATCH : chosen <= CLASSES ? PM_DELETE : PM_INSERT;
    w->gap_class = (chosen + CLASSES - 1) % CLASSES;
    return chosen <= 2 * CLASSES;
}

/* Let a local draw that ends in no later row end in this one, with the right chance. */
static void draw_end(const lattice *g, const row *r, num here, num so_far, walker *w) {
    if (pm_uniform(&w->random) >= share(here, so_far)) return;
    double u = pm_uniform(&w->random);
    for (w->j = 1; w->j < g->problem->m && (u -= share(cell(g, r->m, w->j), here)) >= 0;) w->j++;
}

static int draw_paths(const lattice *g, table *t, const pm_sum *job, pm_arena *arena) {
    const int n = g->problem->n, m = g->problem->m, local = g->scoring->local;
    walker *walkers = PM_TAKE(arena, walker, job->draws);
    if (!walkers) return PM_NO_MEMORY;
    uint64_t seeds = job->seed;
    for (int d = 0; d < job->draws; d++) {
        const uint64_t seed = (uint64_t)(pm_uniform(&seeds) * 0x1p53);
        walkers[d] = (walker){local ? UNPLACED : m, PM_MATCH, 0, seed};
        job->paths[d].length = job->paths[d].i = job->paths[d].j = 0;
    }
    for (int i = n; i >= 0; i--) {
        row *r = table_row(t, i);
        apply_carry(g, 0, i, r);
        num here = zero(), so_far = plus(folded(r->matches), r->restart);
        for (int k = 0; local && k < g->width; k++) here = plus(here, r->m[k]);
        here = folded(here);
        for (int d = 0; d < job->draws; d++) {
            walker *w = walkers + d;
            pm_path *path = job->paths + d;
            if (w->j == UNPLACED && i) draw_end(g, r, here, so_far, w);
            while (w->j >= 0) {
                const int placed_now = local && !path->length;
                if (!placed_now && (!(i || w->j) || !draw_step(g, r, i, w))) {
                    close_path(g->problem, path, i, w->j);
                    w->j = FINISHED;
                    break;
                }
                path->steps[n + m - ++path->length] = (uint8_t)w->next;
                w->j -= w->next != PM_DELETE;
                if (w->next != PM_INSERT) break;
            }
        }
    }
    return PM_OK;
}
