/* Joining two aligned sets of profiles into one alignment.
 *
 * A pair of columns, i of the first set and j of the second, scores the weighted sum of the
 * library's values between their positions. Gaps cost nothing, so the best path is the heaviest
 * chain of scored pairs that rises in both i and j:
 *
 *     best(i, j) = score(i, j) + max { best(i', j') : i' < i, j' < j }
 *
 * Few pairs have a score. They are visited row by row, and a Fenwick tree over j gives the maximum.
 */
#ifndef PM_JOIN_H
#define PM_JOIN_H

#include "arena.h"
#include "library.h"

enum { PM_OUTSIDE, PM_FIRST_SET, PM_SECOND_SET };

typedef struct {
    int32_t i, j, previous; /* `previous` is the link before it in the chain, or -1 */
} pm_link;

typedef struct {
    double score;
    int32_t link;
} pm_chain;

/* Renumber the columns of a set so that none is empty, and return how many there are. */
static int32_t pm_close_up(const pm_library *library, const uint8_t *set, int which,
                           int32_t *column, int32_t *number) {
    const int32_t *first = library->first;
    int32_t end = 0, width = 0;
    for (int x = 0; x < library->count; x++)
        if (set[x] == which && column[first[x + 1] - 1] >= end) end = column[first[x + 1] - 1] + 1;
    memset(number, 0, end * sizeof *number);
    for (int x = 0; x < library->count; x++)
        for (int32_t r = first[x]; set[x] == which && r < first[x + 1]; r++) number[column[r]] = 1;
    for (int32_t c = 0; c < end; c++) number[c] = number[c] ? width++ : -1;
    for (int x = 0; x < library->count; x++)
        for (int32_t r = first[x]; set[x] == which && r < first[x + 1]; r++)
            column[r] = number[column[r]];
    return width;
}

static inline pm_chain pm_best_before(const pm_chain *tree, int32_t j) {
    pm_chain best = {0, -1};
    for (; j > 0; j &= j - 1)
        if (tree[j].score > best.score) best = tree[j];
    return best;
}

/* Give new numbers, from `next` downward, to the columns [i, i_end) of one set and [j, j_end) of
 * the other, which have no score with each other. They share columns, to keep the alignment
 * narrow: from the left, or from the right if they are the start of the alignment. */
static int32_t pm_pack(int32_t *renumbered[2], int32_t i, int32_t i_end, int32_t j, int32_t j_end,
                       int32_t next) {
    const int32_t n = i_end - i, m = j_end - j, width = n > m ? n : m, from_right = !i && !j;
    for (int32_t k = 0; k < n; k++) renumbered[0][i + k] = next - (from_right ? n : width) + k;
    for (int32_t k = 0; k < m; k++) renumbered[1][j + k] = next - (from_right ? m : width) + k;
    return next - width;
}

/* Align the profiles of the first set with those of the second, by changing `column`, which has an
 * entry for each position. The time goes with the entries of the first set. */
static int pm_join(const pm_library *library, const float *values, const float *weight,
                   const uint8_t *set, int32_t *column, pm_arena *arena) {
    const int32_t *first = library->first, positions = first[library->count];
    pm_arena_reset(arena);
    int32_t *target = PM_TAKE(arena, int32_t, positions);
    int32_t *cursor = PM_TAKE(arena, int32_t, library->count);
    if (arena->failed) return PM_NO_MEMORY;
    const int32_t n = pm_close_up(library, set, PM_FIRST_SET, column, target);
    const int32_t m = pm_close_up(library, set, PM_SECOND_SET, column, target);

    int64_t room = 0;
    for (int x = 0; x < library->count; x++) {
        cursor[x] = set[x] == PM_FIRST_SET ? first[x] : first[x + 1];
        room += library->row[first[x + 1]] - library->row[cursor[x]];
        for (int32_t r = first[x]; r < first[x + 1]; r++)
            target[r] = set[x] == PM_SECOND_SET ? column[r] : -1;
    }
    if (room > (int64_t)n * m) room = (int64_t)n * m;
    pm_link *links = PM_TAKE(arena, pm_link, room);
    pm_chain *tree = PM_TAKE(arena, pm_chain, m + 1);
    double *score = PM_TAKE(arena, double, m);
    int32_t *renumbered[2] = {PM_TAKE(arena, int32_t, n), PM_TAKE(arena, int32_t, m)};
    if (arena->failed) return PM_NO_MEMORY;
    memset(score, 0, m * sizeof *score);
    memset(tree, 0, (m + 1) * sizeof *tree);

    for (int32_t i = 0, used = 0; i < n; i++) {
        const int32_t start = used;
        for (int x = 0; x < library->count; x++) {
            if (cursor[x] == first[x + 1] || column[cursor[x]] != i) continue;
            const int32_t r = cursor[x]++;
            for (int64_t e = library->row[r]; e < library->row[r + 1]; e++) {
                const int32_t t = library->entries[e].position, j = target[t];
                if (j < 0) continue;
                if (score[j] == 0) links[used++] = (pm_link){i, j, -1};
                score[j] += (double)weight[r] * weight[t] * values[e];
            }
        }
        /* All of a row's links look back before any enters the tree, so that none follows another. */
        for (int32_t k = start; k < used; k++) {
            const pm_chain before = pm_best_before(tree, links[k].j);
            links[k].previous = before.link;
            score[links[k].j] += before.score;
        }
        for (int32_t k = start; k < used; k++) {
            const pm_chain chain = {score[links[k].j], k};
            score[links[k].j] = 0;
            for (int32_t j = links[k].j + 1; j <= m && chain.score > tree[j].score; j += j & -j)
                tree[j] = chain;
        }
    }

    int32_t i = n, j = m, next = 0;
    for (int32_t k = pm_best_before(tree, m).link; k >= 0; k = links[k].previous) {
        next = pm_pack(renumbered, links[k].i + 1, i, links[k].j + 1, j, next);
        i = links[k].i, j = links[k].j;
        renumbered[0][i] = renumbered[1][j] = --next;
    }
    next = pm_pack(renumbered, 0, i, 0, j, next);
    for (int x = 0; x < library->count; x++)
        for (int32_t r = first[x]; set[x] != PM_OUTSIDE && r < first[x + 1]; r++)
            column[r] = renumbered[set[x] - PM_FIRST_SET][column[r]] - next;
    return PM_OK;
}

#endif
