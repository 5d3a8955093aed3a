#define NAME pm_lookup_sum_f32
#define BASE f32
#define SINGLE 1
#include "align/sums.h"
