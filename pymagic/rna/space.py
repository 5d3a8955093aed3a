"""A batch of RNAs with their references, as the `Space` that learners work on."""

import copy
from collections.abc import Callable, Iterator, Sequence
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
    Rows,
    Space,
)
from pymagic.dp import parsing
from pymagic.dp.grammar import Ints
from pymagic.dp.parsing import DOUBLE, DUAL, FREE, SINGLE, UNPAIRED, Problem, ScoredGrammar
from pymagic.nn import BoundNetwork, Job, NetworkBatch, Singles
from pymagic.rna import loops
from pymagic.rna._context import context_features
from pymagic.rna.kinds import Kind
from pymagic.rna.network import with_vectors

_CHUNK_CELLS = 10_000
_MOST_DENSE_WEIGHTS = 100
_LARGEST_FULL_BATCH = 200
"""More examples than this train faster by minibatches than by full-batch steps."""
_NETWORK_PENALTY_SCALE, _NETWORK_RATE = 100.0, 0.1
_MARGIN = 0.3
_LONGEST_IN_DOUBLE = 40
"""Short sequences cost little in double precision, and give a small batch a smooth objective."""


@dataclass(frozen=True, eq=False)
class Example:
    problem: Problem
    partners: Ints
    """The reference: a partner, UNPAIRED, or FREE where the kind cannot make the base's pair."""
    features: Floats | None = None
    """The program's features of the reference, if it has only one parse."""

    def errors(self) -> tuple[int, Floats]:
        """Return the loss of the structure without pairs, and what each pair adds to it."""
        alone = (self.partners == UNPAIRED).astype(np.float64)
        added = alone[:, None] + alone
        paired = np.flatnonzero(self.partners >= 0)
        added[paired, self.partners[paired]] = -2
        return len(paired), added

    def margins(self) -> Floats:
        """Return the pair scores of softmax-margin training, which favour wrong pairs."""
        scores = np.full((len(self.partners),) * 2, _MARGIN)
        paired = np.flatnonzero(self.partners >= 0)
        scores[paired, self.partners[paired]] = -_MARGIN
        scores[np.ix_(self.partners == FREE, self.partners == FREE)] = 0
        return scores

    def loss(self, partners: Ints) -> int:
        wrong = partners != np.maximum(self.partners, -1)
        return int(np.count_nonzero(wrong & (self.partners != FREE)))


class _Gradient(NamedTuple):
    """One example's value, and its gradient in the grammar's weights and in the pair scores."""

    value: float
    features: Floats
    pairs: Any


type _Work = Callable[[ScoredGrammar, Problem, int], _Gradient]
"""Takes the scored grammar, an example with any network's vectors, and the example's index."""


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
            self.prior[network] = kind.network.initial()
            penalty_scale[network], rates[network] = _NETWORK_PENALTY_SCALE, _NETWORK_RATE
        defaults = partial(Hyperparameters, learning_rate_scale=rates, normalise_loss=True)
        if len(kind.names) <= _MOST_DENSE_WEIGHTS:
            self.defaults = defaults(full_covariance=True)
        elif self.linear and len(examples) <= _LARGEST_FULL_BATCH:
            self.defaults = defaults(penalty_scale=penalty_scale, tolerance=1e-4)
        else:
            epochs = min(max(10_000 // max(len(examples), 1), 6), 100)
            self.defaults = defaults(penalty_scale=penalty_scale, iterations=0, epochs=epochs)
        self.groups = kind.groups()
        self._exact = exact or self.defaults.full_covariance
        self._dropout_seeds: Any = None
        self._bound: tuple[Floats, tuple[ScoredGrammar, BoundNetwork | None]] | None = None

    def with_dropout(self, rng: np.random.Generator) -> Self:
        """Train by softmax-margin, and run any network under dropout."""
        noisy = copy.copy(self)
        if not self.defaults.full_covariance:
            seed = rng.integers(1 << 63)
            noisy._dropout_seeds = np.c_[np.full(len(self), seed), np.arange(len(self))]
        return noisy

    def take(self, indices: Indices) -> Self:
        part = copy.copy(self)
        part.examples = [self.examples[index] for index in indices]
        part.sample_weight = self.sample_weight[indices]
        part._dropout_seeds = None if self._dropout_seeds is None else self._dropout_seeds[indices]
        return part

    def costs(self) -> Floats:
        return self.sizes() ** 2 * (self.sizes() + 200)

    def fingerprint(self) -> Iterator[Any]:
        for example in self.examples:
            yield from (example.problem.codes, example.partners)

    def features(self, theta: Floats) -> Rows:
        return self._trace(theta, agree=True).features

    def best(self, theta: Floats, loss: float = 0.0) -> Outputs:
        return self._trace(theta, loss=loss)

    def sample(self, theta: Floats, rng: np.random.Generator) -> Outputs:
        return self._trace(theta, seeds=rng.integers(1 << 63, size=len(self)).tolist())

    def expect(self, theta: Floats, agree: bool = False) -> Expectation:
        return Expectation(*self._batch(theta).rows(self._log_partition(theta, agree)))

    def negative_log_likelihood(self, theta: Floats) -> tuple[float, Floats]:
        jobs = self._log_partition(theta, False), self._log_partition(theta, True)
        values, gradient = self._batch(theta).weighted_sum(self.sample_weight, *jobs)
        return float(self.sample_weight @ values), gradient

    def covariance_times(self, theta: Floats, direction: Direction) -> CovarianceProduct:
        def accuracy(grammar: ScoredGrammar, problem: Problem, k: int) -> _Gradient:
            n, (wrong, added) = len(problem.codes), self.examples[k].errors()
            result = self._covariance(grammar, problem, pair_values=added / -n)
            return result._replace(value=1 - wrong / n + result.value)

        work = accuracy if isinstance(direction, str) else self._product(direction)
        return CovarianceProduct(*self._batch(theta).rows(self._job(theta, work)))

    def sizes(self) -> Floats:
        return np.array([len(example.partners) for example in self.examples], float)

    def expected_loss(self, theta: Floats) -> tuple[float, Floats]:
        """The measure is F = (2H + 1) / (C + W + 1), where the reference has W pairs, and C and H
        are the expected numbers predicted and right. So ∇F = Cov[φ, 2H − F C] / (C + W + 1).
        """

        def work(grammar: ScoredGrammar, problem: Problem, k: int) -> _Gradient:
            partners, p = self.examples[k].partners, problem.pair_zeros()
            parsing.sums(grammar, problem, self._semiring(problem), probabilities=p)
            i = _opening_bases(partners)
            denominator = p.sum() + len(i) + 1
            f1 = (2 * p[i, partners[i]].sum() + 1) / denominator
            values = np.full(p.shape, -f1 / denominator)
            values[i, partners[i]] += 2 / denominator
            return self._covariance(grammar, problem, pair_values=values)._replace(value=f1)

        f1, gradient = self._batch(theta).weighted_sum(self.sample_weight, self._job(theta, work))
        return float(self.sample_weight @ (1 - f1)), -gradient

    def covariance(self, theta: Floats, scale: Floats) -> Floats:
        """Take one covariance product for each weight that the batch can use."""
        grammar, matrix = self._bind(theta)[0], np.zeros((self.dimension, self.dimension))

        def row(work: _Work, k: int) -> Floats:
            return work(grammar, self.examples[k].problem, k).features

        for weight in np.flatnonzero(self.expect(theta).mean.T @ np.ones(len(self))):
            unit = np.zeros(self.dimension)
            unit[weight] = 1
            rows = thread_map(partial(row, self._product(unit)), range(len(self)), self.threads)
            matrix[weight] = scale @ np.array(rows)
        return (matrix + matrix.T) / 2

    def variances(self, theta: Floats) -> Floats | None:
        """Take each feature count as Poisson, whose variance is its mean."""
        if not self.linear:
            return None
        job = self._log_partition(theta, False)
        return self._batch(theta).weighted_sum(self.sample_weight, job)[1]

    def _bind(self, theta: Floats) -> tuple[ScoredGrammar, BoundNetwork | None]:
        if self._bound is None or not np.array_equal(self._bound[0], theta):
            self._bound = theta.copy(), self.kind.bind(theta)
        return self._bound[1]

    def _batch(self, theta: Floats) -> NetworkBatch:
        costs = [len(example.partners) ** 2 / 2 + 2000 for example in self.examples]
        return NetworkBatch(
            self._bind(theta)[1],
            lambda k: [context_features(self.examples[k].problem.codes)],
            chunks(costs, _CHUNK_CELLS),
            self.dimension,
            self.threads,
            self._dropout_seeds,
        )

    def _job(self, theta: Floats, work: _Work) -> Job:
        """Run `work` on each example, and pass its gradient in the pair scores to the network."""
        grammar = self._bind(theta)[0]

        def job(chunk: slice, outputs: list[Singles], gradients: list[Singles]) -> Any:
            values, features = [], []
            for place, k in enumerate(range(chunk.start, chunk.stop)):
                problem: Any = self.examples[k].problem
                if outputs:
                    problem = with_vectors(problem, outputs[place])
                value, row, pairs = work(grammar, problem, k)
                values.append(value)
                features.append(row)
                if outputs:  # adding a tiny constant avoids subnormal numbers, which are slow
                    pairs = pairs.astype(np.float32) + np.float32(1e-20)
                    halves = pairs @ problem.closing.T, pairs.T @ problem.opening
                    gradients[place] += np.hstack(halves)
            return np.array(values, float), np.array(features)

        return job

    def _log_partition(self, theta: Floats, agree: bool) -> Job:
        def work(grammar: ScoredGrammar, problem: Problem, k: int) -> _Gradient:
            example = self.examples[k]
            if agree and example.features is not None:
                score = example.features @ theta[: len(example.features)]
                if problem.opening is not None and problem.closing is not None:
                    i = _opening_bases(example.partners)
                    products = problem.opening[i] * problem.closing.T[example.partners[i]]
                    score += products.sum(dtype=float)
                return _Gradient(float(score), example.features, self._indicator(example.partners))
            if agree:
                problem = problem._replace(constraints=example.partners)
            elif self._dropout_seeds is not None:
                problem = problem._replace(pair_scores=example.margins())
            (counts, pairs), semiring = self._zeros(problem), self._semiring(problem)
            total = parsing.sums(grammar, problem, semiring, counts=counts, probabilities=pairs)[0]
            return _Gradient(total, self.kind.program.features(counts), pairs)

        return self._job(theta, work)

    def _product(self, direction: Floats) -> _Work:
        if not self.linear:
            raise InputError("a model with context has no covariance over its network's weights")
        parts = self.kind.program.part_values(direction)
        return lambda grammar, problem, _: self._covariance(grammar, problem, part_values=parts)

    def _covariance(self, grammar: ScoredGrammar, problem: Problem, **values: Floats) -> _Gradient:
        counts, pairs = self._zeros(problem)
        arrays = {"part_covariances": counts, "pair_covariances": pairs, **values}
        expected = parsing.sums(grammar, problem, DUAL, **arrays)[1]
        return _Gradient(expected, self.kind.program.features(counts), pairs)

    def _trace(
        self, theta: Floats, agree: bool = False, loss: float = 0.0, seeds: Sequence[int] = ()
    ) -> Outputs:
        """Find each example's best parse or, given `seeds`, sample one."""

        def work(grammar: ScoredGrammar, problem: Problem, k: int) -> _Gradient:
            example, counts = self.examples[k], np.zeros(self.kind.program.part_count)
            if agree:
                problem = problem._replace(constraints=example.partners)
            if loss:
                problem = problem._replace(pair_scores=loss * example.errors()[1])
            semiring = self._semiring(problem) if seeds else parsing.MAX_SINGLE
            parses = parsing.trace(grammar, problem, semiring, 1, seeds[k] if seeds else 0, counts)
            assert parses  # an example without a parse is not kept
            (partners,) = parses.partners
            features = self.kind.program.features(counts)
            return _Gradient(example.loss(partners), features, self._indicator(partners))

        losses, rows = self._batch(theta).rows(self._job(theta, work))
        return Outputs(rows, losses)

    def _semiring(self, problem: Problem) -> int:
        return DOUBLE if self._exact or len(problem.codes) <= _LONGEST_IN_DOUBLE else SINGLE

    def _zeros(self, problem: Problem) -> tuple[Floats, Floats | None]:
        """Return zeros over parts, and over pairs if there is a network to need them."""
        return np.zeros(self.kind.program.part_count), None if self.linear else problem.pair_zeros()

    def _indicator(self, partners: Ints) -> Singles | None:
        """Return the matrix with a 1 for each pair, if there is a network to need it."""
        if self.linear:
            return None
        pairs, i = np.zeros((len(partners),) * 2, np.float32), _opening_bases(partners)
        pairs[i, partners[i]] = 1
        return pairs


def _opening_bases(partners: Ints) -> Indices:
    return np.flatnonzero(partners > np.arange(len(partners)))
