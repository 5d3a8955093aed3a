"""Align a group of blocks from the posteriors of all its pairs.

The method is that of ProbCons (Do and others, 2005): make the posteriors consistent with each
other, join the blocks along a tree, and then split the alignment in two and rejoin it a few times.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from pymagic.core.parallel import chunks, thread_map
from pymagic.core.space import Floats
from pymagic.dp._multiple import Library, linkage
from pymagic.multiple.block import Block, Singles, Tree
from pymagic.multiple.confidence import position_confidence
from pymagic.multiple.guide import above_diagonal
from pymagic.multiple.profiles import Posteriors

INTERMEDIATES = 16
"""Consistency looks through at most this many of the blocks."""
LEAST_INTERMEDIATE = 0.05
"""It leaves out a path whose first step is less probable than this."""
REFINEMENTS = 10
INSEPARABLE = 0.05
"""Refinement does not split parts that are nearer than this: distant ones would pull them apart."""

type Sets = NDArray[np.uint8]
"""A row for each join, which puts each block in its first set (1), its second (2), or neither."""


def align_group(
    parts: list[list[Block]], posteriors: Posteriors, nucleic: bool, threads: int | None
) -> Block:
    """Align two or more parts. The blocks of one part share their columns, and stay so."""
    blocks = [block for part in parts for block in part]
    part_of = np.array([k for k, part in enumerate(parts) for _ in part])
    widths = np.array([block.width for block in blocks])
    first = np.concatenate([[0], widths.cumsum()], dtype=np.int32)
    library, lengths = Library(first, *posteriors), list(map(len, posteriors.scored))

    similarity = np.zeros((len(blocks), len(blocks)))
    similarity[above_diagonal(len(blocks))] = library.overlap
    similarity = (similarity + similarity.T) / np.minimum.outer(lengths, lengths)
    sets, order, tree = _guide(parts, part_of, similarity)
    sizes = np.array([len(block.members) for block in blocks])
    # A block counts for less than its members would, and for less again if others are much like it.
    weights = np.sqrt(sizes / (1 + (similarity**4).sum(axis=1)))

    pairwise = library.probabilities.copy()
    values = _consistent(library, weights, widths, order, threads)
    if len(blocks) <= INTERMEDIATES:  # then a second round costs little
        library.probabilities[:] = values
        values = _consistent(library, weights, widths, order, threads)
    column = np.arange(first[-1], dtype=np.int32) - first[:-1].repeat(widths)
    library.join(values, weights.repeat(widths).astype(np.float32), sets.copy(), column)

    positions = np.concatenate([blocks[x].columns + first[x] for x in order])
    confidence = np.concatenate([blocks[x].confidence for x in order])
    depth = np.bincount(positions, minlength=len(column)).astype(np.float32)
    members = [member for x in order for member in blocks[x].members]
    factors = position_confidence(library, pairwise, column, depth, len(members), nucleic)
    confidence *= factors[positions]
    return Block(members, column[positions], confidence, int(column.max()) + 1, tree)


def _guide(
    parts: list[list[Block]], part_of: NDArray[np.intp], similarity: Floats
) -> tuple[Sets, list[int], Tree]:
    """Return the joins by WPGMA and then the refinements, the blocks in order, and the tree."""
    count = len(parts)
    if count < len(part_of):
        starts = np.searchsorted(part_of, range(count))
        similarity = np.maximum.reduceat(np.maximum.reduceat(similarity, starts), starts, axis=1)
    merges = linkage(1 - similarity, by_size=False)
    leaves, trees = [[k] for k in range(count)], [part[0].tree for part in parts]
    joins, cluster = np.zeros((count - 1, count), np.uint8), np.arange(count)
    for join, (a, b, distance) in zip(joins, merges, strict=True):
        small, large = sorted((leaves[a], leaves[b]), key=len)
        join[small], join[large] = 1, 2
        leaves.append(small + large)
        if distance < INSEPARABLE:
            cluster[small] = cluster[large[0]]
        trees.append(trees[a].joined(trees[b], distance / 2))
    rank = np.argsort(leaves[-1])
    clusters, cluster = np.unique(cluster, return_inverse=True)
    sets = np.concatenate([joins, _splits(len(clusters))[:, cluster]])[:, part_of]
    return sets, np.argsort(rank[part_of], kind="stable").tolist(), trees[-1]


@cache
def _splits(count: int) -> Sets:
    """Return random ways to cut so many items in two, the same ones every time."""
    rng = np.random.default_rng(count)
    sizes = rng.integers(1, max(count // 2, 1) + 1, np.clip(count - 2, 0, REFINEMENTS))
    halves = rng.permuted(np.arange(count) >= sizes[:, None], axis=1)
    return halves.astype(np.uint8) + 1


def _consistent(
    library: Library,
    weights: Floats,
    widths: NDArray[np.intp],
    order: list[int],
    threads: int | None,
) -> Singles:
    """Average each probability with those that a third block implies for the same two positions."""
    count = len(weights)
    if count == 2:
        return library.probabilities.copy()
    via = weights = weights / weights.sum()
    if count > INTERMEDIATES:  # a sample that is spread evenly over the tree, by weight
        marks = np.searchsorted(
            weights[order].cumsum(), (np.arange(INTERMEDIATES) + 0.5) / INTERMEDIATES
        )
        via = np.bincount(np.take(order, marks), minlength=count) / INTERMEDIATES
    own, through = (x.repeat(widths).astype(np.float32) for x in (weights, via))
    values = np.empty(len(library.probabilities), np.float32)
    thread_map(
        lambda some: library.consistency(
            some.start, some.stop, own, through, LEAST_INTERMEDIATE, values
        ),
        chunks(widths * np.arange(count, 0, -1) * min(count, INTERMEDIATES), 1e6),
        threads,
    )
    library.mirror(values)
    return values
