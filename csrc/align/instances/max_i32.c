/* The recurrence as a maximum over 32-bit integers. */
#define NAME pm_max_i32
#define TYPE PM_MAX_I32
#define BASE i32
#define TRAITS 0
#include "align/best.h"
