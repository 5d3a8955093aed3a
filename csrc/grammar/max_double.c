/* The best parse in double precision. */
#define PARSER pm_parse_max_double
#define REAL f64
#include "max.h"

#include "engine.h"
