/* The entry points, and the widening of a sum whose numbers run out of range. */
#include <math.h>

#include "grammar.h"

pm_parser PM_VARIANT(pm_parse_best), PM_VARIANT(pm_parse_single), PM_VARIANT(pm_parse_double),
    PM_VARIANT(pm_parse_dual), PM_VARIANT(pm_parse_logs);

static int sum(const pm_program *program, const pm_strand *strand, pm_parses *out, pm_arena *arena,
               int *numbers) {
    static pm_parser *const parsers[] = {PM_VARIANT(pm_parse_single), PM_VARIANT(pm_parse_double),
                                         PM_VARIANT(pm_parse_dual), PM_VARIANT(pm_parse_logs)};
    for (;; *numbers = *numbers == PM_SINGLE ? PM_DOUBLE : PM_LOGS) {
        int status = parsers[*numbers](program, strand, out, arena);
        if (status != PM_OUT_OF_RANGE || *numbers == PM_LOGS) return status;
        pm_arena_trim(arena, 0);
        if (out->total == -INFINITY) { /* either an underflow, or no parse at all */
            pm_parses best = {0};
            status = PM_VARIANT(pm_parse_best)(program, strand, &best, arena);
            if (status != PM_PARSED || best.total == -INFINITY) return status;
            pm_arena_trim(arena, 0);
        }
    }
}

const pm_grammar_kernels PM_VARIANT(pm_grammar) = {PM_VARIANT(pm_parse_best), sum};
