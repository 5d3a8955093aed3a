/* The recurrence as a maximum over doubles. */
#define NAME pm_max_f64
#define TYPE PM_MAX_F64
#define BASE f64
#define TRAITS 0
#include "align/best.h"
