"""The posterior probabilities that the columns of blocks are aligned, under a pairwise model."""

from collections.abc import Callable
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray

from pymagic.align.model import Aligner
from pymagic.core.parallel import thread_map
from pymagic.core.space import Floats, Indices
from pymagic.dp._alignment import Problems, Scoring, sparse_marginals
from pymagic.dp._multiple import Library, profile
from pymagic.dp.alignment_batches import lengths, pair_chunks
from pymagic.dp.alignment_scoring import lookup_scoring
from pymagic.multiple.block import Block, Columns, Member
from pymagic.multiple.guide import above_diagonal, closeness

LEAST_PROBABILITY = 0.02
SAMPLE_SIZE = 16
"""A block's profile is that of this many of its members, and of two that reach its ends."""
OCCUPANCY = 0.4
"""A profile leaves out a column that is filled in less than this share of the rows across it."""
CLOSE = 0.4
"""The `closeness` from which two blocks are close relatives."""

_SPREAD_IN_NATS = 0.75  # the standard deviation of BLOSUM62's entries

type Advance = Callable[[int], object]
"""Is told how many more pairs of blocks have been compared."""


class Scorer:
    """An aligner's scores, laid out both for sequences and for profiles.

    Each has two layouts: the model's own, and one for close relatives in which an identical letter
    gains `identity_bonus`. A profile's letters are its consensus.
    """

    def __init__(self, aligner: Aligner, identity_bonus: float = 0.0) -> None:
        self._predictor = predictor = aligner.with_mode("global")._predictor
        layout, rank = predictor.layout, predictor.rank
        self._wildcard = letters = layout.codes - 1
        scores = layout.scores(predictor.theta)
        pairs, gaps = np.split(scores, [layout.codes**2])
        pairs = pairs.reshape(layout.codes, -1)[:letters, :letters]
        if layout.linear and aligner.decoder == "best":  # such scores may have any scale
            scores *= _SPREAD_IN_NATS / (pairs.std() or 1)
        padding = -letters % 4
        self._matrix = np.ascontiguousarray(np.pad(pairs.T, (0, padding)), np.float32)
        # A gap costs nothing to open where all the rows of a profile have one.
        self._gap_bonus = max(-gaps.reshape(2, -1, 3)[0, :, 1].max(), 0)
        if layout.linear:  # two equal classes of gap, each with half the odds of opening
            gaps = np.tile(gaps.reshape(2, -1) - [[np.log(2)], [0]], 2).ravel()

        def layouts(scores: Floats, rank: int) -> list[Scoring]:
            close = scores.copy()
            close[: layout.codes * letters : layout.codes + 1] += identity_bonus
            both = [scores, close] if identity_bonus else [scores]
            return [lookup_scoring(x, layout.codes, False, rank) for x in both]

        self._for_sequences = layouts(scores, rank)
        gaps_alone = np.append(np.zeros(layout.codes**2), gaps)
        self._for_profiles = layouts(gaps_alone, len(self._matrix) + rank)

    def library(
        self, blocks: list[Block], first: Columns, threads: int | None, advance: Advance
    ) -> tuple[Library, Floats]:
        """Compare all pairs of blocks. Also return how many columns of each were compared."""
        samples = list(map(_sample, blocks))
        members = [member for sample, _ in samples for member in sample]
        codes = [member.codes for member in members]
        residues = self._predictor.sequences(codes, [x.text for x in members]).residues(threads)
        if len(members) == len(blocks):  # single sequences
            scorings, scored = self._for_sequences, [block.columns for block in blocks]
            left = right = residues
        else:
            form = self._matrix, self._wildcard, self._predictor.rank, OCCUPANCY, self._gap_bonus
            ends = pairwise(accumulate((len(sample) for sample, _ in samples), initial=0))
            profiles = [
                profile(*form, codes[a:b], residues and residues[a:b], columns, block.width)
                for (a, b), (_, columns), block in zip(ends, samples, blocks, strict=True)
            ]
            scored, codes, left, right = map(list, zip(*profiles, strict=True))
            scorings = self._for_profiles

        x, y = above_diagonal(len(blocks))
        sizes, layout = lengths(codes), np.zeros(len(x), bool)
        if len(scorings) > 1:
            layout = closeness(codes, self._predictor.layout.alphabet.name, threads) >= CLOSE
        jobs = [
            (scoring, pairs[chunk])
            for k, scoring in enumerate(scorings)
            if len(pairs := np.flatnonzero(layout == k))
            for chunk in pair_chunks(sizes[x[pairs]] * sizes[y[pairs]])
        ]

        def compare(job: tuple[Scoring, Indices]) -> tuple[NDArray[np.void], Indices]:
            firsts, seconds = x[job[1]].tolist(), y[job[1]].tolist()
            forms = None
            if left and right:
                forms = [
                    z for a, b in zip(firsts, seconds, strict=True) for z in (left[a], right[b])
                ]
            problems = Problems(
                [codes[a] for a in firsts], [codes[b] for b in seconds], None, forms
            )
            found = sparse_marginals(job[0], problems, LEAST_PROBABILITY)
            advance(len(firsts))
            return found

        found, spans, done = thread_map(compare, jobs, threads), np.empty((len(x), 2), np.int64), 0
        for (_, pairs), (matches, starts) in zip(jobs, found, strict=True):
            spans[pairs, 0], spans[pairs, 1] = done + starts[:-1], done + starts[1:]
            done += len(matches)
        return Library(first, scored, np.concatenate([part[0] for part in found]), spans), sizes


def _sample(block: Block) -> tuple[list[Member], list[Columns]]:
    """Return the members that stand for a block, and the columns of their residues."""
    count = len(block.members)
    if count == 1:
        return block.members, [block.columns]
    starts, chosen = block.starts(), set(range(count))
    if count > SAMPLE_SIZE + 2:
        chosen = {(2 * k + 1) * count // (2 * SAMPLE_SIZE) for k in range(SAMPLE_SIZE)}
        chosen.add(int(block.columns[starts[:-1]].argmin()))
        chosen.add(int(block.columns[starts[1:] - 1].argmax()))
    rows = sorted(chosen)
    return [block.members[k] for k in rows], [
        block.columns[starts[k] : starts[k + 1]] for k in rows
    ]
