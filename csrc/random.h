/* Uniform numbers for the samplers: SplitMix64, seeded per example by the caller. */
#ifndef PM_RANDOM_H
#define PM_RANDOM_H

#include <stdint.h>

/* A number in [0, 1). */
static inline double pm_uniform(uint64_t *state) {
    uint64_t z = *state += 0x9e3779b97f4a7c15u;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9u;
    z = (z ^ z >> 27) * 0x94d049bb133111ebu;
    return (double)((z ^ z >> 31) >> 11) * 0x1p-53;
}

#endif
