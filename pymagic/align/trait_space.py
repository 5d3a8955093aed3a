"""Pairs of sequences under a kind whose scores come partly from a network."""

import copy
from collections.abc import Callable, Iterator
from typing import Any, NoReturn, Self

import numpy as np
from scipy.sparse.linalg import LinearOperator

from pymagic.align.kinds import Layout
from pymagic.align.network import Network, Traits
from pymagic.align.references import Pair
from pymagic.align.space import AlignmentSpace, Counted, Work
from pymagic.core.errors import InputError
from pymagic.core.parallel import thread_map
from pymagic.nn import Activations, BoundNetwork
from pymagic.core.space import CovarianceProduct, Direction, Floats, Hyperparameters

_NETWORK_TUNING = {"context": (12.0, 2 / 15), "embedding": (3.0, 0.07)}
"""The penalty_scale and the relative step length of the network's weights."""
DROPOUT = 0.35
STEPS = 300
"""The fewest minibatch steps in training."""


class TraitSpace(AlignmentSpace):
    """The weights are the layout's and then the network's; φ is the gradient of the score.

    `inputs` gives what the network reads of a pair's two sequences.
    """

    linear = False
    chunk_cells = 6e5  # so that threads share even a minibatch

    def __init__(
        self,
        layout: Layout,
        pairs: list[Pair],
        prior: Floats,
        threads: int,
        network: Network,
        inputs: Callable[[Pair], tuple[Any, Any]],
    ) -> None:
        super().__init__(layout, pairs, prior, threads)
        self.network, self.inputs, self.rank = network, inputs, network.rank
        direct = len(layout.names)
        penalty_scale, rates = (np.full(self.dimension, x) for x in _NETWORK_TUNING[layout.kind])
        penalty_scale[:direct], rates[:direct] = (
            np.asarray(self.defaults.penalty_scale)[:direct],
            1 / 3,
        )
        epochs = min(max(4, STEPS * 32 // max(len(pairs), 1)), 60)
        self.defaults = Hyperparameters(
            l2=20.0,
            penalty_scale=penalty_scale,
            iterations=0,
            epochs=epochs,
            learning_rate_scale=rates,
        )

    def fingerprint(self) -> Iterator[Any]:
        yield from super().fingerprint()
        seen: set[str] = set()
        for pair in self.pairs:
            if not seen.issuperset(pair.texts):
                seen.update(pair.texts)
                yield from self.inputs(pair)

    def with_dropout(self, rng: np.random.Generator) -> Self:
        """Drop some dimensions of each sequence's vectors, so that the network leans on none."""
        if self.layout.kind != "embedding":
            return self
        kept = rng.random((len(self), 2, self.network.layers[0].inputs)) >= DROPOUT
        masks = dict(zip(map(id, self.pairs), kept / np.float32(1 - DROPOUT), strict=True))

        def inputs(pair: Pair) -> tuple[Any, Any]:
            (first, second), mask = self.inputs(pair), masks[id(pair)]
            return first * mask[0], second * mask[1]

        batch = copy.copy(self)
        batch.inputs = inputs
        return batch

    def negative_log_likelihood(self, theta: Floats) -> tuple[float, Floats]:
        """Both sums credit the same traits, so the network runs once each way."""
        scoring, network = self._prepare(theta), self._bind(theta)

        def work(chunk: slice) -> tuple[float, Floats]:
            forward, sample_weight = self._forward(network, chunk), self.sample_weight[chunk]
            every, agreeing = (
                self._credit(self._summing(scoring, agree), forward, chunk, agree)
                for agree in (False, True)
            )
            totals, counts = every[0] - agreeing[0], every[1] - agreeing[1]
            credit = every[2] - agreeing[2]
            rows = self.layout.features(counts)
            return sample_weight @ totals[0], self._pull_back(
                network, forward, rows, credit, sample_weight
            )

        values, gradients = zip(*thread_map(work, self.chunks, self.threads), strict=True)
        return float(sum(values)), np.sum(gradients, axis=0)

    def covariance_times(self, theta: Floats, direction: Direction) -> CovarianceProduct:
        if not isinstance(direction, str):
            self._refuse()
        return super().covariance_times(theta, direction)

    def covariance(self, theta: Floats, scale: Floats) -> NoReturn:
        self._refuse()

    def _refuse(self) -> NoReturn:
        raise InputError(
            f"the {self.layout.kind} kind has no covariance over its network's weights"
        )

    def _count(
        self, theta: Floats, work: Work, marked: bool, scale: Floats | None = None
    ) -> Counted:
        network = self._bind(theta)

        def run(chunk: slice) -> tuple[Floats, Floats, Traits]:
            totals, counts, credit = self._credit(
                work, self._forward(network, chunk), chunk, marked
            )
            return totals, self.layout.features(counts), credit

        results = thread_map(run, self.chunks, self.threads)

        def combine(coefficients: Floats) -> Floats:
            coefficients = coefficients.ravel() * (1 if scale is None else scale)

            def pull(k: int) -> Floats:
                chunk, (_, rows, credit) = self.chunks[k], results[k]
                forward = self._forward(network, chunk)
                return self._pull_back(network, forward, rows, credit.copy(), coefficients[chunk])

            return np.asarray(sum(thread_map(pull, range(len(results)), self.threads)))

        rows = LinearOperator((self.dimension, len(self)), combine, dtype=np.float64).T
        return np.concatenate([result[0] for result in results], axis=-1), rows

    def _credit(
        self, work: Work, forward: Activations, chunk: slice, marked: bool
    ) -> tuple[Floats, Floats, Traits]:
        """Run `work` on a chunk; also return its gradient in the traits."""
        credit = np.zeros_like(forward.layers[-1])
        problems = self._problems(chunk, marked, forward.outputs, forward.split(credit))
        return *work(problems, chunk), credit

    def _bind(self, theta: Floats) -> BoundNetwork:
        return self.network.bind(theta[len(self.layout.names) :])

    def _forward(self, network: BoundNetwork, chunk: slice) -> Activations:
        return network.forward([x for pair in self.pairs[chunk] for x in self.inputs(pair)], True)

    def _pull_back(
        self,
        network: BoundNetwork,
        forward: Activations,
        rows: Floats,
        credit: Traits,
        coefficients: Floats,
    ) -> Floats:
        for part, coefficient in zip(forward.split(credit), coefficients.repeat(2), strict=True):
            part *= np.float32(coefficient)
        return np.concatenate([coefficients @ rows, network.backward(forward, credit)])
