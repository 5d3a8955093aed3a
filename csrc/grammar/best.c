/* The best parse: scores in single precision, where a sum takes the larger term. */
#include <math.h>

#include "vector.h"

#define PARSER pm_parse_best
#define BEST 1
#define SCALED 0
#define LANES LANES_f32
#define ZERO (-INFINITY)
#define ONE 0.f

typedef f32 N;
typedef vf32 V;

PM_INLINE N add(N a, N b) { return a > b ? a : b; }
PM_INLINE N mul(N a, N b) { return a + b; }
PM_INLINE V vadd(V a, V b) { return max_f32(a, b); }
PM_INLINE V vmul(V a, V b) { return a + b; }
PM_INLINE V splat(N a) { return splat_f32(a); }
PM_INLINE int is_zero(N a) { return a == ZERO; }
PM_INLINE double logarithm(N a) { return a; }
PM_INLINE N number(double score, double odds, double value) {
    return (void)odds, (void)value, (N)score;
}
#define FROM_SCORES(scores) (scores)

#include "engine.h"
