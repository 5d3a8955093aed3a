/* Plain odds of the floating-point type REAL. */
#include <math.h>

#include "vector.h"

#define BEST 0
#define SCALED 1
#define LANES PM_PASTE(LANES, REAL)
#define ZERO ((N)0)
#define ONE ((N)1)

typedef REAL N;
typedef N V __attribute__((vector_size(PM_VECTOR_BYTES), may_alias));

PM_INLINE N add(N a, N b) { return a + b; }
PM_INLINE N mul(N a, N b) { return a * b; }
PM_INLINE V vadd(V a, V b) { return a + b; }
PM_INLINE V vmul(V a, V b) { return a * b; }
PM_INLINE V splat(N a) { return PM_PASTE(splat, REAL)(a); }
PM_INLINE N sum_lanes(V a) { return PM_PASTE(sum, REAL)(a); }
PM_INLINE N inverse(N a) { return 1 / a; }
PM_INLINE int is_zero(N a) { return a == 0; }
PM_INLINE double to_odds(N a) { return a; }
PM_INLINE double derivative(N a) { return (void)a, 0; }
PM_INLINE double logarithm(N a) { return log(a); }
PM_INLINE N number(double score, double odds, double value) {
    return (void)score, (void)value, (N)odds;
}
