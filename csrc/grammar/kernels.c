/* The entry point, which widens a sum whose numbers run out of range. */
#include <math.h>

#include "grammar.h"

pm_parser PM_VARIANT(pm_parse_max_single), PM_VARIANT(pm_parse_max_double),
    PM_VARIANT(pm_parse_single), PM_VARIANT(pm_parse_double), PM_VARIANT(pm_parse_dual),
    PM_VARIANT(pm_parse_logs);

static int parse(const pm_grammar *grammar, const pm_problem *problem, pm_results *out,
                 pm_arena *arena, int *semiring) {
    static pm_parser *const parsers[] = {
        PM_VARIANT(pm_parse_max_single), PM_VARIANT(pm_parse_max_double),
        PM_VARIANT(pm_parse_single),     PM_VARIANT(pm_parse_double),
        PM_VARIANT(pm_parse_dual),       PM_VARIANT(pm_parse_logs)};
    for (;; *semiring = *semiring == PM_SINGLE ? PM_DOUBLE : PM_LOGS) {
        int status = parsers[*semiring](grammar, problem, out, arena);
        if (status != PM_OUT_OF_RANGE || *semiring == PM_LOGS) return status;
        pm_arena_trim(arena, 0);
        if (out->total == -INFINITY) { /* either an underflow, or no parse at all */
            pm_results best = {0};
            status = parsers[PM_MAX_SINGLE](grammar, problem, &best, arena);
            if (status != PM_PARSED || best.total == -INFINITY) return status;
            pm_arena_trim(arena, 0);
        }
    }
}

const pm_grammar_kernels PM_VARIANT(pm_grammar) = {parse};
