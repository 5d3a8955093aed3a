#define NAME pm_lookup_sum_wide
#define BASE f64
#define WIDE 1
#include "align/sums.h"
