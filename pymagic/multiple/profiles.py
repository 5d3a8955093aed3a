"""The posterior probabilities that the columns of blocks are aligned, under a pairwise model."""

from collections.abc import Callable
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pymagic.align.model import Aligner
from pymagic.core.parallel import thread_map
from pymagic.core.space import Floats, Indices
from pymagic.dp._alignment import Problems, Scoring, sparse_marginals
from pymagic.dp._multiple import profile
from pymagic.dp.alignment_batches import lengths, pair_chunks
from pymagic.dp.alignment_scoring import lookup_scoring
from pymagic.multiple.block import Block, Columns, Member
from pymagic.multiple.guide import above_diagonal, closeness

LEAST_PROBABILITY = 0.02
SAMPLE_SIZE = 16
GROUP_SAMPLE_SIZE = 384
"""The most members that make the profile of a block, and the profiles of a whole group. The two
members that reach a block's ends come on top."""
OCCUPANCY = 0.4
"""A profile leaves out a column that is filled in less than this share of the rows across it."""
CLOSE = 0.4
"""The `closeness` from which two blocks are close relatives."""

_SPREAD_IN_NATS = 0.75  # the standard deviation of BLOSUM62's entries

type Advance = Callable[[int], object]
"""Is told how many more pairs of blocks have been compared."""


class Posteriors(NamedTuple):
    """The probable matches of all pairs of blocks, as `Library` takes them.

    Attributes
    ----------
    scored
        For each block, the columns that the indices of its matches stand for.
    spans
        For each pair, in the order (0, 1), (0, 2), ..., where its matches start and end.
    """

    scored: list[Columns]
    matches: NDArray[np.void]
    spans: NDArray[np.int64]

    def mixed(self, other: Posteriors, share: float) -> Posteriors:
        """Return the mixture in which another model's posteriors have this share."""
        longest = max(map(len, self.scored))
        shape = len(self.spans), longest, longest
        keys, values = [], []
        for (_, matches, spans), weight in ((self, 1 - share), (other, share)):
            order = np.argsort(spans[:, 0], kind="stable")
            pair = order.repeat(np.diff(spans).ravel()[order])
            keys.append(np.ravel_multi_index((pair, matches["i"], matches["j"]), shape))
            values.append(weight * matches["probability"])
        cells, cell = np.unique(np.concatenate(keys), return_inverse=True)
        sums = np.bincount(cell, np.concatenate(values))
        kept = sums > LEAST_PROBABILITY
        matches = np.empty(kept.sum(), self.matches.dtype)
        pair, matches["i"], matches["j"] = np.unravel_index(cells[kept], shape)
        matches["probability"] = sums[kept]
        starts = np.searchsorted(pair, range(len(self.spans) + 1))
        return Posteriors(self.scored, matches, np.column_stack([starts[:-1], starts[1:]]))


class Scorer:
    """An aligner's scores, laid out both for sequences and for profiles.

    Each has two layouts: the model's own, and one for close relatives in which an identical letter
    gains `identity_bonus`. A profile's letters are its consensus.
    """

    def __init__(self, aligner: Aligner, identity_bonus: float = 0.0) -> None:
        self._predictor = predictor = aligner.with_mode("global")._predictor
        layout, rank = predictor.layout, predictor.rank
        self.nucleic = layout.alphabet.is_nucleotide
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

    def posteriors(self, blocks: list[Block], threads: int | None, advance: Advance) -> Posteriors:
        """Compare all pairs of blocks."""
        size = min(SAMPLE_SIZE, GROUP_SAMPLE_SIZE // len(blocks))
        samples = [_sample(block, size) for block in blocks]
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
        return Posteriors(scored, np.concatenate([part[0] for part in found]), spans)


def _sample(block: Block, size: int) -> tuple[list[Member], list[Columns]]:
    """Return the members that stand for a block, and the columns of their residues."""
    count = len(block.members)
    if count == 1:
        return block.members, [block.columns]
    starts, chosen = block.starts(), set(range(count))
    if count > size + 2:
        chosen = {(2 * k + 1) * count // (2 * size) for k in range(size)}
        chosen.add(int(block.columns[starts[:-1]].argmin()))
        chosen.add(int(block.columns[starts[1:] - 1].argmax()))
    rows = sorted(chosen)
    return [block.members[k] for k in rows], [
        block.columns[starts[k] : starts[k + 1]] for k in rows
    ]
