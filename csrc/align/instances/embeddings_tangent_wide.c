#define NAME pm_embeddings_tangent_wide
#define BASE f64
#define EMBEDDINGS 1
#define WIDE 1
#define TANGENT 1
#include "align/sums.h"
