/* The parser, written once over a semiring.
 *
 * A source file defines the semiring and includes this: numbers N, vectors V of LANES of them,
 * ZERO, ONE, sums and products of both, and conversions. BEST says that a sum takes its largest
 * term, and SCALED that numbers are odds, which are rescaled to stay in range.
 */
#include <fenv.h>
#include <stddef.h>

#include "grammar.h"
#include "random.h"

#include "chart.h"
#include "terms.h"

#include "inside.h"
#include "trace.h"

#if BEST

static int parse(chart *c, pm_results *out, pm_arena *arena) {
    fill_inside(c);
    out->total = logarithm(inside(c, 0, 0)[c->n]);
    if (out->total == -INFINITY || !out->partners) return PM_PARSED;
    return trace_parses(c, 1, out, arena);
}

#else

#include "outside.h"

static int out_of_range(void) { return SCALED && fetestexcept(FE_OVERFLOW | FE_INVALID); }

static int parse(chart *c, pm_results *out, pm_arena *arena) {
    fill_inside(c);
    N whole = inside(c, 0, 0)[c->n];
    out->total = logarithm(whole) + c->exponent * log(2);
    if (is_zero(whole)) return SCALED ? PM_OUT_OF_RANGE : PM_PARSED;
    if (out_of_range() || !isfinite(out->total)) return PM_OUT_OF_RANGE;
    out->expected = derivative(mul(whole, number(-logarithm(whole), to_odds(inverse(whole)), 0)));
    int counting = out->counts || out->part_covariances;
    if (!open_outside(c, counting, arena)) return PM_NO_MEMORY;
    fill_outside(c, counting, out);
    if (out_of_range()) return PM_OUT_OF_RANGE;
    if (counting) report_parts(c, out);
    return trace_parses(c, out->samples, out, arena);
}

#endif

int PM_VARIANT(PARSER)(const pm_grammar *grammar, const pm_problem *problem, pm_results *out,
                       pm_arena *arena) {
    chart c;
    unsigned before = pm_flush_subnormals();
    feclearexcept(FE_OVERFLOW | FE_INVALID);
    int status = open_chart(&c, grammar, problem, arena) ? parse(&c, out, arena) : PM_NO_MEMORY;
    feclearexcept(FE_OVERFLOW | FE_INVALID);
    pm_restore_subnormals(before);
    return status;
}
