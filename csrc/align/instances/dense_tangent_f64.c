#define NAME pm_dense_tangent_f64
#define BASE f64
#define DENSE 1
#define TANGENT 1
#include "align/sums.h"
