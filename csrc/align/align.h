/* Pairwise alignment kernels: what the Cython glue sees.
 *
 * An alignment of a (n letters, the rows) and b (m letters, the columns) is a path from node
 * (0, 0) to node (n, m) in steps of three kinds. Its score is the sum over its parts: a pair of
 * letters for each match, and for a gap of length k one open and k - 1 extends. A gap may follow
 * an opposite gap. A gap along an edge of the lattice is an end gap and has its own scores.
 * A local alignment is empty, or a path from any match to any match.
 *
 * A model with a `rank` gives each letter traits: a vector of that length, a bias, and a site
 * score for each of two gap pieces. A match also scores the product of the two vectors and both
 * biases. A gap takes either piece, which has its own open and extend, and an internal gap also
 * scores that piece's site of the letter that it follows in the gapped sequence.
 */
#ifndef PM_ALIGN_H
#define PM_ALIGN_H

#include <stddef.h>
#include <stdint.h>

#include "arena.h"
#include "dispatch.h"

enum { PM_MATCH, PM_DELETE /* a letter of a against a gap */, PM_INSERT /* a letter of b */ };
enum { PM_LEFT, PM_INTERNAL, PM_RIGHT };
enum { PM_OPEN, PM_EXTEND, PM_RATIO /* extend less open; no path counts it */ };

enum { PM_OK, PM_NO_MEMORY, PM_OUT_OF_RANGE /* inside the kernels only: try a wider type */ };

/* The number types that the recurrence runs on; number.h has their arithmetic. */
enum { PM_MAX_I16, PM_MAX_I32, PM_MAX_F64, PM_SUM_F32, PM_SUM_F64, PM_SUM_WIDE, PM_TYPE_COUNT };

/* Scores by part: letters × letters pairs, then gaps by [kind][piece][step][place], then the bonus of a
 * marked cell. The last letter is a wildcard that scores 0. */
typedef struct {
    int letters, local;
    int rank;                    /* 0 for a model without traits */
    int tangent;                 /* whether the sum tables carry a slope beside each value */
    const double *scores;
    const void *table[PM_TYPE_COUNT]; /* the scores in each type, with 16 bytes to spare; or NULL */
    double unit;                 /* what 1 is worth in the integer tables */
    /* Bounds on the scores, for choosing a type that cannot overflow. */
    double largest, largest_extend, best_pair, best_gap;
} pm_scoring;

enum { PM_BIAS, PM_SITE, PM_EXTRA_TRAITS = 4 }; /* after the vector; the last is spare */
enum { PM_MAX_RANK = 256 };

static inline int pm_pieces(const pm_scoring *s) { return s->rank ? 2 : 1; }
static inline ptrdiff_t pm_trait_count(const pm_scoring *s) { return s->rank + PM_EXTRA_TRAITS; }

static inline int pm_gap_part(const pm_scoring *s, int kind, int piece, int step, int place) {
    return s->letters * s->letters + ((kind * pm_pieces(s) + piece) * 2 + step - PM_DELETE) * 3 + place;
}
static inline int pm_mark_part(const pm_scoring *s) {
    return s->letters * s->letters + 18 * pm_pieces(s);
}

/* Two sequences, or a stretch of them that lies between two matches. */
typedef struct {
    const uint8_t *a, *b;
    int n, m;
    int first, last;      /* whether it starts, and ends, where the sequences do */
    const int32_t *marks; /* NULL, or for each letter of a the column of a marked cell, or 0 */
    const float *traits[2]; /* of a and of b, a row per letter */
    float *credit[2];       /* NULL, or where counting also adds the gradient in the traits */
} pm_problem;

/* Where a gap along row or column `line` lies, of `lines` in all. */
static inline int pm_place(const pm_problem *problem, int line, int lines) {
    if (line == 0 && problem->first) return PM_LEFT;
    return line == lines && problem->last ? PM_RIGHT : PM_INTERNAL;
}

/* Where the site score of an internal gap along row or column `line` lies: in the traits of b for
 * a deletion, and of a for an insertion. In a stretch, line 0 follows the letter before it. */
static inline ptrdiff_t pm_site(const pm_scoring *s, int line, int piece) {
    return (line - 1) * pm_trait_count(s) + s->rank + PM_SITE + piece;
}

typedef struct {
    uint8_t *steps; /* room for n + m */
    int length;
    int i, j;          /* the node where it starts */
    double confidence; /* from posterior decoding: the mean probability of its matches */
} pm_path;

enum { PM_TOTAL, PM_COUNTS, PM_MATRIX, PM_CONFIDENCE, PM_DECODE, PM_SAMPLE, PM_COVARIANCE };

/* What to take from a sum over all paths. */
typedef struct {
    int want;
    int exact; /* double precision at the least */
    /* PM_COUNTS: adds each part's expected count; with a tangent, its covariance with the slopes.
     * PM_MATRIX: the n × m probabilities that two letters match.
     * PM_CONFIDENCE: for each letter of a, the probability of its marked cell, or if it has none
     *   that it is unmatched; then for each letter of b, that it is unmatched.
     * PM_COVARIANCE: adds scale · E[matches of feature f followed by matches of g] at [f][g]. */
    double *values;
    pm_path *paths; /* PM_DECODE: the path with the most expected matches. PM_SAMPLE: draws. */
    double threshold; /* PM_DECODE: what each match costs */
    int draws;
    uint64_t seed;
    const int32_t *feature; /* of each pair of letters, or -1 */
    int features;           /* a multiple of 8; `values` is features × features */
    double scale;
    double log_partition, expected_slope; /* results */
} pm_sum;

typedef struct {
    const uint8_t *letters;
    int length;
    const float *traits;
    int64_t offset; /* a query's and a target's add up to the index of their score */
} pm_sequence;

/* Each returns PM_OK or PM_NO_MEMORY, and resets the arena as it needs. */
typedef struct {
    int (*best)(const pm_scoring *, const pm_problem *, pm_path *, pm_arena *);
    int (*sum)(const pm_scoring *, const pm_problem *, pm_sum *, pm_arena *);
    /* Best scores of every query against every target; the targets come longest first. */
    int (*scores)(const pm_scoring *, const pm_sequence *queries, int query_count,
                  const pm_sequence *targets, int target_count, double *out, pm_arena *);
} pm_align_kernels;

PM_DECLARE_VARIANTS(pm_align_kernels, pm_align)

#endif
