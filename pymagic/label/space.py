"""Labelled sequences as a `Space`, for the learners."""

import copy
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.sparse.linalg import LinearOperator

from pymagic.core import parallel
from pymagic.core.errors import InputError
from pymagic.core.space import (
    CovarianceProduct,
    Direction,
    Expectation,
    Floats,
    Indices,
    Outputs,
    PerceptronPass,
    Space,
)
from pymagic.dp import _chain
from pymagic.dp._chain import Inputs
from pymagic.label.examples import BadSequence
from pymagic.label.expected_f1 import entity_f1, ranges
from pymagic.label.layout import Layout
from pymagic.label.predictor import Scores
from pymagic.label.states import Codes, Starts

CHUNK_COST = 3e7
"""In multiply-adds: about 10 ms."""

DIFFERENCES_PER_WEIGHT = 8


class LazyRows(LinearOperator):  # type: ignore[misc]
    """A matrix of examples by weights that is not stored: each product runs a kernel again."""

    def __init__(
        self, space: LabelingSpace, kernel: str, scale: Floats | float = 1.0, **job: Any
    ) -> None:
        super().__init__(np.float64, (len(space), space.dimension))
        self.space, self.kernel, self.scale, self.job = space, kernel, scale, job
        self._cached: tuple[Floats, Floats] | None = None

    def evaluate(self, **outputs: Any) -> Floats:
        """Return the kernel's totals, and cache `rows.T @ coefficients` from the same pass.

        The coefficients are the last ones used, since learners tend to repeat them at every step.
        """
        last = self.space.last_coefficients
        coefficients = self.space.sample_weight if last is None else last
        scaled = coefficients * self.scale
        totals, product = self.space.run(self.kernel, scaled, **self.job, **outputs)
        self._cached = coefficients.copy(), product
        return totals

    def _matvec(self, vector: Floats) -> Floats:
        dots, dot_with = np.empty(len(self.space)), self.space.layout.scatter(vector.ravel())
        self.space.run(self.kernel, None, **self.job, dot_with=(dot_with, None, None), dots=dots)
        return dots * self.scale

    def _rmatvec(self, coefficients: Floats) -> Floats:
        coefficients = coefficients.astype(float).ravel()
        if self._cached is not None:
            self.space.last_coefficients = coefficients
            if np.array_equal(coefficients, self._cached[0]):
                return self._cached[1].copy()
        return self.space.run(self.kernel, coefficients * self.scale, **self.job)[1]

    def _transpose(self) -> Any:
        return self._adjoint()


class LabelingSpace(Space):
    """Some of the sequences of `inputs`, whose reference labels are `codes`.

    `table` holds any fixed scores that are added to the emissions.
    """

    def __init__(
        self,
        layout: Layout,
        inputs: Inputs,
        codes: Codes,
        threads: int,
        table: Floats | None = None,
    ) -> None:
        self.layout, self.inputs, self.threads = layout, inputs, threads
        # Factorising the block should cost about as much as a pass over the batch.
        block = min(int(15 * np.cbrt(inputs.positions)), inputs.positions // 8, 1200) + 1
        # Under uniform moments a transition has less variance than a label, so its weight would
        # grow until the commonest label took every position. It gets a larger ridge.
        ridge = layout.kind.defaults.ridge * layout.penalty_scale
        ridge = ridge + 3 * inputs.positions * layout.joins_labels()
        self.defaults = replace(
            layout.kind.defaults, penalty_scale=layout.penalty_scale, ridge=ridge, block_size=block
        )
        self.prior = np.zeros(layout.dimension)
        self.groups = layout.groups() if layout.kind.generative else None
        self._codes, self._reference_rows, self._table = codes, codes + 1, table
        self._path = layout.states.path_of(codes, inputs.starts)
        self._whole = self
        self._select(np.arange(len(inputs)), np.ones(len(inputs)))
        self.micro_averaged = bool(layout.states.rules.bio and self._complete)

    def fingerprint(self) -> Iterator[Any]:
        x = self.inputs
        yield from (self._codes, x.starts, x.symbols, x.numbers, x.offsets, x.attributes, x.values)

    def costs(self) -> Floats:
        return np.diff(self._starts).astype(float)

    def _select(self, indices: Indices, sample_weight: Floats) -> None:
        starts, chain = self.inputs.starts, self.layout.chain
        self._indices, self.sample_weight = indices, sample_weight
        self._origins = starts[indices]
        self._starts: Starts
        cut: Any = (starts, slice(None)) if self._whole is self else ranges(starts, indices)
        self._starts, self._positions = cut
        lengths = np.diff(self._starts)
        self._known = self._count_by_example(self._codes[self._positions] >= 0)
        self._complete = np.array_equal(self._known, lengths)
        self.last_coefficients: Floats | None = None
        self._counted: tuple[Floats, Floats] | None = None
        # Each chunk clears and adds up a gradient of its own, so a large model gets fewer chunks.
        costs = (lengths + 1) * (chain.stride**2 * 3 + chain.width * 40 + 100.0)
        count: Any = costs.sum() / max(CHUNK_COST, 60 * chain.size)
        count = min(2 ** int(np.log2(max(count, 1))), 64, max(2, 2**25 // chain.size))
        self._chunks = parallel.chunks(costs, costs.sum() / count + 1)

    def _count_by_example(self, flags: Any) -> Floats:
        if flags.all() or not flags.any():
            return np.asarray(np.diff(self._starts) * float(flags.any()))
        return np.asarray(np.diff(np.concatenate([[0], np.cumsum(flags)])[self._starts]), float)

    def take(self, indices: Indices) -> Self:
        part = copy.copy(self)
        part._select(self._indices[indices], self.sample_weight[indices])
        return part

    def run(self, kernel: Any, coefficients: Floats | None, **job: Any) -> tuple[Floats, Floats]:
        """Return each sequence's total, and the sum of its feature counts times its coefficient.

        Arrays by position cover this batch, but the references' own `path` covers all the inputs.
        """
        chain = self.layout.chain
        starts = self._origins if job.get("path") is self._path else self._starts
        by_example = {name: job.pop(name) for name in job.keys() & {"expected", "dots", "seeds"}}
        by_example |= {"indices": self._indices, "output_starts": starts}
        if coefficients is not None:
            by_example["coefficients"] = np.asarray(coefficients, float)

        def work(chunk: slice) -> tuple[Floats, Any]:
            gradient = None if coefficients is None else self.layout.chain.empty()
            arrays = {name: array[chunk] for name, array in by_example.items()}
            totals = _chain.run(kernel, chain, self.inputs, gradient=gradient, **arrays, **job)
            return totals, gradient

        results = parallel.thread_map(work, self._chunks, self.threads)
        totals = np.concatenate([np.empty(0), *(totals for totals, _ in results)])
        if coefficients is None or not results:
            return totals, np.zeros(self.dimension)
        total = results[0][1]

        def add_up(stretch: slice) -> None:
            for _, gradient in results[1:]:
                total[stretch] += gradient[stretch]

        parallel.map_slices(add_up, len(total), self.threads)
        return totals, self.layout.gather(total, self.threads)

    def _scores(self, theta: Floats) -> Scores:
        return self.layout.params(theta, self.threads), self._table, None

    def _with_reference(self, params: Floats, right: float, wrong: float) -> Scores:
        """Add `right` to the reference's label at each position, and `wrong` to the others."""
        return params, self.layout.reference_scores(right, wrong), self._reference_rows

    def _agreeing(self, theta: Floats) -> Scores:
        return self._with_reference(self.layout.params(theta), 0, -np.inf)

    def _outputs(self, path: Codes) -> Outputs:
        reference = self._codes[self._positions]
        wrong = (self.layout.states.labels_of(path) != reference) & (reference >= 0)
        return Outputs(LazyRows(self, "count", path=path), self._count_by_example(wrong))

    def _best_path(self, scores: Scores) -> tuple[Floats, Codes]:
        path = np.empty(self._starts[-1], np.int32)
        return self.run("best", None, weights=scores, path=path)[0], path

    def check_feasible(self) -> None:
        """Refuse a partial reference that no allowed labelling completes."""
        if self.layout.states.restricts and not self._complete:
            scores = self._best_path(self._agreeing(self.prior))[0]
            if np.isinf(scores).any():
                cause = "the rules allow no labelling that has the known labels"
                raise BadSequence(int(scores.argmin()), None, cause)

    @cached_property
    def _tie_breaker(self) -> Floats:
        return 1e-9 * np.log1p(np.maximum(self.known_counts(), 0))

    def features(self, theta: Floats) -> LazyRows:
        """Ties among the completions of a reference go to the most frequent known features."""
        if self._complete:
            return LazyRows(self, "count", path=self._path)
        scores = self._agreeing(theta + self._whole._tie_breaker)
        return LazyRows(self, "count", path=self._best_path(scores)[1])

    def known_counts(self) -> Floats:
        if self._counted is None or not np.array_equal(self._counted[0], self.sample_weight):
            counts = self.run("count", self.sample_weight, path=self._path)[1]
            self._counted = self.sample_weight.copy(), counts
        return self._counted[1]

    def best(self, theta: Floats, loss: float = 0.0) -> Outputs:
        scores = self._scores(theta)
        if loss:
            scores = self._with_reference(scores[0], 0, loss)
        return self._outputs(self._best_path(scores)[1])

    def expect(self, theta: Floats, agree: bool = False) -> Expectation:
        scores = self._agreeing(theta) if agree and self._known.any() else self._scores(theta)
        mean = LazyRows(self, "sums", weights=scores)
        return Expectation(mean.evaluate(), mean)

    def negative_log_likelihood(self, theta: Floats) -> tuple[float, Floats]:
        if not self._complete:
            return super().negative_log_likelihood(theta)
        counts = self.known_counts()
        totals, gradient = self.run("sums", self.sample_weight, weights=self._scores(theta))
        gradient -= counts
        return float(self.sample_weight @ totals - counts @ theta), gradient

    def sizes(self) -> Floats:
        return self._known

    def expected_loss(self, theta: Floats) -> tuple[float, Floats]:
        """For valid entities with every label known, the measure is their F1 over the batch."""
        if not self.micro_averaged:
            return super().expected_loss(theta)
        batch = self.inputs, self._codes, self._indices, self.sample_weight
        f1, gradient = entity_f1(self.layout, *batch, theta)
        count = self.sample_weight.sum()
        return float(count * (1 - f1)), -count * gradient

    def perceptron_pass(self, theta: Floats, order: Indices, rate: float) -> PerceptronPass | None:
        """Update the parameters in place, if the attributes are lists and no weight is shared."""
        layout, states = self.layout, self.layout.states
        if self.inputs.window is not None or len(states) > len(states.labels) or not self._complete:
            return None
        params, delayed = layout.params(theta), np.zeros(layout.chain.size)
        indices, rates = self._indices[order], rate * self.sample_weight[order]
        mistakes = _chain.perceptron_pass(
            layout.chain, self.inputs, indices, rates, self._path, layout.trainable, params, delayed
        )
        params[layout.chain.transitions :][layout.transition_mask < 0] = 0
        # A forbidden transition keeps its weight, which no score uses.
        last = np.where(layout.forbidden, theta, layout.gather(params))
        return PerceptronPass(last, last - layout.gather(delayed) / len(order), mistakes)

    def locally_normalised(self, theta: Floats, memory: bool) -> tuple[float, Floats]:
        if len(self.layout.states) > len(self.layout.states.labels):
            raise InputError("a locally normalised model cannot be trained with a min_length")
        job = {"weights": self._scores(theta), "path": self._path, "ignore_transitions": not memory}
        losses, gradient = self.run("local", self.sample_weight, **job)
        return float(self.sample_weight @ losses), gradient

    def covariance_times(self, theta: Floats, direction: Direction) -> CovarianceProduct:
        scale: Floats | float = 1.0
        if isinstance(direction, str):
            values = self._with_reference(np.zeros(self.layout.chain.size), 1, 0)
            scale = 1 / np.maximum(self._known, 1)
        else:
            values = self.layout.scatter(direction), None, None
        covariance = LazyRows(self, "sums", scale, weights=self._scores(theta), direction=values)
        expected = np.empty(len(self))
        covariance.evaluate(expected=expected)
        return CovarianceProduct(expected * scale, covariance)

    def covariance(self, theta: Floats, scale: Floats) -> Floats:
        return self.covariance_among(theta, scale, np.arange(self.dimension))

    def covariance_among(self, theta: Floats, scale: Floats, weights: Indices) -> Floats:
        """Return the covariance of some of the features: a product for each that can occur."""
        scores, unit = self._scores(theta), np.zeros(self.dimension)
        matrix = np.zeros((len(weights), len(weights)))
        for row in np.flatnonzero(self.occurring()[weights]):
            unit[weights[row]] = 1
            direction = self.layout.scatter(unit), None, None
            matrix[row] = self.run("sums", scale, weights=scores, direction=direction)[1][weights]
            unit[weights[row]] = 0
        return (matrix + matrix.T) / 2

    def occurring(self) -> Any:
        """Mark the features that can occur if the rules are ignored."""
        flat = np.zeros(self.layout.chain.size), None, None
        return self.run("sums", np.ones(len(self)), weights=flat, variances=True)[1] > 1e-300

    def sample(self, theta: Floats, rng: np.random.Generator) -> Outputs:
        return self._outputs(self._draw(theta, rng, 1).ravel())

    def _draw(self, theta: Floats, rng: np.random.Generator, draws: int) -> Codes:
        drawn = np.empty((self._starts[-1], draws), np.int32)
        seeds = rng.integers(2**64, size=len(self), dtype=np.uint64)
        self.run("sums", None, weights=self._scores(theta), samples=drawn, seeds=seeds)
        return drawn

    def variances(self, theta: Floats) -> Floats:
        """Estimate each feature's variance as if the positions were independent."""
        job = {"weights": self._scores(theta), "variances": True}
        return np.maximum(self.run("sums", self.sample_weight, **job)[1], 0)

    def covariance_block(self, theta: Floats, weights: Indices) -> Floats:
        """Estimate the covariance from pairs of sampled labellings.

        Two samples differ in separate stretches. The differences d in φ over those stretches are
        uncorrelated, so Cov[φ] is half the expected sum of d dᵀ.
        """
        wanted = DIFFERENCES_PER_WEIGHT * len(weights)
        step = int(min(max(1, self._starts[-1] // (10 * wanted)), max(1, len(self) // 100)))
        part = self.take(np.arange(0, len(self), step))
        places, positions = part._starts, part._starts[-1]
        draws = int(np.clip(30 * wanted // max(positions, 1), 1, 64)) + 1
        drawn = part._draw(theta, np.random.default_rng(0), draws)

        differs = np.zeros((draws - 1, positions + 1), bool)
        differs[:, :-1] = (drawn[:, 1:] != drawn[:, :-1]).T
        joined = differs & np.roll(differs, 1, axis=1)
        joined[:, places] = False
        draw, first = np.nonzero(differs & ~joined)
        stop = np.nonzero(differs & ~np.roll(joined, -1, axis=1))[1] + 2  # and the transition out
        kept = np.linspace(0, len(first), min(len(first), wanted), endpoint=False).astype(int)
        item = np.searchsorted(places, first[kept], side="right") - 1
        stop = np.minimum(stop[kept], places[item + 1])
        by_example = {
            "indices": part._indices[item],
            "output_starts": places[item],
            "spans": np.column_stack([first[kept] - places[item], stop - places[item], draw[kept]]),
            "coefficients": np.sqrt(part.sample_weight[item]),
        }
        job: dict[str, Any] = {"samples": drawn, "links": self.layout.links(weights)}

        def outer_products(chunk: slice) -> Any:
            arrays = {name: array[chunk] for name, array in by_example.items()}
            rows = np.zeros((len(arrays["indices"]), len(weights)), np.float32)
            arrays |= {"gradient": self.layout.chain.empty(), "differences": rows}
            _chain.run("sample_differences", self.layout.chain, self.inputs, **arrays, **job)
            return rows.T @ rows

        runs = parallel.chunks(np.ones(len(kept)), 2500)
        total = np.zeros((len(weights),) * 2, np.float32)
        for block in parallel.thread_map(outer_products, runs, self.threads):
            total += block
        share = len(kept) / max(len(first), 1) * positions / max(self._starts[-1], 1)
        return np.asarray(total / (2 * (draws - 1) * (share or 1)), float)
