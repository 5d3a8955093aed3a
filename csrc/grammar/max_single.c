/* The best parse in single precision. */
#define PARSER pm_parse_max_single
#define REAL f32
#include "max.h"

#define FROM_SCORES(scores) (scores)

#include "engine.h"
