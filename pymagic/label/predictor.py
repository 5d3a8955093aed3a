"""Predictions under fixed weights, and the labellings that they return."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import groupby
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from pymagic.core import parallel
from pymagic.core.errors import InputError
from pymagic.core.space import IMPOSSIBLE, Floats
from pymagic.dp import _chain
from pymagic.dp._chain import Inputs
from pymagic.label import entities
from pymagic.label._encoding import make_labelings
from pymagic.label.examples import BadSequence, locating_errors
from pymagic.label.layout import Layout
from pymagic.label.network import as_bytes
from pymagic.label.states import Codes, first_positions

CHUNK_POSITIONS = 10_000
MAX_SAMPLED_LABELS = 1_000_000_000

type Scores = tuple[Floats, Floats | None, Codes | None]
"""The parameters; any table to add to the emissions; and each position's row of that table, if it
does not have one for every position."""


class Segment(NamedTuple):
    """A stretch of positions, counted from 0, with `stop` one past the last."""

    label: str
    start: int
    stop: int


class Labeling(list[str]):
    """A label for each position: a list that also has a score, confidences and segments."""

    __slots__ = ("_batch", "_index")
    _batch: Batch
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
        """Pickle what the properties read, without the model and the rest of the batch."""
        batch = SimpleNamespace(starts=[0, len(self)], scores=[self.score])
        batch.confidence, batch.marks_entities = self.confidence, self._batch.marks_entities
        return Labeling, (list(self),), (None, {"_batch": batch, "_index": 0})


class Predictor:
    """Weights laid out for the kernels. If `local`, each position is normalised, as in an MEMM."""

    def __init__(self, layout: Layout, theta: Floats, local: bool) -> None:
        self.layout, self.chain, self.states = layout, layout.chain, layout.states
        self.local, self.params = local, layout.params(theta)
        network = layout.kind.network
        self.network = None if network is None else network.bind(theta[layout.dimension :])
        self.marks_entities = self.states.rules.bio or entities.marks_entities(self.states.labels)
        if layout.kind.generative:
            self.params[self.params <= IMPOSSIBLE] = -np.inf
        mask = self._mask = np.where(np.isinf(self.params[self.chain.transitions :]), -np.inf, 0)
        self._restricts = self.states.restricts or not np.array_equal(mask, layout.transition_mask)

    def map[Result](
        self,
        work: Callable[[Inputs], Iterable[Result]],
        records: Sequence[Any],
        threads: int | None = 1,
        first: int = 0,
        parsed: list[Any] | None = None,
    ) -> list[Result]:
        """Encode the records in chunks, and run `work` on each. Errors number them from `first`."""
        kind = self.layout.kind
        try:
            sequences = kind.parse_all(records) if parsed is None else parsed
            if len(sequences) == 1:
                return list(work(kind.encode(sequences)))
        except BadSequence as error:
            raise InputError(error.describe(records, first)) from None

        def run(chunk: slice) -> Iterable[Result]:
            with locating_errors(records[chunk], first + chunk.start):
                return work(kind.encode(sequences[chunk]))

        chunks = parallel.chunks([len(sequence) + 1 for sequence in sequences], CHUNK_POSITIONS)
        return [result for part in parallel.thread_map(run, chunks, threads) for result in part]

    def scores(self, inputs: Inputs) -> Scores:
        if self.network is not None:
            outputs = self.network.forward(as_bytes(inputs)).outputs
            table = np.concatenate([x[:, : self.chain.width] for x in outputs], dtype=float)
            return self.params, table, None
        return self.params, self._normalisers(inputs) if self.local else None, None

    def _normalisers(self, inputs: Inputs) -> Floats:
        """Return the table that turns a path's score into the sum of log p(label | label before).

        The step from label i to position t is divided by Z_t(i) = Σ_j exp(transition[i][j] +
        emission_t[j]), so label i gets −log Z_t(i) at position t − 1.
        """
        count, states = len(self.states.labels), self.states
        table = np.empty((inputs.positions, self.chain.width))
        _chain.run("emissions", self.chain, inputs, (self.params, None, None), table=table)
        by_state = self.chain.transition_table(self.params)
        lasts = states.firsts + states.depths - 1
        transitions = by_state[np.ix_([*lasts, -2], states.firsts)]  # the last row is the start
        np.fill_diagonal(transitions, by_state[lasts, lasts])
        emissions = table[:, :count]
        top, row_top = emissions.max(axis=1)[:, None], transitions.max(axis=1, initial=IMPOSSIBLE)
        odds = np.exp(transitions - row_top[:, None])
        totals = np.einsum("tj,ij->ti", np.exp(emissions - top), odds)
        logs = np.log(np.maximum(totals, 1e-300)) + top + row_top
        for t, i in zip(*np.nonzero((totals < 1e-280) & odds.any(axis=1)), strict=True):
            logs[t, i] = np.logaddexp.reduce(emissions[t] + transitions[i])
        logs[:, ~odds.any(axis=1)] = 0
        firsts, table = first_positions(inputs.starts), np.zeros_like(table)
        table[:-1, :count] = np.where(firsts[1:, None], 0, -logs[1:, :count])
        table[firsts] -= logs[firsts, count:]
        return table

    def run(self, kernel: Any, inputs: Inputs, scores: Scores, **outputs: Any) -> Floats:
        """Run `best` or `sums`, and refuse a sequence that has no labelling."""
        totals = _chain.run(kernel, self.chain, inputs, scores, **outputs)
        if (self._restricts or self.layout.kind.generative) and -np.inf in totals.tolist():
            cause = "the model and its rules allow no labelling of this sequence"
            raise BadSequence(int(totals.argmin()), None, cause)
        return totals

    def posterior(self, inputs: Inputs, scores: Scores | None = None) -> Floats:
        table = np.empty((inputs.positions, len(self.states.labels)))
        self.run("sums", inputs, scores or self.scores(inputs), table=table)
        return table

    def decode(self, inputs: Inputs, decoder: str) -> Batch:
        path, scores = np.empty(inputs.positions, np.int32), self.scores(inputs)
        if decoder == "best":
            totals = self.run("best", inputs, scores, path=path)
            batch = Batch(self, inputs, scores, self.states.labels_of(path))
            batch.scores = totals
            return batch
        if not self._restricts:
            self.run("sums", inputs, scores, path=path)
            return Batch(self, inputs, scores, path)
        # Viterbi on the marginals finds the allowed path with the most positions right.
        marginals = self.layout.by_column(self.posterior(inputs, scores))
        marginals[marginals == 0] = -len(path)
        rules = self._rule_params, marginals, None
        _chain.run("best", self.chain, Inputs(inputs.starts), rules, path=path)
        return Batch(self, inputs, scores, self.states.labels_of(path))

    @cached_property
    def _rule_params(self) -> Floats:
        params = np.zeros(self.chain.size)
        params[self.chain.transitions :] = self._mask
        return params

    def sample(self, inputs: Inputs, count: int, rng: np.random.Generator) -> Batch:
        """Draw labellings of a single sequence."""
        if count * max(inputs.positions, 100) > MAX_SAMPLED_LABELS:
            raise InputError(f"one call draws at most {MAX_SAMPLED_LABELS:,} labels")
        drawn, scores = np.empty((inputs.positions, count), np.int32), self.scores(inputs)
        seeds = rng.integers(2**64, size=1, dtype=np.uint64)
        self.run("sums", inputs, scores, samples=drawn, seeds=seeds)
        return Batch(self, inputs, scores, self.states.labels_of(drawn.T.flatten()), count)


class Batch:
    """A labelling of each input, or `copies` labellings of the only one.

    Their scores and confidences cost another pass, which is made when one is first asked for.
    """

    def __init__(
        self, predictor: Predictor, inputs: Inputs, weights: Scores, codes: Codes, copies: int = 0
    ) -> None:
        self.predictor, self.inputs, self.weights, self.codes = predictor, inputs, weights, codes
        self.starts = np.arange(copies + 1) * inputs.positions if copies else inputs.starts
        self.marks_entities = predictor.marks_entities

    def labelings(self) -> list[Labeling]:
        return make_labelings(Labeling, self, self.predictor.states.labels, self.codes, self.starts)

    @cached_property
    def scores(self) -> Floats:
        scores = np.empty(len(self.starts) - 1)
        job: dict[str, Any] = {"output_starts": self.starts, "dot_with": self.weights}
        job["indices"] = np.arange(len(scores)) % len(self.inputs)
        path, chain = self.predictor.states.path_of(self.codes, self.starts), self.predictor.chain
        _chain.run("count", chain, self.inputs, path=path, dots=scores, **job)
        return scores

    @cached_property
    def confidence(self) -> Floats:
        table = self.predictor.posterior(self.inputs, self.weights)
        return np.minimum(table[np.arange(len(self.codes)) % max(len(table), 1), self.codes], 1)
