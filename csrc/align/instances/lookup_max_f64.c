#define NAME pm_lookup_max_f64
#define BASE f64
#include "align/best.h"
