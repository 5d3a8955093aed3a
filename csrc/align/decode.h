/* Posterior decoding: the path whose matches have the largest sum of P, their probability
 * less a threshold.
 *
 *     H(i, j) = max(H(i + 1, j), H(i, j + 1), H(i + 1, j + 1) + P(i, j))
 *
 * That is the best path over the marginals with free gaps, fused with the backward sweep so that no
 * table of them is needed. It keeps two bits a cell: whether H equals the cell below,
 * and whether the one to the right. H starts at a large number, so that each sum rounds P to a
 * multiple of 2^-12, and paths of equal sums tie whatever the rounding of P itself.
 */

enum { CELLS_PER_WORD = 4 * sizeof(real) };

typedef struct {
    vreal *last, carry; /* H of the last row is the larger of these, as in the scan of sweep.h */
    vreal *older;       /* H of the row below that */
    vmask *bits;
    int words; /* in a row */
} decoder;

PM_INLINE vreal decoder_origin(void) { return OF_BASE(splat)(sizeof(real) == 4 ? 0x1p11 : 0x1p40); }

static void start_decoder(decoder *d, const lattice *g, pm_arena *arena) {
    d->words = (g->width + CELLS_PER_WORD - 1) / CELLS_PER_WORD;
    d->bits = PM_TAKE(arena, vmask, (size_t)d->words * (g->problem->n + 1));
    d->last = PM_TAKE(arena, vreal, g->width);
    d->older = PM_TAKE(arena, vreal, g->width);
    d->carry = decoder_origin();
    for (int k = 0; k < g->width && !arena->failed; k++) d->last[k] = d->older[k] = d->carry;
}

/* Compute H of row i, and the bits of row i + 1, whose H is only now complete. */
static void decode_row(decoder *d, const lattice *g, const row_pair *at, real threshold) {
    const vreal origin = decoder_origin(), carry = d->carry;
    vreal *last = d->last, *older = d->older, diagonal = carry, run = origin;
    const num *forward = at->forward->m, *backward = at->backward->m, weight = at->weight;
    vmask *bits = d->bits + (size_t)at->i * d->words;
    for (ptrdiff_t k = g->width - 1, word = d->words - 1; word >= 0; word--) {
        vmask as_below = {0}, as_right = {0};
        for (; k >= word * CELLS_PER_WORD; k--) {
            const vreal below = OF_BASE(max)(last[k], carry);
            as_below = (as_below << 1) - (vmask)(below == older[k]);
            as_right = (as_right << 1) - (vmask)(below == diagonal);
            const vreal p = match_probability(forward, backward, k, weight) - threshold;
            last[k] = run = OF_BASE(max)(run, OF_BASE(max)(diagonal + p, below));
            older[k] = diagonal = below;
        }
        bits[word] = as_below << CELLS_PER_WORD | as_right;
    }
    run = PM_DOWN(BASE, run, origin, 1);
#define HOP(distance) run = OF_BASE(max)(run, PM_DOWN(BASE, run, origin, distance))
    PM_DOUBLING(LANES, HOP);
#undef HOP
    d->carry = run;
}

/* Walk from the start, skipping a letter of a, else of b, whenever that loses nothing. Between
 * two matches the deletions come first, as one gap. A local path leaves out the end gaps. */
static void finish_decoder(const decoder *d, const lattice *g, double threshold, pm_path *path) {
    const int n = g->problem->n, m = g->problem->m, width = g->width;
    uint8_t *step = path->steps;
    path->i = path->j = 0;
    int matches = 0, done_i = 0, done_j = 0, k = 1 % width, lane = 1 / width;
    for (int i = 1, j = 1;;) {
        const int over = i > n || j > m;
        int bits = 0;
        if (!over) {
            const vmask *word = d->bits + (size_t)(i - 1) * d->words + k / CELLS_PER_WORD;
            const uint64_t both = (uint64_t)(*word)[lane] >> k % CELLS_PER_WORD;
            bits = (int)(both >> CELLS_PER_WORD & 1) << 1 | (both & 1);
        }
        if (bits & 2) {
            i++;
            continue;
        }
        if (!bits) {
            if (g->scoring->local && over) break;
            if (g->scoring->local && step == path->steps)
                done_i = path->i = i - 1, done_j = path->j = j - 1;
            for (; done_i < (over ? n : i - 1); done_i++) *step++ = PM_DELETE;
            for (; done_j < (over ? m : j - 1); done_j++) *step++ = PM_INSERT;
            if (over) break;
            *step++ = PM_MATCH;
            matches++;
            done_i = i++;
            done_j = j;
        }
        j++;
        if (++k == width) k = 0, lane++;
    }
    path->length = (int)(step - path->steps);
    const double total = d->older[1 % width][1 / width] - decoder_origin()[0];
    path->confidence = matches ? probability(total / matches + threshold) : 0;
}
