/* Dual numbers: scaled odds, each with its derivative as the scores move along the values u.
 *
 * The derivative of log Z is E[u], and that of an expected count is its covariance with u. Since
 * the outside pass carries derivatives too, it includes the covariance between two children.
 */
#include <math.h>

#include "vector.h"

#define PARSER pm_parse_dual
#define BEST 0
#define SCALED 1
#define LANES (LANES_f64 / 2)
#define ZERO ((N){0, 0})
#define ONE ((N){1, 0})

typedef struct {
    f64 odds, derivative;
} N;
typedef vf64 V; /* odds in the even lanes */

#if LANES == 4
#define EACH(a, b, step)                                                                           \
    a, b, a + step, b + step, a + 2 * step, b + 2 * step, a + 3 * step, b + 3 * step
#elif LANES == 2
#define EACH(a, b, step) a, b, a + step, b + step
#else
#define EACH(a, b, step) a, b
#endif

#ifdef __clang__
#define ODDS_TWICE(v) __builtin_shufflevector(v, v, EACH(0, 0, 2))
#else
#define ODDS_TWICE(v) __builtin_shuffle(v, (vi64){EACH(0, 0, 2)})
#endif

PM_INLINE N add(N a, N b) { return (N){a.odds + b.odds, a.derivative + b.derivative}; }
PM_INLINE N mul(N a, N b) {
    return (N){a.odds * b.odds, a.odds * b.derivative + a.derivative * b.odds};
}
PM_INLINE V vadd(V a, V b) { return a + b; }
PM_INLINE V vmul(V a, V b) {
    return ODDS_TWICE(a) * b + (V)((vi64)a & (vi64){EACH(0, -1, 0)}) * ODDS_TWICE(b);
}
PM_INLINE V splat(N a) { return (V){EACH(a.odds, a.derivative, -0.0)}; }
PM_INLINE N sum_lanes(V a) {
    N sum = {a[0], a[1]};
    for (int k = 1; k < LANES; k++) sum = add(sum, (N){a[2 * k], a[2 * k + 1]});
    return sum;
}
PM_INLINE N inverse(N a) { return (N){1 / a.odds, -a.derivative / a.odds / a.odds}; }
PM_INLINE int is_zero(N a) { return a.odds == 0; }
PM_INLINE double to_odds(N a) { return a.odds; }
PM_INLINE double derivative(N a) { return a.derivative; }
PM_INLINE double logarithm(N a) { return log(a.odds); }
PM_INLINE N number(double score, double odds, double value) {
    return (void)score, (N){odds, odds * value};
}

#include "engine.h"
