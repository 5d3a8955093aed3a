/* The best path of one pair, and with lanes.h the best scores of many. */
#define MAXIMUM 1

#include "instances.h"
#include "tiles.h"

#define IN_LANES (!DENSE && (SINGLE || !EMBEDDINGS))
#if IN_LANES
#include "lanes.h"
#endif

/* A column, and where it lies in a striped row. */
typedef struct { int j, k, lane; } column;

PM_INLINE double at(const num *state, column c) { return get(state + c.k, c.lane).part[0]; }
PM_INLINE double value(num x) { return x.part[0][0]; }

PM_INLINE int is_among(double x, const double wanted[CLASSES]) {
    return x == wanted[0] || x == wanted[CLASSES - 1];
}

/* Walk back from the end, with the score that the path so far must have. The step into a node is
 * a match if that gives the score, else a deletion if that does, and else an insertion: which is
 * the rule for ties, and spares the table the state Y. Within an insertion the gap class is not
 * known yet, so there is a wanted score for each.
 */
static int trace(tiling *t, double top, pm_path *path, pm_arena *arena) {
    const lattice *g = t->whole;
    const pm_problem *problem = g->problem;
    uint8_t *end = path->steps + problem->n + problem->m, *step = end;
    int i = problem->n, j = problem->m, out = PM_MATCH, gap_class = 0;
    if (g->open_end && (top > 0 || !g->open_start)) {
        const num *peak = whole_matches(t, i = t->last->peak);
        column c = {0, 0, 0};
        for (; at(peak, c) != top; c.j++)
            if (++c.k == g->width) c.k = 0, c.lane++;
        j = c.j;
    } else if (g->open_end) {
        i = j = 0;
    }
    column c = {j, j % g->width, j / g->width};
    g = &t->window;
    double wanted[CLASSES], extended = 0; /* the latter is of X, if the deletion goes on */
    EACH_CLASS(q) wanted[q] = top;
    while ((i || c.j) && !(t->whole->open_start && out == PM_MATCH && wanted[0] == 0)) {
        if (i < t->base || c.j < g->origin) {
            if (fill_tile(t, i, c.j, arena)) return PM_NO_MEMORY;
            c.k = (c.j - g->origin) % g->width, c.lane = (c.j - g->origin) / g->width;
        }
        const row *r = t->rows + (i - t->base);
        int deleting = -1;
        if (is_among(at(r->m, c), wanted)) {
            *--step = out = PM_MATCH;
            const double before = at(r->m, c) - at(match_scores(g, i--), c);
            EACH_CLASS(q) wanted[q] = before;
        } else {
            EACH_CLASS(q) {
                const double x = at(r->x[q], c);
                if (out == PM_DELETE ? q == gap_class && x == extended : is_among(x, wanted)) deleting = q;
            }
            if (deleting >= 0) {
                *--step = out = PM_DELETE;
                const double x = at(r->x[gap_class = deleting], c);
                EACH_CLASS(q) wanted[q] = x - at(g->delete[gap_class].open, c);
                extended = x - at(g->delete[gap_class].extend, c);
                i--;
                continue;
            }
            EACH_CLASS(q) {
                const num extend = insertion_of(g, i)[q].extend;
                wanted[q] -= value(out == PM_INSERT ? extend : insertion_score(g, PM_OPEN, q, i));
            }
            *--step = out = PM_INSERT;
        }
        c.j--;
        if (c.k-- == 0) c.k = g->width - 1, c.lane--;
    }
    path->length = (int)(end - step);
    close_path(problem, path, i, c.j);
    return PM_OK;
}

static int best_of_pair(const pm_scoring *scoring, const pm_problem *problem, pm_path *path,
                        double *top, pm_arena *arena) {
    lattice g;
    tiling t = {0};
    if (prepare_lattice(&g, scoring, problem, arena)) return PM_NO_MEMORY;
    if (path) {
        if (sweep_tiles(&t, &g, arena)) return PM_NO_MEMORY;
    } else {
        if (!(t.last = take_rows(&g, 1, KEEP_ALL, arena))) return PM_NO_MEMORY;
        for (int i = 0; i <= problem->n; i++) advance_forward(&g, i, t.last, t.last);
    }
    if ((*top = value(all_paths(&g, t.last))) < -1e290) return PM_IMPOSSIBLE;
    return path ? trace(&t, *top, path, arena) : PM_OK;
}

#if IN_LANES
const pm_maximum PM_VARIANT(NAME) = {LANES, best_of_pair, best_of_group};
#else
const pm_maximum PM_VARIANT(NAME) = {0, best_of_pair, NULL};
#endif
