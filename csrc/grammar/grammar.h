/* A weighted context-free grammar over a sequence, and what the kernels compute with it.
 *
 * A table T holds a value T[i,j) for each span of the sequence. A grammar is a list of rules,
 * each of which adds to one table. The kernels run the list for the rows i = n, n - 1, ..., 0, and
 * vectorise along j. A `suffix` table has only the spans [i,n), so that every other table may be
 * a band of spans up to some width. Table 0 is one, and its span [0,n) is the whole parse.
 *
 * A parse is scored by parts, which are numbered, and by its base pairs. Bases are coded 0 to 3;
 * 4 is an unknown base, and also lies beyond both ends.
 */
#ifndef PM_GRAMMAR_H
#define PM_GRAMMAR_H

#include <stdint.h>

#include "arena.h"
#include "dispatch.h"

/* With w the rule's weight, f the product of its factors, and u whether bases may be unpaired:
 *
 *   EMPTY   A[i,i) += w
 *   STEP    A[i,j) += w f(i,j) u[i,i+l) B[i+l,j-r) u[j-r,j)           l = left, r = right
 *   PAIR    A[i,j) += w f(i,j) pair(i,j-1) B[i+1,j-1)
 *   SPLIT   A[i,j) += w Σ_k B[i,k) C[k,j)
 *   LOOP    A[i,j) += Σ_l Σ_r w(l,r) u[i,i+l) B[i+l,j-r) u[j-r,j)     `lefts` by `rights` terms
 */
enum { PM_EMPTY, PM_STEP, PM_PAIR, PM_SPLIT, PM_LOOP };
enum { PM_LONGEST_LOOP = 32 }; /* the most `lefts` */

typedef struct {
    int32_t kind, target, source, second;
    int32_t left, right, lefts, rights;
    int32_t least, most; /* the lengths of span that a STEP applies to */
    int32_t part;        /* of w; a LOOP's follow it, l by l */
    int32_t factors[2];  /* or -1 */
    int32_t group; /* this many rules from here on run cell by cell; -1 for the rest of them */
} pm_rule;

/* A part chosen by the span: by its length if `lengths` is positive, the last serving all longer
 * spans; else by the bases at i + left[] and j + right[], read as a number in base 5. */
typedef struct {
    int32_t part, lengths, lefts, rights, left[3], right[3];
} pm_factor;

typedef struct {
    int32_t suffix;
    int32_t depth; /* rules read it at most this many rows ahead; -1 for any number */
} pm_table;

typedef struct {
    const pm_rule *rules;
    const pm_factor *factors;
    const pm_table *tables;
    int rule_count, factor_count, table_count, part_count;
    int longest_skip; /* of unpaired bases on one side, by one rule */
    int min_hairpin;
    int pairable; /* bit 5 a + b is set if base a may pair with a later base b */
    const double *scores, *odds; /* of each part; odds = exp(scores) */
} pm_grammar;

/* The constraint on a base, where it is not a partner. */
enum { PM_FREE = -1, PM_UNPAIRED = -2, PM_PAIRED = -3, PM_OPENS = -4, PM_CLOSES = -5 };

/* An array over pairs keeps the pair (i, j) at i * stride + j. Pointers but `codes` may be NULL. */
typedef struct {
    const uint8_t *codes;
    const int32_t *constraints;
    int length;
    int width;    /* of the longest span in a table that is not a suffix table */
    int max_span; /* of a pair, counting both bases */
    int stride;
    /* The pair (i, j) scores Σ_r opening[i,r] closing[r,j] + pair_scores(i,j). */
    const float *opening, *closing;
    int rank;
    const double *pair_scores;
    /* A value u that adds up over the parts and pairs of a parse. */
    const double *part_values, *pair_values;
} pm_problem;

/* Arrays may be NULL. The kernels add to those over parts, and set those over pairs. */
typedef struct {
    double total;                   /* log Z, or the best score; -inf if there is no parse */
    double expected;                /* E[u] */
    double *counts, *probabilities; /* expected count of each part and pair */
    double *part_covariances, *pair_covariances; /* of those counts with u */
    int samples;                                   /* parses to sample */
    uint64_t seed;
    int32_t *partners;    /* of each base in each parse, or -1 */
    double *parse_scores; /* of each parse */
    double *parse_counts; /* count of each part, over all parses */
} pm_results;

/* The semirings: two for the best parse, then those of sums, from the fastest to the widest. */
enum { PM_MAX_SINGLE, PM_MAX_DOUBLE, PM_SINGLE, PM_DOUBLE, PM_DUAL, PM_LOGS };

enum { PM_PARSED, PM_NO_MEMORY, PM_OUT_OF_RANGE };

typedef int pm_parser(const pm_grammar *, const pm_problem *, pm_results *, pm_arena *);

typedef struct {
    /* Start in `*semiring`, widen a sum as needed, and leave there the semiring that was used. */
    int (*parse)(const pm_grammar *, const pm_problem *, pm_results *, pm_arena *, int *semiring);
} pm_grammar_kernels;

PM_DECLARE_VARIANTS(pm_grammar_kernels, pm_grammar)

#endif
