"""The posterior probabilities that the columns of blocks are aligned, under a pairwise model."""

from collections.abc import Callable
from itertools import accumulate, chain, combinations, pairwise

import numpy as np

from pymagic.align.model import Aligner
from pymagic.core.parallel import thread_map
from pymagic.dp._alignment import Problems, sparse_marginals
from pymagic.dp._multiple import Library, profile
from pymagic.dp.alignment_batches import pair_chunks
from pymagic.dp.alignment_scoring import lookup_scoring
from pymagic.multiple.block import Block, Columns, Member

LEAST_PROBABILITY = 0.02
SAMPLE_SIZE = 8
"""A block's profile is that of this many of its members, and of two that reach its ends."""
OCCUPANCY = 0.3
GAP_BONUS = 2.0
"""These two are described in csrc/multiple/profile.h."""

_SPREAD_IN_NATS = 0.75  # the standard deviation of BLOSUM62's entries

type Advance = Callable[[int], object]
"""Is told how many more pairs of blocks have been compared."""


class Scorer:
    """An aligner's scores, laid out both for sequences and for profiles."""

    def __init__(self, aligner: Aligner) -> None:
        self._predictor = predictor = aligner.with_mode("global")._predictor
        layout, theta = predictor.layout, predictor.theta
        self._wildcard = letters = layout.codes - 1
        pairs, gaps = np.split(layout.scores(theta), [layout.codes**2])
        pairs = pairs.reshape(layout.codes, -1)[:letters, :letters]
        # Scores for best paths may have any scale, and probabilities need them in nats.
        by_best_path = layout.linear and aligner.decoder == "best"
        scale = _SPREAD_IN_NATS / (pairs.std() or 1) if by_best_path else 1.0
        self._for_sequences = layout.scoring(theta * scale, predictor.rank)
        if layout.linear:  # two equal classes of gap, each with half the odds of opening
            gaps = np.tile(gaps.reshape(2, -1) * scale - [[np.log(2)], [0]], 2).ravel()
        padding = -letters % 4
        self._matrix = np.ascontiguousarray(np.pad(pairs.T * scale, (0, padding)), np.float32)
        rank = letters + padding + predictor.rank
        self._for_profiles = lookup_scoring(np.append(0.0, gaps), 1, False, rank)

    def library(
        self, blocks: list[Block], first: Columns, threads: int | None, advance: Advance
    ) -> tuple[Library, list[int]]:
        """Compare all pairs of blocks. Also return how many columns of each were compared."""
        samples = list(map(_sample, blocks))
        members = [member for sample, _ in samples for member in sample]
        codes = [member.codes for member in members]
        residues = self._predictor.sequences(codes, [x.text for x in members]).residues(threads)
        if len(members) == len(blocks):  # single sequences
            scoring, scored = self._for_sequences, [block.columns for block in blocks]
            left = right = residues
        else:
            form = self._matrix, self._wildcard, self._predictor.rank, OCCUPANCY, GAP_BONUS
            ends = pairwise(accumulate((len(sample) for sample, _ in samples), initial=0))
            profiles = [
                profile(*form, codes[a:b], residues and residues[a:b], columns, block.width)
                for (a, b), (_, columns), block in zip(ends, samples, blocks, strict=True)
            ]
            scored, left, right = map(list, zip(*profiles, strict=True))
            scoring, codes = self._for_profiles, [bytes(len(columns)) for columns in scored]
        pairs = list(combinations(range(len(blocks)), 2))

        def compare(chunk: slice) -> tuple[np.ndarray, np.ndarray]:
            some = pairs[chunk]
            sides = [codes[x] for x, _ in some], [codes[y] for _, y in some]
            both = (
                left and right and list(chain.from_iterable((left[x], right[y]) for x, y in some))
            )
            found = sparse_marginals(scoring, Problems(*sides, None, both), LEAST_PROBABILITY)
            advance(len(some))
            return found[0], np.diff(found[1])

        lengths = list(map(len, codes))
        cells = np.array([lengths[x] * lengths[y] for x, y in pairs], float)
        matches, counts = zip(*thread_map(compare, pair_chunks(cells), threads), strict=True)
        starts = np.cumsum(np.concatenate([[0], *counts]))
        return Library(first, scored, np.concatenate(matches), starts), lengths


def _sample(block: Block) -> tuple[list[Member], list[Columns]]:
    """Return the members that stand for a block, and the columns of their residues."""
    count = len(block.members)
    if count == 1:
        return block.members, [block.columns]
    starts, chosen = block.starts(), set(range(count))
    if count > SAMPLE_SIZE + 2:
        chosen = {(2 * k + 1) * count // (2 * SAMPLE_SIZE) for k in range(SAMPLE_SIZE)}
        chosen |= {block.columns[starts[:-1]].argmin(), block.columns[starts[1:] - 1].argmax()}
    rows = sorted(chosen)
    return [block.members[k] for k in rows], [
        block.columns[starts[k] : starts[k + 1]] for k in rows
    ]
