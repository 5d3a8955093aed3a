#define NAME pm_lookup_max_i32
#define BASE i32
#define SINGLE 1
#include "align/best.h"
