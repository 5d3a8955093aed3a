#define NAME pm_dense_max_f64
#define BASE f64
#define DENSE 1
#include "align/best.h"
