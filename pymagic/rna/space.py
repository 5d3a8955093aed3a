"""A batch of RNAs with their references, as the `Space` that learners work on."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from pymagic.core.errors import InputError
from pymagic.core.parallel import chunks, thread_map
from pymagic.core.space import (
    CovarianceProduct,
    Direction,
    Expectation,
    Floats,
    Hyperparameters,
    Indices,
    Outputs,
    Space,
)
from pymagic.rna import engine, loops
from pymagic.rna.engine import DOUBLE, DUAL, FREE, SINGLE, UNPAIRED, Parses, Strand
from pymagic.rna.kinds import Kind, Scorer
from pymagic.rna.network import Activations
from pymagic.rna.program import Ints

_CHUNK_CELLS = 10_000
_MOST_DENSE_WEIGHTS = 100
_MOST_IN_ONE_STEP = 200
"""More examples than this train faster by minibatches than by whole-batch steps."""
_NETWORK_STIFFNESS, _NETWORK_RATE = 100.0, 0.1
_MARGIN = 0.3
_LONGEST_IN_DOUBLE = 40
"""Short sequences cost little in double precision, and give a small batch a smooth objective."""


@dataclass(frozen=True, eq=False)
class Example:
    strand: Strand
    partners: Ints
    """The reference: a partner, UNPAIRED, or FREE where the kind cannot make the base's pair."""
    features: Floats | None = None
    """The program's features of the reference, if it has only one parse."""

    def errors(self) -> tuple[int, Floats]:
        """Count the bases whose partner is wrong: with no pairs, and what each pair adds."""
        alone = (self.partners == UNPAIRED).astype(np.float64)
        added = alone[:, None] + alone
        paired = np.flatnonzero(self.partners >= 0)
        added[paired, self.partners[paired]] = -2
        return len(paired), added

    def margins(self) -> Floats:
        """Scores that handicap the reference's pairs, and favour those that it rules out."""
        scores = np.full((len(self.partners),) * 2, _MARGIN)
        paired = np.flatnonzero(self.partners >= 0)
        scores[paired, self.partners[paired]] = -_MARGIN
        scores[np.ix_(self.partners == FREE, self.partners == FREE)] = 0
        return scores

    def loss(self, partners: Ints) -> int:
        wrong = partners != np.maximum(self.partners, -1)
        return int(np.count_nonzero(wrong & (self.partners != FREE)))


class _View(NamedTuple):
    """One example under the current weights."""

    example: Example
    strand: Strand
    seen: Activations | None


class FoldingSpace(Space):
    """An output's loss is the number of its bases with the wrong partner, or wrongly with none.

    Its accuracy is the share of the other bases. A base that is unknown is never wrong.
    """

    def __init__(
        self, kind: Kind, examples: list[Example], threads: int, exact: bool = False
    ) -> None:
        self.kind, self.examples, self.threads = kind, examples, threads
        self.linear = kind.network is None
        self.sample_weight, self.prior = np.ones(len(examples)), np.zeros(len(kind.names))
        rates, penalty_scale = np.ones(len(kind.names)), np.ones(len(kind.names))
        if kind.name == "loops":  # the pairs of one long RNA are far from independent evidence
            self.sample_weight = np.sqrt([100 / max(len(each.partners), 50) for each in examples])
            penalty_scale[: len(kind.program.names)] = loops.penalty_scale(kind.program.names)
        if kind.network:
            network = slice(len(kind.program.names), None)
            self.prior[network] = kind.network.start()
            penalty_scale[network], rates[network] = _NETWORK_STIFFNESS, _NETWORK_RATE
        defaults = partial(Hyperparameters, learning_rate_scale=rates, normalise_loss=True)
        if len(kind.names) <= _MOST_DENSE_WEIGHTS:
            self.defaults = defaults(full_covariance=True)
        elif self.linear and len(examples) <= _MOST_IN_ONE_STEP:
            self.defaults = defaults(penalty_scale=penalty_scale, tolerance=1e-4)
        else:
            epochs = min(max(10_000 // max(len(examples), 1), 6), 100)
            self.defaults = defaults(penalty_scale=penalty_scale, iterations=0, epochs=epochs)
        self.groups = kind.groups()
        self._exact = exact or self.defaults.full_covariance
        self._noise: Any = None  # for each example, the seed of its dropout
        self._scored: tuple[Floats, Scorer] | None = None

    def with_dropout(self, rng: np.random.Generator) -> Self:
        """Ask the reference to win by a margin, and run any network under dropout."""
        noisy = copy.copy(self)
        if not self.defaults.full_covariance:
            noisy._noise = np.c_[np.full(len(self), rng.integers(1 << 63)), np.arange(len(self))]
        return noisy

    def take(self, indices: Indices) -> Self:
        part = copy.copy(self)
        part.examples = [self.examples[index] for index in indices]
        part.sample_weight = self.sample_weight[indices]
        part._noise = None if self._noise is None else self._noise[indices]
        return part

    def costs(self) -> Floats:
        return self.sizes() ** 2 * (self.sizes() + 200)

    def fingerprint(self) -> Iterator[Any]:
        for example in self.examples:
            yield from (example.strand.codes, example.partners)

    def features(self, theta: Floats) -> Floats:
        return self._trace(theta, self._best_agreeing).features  # type: ignore[no-any-return]

    def best(self, theta: Floats, loss: float = 0.0) -> Outputs:
        def parse(scorer: Scorer, view: _View, counts: Floats, _: int) -> Parses | None:
            added = loss * view.example.errors()[1] if loss else None
            return engine.best(scorer.weighed, view.strand._replace(pair_scores=added), counts)

        return self._trace(theta, parse)

    def sample(self, theta: Floats, rng: np.random.Generator) -> Outputs:
        seeds = rng.integers(1 << 63, size=len(self)).tolist()

        def parse(scorer: Scorer, view: _View, counts: Floats, index: int) -> Parses | None:
            numbers = self._numbers(view)
            return engine.sample(scorer.weighed, view.strand, numbers, 1, seeds[index], counts)

        return self._trace(theta, parse)

    def expect(self, theta: Floats, agree: bool = False) -> Expectation:
        def work(scorer: Scorer, view: _View, row: Floats, _: int) -> float:
            example, strand, split = view.example, view.strand, len(self.kind.program.names)
            if agree and example.features is not None:
                row[:split] = example.features
                return float(example.features @ theta[:split]) + self._hold(
                    view, example.partners, row
                )
            counts, pairs = self._blanks(view)
            if agree:
                strand = strand._replace(demands=example.partners)
            elif self._noise is not None:
                strand = strand._replace(pair_scores=example.margins())
            numbers = self._numbers(view)
            total = engine.total(
                scorer.weighed, strand, numbers, counts=counts, probabilities=pairs
            )
            self._pull(view, counts, pairs, row)
            return total[0]

        return Expectation(*self._each(theta, work))

    def covariance_times(self, theta: Floats, direction: Direction) -> CovarianceProduct:
        if not (self.linear or isinstance(direction, str)):
            raise InputError("a model with context has no covariance over its network's weights")
        parts = None if isinstance(direction, str) else self.kind.program.part_values(direction)

        def work(scorer: Scorer, view: _View, row: Floats, _: int) -> float:
            offset, values, codes = 0.0, None, view.strand.codes
            if isinstance(direction, str):
                wrong, added = view.example.errors()
                offset, values = 1 - wrong / len(codes), added / -len(codes)
            counts, pairs = self._blanks(view)
            arrays = {"part_covariances": counts, "pair_covariances": pairs, "pair_values": values}
            expected = engine.total(scorer.weighed, view.strand, DUAL, part_values=parts, **arrays)
            self._pull(view, counts, pairs, row)
            return offset + expected[1]

        return CovarianceProduct(*self._each(theta, work))

    def sizes(self) -> Floats:
        return np.array([len(example.partners) for example in self.examples], float)

    def expected_loss(self, theta: Floats) -> tuple[float, Floats]:
        """The measure is F = (2H + 1) / (C + W + 1), where the reference has W pairs, and C and H
        are the expected numbers predicted and right. So ∇F = Cov[φ, 2H − F C] / (C + W + 1).
        """

        def work(scorer: Scorer, view: _View, row: Floats, _: int) -> float:
            partners, p = view.example.partners, view.strand.over_pairs()
            engine.total(scorer.weighed, view.strand, self._numbers(view), probabilities=p)
            i = np.flatnonzero(partners > np.arange(len(partners)))
            whole = p.sum() + len(i) + 1
            f1 = (2 * p[i, partners[i]].sum() + 1) / whole
            values = np.full(p.shape, -f1 / whole)
            values[i, partners[i]] += 2 / whole
            counts, pairs = self._blanks(view)
            arrays = {"part_covariances": counts, "pair_covariances": pairs, "pair_values": values}
            engine.total(scorer.weighed, view.strand, DUAL, **arrays)
            self._pull(view, counts, pairs, row)
            return float(f1)

        f1, slopes = self._each(theta, work)
        return float(self.sample_weight @ (1 - f1)), -(self.sample_weight @ slopes)

    def covariance(self, theta: Floats, scale: Floats) -> Floats:
        """Take a product for each weight that the batch can use, at O(cells) each."""
        matrix = np.zeros((self.dimension, self.dimension))
        usable = np.abs(self.expect(theta).mean).any(axis=0)
        for weight in np.flatnonzero(usable):
            unit = np.zeros(self.dimension)
            unit[weight] = 1
            matrix[weight] = scale @ self.covariance_times(theta, unit).covariance
        return (matrix + matrix.T) / 2

    def variances(self, theta: Floats) -> Floats | None:
        """Counts of features vary about as much as their means."""
        return self.sample_weight @ self.expect(theta).mean if self.linear else None

    def _each(
        self, theta: Floats, work: Callable[[Scorer, _View, Floats, int], float]
    ) -> tuple[Floats, Floats]:
        """Return the number that `work` gives for each example, and the row that it fills."""
        scorer = self._scorer(theta)
        values, rows = np.zeros(len(self)), np.zeros((len(self), self.dimension))

        def run(chunk: slice) -> None:
            for index in range(len(self))[chunk]:
                example = self.examples[index]
                keep: Any = ()
                if self.kind.network and self._noise is not None:
                    rng = np.random.default_rng(self._noise[index].tolist())
                    keep = [rng]
                view = _View(example, *scorer.see(example.strand, keep))
                values[index] = work(scorer, view, rows[index], index)

        costs = [len(example.partners) ** 2 / 2 + 2000 for example in self.examples]
        thread_map(run, chunks(costs, _CHUNK_CELLS), self.threads)
        return values, rows

    def _scorer(self, theta: Floats) -> Scorer:
        if self._scored is None or not np.array_equal(self._scored[0], theta):
            self._scored = theta.copy(), self.kind.scorer(theta)
        return self._scored[1]

    def _trace(
        self, theta: Floats, parse: Callable[[Scorer, _View, Floats, int], Parses | None]
    ) -> Outputs:
        def work(scorer: Scorer, view: _View, row: Floats, index: int) -> float:
            counts = np.zeros(self.kind.program.part_count)
            parses = parse(scorer, view, counts, index)
            assert parses is not None  # an example is kept only if it has a parse
            self._pull(view, counts, None, row)
            self._hold(view, parses.partners[0], row)
            return view.example.loss(parses.partners[0])

        losses, rows = self._each(theta, work)
        return Outputs(rows, losses)

    @staticmethod
    def _best_agreeing(scorer: Scorer, view: _View, counts: Floats, _: int) -> Parses | None:
        strand = view.strand._replace(demands=view.example.partners)
        return engine.best(scorer.weighed, strand, counts)

    def _numbers(self, view: _View) -> int:
        return DOUBLE if self._exact or len(view.strand.codes) <= _LONGEST_IN_DOUBLE else SINGLE

    def _blanks(self, view: _View) -> tuple[Floats, Any]:
        """Return zeros over parts, and over pairs if there is a network to need them."""
        return np.zeros(self.kind.program.part_count), view.seen and view.strand.over_pairs()

    def _pull(self, view: _View, counts: Floats, pairs: Floats | None, row: Floats) -> None:
        """Turn a gradient over parts and pairs into one over weights."""
        split = len(self.kind.program.names)
        row[:split] = self.kind.program.features(counts)
        if view.seen and pairs is not None:
            # The tiny constant drowns subnormal numbers, which are slow.
            singles = pairs.astype(np.float32) + np.float32(1e-20)
            row[split:] = view.seen.gradient(singles)

    def _hold(self, view: _View, partners: Ints, row: Floats) -> float:
        """Return the network's score of one structure, and put its gradient in the row."""
        if not view.seen:
            return 0.0
        i = np.flatnonzero(partners > np.arange(len(partners)))
        pairs = np.zeros((len(partners),) * 2, np.float32)
        pairs[i, partners[i]] = 1
        row[len(self.kind.program.names) :] = view.seen.gradient(pairs)
        return float(np.sum(view.seen.opening[i] * view.seen.closing.T[partners[i]], dtype=float))
