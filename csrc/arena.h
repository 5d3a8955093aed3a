/* Scratch memory that the caller lends to a kernel.
 *
 * A kernel takes aligned pieces and frees none. A reset gives all of them back and merges the
 * blocks, so that a batch stops calling malloc once it has met its largest problem.
 */
#ifndef PM_ARENA_H
#define PM_ARENA_H

#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

#define PM_ALIGNMENT 64
#define PM_HUGE_PAGE (2 << 20)

#if defined(__SANITIZE_ADDRESS__)
#define PM_ARENA_MERGES 0 /* a block per piece, so that the sanitizer sees an overrun */
#else
#define PM_ARENA_MERGES 1
#endif

typedef struct pm_arena {
    char *block;   /* serves pieces while they fit */
    size_t size;   /* of the block */
    size_t wanted; /* bytes taken since the last reset */
    void *spilled; /* a list of the pieces that did not fit, linked through their headers */
    int failed;    /* set when a piece could not be had, so that one check serves many takes */
} pm_arena;

/* Large tables ask for huge pages, as NumPy's arrays do. The first touch of a small page
 * takes as long as the arithmetic on it. */
static inline void *pm_allocate(size_t bytes) {
    char *memory = (char *)aligned_alloc(PM_ALIGNMENT, bytes);
#ifdef MADV_HUGEPAGE
    const size_t skipped = -(uintptr_t)memory % PM_HUGE_PAGE;
    if (memory && bytes >= skipped + PM_HUGE_PAGE)
        madvise(memory + skipped, bytes - skipped, MADV_HUGEPAGE);
#endif
    return memory;
}

/* Uninitialised memory aligned for any vector, or NULL. */
static inline void *pm_take(pm_arena *arena, size_t bytes) {
    bytes = (bytes + PM_ALIGNMENT) / PM_ALIGNMENT * PM_ALIGNMENT;
    arena->wanted += bytes;
    if (arena->wanted <= arena->size) return arena->block + arena->wanted - bytes;
    void **piece = (void **)pm_allocate(PM_ALIGNMENT + bytes);
    if (!piece) {
        arena->failed = 1;
        return NULL;
    }
    *piece = arena->spilled;
    arena->spilled = piece;
    return (char *)piece + PM_ALIGNMENT;
}

#define PM_TAKE(arena, type, count) ((type *)pm_take(arena, sizeof(type) * (size_t)(count)))

/* Give every piece back, and keep a block of at most `most` bytes. */
static inline void pm_arena_trim(pm_arena *arena, size_t most) {
    while (arena->spilled) {
        void *next = *(void **)arena->spilled;
        free(arena->spilled);
        arena->spilled = next;
    }
    size_t size = arena->wanted > arena->size ? arena->wanted : arena->size;
    if (size > most || arena->failed || !PM_ARENA_MERGES) size = 0;
    if (size != arena->size) {
        free(arena->block);
        arena->block = size ? (char *)pm_allocate(size) : NULL;
        arena->size = arena->block ? size : 0;
    }
    arena->wanted = 0;
    arena->failed = 0;
}

static inline void pm_arena_reset(pm_arena *arena) { pm_arena_trim(arena, (size_t)-1); }

#endif
