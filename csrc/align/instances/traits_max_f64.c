/* The recurrence as a maximum over doubles, for traits. */
#define NAME pm_traits_max_f64
#define TYPE PM_MAX_F64
#define BASE f64
#define TRAITS 1
#include "align/best.h"
