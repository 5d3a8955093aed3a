#define NAME pm_embeddings_max_i32
#define BASE i32
#define EMBEDDINGS 1
#define SINGLE 1
#include "align/best.h"
