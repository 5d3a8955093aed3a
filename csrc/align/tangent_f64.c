/* The recurrence as a sum over scaled doubles, with derivatives. */
#define NAME pm_tangent_f64
#define TYPE PM_SUM_F64
#define BASE f64
#define WIDE 0
#define TANGENT 1
#include "sums.h"
