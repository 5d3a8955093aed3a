"""Pairs of sequences under the contract that the learners use."""

import copy
from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from pymagic.align import _kernels
from pymagic.align.counting import log_odds
from pymagic.align.kinds import Layout
from pymagic.align.network import Traits
from pymagic.align.references import Pair
from pymagic.align.scoring import prepare
from pymagic.core.parallel import chunks, thread_map
from pymagic.core.space import (
    CovarianceProduct,
    Direction,
    Expectation,
    Floats,
    Hyperparameters,
    Indices,
    Outputs,
    Rows,
    Space,
)

type Work = Callable[[_kernels.Problems, slice], tuple[Floats, Floats]]
"""Runs a kernel on a chunk, giving totals (a column per pair) and counts by part (a row each)."""
type Counted = tuple[Floats, Rows]

CHUNK_CELLS = 4e6


def pair_chunks(cells: Floats, budget: float = CHUNK_CELLS) -> list[slice]:
    """Cut a batch of pairs for the threads. Every pair has a fixed cost beside its cells."""
    return chunks(cells + 4000, budget)


class AlignmentSpace(Space):
    """An output is a path. Its loss is the number of trusted pairs that it misses, and its
    accuracy the share that it holds.

    Unless `exact`, sums run in single precision wherever its range suffices. If the pairs carry
    traits, those are constants, and the weights are the layout's alone.
    """

    chunk_cells = CHUNK_CELLS

    def __init__(
        self, layout: Layout, pairs: list[Pair], prior: Floats, threads: int, exact: bool = False
    ) -> None:
        self.layout, self.prior, self.threads, self.exact = layout, prior, threads, exact
        self.rank = 0
        self._hold(pairs, np.array([pair.sample_weight for pair in pairs]))
        # A few pairs say much about gaps, and little about any one entry of a matrix.
        penalty_scale = np.full(self.dimension, 0.02)
        if layout.pair_weights > 2:
            penalty_scale[: layout.pair_weights] = 1.0 if layout.alphabet.is_protein else 0.05
        self.defaults = Hyperparameters(
            l2=20.0,
            penalty_scale=penalty_scale,
            tolerance=1e-4,
            iterations=200,
            full_covariance=True,
        )

    def _hold(self, pairs: list[Pair], sample_weight: Floats) -> None:
        self.pairs, self.sample_weight = pairs, sample_weight
        self.trusted = np.array([np.count_nonzero(pair.marks) for pair in pairs], float)
        self.chunks = pair_chunks(self.costs(), self.chunk_cells)

    def costs(self) -> Floats:
        return np.array([len(pair.a) * len(pair.b) for pair in self.pairs], float)

    def fingerprint(self) -> Iterator[Any]:
        for pair in self.pairs:
            yield from (pair.a, pair.b, pair.marks)

    def take(self, indices: Indices) -> Self:
        part = copy.copy(self)
        part._hold([self.pairs[index] for index in indices], self.sample_weight[indices])
        return part

    def features(self, theta: Floats) -> Rows:
        return self._outputs(theta, "agreeing").features

    def best(self, theta: Floats, loss: float = 0.0) -> Outputs:
        return self._outputs(theta, "best", bonus=-loss)

    def sample(self, theta: Floats, rng: np.random.Generator) -> Outputs:
        return self._outputs(theta, "sample", rng.integers(2**64, size=len(self), dtype=np.uint64))

    def expect(self, theta: Floats, agree: bool = False) -> Expectation:
        totals, mean = self._sums(theta, self._prepare(theta), agree, marked=agree)
        return Expectation(totals[0], mean)

    def covariance_times(self, theta: Floats, direction: Direction) -> CovarianceProduct:
        if isinstance(direction, str):
            scale = 1 / np.maximum(self.trusted, 1)
            scoring = self._prepare(theta, direction=0 * theta, bonus_slope=1.0)
        else:  # scaling keeps the slopes within single precision
            scale = np.full(len(self), np.abs(direction).max() or 1.0)
            scoring = self._prepare(theta, direction=direction / scale[0])
        totals, covariance = self._sums(theta, scoring, False, isinstance(direction, str), scale)
        return CovarianceProduct(totals[1] * scale, covariance)

    def sizes(self) -> Floats:
        return self.trusted

    def weights_from_counts(self, counts: Floats) -> Floats:
        return log_odds(self.layout, counts)

    def covariance(self, theta: Floats, scale: Floats) -> Floats:
        """The kernel gives the block of the pair weights. Each other weight takes a product."""
        layout, scoring, scale = self.layout, self._prepare(theta), scale.astype(float)
        # Second moments cancel heavily, so even an estimate needs double precision here.
        precise = copy.copy(self)
        precise.exact = True
        count = layout.pair_weights if layout.linear else 0
        matrix = np.empty((self.dimension, self.dimension))

        def work(chunk: slice) -> Floats:
            problems = self._problems(chunk, marked=False)
            return _kernels.ordered_products(
                scoring, problems, scale[chunk], layout.weight_of, count, self.exact
            )

        if count:
            ordered = sum(thread_map(work, self.chunks, self.threads), np.zeros((count, count)))
            mean = precise.expect(theta).mean[:, :count]
            squares = ordered + ordered.T + np.diag(scale @ mean)
            matrix[:count, :count] = squares - mean.T * scale @ mean
        for other in range(count, self.dimension):
            unit = np.eye(1, self.dimension, other)[0]
            matrix[other] = matrix[:, other] = (
                scale @ precise.covariance_times(theta, unit).covariance
            )
        return np.asarray((matrix + matrix.T) / 2)

    def _prepare(self, theta: Floats, **changes: Any) -> _kernels.Scoring:
        return prepare(self.layout, theta, self.rank, **changes)

    def _outputs(
        self,
        theta: Floats,
        method: str,
        seeds: NDArray[np.uint64] | None = None,
        bonus: float = 0.0,
    ) -> Outputs:
        scoring = self._prepare(theta, bonus=bonus)

        def work(problems: _kernels.Problems, chunk: slice) -> tuple[Floats, Floats]:
            own = None if seeds is None else seeds[chunk]
            counts = _kernels.Paths(scoring, problems, method, seeds=own).counts()
            return counts[:, -1].copy(), counts

        hits, features = self._count(theta, work, marked=True)
        return Outputs(features, self.trusted - hits)

    def _sums(
        self,
        theta: Floats,
        scoring: _kernels.Scoring,
        agree: bool,
        marked: bool,
        scale: Floats | None = None,
    ) -> Counted:
        return self._count(theta, self._summing(scoring, agree), marked, scale)

    def _summing(self, scoring: _kernels.Scoring, agree: bool) -> Work:
        return lambda problems, _: _kernels.sums(scoring, problems, agree, self.exact)

    def _count(
        self, theta: Floats, work: Work, marked: bool, scale: Floats | None = None
    ) -> Counted:
        """Run `work` on every chunk. Return its totals, and its features times `scale`."""

        def run(chunk: slice) -> tuple[Floats, Floats]:
            traits = [x for pair in self.pairs[chunk] for x in pair.traits] or None
            totals, counts = work(self._problems(chunk, marked, traits), chunk)
            return totals, self.layout.features(counts)

        totals, features = zip(*thread_map(run, self.chunks, self.threads), strict=True)
        rows = np.concatenate(features)
        return np.concatenate(totals, axis=-1), rows if scale is None else rows * scale[:, None]

    def _problems(
        self,
        chunk: slice,
        marked: bool,
        traits: list[Traits] | None = None,
        credit: list[Traits] | None = None,
    ) -> _kernels.Problems:
        pairs = self.pairs[chunk]
        marks = [pair.marks for pair in pairs] if marked else None
        return _kernels.Problems([x.a for x in pairs], [x.b for x in pairs], marks, traits, credit)
