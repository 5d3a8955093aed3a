#define NAME pm_embeddings_max_f64
#define BASE f64
#define EMBEDDINGS 1
#include "align/best.h"
