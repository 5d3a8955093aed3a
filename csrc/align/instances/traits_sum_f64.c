/* The recurrence as a sum over scaled doubles, for traits. */
#define NAME pm_traits_sum_f64
#define TYPE PM_SUM_F64
#define BASE f64
#define WIDE 0
#define TANGENT 0
#define SINGLE 0
#define TRAITS 1
#include "align/sums.h"
