/* The best path of one pair, and with lanes.h the best scores of many. */
#define MAXIMUM 1
#define WIDE 0
#define TANGENT 0

#include "instances.h"
#include "table.h"

#include "lanes.h"

PM_INLINE real at(const num *plane, int k, int lane) { return get(plane + k, lane).part[0]; }

/* Walk back from (n, m), with the score that the path so far must have. The step into a node is
 * a match if that gives the score, else a deletion if that does, and else an insertion: which is
 * the rule for ties, and spares the table its third plane.
 */
static void trace(const lattice *g, table *t, real need, pm_path *path) {
    const pm_problem *problem = g->problem;
    const int width = g->width;
    uint8_t *end = path->steps + problem->n + problem->m, *step = end;
    int i = problem->n, j = problem->m, k = j % width, lane = j / width;
    real after[3] = {0, 0, 0}; /* what the step out of the node adds, by the step into it */
    while (i || j) {
        const row *r = table_row(t, i);
        if (at(r->m, k, lane) + after[PM_MATCH] == need) {
            *--step = PM_MATCH;
            need = at(r->m, k, lane) - at(match_scores(g, i), k, lane);
            after[PM_MATCH] = after[PM_DELETE] = after[PM_INSERT] = 0;
            i--;
        } else if (at(r->x, k, lane) + after[PM_DELETE] == need) {
            *--step = PM_DELETE;
            need = at(r->x, k, lane);
            after[PM_MATCH] = after[PM_INSERT] = at(g->open, k, lane);
            after[PM_DELETE] = at(g->extend, k, lane);
            i--;
            continue;
        } else {
            *--step = PM_INSERT;
            need -= after[PM_INSERT];
            after[PM_MATCH] = after[PM_DELETE] = at(&insertion_of(g, i)->open, 0, 0);
            after[PM_INSERT] = at(&insertion_of(g, i)->extend, 0, 0);
        }
        j--;
        if (k-- == 0) k = width - 1, lane--;
    }
    path->length = (int)(end - step);
    close_path(problem, path);
}

static int best_of_pair(const pm_scoring *scoring, const pm_problem *problem, pm_path *path,
                        double *score, pm_arena *arena) {
    lattice g;
    table t;
    row only = {0}, *last = &only;
    if (prepare_lattice(&g, scoring, problem, arena)) return PM_NO_MEMORY;
    if (path) {
        if (fill_table(&t, &g, 2, arena)) return PM_NO_MEMORY;
        last = table_row(&t, problem->n);
    } else {
        take_row(&g, last, arena);
        if (arena->failed) return PM_NO_MEMORY;
        for (int i = 0; i <= problem->n; i++) advance_forward(&g, i, last, last);
    }
    const real top = reaching(&g, problem->n, last, problem->m).part[0][0];
    if (path) trace(&g, &t, top, path);
    *score = top;
    return PM_OK;
}

const pm_maximum PM_VARIANT(NAME) = {LANES, best_of_pair, best_of_group};
