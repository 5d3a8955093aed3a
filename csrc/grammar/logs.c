/* Sums in log space, each with its derivative: slow, but no weights can overflow them. */
#include <math.h>

#include "vector.h"

#define PARSER pm_parse_logs
#define BEST 0
#define SCALED 0
#define LANES 1
#define ZERO ((N){-INFINITY, 0})
#define ONE ((N){0, 0})

typedef struct {
    f64 log, mean;
} N, V;

static N add(N a, N b) {
    N large = a.log > b.log ? a : b, small = a.log > b.log ? b : a;
    if (!(small.log > large.log - 40)) return large;
    double ratio = exp(small.log - large.log);
    return (N){large.log + log1p(ratio), (large.mean + ratio * small.mean) / (1 + ratio)};
}
PM_INLINE N mul(N a, N b) { return (N){a.log + b.log, a.mean + b.mean}; }
PM_INLINE V vadd(V a, V b) { return add(a, b); }
PM_INLINE V vmul(V a, V b) { return mul(a, b); }
PM_INLINE V splat(N a) { return a; }
PM_INLINE N sum_lanes(V a) { return a; }
PM_INLINE N inverse(N a) { return (N){-a.log, -a.mean}; }
PM_INLINE int is_zero(N a) { return a.log == -INFINITY; }
PM_INLINE double to_odds(N a) { return exp(a.log); }
PM_INLINE double derivative(N a) { return exp(a.log) * a.mean; }
PM_INLINE double logarithm(N a) { return a.log; }
PM_INLINE N number(double score, double odds, double value) {
    return (void)odds, (N){score, value};
}

#include "engine.h"
