#define NAME pm_dense_sum_wide
#define BASE f64
#define DENSE 1
#define WIDE 1
#include "align/sums.h"
