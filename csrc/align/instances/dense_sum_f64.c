#define NAME pm_dense_sum_f64
#define BASE f64
#define DENSE 1
#include "align/sums.h"
