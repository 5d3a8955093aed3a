#define NAME pm_lookup_max_i16
#define BASE i16
#include "align/best.h"
