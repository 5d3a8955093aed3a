#define NAME pm_lookup_tangent_wide
#define BASE f64
#define WIDE 1
#define TANGENT 1
#include "align/sums.h"
