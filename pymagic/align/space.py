"""Pairs of sequences under the contract that the learners use."""

from collections.abc import Callable
from typing import Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from pymagic.align import _kernels
from pymagic.align.kinds import Layout
from pymagic.align.references import Pair
from pymagic.align.scoring import prepare
from pymagic.parallel import chunks, spread
from pymagic.space import Direction, Expectation, Floats, Indices, Outputs, Product, Space, Tuning

Result = TypeVar("Result")

CHUNK_CELLS = 4e6


def pair_chunks(cells: Floats) -> list[slice]:
    """Cut a batch of pairs for the threads. Every pair has a fixed cost beside its cells."""
    return chunks(cells + 4000, CHUNK_CELLS)


class AlignmentSpace(Space):
    """An output is a path. Its loss is the number of trusted pairs that it misses, and its
    accuracy the share that it holds.

    Unless `exact`, sums run in single precision wherever its range suffices.
    """

    def __init__(
        self, layout: Layout, pairs: list[Pair], prior: Floats, threads: int, exact: bool = False
    ) -> None:
        self.layout, self.pairs, self.prior = layout, pairs, prior
        self.threads, self.exact = threads, exact
        self.importance = np.array([pair.importance for pair in pairs])
        self.trusted = np.array([np.count_nonzero(pair.marks) for pair in pairs], float)
        self.chunks = pair_chunks(np.array([len(pair.a) * len(pair.b) for pair in pairs], float))
        # A few pairs say much about gaps, and little about any one entry of a matrix.
        stiffness = np.full(self.dimension, 0.02)
        if layout.pair_weights > 2:
            stiffness[: layout.pair_weights] = 1.0 if prior.any() else 0.05
        self.tuning = Tuning(
            l2=20.0, stiffness=stiffness, tolerance=1e-4, iterations=200, dense=True
        )

    def take(self, indices: Indices) -> Self:
        pairs = [self.pairs[index] for index in indices]
        part = type(self)(self.layout, pairs, self.prior, self.threads, self.exact)
        part.importance, part.tuning = self.importance[indices], self.tuning
        return part

    def features(self, theta: Floats) -> Floats:
        return np.asarray(self.outputs(prepare(self.layout, theta), "agreeing").features)

    def best(self, theta: Floats, loss: float = 0.0) -> Outputs:
        return self.outputs(prepare(self.layout, theta, bonus=-loss), "best")

    def sample(self, theta: Floats, rng: np.random.Generator) -> Outputs:
        seeds = rng.integers(2**64, size=len(self), dtype=np.uint64)
        return self.outputs(prepare(self.layout, theta), "sample", seeds)

    def outputs(
        self, scoring: _kernels.Scoring, method: str, seeds: NDArray[np.uint64] | None = None
    ) -> Outputs:
        def work(problems: _kernels.Problems, chunk: slice) -> Floats:
            paths = _kernels.Paths(
                scoring, problems, method, None if seeds is None else seeds[chunk]
            )
            counts = paths.counts()
            return np.column_stack([self.layout.features(counts), counts[:, -1]])

        rows = np.concatenate(self._map(work))
        return Outputs(rows[:, :-1], self.trusted - rows[:, -1])

    def expect(self, theta: Floats, agree: bool = False) -> Expectation:
        log_partition, _, mean = self._sums(prepare(self.layout, theta), agree, marked=agree)
        return Expectation(log_partition, mean)

    def product(self, theta: Floats, direction: Direction) -> Product:
        if isinstance(direction, str):
            scoring = prepare(self.layout, theta, direction=0 * theta, bonus_slope=1.0)
            _, hits, covariance = self._sums(scoring, agree=False, marked=True)
            trusted = np.maximum(self.trusted, 1)
            return Product(hits / trusted, covariance / trusted[:, None])
        size = np.abs(direction).max() or 1.0  # keeps the slopes within single precision
        scoring = prepare(self.layout, theta, direction=direction / size)
        _, expected, covariance = self._sums(scoring, agree=False, marked=False)
        return Product(expected * size, covariance * size)

    def covariance(self, theta: Floats, scale: Floats) -> Floats:
        """The kernel gives the block of the pair weights. Each gap weight takes a product."""
        layout, scoring, scale = self.layout, prepare(self.layout, theta), scale.astype(float)
        count = layout.pair_weights

        def work(problems: _kernels.Problems, chunk: slice) -> Floats:
            return _kernels.ordered_products(
                scoring, problems, scale[chunk], layout.weight_of, count, self.exact
            )

        ordered = sum(self._map(work, marked=False), np.zeros((count, count)))
        # Second moments cancel heavily, so even an estimate needs double precision here.
        precise = type(self)(layout, self.pairs, self.prior, self.threads, exact=True)
        mean = precise._sums(scoring, agree=False, marked=False)[2][:, :count]
        matrix = np.empty((self.dimension, self.dimension))
        matrix[:count, :count] = ordered + ordered.T + np.diag(scale @ mean) - mean.T * scale @ mean
        for gap in range(count, self.dimension):
            unit = np.eye(1, self.dimension, gap)[0]
            matrix[gap] = matrix[:, gap] = scale @ precise.product(theta, unit).covariance
        return np.asarray((matrix + matrix.T) / 2)

    def _sums(self, scoring: _kernels.Scoring, agree: bool, marked: bool) -> list[Floats]:
        def work(problems: _kernels.Problems, _: slice) -> tuple[Floats, Floats, Floats]:
            log_partition, slope, counts = _kernels.sums(scoring, problems, agree, self.exact)
            return log_partition, slope, self.layout.features(counts)

        return [np.concatenate(pieces) for pieces in zip(*self._map(work, marked), strict=True)]

    def _map(
        self, work: Callable[[_kernels.Problems, slice], Result], marked: bool = True
    ) -> list[Result]:
        def run(chunk: slice) -> Result:
            pairs = self.pairs[chunk]
            marks = [pair.marks for pair in pairs] if marked else None
            return work(_kernels.Problems([p.a for p in pairs], [p.b for p in pairs], marks), chunk)

        return spread(run, self.chunks, self.threads)
