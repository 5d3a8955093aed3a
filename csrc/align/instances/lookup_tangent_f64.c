#define NAME pm_lookup_tangent_f64
#define BASE f64
#define TANGENT 1
#include "align/sums.h"
