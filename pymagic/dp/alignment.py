"""All alignments of two sequences, under a table of match scores and affine gaps."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pymagic.core.errors import InputError, check_choice
from pymagic.core.space import Floats, Indices
from pymagic.dp.distribution import Distribution, as_scores, one_or_batch
lazy from pymagic.dp import _alignment

type GapScores = float | tuple[ArrayLike, ArrayLike]

MODES = ("global", "local")
MAX_CELLS = 250_000_000
MAX_SAMPLED_STEPS = 2_000_000_000


class AlignmentPath(NamedTuple):
    """One alignment.

    Attributes
    ----------
    pairs : array
        The row and the column of each match, in order.
    coordinates : array
        Where the path starts, turns and ends, as `Bio.Align.Alignment` takes them.
    """

    score: float
    pairs: Indices
    coordinates: Indices


def alignment(
    match: ArrayLike,
    gap_open: GapScores = -3.0,
    gap_extend: GapScores = -0.5,
    mode: str = "global",
    threads: int | None = None,
) -> Any:
    """Return the `Distribution` over the alignments of two sequences; a `Batch` for several tables.

    Parameters
    ----------
    match
        At [i, j], the score of aligning residue i of the first sequence to residue j of the second.
    gap_open, gap_extend
        A gap of length k scores open + (k − 1) · extend. Each is one number, or a pair: for gaps
        in the first sequence, and in the second. Either of those may be an array that is one longer
        than its sequence, whose entry i is for a gap after the first i residues.
    mode
        A "global" alignment uses all residues. A "local" one is empty, or runs from a match to a
        match.
    """
    check_choice("mode", mode, MODES)
    return one_or_batch(
        lambda table: AlignmentDistribution(table, gap_open, gap_extend, mode), match, threads
    )


def _is_number(scores: Any) -> bool:
    return not isinstance(scores, tuple | list) and getattr(scores, "ndim", 0) == 0


def gap_sides(name: str, scores: Any) -> tuple[Any, Any]:
    """Split an argument into the scores of gaps in the first sequence, and in the second."""
    if _is_number(scores):
        return scores, scores
    if len(scores) != 2:
        raise InputError(
            f"{name} is one number, or a pair: the scores of gaps in the first sequence and in the "
            "second, each a number or an array one longer than that sequence"
        )
    return scores[0], scores[1]


def check_samples(count: int, n: int, m: int, what: str = "alignments") -> None:
    if count * (n + m + 200) > MAX_SAMPLED_STEPS:
        raise InputError(f"{count:,} {what} of this length are too many for one call")


class AlignmentDistribution(Distribution[AlignmentPath]):
    """`scores` is the matches, the opens in each sequence, and the extends in each."""

    def __init__(self, match: ArrayLike, gap_open: Any, gap_extend: Any, mode: str) -> None:
        if getattr(match, "size", 0) > MAX_CELLS:
            raise InputError(f"match is limited to {MAX_CELLS:,} cells")
        scores = [as_scores("match", match, (None, None))]
        for name, gaps in (("gap_open", gap_open), ("gap_extend", gap_extend)):
            for side, length in zip(gap_sides(name, gaps), scores[0].shape, strict=True):
                checked = as_scores(name, side, () if _is_number(side) else (length + 1,))
                scores.append(np.full(length + 1, checked))
        self.scores, self._local = tuple(scores), mode == "local"
        highest = [float(x.max(initial=0)) for x in scores]
        lowest = min(float(x.min(initial=0, where=x > -np.inf)) for x in scores)
        self._bounds = max(*highest, -lowest), highest[0], max(highest[1:])
        if any(np.isinf(gaps).any() for gaps in scores[1:]):
            self._best()  # refuses a problem with no path; gaps alone make one otherwise

    @property
    def _problem(self) -> _alignment.Problems:
        """The kernels take only the two lengths from it."""
        n, m = self.scores[0].shape
        return _alignment.Problems([bytes(n)], [bytes(m)])

    def _scoring(self, direction: Sequence[Floats] | None = None) -> _alignment.Scoring:
        largest, best_pair, best_gap = self._bounds
        return _alignment.Scoring(
            self.scores,
            direction=direction,
            local=self._local,
            largest=largest,
            best_pair=best_pair,
            best_gap=best_gap,
        )

    def _sums(self, directions: Sequence[Floats] | None) -> tuple[float, tuple[Floats, ...]]:
        if directions is not None:
            directions = [np.ascontiguousarray(x, np.float64) for x in directions]
        return _alignment.dense_sums(self._scoring(directions), self._problem)

    def _best(self) -> AlignmentPath:
        return self._paths("best")[0]

    def _sample(self, count: int, seed: int) -> list[AlignmentPath]:
        check_samples(count, *self.scores[0].shape)
        return self._paths("sample", 0, np.array([seed], np.uint64), count)

    def _paths(self, *method: Any) -> list[AlignmentPath]:
        paths = _alignment.Paths(self._scoring(), self._problem, *method).results()
        return [AlignmentPath(score, _pairs(corners), corners) for corners, score, _ in paths]


def _pairs(coordinates: Indices) -> Indices:
    lengths = np.diff(coordinates).min(axis=0)
    starts = coordinates[:, :-1] - (np.cumsum(lengths) - lengths)
    return np.asarray((starts.repeat(lengths, axis=1) + np.arange(lengths.sum())).T)
