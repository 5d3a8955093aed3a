#define NAME pm_lookup_tangent_f32
#define BASE f32
#define TANGENT 1
#define SINGLE 1
#include "align/sums.h"
