/* The max-plus semiring over the floating-point type REAL, which finds the best parse. */
#include <math.h>

#include "vector.h"

#define BEST 1
#define SCALED 0
#define LANES PM_PASTE(LANES, REAL)
#define ZERO (-INFINITY)
#define ONE ((N)0)

typedef REAL N;
typedef N V __attribute__((vector_size(PM_VECTOR_BYTES), may_alias));

PM_INLINE N add(N a, N b) { return a > b ? a : b; }
PM_INLINE N mul(N a, N b) { return a + b; }
PM_INLINE V vadd(V a, V b) { return PM_PASTE(max, REAL)(a, b); }
PM_INLINE V vmul(V a, V b) { return a + b; }
PM_INLINE V splat(N a) { return PM_PASTE(splat, REAL)(a); }
PM_INLINE int is_zero(N a) { return a == ZERO; }
PM_INLINE double logarithm(N a) { return a; }
PM_INLINE N number(double score, double odds, double value) {
    return (void)odds, (void)value, (N)score;
}
