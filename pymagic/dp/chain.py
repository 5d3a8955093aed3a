"""Linear chains: a label at each position, scored by emissions and transitions."""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pymagic.core.errors import InputError
from pymagic.core.space import Floats
from pymagic.dp.distribution import Distribution, as_scores, one_or_batch
lazy from pymagic.dp import _chain

MAX_EMISSIONS = 200_000_000
MAX_SAMPLED_LABELS = 200_000_000


class ChainPath(NamedTuple):
    """The column of the emissions that is chosen at each position, and the total score."""

    score: float
    labels: NDArray[np.int32]


@cache
def _plain_chain(count: int) -> _chain.Chain:
    """The kernels' description of a chain with a state for each label, and no attributes."""
    states, no_rows = np.arange(count, dtype=np.int32), np.zeros(1, np.int32)
    return _chain.Chain(states, states, 0, no_rows, no_rows[:0])


class ChainDistribution(Distribution[ChainPath]):
    """The labellings of one sequence. `scores` is (emissions, transitions, start, end)."""

    def __init__(
        self,
        emissions: ArrayLike,
        transitions: ArrayLike,
        start: ArrayLike | None,
        end: ArrayLike | None,
    ) -> None:
        if isinstance(emissions, np.ndarray) and emissions.size > MAX_EMISSIONS:
            raise InputError(f"emissions is too large; the limit is {MAX_EMISSIONS:,}")
        emissions = as_scores("emissions", emissions, (None, None))
        count = emissions.shape[1]
        if count > _chain.MAX_STATES:
            raise InputError(f"emissions has {count:,} labels; the limit is {_chain.MAX_STATES:,}")
        self.scores = (
            emissions,
            as_scores("transitions", transitions, (count, count)),
            np.zeros(count) if start is None else as_scores("start", start, (count,)),
            np.zeros(count) if end is None else as_scores("end", end, (count,)),
        )
        if any(scores.min() == -np.inf for scores in self.scores) and self._best().score == -np.inf:
            raise InputError("no labelling is possible: each has a part that scores -inf")

    @property
    def _kernel_chain(self) -> _chain.Chain:
        return _plain_chain(len(self.scores[1]))

    def _split(self, params: Floats) -> tuple[Floats, ...]:
        """Return views of the transitions, the start and the end in a parameter vector."""
        count, table = len(self.scores[1]), self._kernel_chain.transition_table(params)
        return table[:count, :count], table[-2, :count], table[-1, :count]

    def _packed(self, arrays: Sequence[Floats], padding: float) -> tuple[Floats, Floats, None]:
        """Lay out scores or a direction for the kernels, whose rows are whole vectors."""
        emissions, *others = arrays
        params, table = (
            np.full(self._kernel_chain.size, padding),
            np.ascontiguousarray(emissions, float),
        )
        for view, values in zip(self._split(params), others, strict=True):
            view[:] = values
        if emissions.shape[1] < self._kernel_chain.width:
            table = np.zeros((len(emissions), self._kernel_chain.width))
            table[:, : emissions.shape[1]] = emissions
        return params, table, None

    def _run(self, kernel: Any, **outputs: Any) -> float:
        weights = self._packed(self.scores, -np.inf)
        inputs = _chain.Inputs(np.array([0, len(self.scores[0])]))
        return float(_chain.run(kernel, self._kernel_chain, inputs, weights, **outputs)[0])

    def _sums(self, directions: Sequence[Floats] | None) -> tuple[float, tuple[Floats, ...]]:
        table, gradient = np.empty_like(self.scores[0]), self._kernel_chain.empty()
        direction = None if directions is None else self._packed(directions, 0.0)
        log_partition = self._run(
            "sums", direction=direction, table=table, gradient=gradient, coefficients=np.ones(1)
        )
        return log_partition, (table, *(view.copy() for view in self._split(gradient)))

    def _best(self) -> ChainPath:
        labels = np.empty(len(self.scores[0]), np.int32)
        return ChainPath(self._run("best", path=labels), labels)

    def _sample(self, count: int, seed: int) -> list[ChainPath]:
        emissions, transitions, start, end = self.scores
        if count * max(len(emissions), 100) > MAX_SAMPLED_LABELS:
            raise InputError(f"one call draws at most {MAX_SAMPLED_LABELS:,} labels")
        drawn = np.empty((len(emissions), count), np.int32)
        self._run("sums", samples=drawn, seeds=np.array([seed], np.uint64))
        scores = np.take_along_axis(emissions, drawn, axis=1).sum(axis=0)
        scores += transitions[drawn[:-1], drawn[1:]].sum(axis=0) + start[drawn[0]] + end[drawn[-1]]
        return list(map(ChainPath, scores.tolist(), drawn.T.copy(), strict=True))


def chain(
    emissions: ArrayLike | Sequence[ArrayLike],
    transitions: ArrayLike,
    start: ArrayLike | None = None,
    end: ArrayLike | None = None,
    threads: int | None = None,
) -> Any:
    """Return the distribution over the labellings y of a sequence, whose scores are

        start[y[0]] + Σ emissions[t, y[t]] + Σ transitions[y[t - 1], y[t]] + end[y[-1]]

    Parameters
    ----------
    emissions
        Shaped (positions, labels). A list of such arrays, or an array with three axes, is a batch
        that shares the other scores.
    transitions
        Shaped (labels, labels): from the row's label to the column's.
    start, end
        A score for each first label, and for each last label. By default 0.
    threads
        For a batch; all cores by default.

    Returns
    -------
    Distribution or Batch
        Its `best` and `sample` give labellings, each with a `score` and its `labels`.
    """
    return one_or_batch(
        lambda table: ChainDistribution(table, transitions, start, end), emissions, threads
    )
