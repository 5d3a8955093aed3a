"""Labelled sequences under a network's emissions, as a `Space` for the learners."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np

from pymagic.core import parallel
from pymagic.core.errors import InputError
from pymagic.core.space import (
    CovarianceProduct,
    Direction,
    Expectation,
    Floats,
    Indices,
    Outputs,
    Space,
)
from pymagic.dp import _chain
from pymagic.label.layout import Layout
from pymagic.label.network import as_bytes
from pymagic.label.states import Codes
from pymagic.nn.batch import Job, NetworkBatch
from pymagic.nn.network import Singles
from pymagic.optim.adam import BATCH_SIZE

CHUNK_POSITIONS = 1000
DROPOUT = 0.1
MIN_EPOCHS, MIN_STEPS = 10, 200
PRETRAINED_PENALTY_SCALE = 1e4
"""Holds a pretrained network that keeps its labels, so that a few examples do not undo it."""

type Task = Callable[[Callable[..., Floats], int, dict[str, Any]], float]
"""`task(run, example, outputs)` returns a value, and has a kernel write its gradient to `outputs`.

`run(kernel, extra=0, **job)` runs a kernel on the example, with `extra` added to its emissions.
"""


class NetworkSpace(Space):
    """The weights are the transitions, and then the network's. `frozen` is as in `Labeler.fit`.

    `pretrained` says that the prior is a pretrained network with the same labels.
    """

    linear = False

    def __init__(
        self,
        layout: Layout,
        inputs: _chain.Inputs,
        codes: Codes,
        prior: Floats,
        frozen: int | None,
        threads: int,
        pretrained: bool = False,
    ) -> None:
        assert layout.kind.network is not None
        self.layout, self.prior, self.threads = layout, prior, threads
        self._network = copy.copy(layout.kind.network)
        self._network.frozen, self._network.dropout = frozen or 0, DROPOUT
        self._sequences, self._references = as_bytes(inputs), np.split(codes, inputs.starts[1:-1])
        self._seeds: Any = None
        self.sample_weight = np.ones(len(inputs))
        rates = np.full(len(prior), 0.3 if frozen is None else 0.03)
        rates[: len(layout)] = 1
        epochs = max(MIN_EPOCHS, MIN_STEPS // -(-len(inputs) // BATCH_SIZE))
        penalties = np.ones(len(prior))
        if pretrained:
            penalties[len(layout) :] = PRETRAINED_PENALTY_SCALE
        self.defaults = replace(
            layout.kind.defaults, epochs=epochs, learning_rate_scale=rates, penalty_scale=penalties
        )

    def fingerprint(self) -> Iterator[Any]:
        yield from (np.array(self._network.frozen), *self._sequences, *self._references)

    def costs(self) -> Floats:
        return np.array([len(sequence) + 1.0 for sequence in self._sequences])

    def sizes(self) -> Floats:
        return np.array([(reference >= 0).sum() for reference in self._references], float)

    def take(self, indices: Indices) -> Self:
        part = copy.copy(self)
        part._sequences = [self._sequences[k] for k in indices]
        part._references = [self._references[k] for k in indices]
        part._seeds = None if self._seeds is None else self._seeds[indices]
        part.sample_weight = self.sample_weight[indices]
        return part

    def with_dropout(self, rng: np.random.Generator) -> Self:
        noisy = copy.copy(self)
        noisy._seeds = rng.integers(1 << 63, size=len(self))
        return noisy

    def _batch(self, theta: Floats) -> NetworkBatch:
        network = self._network.bind(theta[len(self.layout) :])
        chunks = parallel.chunks(self.costs(), CHUNK_POSITIONS)
        inputs = [[sequence] for sequence in self._sequences].__getitem__
        return NetworkBatch(network, inputs, chunks, self.dimension, self.threads, self._seeds)

    def _job(self, theta: Floats, task: Task) -> Job:
        layout, chain, count = self.layout, self.layout.chain, len(self.layout.states.labels)
        params = layout.params(theta)

        def run(output: Singles, kernel: Any, extra: Any = 0.0, **job: Any) -> Floats:
            inputs = _chain.Inputs(np.array([0, len(output)]))
            emissions = output[:, : chain.width].astype(float) + extra
            return _chain.run(kernel, chain, inputs, (params, emissions, None), **job)

        def job(chunk: slice, outputs: list[Singles], gradients: list[Singles]) -> Any:
            values, features = np.empty(len(outputs)), np.empty((len(outputs), len(layout)))
            for k, output in enumerate(outputs):
                table, counts = np.empty((len(output), count)), chain.empty()
                wanted = {"table": table, "gradient": counts, "coefficients": np.ones(1)}
                values[k] = task(partial(run, output), chunk.start + k, wanted)
                gradients[k][:, :count] += table
                features[k] = layout.gather(counts)
            return values, features

        return job

    def _sums(self, theta: Floats, agree: bool) -> Job:
        rows = self.layout.reference_scores(0, -np.inf if agree else 0)
        return self._job(
            theta, lambda run, k, wanted: run("sums", rows[self._references[k] + 1], **wanted)[0]
        )

    def _outputs(self, theta: Floats, wrong: float, seeds: Any = None) -> Outputs:
        """Find the best paths with `wrong` added to each wrong label, or sample with `seeds`."""
        rows = self.layout.reference_scores(0, wrong)

        def task(run: Callable[..., Floats], k: int, wanted: dict[str, Any]) -> float:
            reference = self._references[k]
            path = np.empty(len(reference), np.int32)
            if seeds is None:
                run("best", rows[reference + 1], path=path)
            else:
                run("sums", samples=path.reshape(-1, 1), seeds=seeds[k : k + 1])
            run("count", path=path, **wanted)
            errors = (self.layout.states.labels_of(path) != reference) & (reference >= 0)
            return float(errors.sum())

        losses, features = self._batch(theta).rows(self._job(theta, task))
        return Outputs(features, losses)

    def features(self, theta: Floats) -> Any:
        return self._outputs(theta, -np.inf).features

    def best(self, theta: Floats, loss: float = 0.0) -> Outputs:
        return self._outputs(theta, loss)

    def sample(self, theta: Floats, rng: np.random.Generator) -> Outputs:
        return self._outputs(theta, 0, rng.integers(2**64, size=len(self), dtype=np.uint64))

    def expect(self, theta: Floats, agree: bool = False) -> Expectation:
        return Expectation(*self._batch(theta).rows(self._sums(theta, agree)))

    def negative_log_likelihood(self, theta: Floats) -> tuple[float, Floats]:
        jobs = self._sums(theta, False), self._sums(theta, True)
        values, gradient = self._batch(theta).weighted_sum(self.sample_weight, *jobs)
        return float(self.sample_weight @ values), gradient

    def covariance_times(self, theta: Floats, direction: Direction) -> CovarianceProduct:
        if not isinstance(direction, str):
            raise InputError("a product with the covariance needs a score linear in its weights")
        zeros, rows = np.zeros(self.layout.chain.size), self.layout.reference_scores(1, 0)
        known = np.maximum(self.sizes(), 1)

        def task(run: Callable[..., Floats], k: int, wanted: dict[str, Any]) -> float:
            accuracy, expected = (zeros, rows / known[k], self._references[k] + 1), np.empty(1)
            run("sums", direction=accuracy, expected=expected, **wanted)
            return float(expected[0])

        return CovarianceProduct(*self._batch(theta).rows(self._job(theta, task)))
