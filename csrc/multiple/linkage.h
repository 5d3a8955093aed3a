/* Hierarchical clustering of a few dozen items, in cubic time.
 *
 * SciPy has it too, but takes longer to import than most families take to align.
 */
#ifndef PM_LINKAGE_H
#define PM_LINKAGE_H

#include <stdint.h>

/* Merge the two nearest clusters until one is left, and write a row for each merge: the two
 * clusters and their distance. Merge k makes cluster count + k. A new cluster's distances are the
 * mean of its two parts', weighted `by_size` (UPGMA) or equally (WPGMA). `table` is count × count
 * and symmetric, and is overwritten. `work` has room for 2 × count. */
static void pm_linkage(double *table, int count, int by_size, int32_t *work, double *merges) {
    int32_t *cluster = work, *size = work + count; /* by row; a row that was merged has size 0 */
    for (int a = 0; a < count; a++) cluster[a] = a, size[a] = 1;
    for (int k = 0; k < count - 1; k++, merges += 3) {
        int a = -1, b = -1;
        for (int i = 0; i < count; i++)
            for (int j = i + 1; size[i] && j < count; j++)
                if (size[j] && (a < 0 || table[i * count + j] < table[a * count + b])) a = i, b = j;
        merges[0] = cluster[a], merges[1] = cluster[b], merges[2] = table[a * count + b];
        const double share = by_size ? (double)size[a] / (size[a] + size[b]) : 0.5;
        for (int j = 0; j < count; j++)
            table[j * count + a] = table[a * count + j] =
                share * table[a * count + j] + (1 - share) * table[b * count + j];
        cluster[a] = count + k, size[a] += size[b], size[b] = 0;
    }
}

#endif
