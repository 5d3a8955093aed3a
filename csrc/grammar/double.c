/* Sums of scaled odds in double precision. */
#define PARSER pm_parse_double
#define REAL f64
#include "odds.h"

#include "engine.h"
