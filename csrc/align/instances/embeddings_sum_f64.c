#define NAME pm_embeddings_sum_f64
#define BASE f64
#define EMBEDDINGS 1
#include "align/sums.h"
