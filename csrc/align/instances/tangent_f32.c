/* The recurrence as a sum over scaled floats, with derivatives. */
#define NAME pm_tangent_f32
#define TYPE PM_SUM_F32
#define BASE f32
#define WIDE 0
#define TANGENT 1
#define SINGLE 1
#define TRAITS 0
#include "align/sums.h"
