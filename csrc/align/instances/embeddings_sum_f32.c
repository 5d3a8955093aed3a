#define NAME pm_embeddings_sum_f32
#define BASE f32
#define EMBEDDINGS 1
#define SINGLE 1
#include "align/sums.h"
