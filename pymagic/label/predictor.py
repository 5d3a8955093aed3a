"""Predictions under fixed weights, and the labellings that come of them."""

from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from pymagic.core.space import IMPOSSIBLE, Floats
from pymagic.dp import _chain
from pymagic.dp._chain import Inputs
from pymagic.label import entities
from pymagic.label._encoding import make_labelings
from pymagic.label.examples import BadSequence
from pymagic.label.layout import Layout
from pymagic.label.states import Codes, Starts, first_positions

type Scores = tuple[Floats, Codes | None, Floats | None]
"""Parts, and perhaps a mark per position with a table of the bonus that each mark adds."""


class Segment(NamedTuple):
    """A stretch of positions, counted from 0, with `stop` one past the last."""

    label: str
    start: int
    stop: int


class Labeling(list[str]):
    """A label for each position: a list, which also knows how the model judges it."""

    __slots__ = ("_batch", "_index")
    _batch: Batch | Judged
    _index: int

    @property
    def score(self) -> float:
        """The model's score of these labels, whichever decoder chose them."""
        return float(self._batch.scores[self._index])

    @property
    def confidence(self) -> Floats:
        """For each position, the probability of its label under the model."""
        start, stop = self._batch.starts[self._index : self._index + 2]
        return self._batch.confidence[start:stop]

    @property
    def segments(self) -> list[Segment]:
        """The entities by type if the labels mark entities, and otherwise the runs of a label."""
        if not self._batch.marks_entities or not self:
            lengths = [(label, len(list(run))) for label, run in groupby(self)]
            stops = np.cumsum([length for _, length in lengths]).tolist()
            return [Segment(x, stop - n, stop) for (x, n), stop in zip(lengths, stops, strict=True)]
        labels, codes = np.unique(self, return_inverse=True)
        firsts = first_positions(np.array([0, len(self)]))
        spans = entities.find_entities(codes.astype(np.int32), firsts, labels.tolist())
        return [
            Segment(entities.parse(self[start])[1], int(start), int(stop))
            for start, stop in zip(*spans, strict=True)
        ]

    def __reduce__(self) -> tuple[Any, ...]:
        starts = np.array([0, len(self)])
        judged = Judged(starts, np.array([self.score]), self.confidence, self._batch.marks_entities)
        return Labeling, (list(self),), (None, {"_batch": judged, "_index": 0})


class Judged(NamedTuple):
    """What a pickled labelling keeps of its batch."""

    starts: Starts
    scores: Floats
    confidence: Floats
    marks_entities: bool


class Predictor:
    """Weights laid out for the kernels. If `stepwise`, each step is normalised by itself."""

    def __init__(self, layout: Layout, theta: Floats, stepwise: bool) -> None:
        self.layout, self.chain, self.states = layout, layout.chain, layout.states
        self.stepwise = stepwise
        self.parts = layout.parts(theta)
        self.marks_entities = self.states.rules.bio or entities.marks_entities(self.states.labels)
        if layout.kind.generative:
            self.parts[self.parts <= IMPOSSIBLE] = -np.inf
        self._barred = np.where(np.isinf(self.parts[self.chain.transitions :]), -np.inf, 0)
        self._restricts = self.states.restricts or not np.array_equal(self._barred, layout.barred)

    def scores(self, inputs: Inputs) -> Scores:
        if not self.stepwise:
            return self.parts, None, None
        return self.parts, self._normalisers(inputs), None

    def _normalisers(self, inputs: Inputs) -> Floats:
        """Return bonuses that turn the score of a path into the sum of log p(step).

        The step from label i to position t is divided by Z_t(i) = Σ_j exp(move[i][j] +
        emission_t[j]), which is charged to label i at t − 1.
        """
        count, stride, states = len(self.states.labels), self.chain.stride, self.states
        table = np.empty((inputs.positions, self.chain.width))
        _chain.run("emissions", self.chain, inputs, (self.parts, None, None), table=table)
        moves = self.parts[self.chain.transitions :].reshape(stride + 2, stride)
        lasts = states.firsts + states.depths - 1
        moves = np.where(
            np.eye(count + 1, count, dtype=bool),
            moves[lasts, lasts],
            moves[np.ix_([*lasts, stride], states.firsts)],
        )
        emissions = table[:, :count]
        top, move_top = emissions.max(axis=1)[:, None], moves.max(axis=1, initial=IMPOSSIBLE)
        odds = np.exp(moves - move_top[:, None])
        totals = np.einsum("tj,ij->ti", np.exp(emissions - top), odds)
        logs = np.log(np.maximum(totals, 1e-300)) + top + move_top
        for t, i in zip(*np.nonzero((totals < 1e-280) & odds.any(axis=1)), strict=True):
            logs[t, i] = np.logaddexp.reduce(emissions[t] + moves[i])
        logs[:, ~odds.any(axis=1)] = 0
        firsts, bonus = first_positions(inputs.starts), np.zeros_like(table)
        bonus[:-1, :count] = np.where(firsts[1:, None], 0, -logs[1:, :count])
        bonus[firsts] -= logs[firsts, count:]
        return bonus

    def run(self, kernel: Any, inputs: Inputs, **outputs: Any) -> Floats:
        """Run `best` or `sums`, and refuse a sequence that has no labelling."""
        totals = _chain.run(kernel, self.chain, inputs, self.scores(inputs), **outputs)
        if (self._restricts or self.layout.kind.generative) and -np.inf in totals.tolist():
            cause = "the model and its rules allow no labelling of this sequence"
            raise BadSequence(int(totals.argmin()), None, cause)
        return totals

    def posterior(self, inputs: Inputs) -> Floats:
        table = np.empty((inputs.positions, len(self.states.labels)))
        self.run("sums", inputs, table=table)
        return table

    def decode(self, inputs: Inputs, decoder: str) -> Batch:
        path = np.empty(inputs.positions, np.int32)
        if decoder == "best":
            scores = self.run("best", inputs, path=path)
            batch = Batch(self, inputs, self.states.labels_of(path))
            batch.__dict__["scores"] = scores
            return batch
        if not self._restricts:
            self.run("sums", inputs, path=path)
            return Batch(self, inputs, path)
        # The allowed path with the most probability summed over its positions.
        bonus = np.zeros((inputs.positions, self.chain.width))
        columns = self.states.label_of_column
        bonus[:, : len(columns)] = self.posterior(inputs)[:, columns]
        bonus[bonus == 0] = -len(path)  # a label that cannot be
        chain, parts = self._bare_chain
        offsets, none = np.zeros(len(path) + 1, np.int64), np.empty(0, np.int32)
        bare = Inputs(inputs.starts, offsets=offsets, attributes=none)
        marks = np.arange(len(path), dtype=np.int32)
        _chain.run("best", chain, bare, (parts, bonus, marks), path=path)
        return Batch(self, inputs, self.states.labels_of(path))

    @cached_property
    def _bare_chain(self) -> tuple[_chain.Chain, Floats]:
        """The chain with its rules, and no weights."""
        none, states = np.zeros(1, np.int32), self.states
        chain = _chain.Chain(states.column_of_state, states.label_of_column, 0, none, none[:0])
        return chain, np.concatenate([np.zeros(chain.transitions), self._barred])

    def sample(self, inputs: Inputs, count: int, rng: np.random.Generator) -> Batch:
        """Draw labellings of a single sequence."""
        drawn = np.empty((inputs.positions, count), np.int32)
        seeds = rng.integers(2**64, size=1, dtype=np.uint64)
        self.run("sums", inputs, samples=drawn, seeds=seeds)
        return Batch(self, inputs, self.states.labels_of(drawn.T.flatten()), count)


class Batch:
    """A labelling of each input, or `copies` labellings of the only one.

    Their scores and confidences cost another pass, which is made when one is first asked for.
    """

    def __init__(
        self, predictor: Predictor, inputs: Inputs, codes: Codes, copies: int | None = None
    ) -> None:
        self.predictor, self.inputs, self.codes = predictor, inputs, codes
        self.starts = inputs.starts if copies is None else np.arange(copies + 1) * inputs.positions
        self.marks_entities = predictor.marks_entities

    def labelings(self) -> list[Labeling]:
        labels = self.predictor.states.labels
        return make_labelings(Labeling, self, labels, self.codes, self.starts)

    @cached_property
    def scores(self) -> Floats:
        predictor, scores = self.predictor, np.empty(len(self.starts) - 1)
        _chain.run(
            "count",
            predictor.chain,
            self.inputs,
            indices=np.arange(len(scores)) % len(self.inputs),
            output_starts=self.starts,
            path=predictor.states.path_of(self.codes, self.starts),
            dot_with=predictor.scores(self.inputs),
            dots=scores,
        )
        return scores

    @cached_property
    def confidence(self) -> Floats:
        table = self.predictor.posterior(self.inputs)
        return np.minimum(table[np.arange(len(self.codes)) % max(len(table), 1), self.codes], 1)
