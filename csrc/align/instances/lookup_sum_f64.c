#define NAME pm_lookup_sum_f64
#define BASE f64
#include "align/sums.h"
