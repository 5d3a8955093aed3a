/* The recurrence as a sum over doubles with their own exponents. */
#define NAME pm_sum_wide
#define TYPE PM_SUM_WIDE
#define BASE f64
#define WIDE 1
#define TANGENT 0
#define SINGLE 0
#define TRAITS 0
#include "align/sums.h"
