/* Sums of scaled odds in single precision. */
#define PARSER pm_parse_single
#define REAL f32
#include "odds.h"

/* The second factor is 1, unless it overflows for a score that exp_f32 cannot take. */
#define FROM_SCORES(scores)                                                                        \
    (exp_f32(min_f32(scores, splat(88))) * (1 + max_f32((scores) - 80, splat(0)) * 1e30f))

#include "engine.h"
