/* Pairwise alignment kernels: what the Cython glue sees.
 *
 * An alignment of a (n letters, the rows) and b (m letters, the columns) is a path from node
 * (0, 0) to node (n, m) in steps of three kinds. Its score is the sum over its parts: each match,
 * and for a gap of length k one open and k - 1 extends. A gap may follow an opposite gap. A local
 * alignment is empty, or a path from any match to any match.
 *
 * The scores come in one of three forms:
 *
 *   lookup      A substitution matrix and affine gaps, with separate scores for end gaps.
 *   embeddings  The lookup, plus the dot product of the two residues' embeddings and a bias for
 *               each. A gap is of either of two classes, short or long, each with its own open
 *               and extend. An internal gap adds a score of the residue that it follows.
 *   dense       A score for each cell, and an open and an extend for each row and column. Minus
 *               infinity forbids a part.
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

enum { PM_OK, PM_NO_MEMORY, PM_IMPOSSIBLE /* every path is forbidden */, PM_OUT_OF_RANGE };

/* The number types that the recurrence runs on; number.h has their arithmetic. */
enum { PM_MAX_I16, PM_MAX_I32, PM_MAX_F64, PM_SUM_F32, PM_SUM_F64, PM_SUM_WIDE, PM_TYPE_COUNT };

typedef struct {
    double *match;      /* n × m */
    double *gaps[2][2]; /* open, then extend: of a gap in a, by row, and of one in b, by column */
} pm_dense;

/* The parts of a lookup are letters × letters pairs, then gaps by [kind][class][step][place], and
 * then a match that the reference has. The last letter is a wildcard that scores 0. */
typedef struct {
    int letters, local;
    int rank;    /* the length of an embedding, a multiple of 4; 0 if there are none */
    int tangent; /* whether sums also carry their derivative along a direction */
    const double *scores;
    const void *table[PM_TYPE_COUNT]; /* the scores in each type, with 16 bytes to spare; or NULL */
    const pm_dense *dense, *direction; /* in place of `scores` and `table` */
    double unit;                       /* what 1 is worth in the integer tables */
    /* Bounds on the finite scores, for choosing a type that cannot overflow. */
    double largest, largest_extend, best_pair, best_gap;
} pm_scoring;

/* A residue's numbers are its embedding, its bias, a gap-open score for each class, and padding. */
enum { PM_BIAS, PM_GAP_SITE, PM_RESIDUE_EXTRAS = 4 };
enum { PM_MAX_RANK = 256 };

static inline int pm_gap_classes(const pm_scoring *s) { return s->rank ? 2 : 1; }
static inline ptrdiff_t pm_residue_size(const pm_scoring *s) { return s->rank + PM_RESIDUE_EXTRAS; }

static inline int pm_gap_part(const pm_scoring *s, int kind, int gap_class, int step, int place) {
    return s->letters * s->letters + ((kind * pm_gap_classes(s) + gap_class) * 2 + step - PM_DELETE) * 3 + place;
}
static inline int pm_reference_part(const pm_scoring *s) {
    return s->letters * s->letters + 18 * pm_gap_classes(s);
}

/* Two sequences, or a segment of them that lies between two matches. */
typedef struct {
    const uint8_t *a, *b;
    int n, m;
    int first, last;          /* whether it starts, and ends, where the sequences do */
    const int32_t *reference; /* NULL, or for each letter of a its partner in b from 1, or 0 */
    const float *residues[2]; /* of a and of b, a row each */
    float *gradient[2];       /* NULL, or where counting adds the gradient in `residues` */
} pm_problem;

/* Where a gap along row or column `line` lies, of `lines` in all. */
static inline int pm_place(const pm_problem *problem, int line, int lines) {
    if (line == 0 && problem->first) return PM_LEFT;
    return line == lines && problem->last ? PM_RIGHT : PM_INTERNAL;
}

/* The index of the gap-open score of row or column `line`, among the residues of the sequence that
 * has the gap. In a segment, line 0 follows the residue before it. */
static inline ptrdiff_t pm_gap_site(const pm_scoring *s, int line, int gap_class) {
    return (line - 1) * pm_residue_size(s) + s->rank + PM_GAP_SITE + gap_class;
}

typedef struct {
    uint8_t *steps; /* room for n + m */
    int length;
    int i, j;          /* the node where it starts */
    double confidence; /* from posterior decoding: the mean probability of its matches */
} pm_path;

typedef struct {
    int32_t i, j; /* from 0 */
    float probability;
} pm_match;

/* Those up to PM_DECODE need only the match probabilities, which cost less. */
enum { PM_TOTAL, PM_MATRIX, PM_SPARSE, PM_CONFIDENCE, PM_DECODE, PM_COUNTS, PM_SAMPLE, PM_COVARIANCE };

/* What to take from a sum over all paths. */
typedef struct {
    int want;
    int exact; /* double precision at the least */
    /* PM_COUNTS: adds each part's expected count; with a tangent, the derivative of that.
     * PM_MATRIX: the n × m probabilities that two letters match.
     * PM_CONFIDENCE: for each letter of a, the probability of its match in `reference`, or if it
     *   has none that it is unmatched; then for each letter of b, that it is unmatched.
     * PM_COVARIANCE: adds scale · E[matches of feature f followed by matches of g] at [f][g]. */
    double *values;
    const pm_dense *counts; /* PM_COUNTS of the dense form, in place of `values` */
    pm_path *paths;   /* PM_DECODE: the path with the most expected matches. PM_SAMPLE: draws. */
    double threshold; /* PM_DECODE: what each match costs. PM_SPARSE: what its probability passes. */
    pm_match *matches; /* PM_SPARSE: they fill the last `match_count` of `room` places, in order */
    int64_t room, match_count;
    int draws;
    uint64_t seed;
    const int32_t *feature; /* of each pair of letters, or -1 */
    int features;           /* a multiple of 8; `values` is features × features */
    double scale;
    double log_partition, expected; /* results; the latter is the mean of the direction */
} pm_sum;

typedef struct {
    const uint8_t *letters;
    int length;
    const float *residues;
    int64_t offset; /* a query's and a target's add up to the index of their score */
} pm_sequence;

/* Each returns a status other than PM_OUT_OF_RANGE, and resets the arena as it needs. */
typedef struct {
    int (*best)(const pm_scoring *, const pm_problem *, pm_path *, pm_arena *);
    int (*sum)(const pm_scoring *, const pm_problem *, pm_sum *, pm_arena *);
    /* Best scores of every query against every target; the targets come longest first. */
    int (*scores)(const pm_scoring *, const pm_sequence *queries, int query_count,
                  const pm_sequence *targets, int target_count, double *out, pm_arena *);
} pm_align_kernels;

PM_DECLARE_VARIANTS(pm_align_kernels, pm_align)

#endif
