/* The recurrence as a maximum over 16-bit integers. */
#define NAME pm_max_i16
#define TYPE PM_MAX_I16
#define BASE i16
#define TRAITS 0
#include "align/best.h"
