#define NAME pm_dense_tangent_wide
#define BASE f64
#define DENSE 1
#define WIDE 1
#define TANGENT 1
#include "align/sums.h"
