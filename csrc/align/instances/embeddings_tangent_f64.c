#define NAME pm_embeddings_tangent_f64
#define BASE f64
#define EMBEDDINGS 1
#define TANGENT 1
#include "align/sums.h"
