/* The parser, written once over a system of numbers.
 *
 * A source file defines the system and includes this: numbers N, vectors V of LANES of them,
 * ZERO, ONE, sums and products of both, and conversions. BEST says that a sum picks a term, and
 * SCALED that numbers are odds, which must be kept in range.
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

static int parse(chart *c, pm_parses *out, pm_arena *arena) {
    fill_inside(c);
    out->total = logarithm(inside(c, 0, 0)[c->n]);
    if (out->total == -INFINITY || !out->partners) return PM_PARSED;
    return trace_parses(c, 1, out, arena);
}

#else

#include "outside.h"

static int out_of_range(void) { return SCALED && fetestexcept(FE_OVERFLOW | FE_INVALID); }

static int parse(chart *c, pm_parses *out, pm_arena *arena) {
    fill_inside(c);
    N whole = inside(c, 0, 0)[c->n];
    out->total = logarithm(whole) + c->exponent * log(2);
    if (is_zero(whole)) return SCALED ? PM_OUT_OF_RANGE : PM_PARSED;
    if (out_of_range() || !isfinite(out->total)) return PM_OUT_OF_RANGE;
    out->expected = slope(mul(whole, number(-logarithm(whole), plain(inverse(whole)), 0)));
    int counting = out->counts || out->part_covariances;
    if (!open_outside(c, counting, arena)) return PM_NO_MEMORY;
    fill_outside(c, counting, out);
    if (out_of_range()) return PM_OUT_OF_RANGE;
    if (counting) hand_over_parts(c, out);
    return trace_parses(c, out->draws, out, arena);
}

#endif

int PM_VARIANT(PARSER)(const pm_program *program, const pm_strand *strand, pm_parses *out,
                       pm_arena *arena) {
    chart c;
    unsigned before = pm_flush_subnormals();
    feclearexcept(FE_OVERFLOW | FE_INVALID);
    int status = open_chart(&c, program, strand, arena) ? parse(&c, out, arena) : PM_NO_MEMORY;
    feclearexcept(FE_OVERFLOW | FE_INVALID);
    pm_restore_subnormals(before);
    return status;
}
