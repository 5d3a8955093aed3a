"""A guide tree for any number of sequences, in N log N time.

A few sequences get average linkage on the local scores of all their pairs. Many are first sorted
into clusters, each around the nearest of some seeds, as in MAFFT's PartTree.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from pymagic.align.alphabet import Alphabet
from pymagic.align.kinds import HALF_BIT, Layout
from pymagic.core.parallel import thread_map
from pymagic.core.space import Floats, Indices
from pymagic.dp._alignment import Scoring
from pymagic.dp._multiple import linkage
from pymagic.dp.alignment_batches import Sequences, score_all

ALL_PAIRS = 64
"""The most sequences that are compared in all pairs."""
SEEDS = 64
SEED_ROUNDS = 4
_IDENTITY_SCORES = {"match": 5.0, "mismatch": -4.0, "open": -12.0, "extend": -3.0}


class Node(NamedTuple):
    """A subtree. A leaf has no children, and the index of its sequence."""

    height: float
    size: int
    children: tuple[Node, ...] = ()
    leaf: int = -1

    def leaves(self) -> list[int]:
        return [node.leaf for node in self.postorder() if not node.children]

    def postorder(self) -> list[Node]:
        """List the nodes, each after its children. Ties can make a tree too deep for recursion."""
        nodes, pending = [], [self]
        while pending:
            nodes.append(pending.pop())
            pending += nodes[-1].children
        return nodes[::-1]


@cache
def local_scoring(alphabet: str) -> tuple[Scoring, Floats]:
    """Return fast integer scores for local alignments, and each code's score against itself."""
    letters = Alphabet(alphabet)
    layout = Layout(
        "substitution-affine" if letters.is_protein else "affine", letters, mode="local"
    )
    if letters.is_protein:
        theta = np.rint(layout.prior() / HALF_BIT)
    else:
        theta = np.array([_IDENTITY_SCORES[name] for name in layout.names])
    return layout.scoring(theta), layout.scores(theta)[: layout.codes**2 : layout.codes + 1]


def self_scores(codes: list[bytes], alphabet: str) -> Floats:
    diagonal = local_scoring(alphabet)[1]
    return np.array([diagonal.take(np.frombuffer(x, np.uint8)).sum() for x in codes]).clip(1)


@cache
def above_diagonal(count: int) -> tuple[Indices, ...]:
    return np.triu_indices(count, 1)


def closeness(codes: list[bytes], alphabet: str, threads: int | None) -> Floats:
    """Return each pair's local score, as a share of the shorter sequence's score with itself."""
    sequences = Sequences(codes, None)
    table = score_all(local_scoring(alphabet)[0], sequences, sequences, threads)
    x, y = above_diagonal(len(codes))
    return np.asarray(table[x, y] / np.minimum(table[x, x], table[y, y]).clip(1))


def guide_tree(codes: list[bytes], alphabet: str, threads: int | None) -> Node:
    scoring, own = local_scoring(alphabet)[0], self_scores(codes, alphabet)

    def scores(queries: Indices, targets: Indices, threads: int | None) -> Floats:
        down, across = (Sequences([codes[k] for k in x.tolist()], None) for x in (queries, targets))
        return score_all(scoring, down, across, threads)

    def distances(found: Floats, queries: Indices, targets: Indices) -> Floats:
        """Dividing by the longer sequence's own score keeps fragments apart from whole ones."""
        longer = np.maximum.outer(own[queries], own[targets])
        return np.asarray((1 - found / longer).clip(0))

    def subtree(some: Indices, threads: int | None) -> Node:
        if len(some) <= ALL_PAIRS:
            leaves = [Node(0.0, 1, (), k) for k in some.tolist()]
            if len(some) == 1:
                return leaves[0]
            return _linked(leaves, distances(scores(some, some, threads), some, some))
        # Each round draws seeds by the square of the score that no earlier seed explains.
        rng, unexplained = np.random.default_rng(len(some)), own[some]
        seeds, rows = np.empty(0, np.intp), []
        for _ in range(SEED_ROUNDS):
            priority = (unexplained + 1) ** 2 / rng.exponential(size=len(some))
            priority[seeds] = 0
            new = np.argsort(-priority)[: min(SEEDS, len(some) // 8) // SEED_ROUNDS]
            found = scores(some[new], some, threads)
            unexplained = np.minimum(unexplained, own[some] - found.max(axis=0)).clip(0)
            seeds = np.append(seeds, new)
            rows.append(distances(found, some[new], some))
        table = np.concatenate(rows)
        nearest = table.argmin(axis=0)
        nearest[seeds] = range(len(seeds))
        clusters = [np.flatnonzero(nearest == k) for k in range(len(seeds))]
        between = np.array([table[:, cluster].mean(axis=1) for cluster in clusters])

        def of_cluster(k: int) -> Node:
            cluster = clusters[k]
            if len(cluster) <= 0.9 * len(some):
                return subtree(some[cluster], 1)
            # The seeds could not tell these apart, and further ones would take quadratic time.
            halves = np.array_split(cluster[np.argsort(table[k, cluster], kind="stable")], 2)
            children = tuple(subtree(some[half], threads) for half in halves)
            return Node(max(x.height for x in children), len(cluster), children)

        return _linked(
            thread_map(of_cluster, range(len(seeds)), threads), (between + between.T) / 2
        )

    return subtree(np.arange(len(codes)), threads)


def _linked(nodes: list[Node], distances: Floats) -> Node:
    """Join nodes by average linkage."""
    for a, b, distance in linkage(distances, by_size=True):
        left, right = nodes[a], nodes[b]
        height = max(distance, left.height, right.height)
        nodes.append(Node(height, left.size + right.size, (left, right)))
    return nodes[-1]
