"""Run a task's dynamic programming on a network's outputs, and backpropagate its gradient."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from threading import Lock
from typing import Any

import numpy as np
lazy from scipy.sparse.linalg import LinearOperator

from pymagic.core.parallel import thread_map
from pymagic.core.space import Floats, Rows
from pymagic.nn.network import Activations, BoundNetwork, Singles

type Job = Callable[[slice, list[Singles], list[Singles]], tuple[Floats, Floats]]
"""`job(chunk, outputs, gradients)` gives the values of a chunk of examples, and their features.

`outputs` has the network's output for each sequence of each example, in order. The job adds each
value's gradient in those outputs to `gradients`, which start as zeros. The last axis of the values
runs over the examples. The features have a row per example: the gradient in the task's own weights.
"""


@dataclass(frozen=True)
class NetworkBatch:
    """A batch of examples under fixed weights: first the task's own, and then the network's.

    The gradient in the network's weights is summed as it is made, in the order of the chunks, so
    its memory does not grow with the batch and its value does not depend on the threads.
    """

    network: BoundNetwork | None
    """Without one, jobs get no outputs and `rows` is an array."""
    inputs: Callable[[int], Sequence[Any]]
    """Gives the network's input for each sequence of an example. All examples have as many."""
    chunks: Sequence[slice]
    dimension: int
    threads: int
    dropout_seeds: Any = None
    """A seed for each example, to run with dropout."""

    def weighted_sum(
        self, coefficients: Floats, job: Job, minus: Job | None = None
    ) -> tuple[Floats, Floats]:
        """Return each example's value, and the gradient of Σ coefficientᵢ valueᵢ.

        The values are those of `job`, less those of `minus`, as for a negative log-likelihood.
        The network runs once in each direction.
        """
        values: dict[int, Floats] = {}

        def work(k: int) -> Floats:
            chunk = self.chunks[k]
            activations = self._forward(chunk, training=True)
            parts = self._run(job, chunk, activations)
            if minus:
                others = self._run(minus, chunk, activations)
                parts = tuple(map(np.subtract, parts, others, strict=True))
            values[k], features, gradient = parts
            return self._backward(activations, features, gradient, coefficients[chunk])

        total = self._sum(work)
        return _joined([values[k] for k in sorted(values)]), total

    def rows(self, job: Job) -> tuple[Floats, Rows]:
        """Return each example's value, and the matrix of their gradients.

        The matrix is lazy. It keeps the gradients in the network's outputs, and runs the network
        again for each product.
        """
        results = thread_map(
            lambda chunk: self._run(job, chunk, self._forward(chunk)), self.chunks, self.threads
        )
        values = _joined([result[0] for result in results])
        if self.network is None:
            return values, np.concatenate([np.zeros((0, self.dimension))] + [r[1] for r in results])

        def combine(k: int, coefficients: Floats) -> Floats:
            activations, (_, features, gradient) = self._forward(self.chunks[k], True), results[k]
            return self._backward(activations, features, gradient.copy(), coefficients)

        def transposed_times(coefficients: Floats) -> Floats:
            return self._sum(lambda k: combine(k, coefficients.ravel()[self.chunks[k]]))

        def times(vector: Floats) -> Floats:
            def work(k: int) -> Floats:
                units = np.eye(len(results[k][1]))
                return np.array([combine(k, unit) @ vector.ravel() for unit in units])

            return _joined(thread_map(work, range(len(results)), self.threads))

        shape = values.shape[-1], self.dimension
        return values, LinearOperator(shape, times, transposed_times, dtype=np.float64)

    def _forward(self, chunk: slice, training: bool = False) -> Activations:
        if self.network is None:
            return Activations([np.zeros((0, 0), np.float32)], [], {})
        sequences, rngs = list[Any](), list[np.random.Generator]()
        for index in range(chunk.start, chunk.stop):
            sequences += (inputs := self.inputs(index))
            if self.dropout_seeds is not None:
                rngs += [np.random.default_rng(self.dropout_seeds[index])] * len(inputs)
        return self.network.forward(sequences, training, rngs)

    @staticmethod
    def _run(job: Job, chunk: slice, activations: Activations) -> tuple[Any, ...]:
        gradient = np.zeros_like(activations.layers[-1])
        return *job(chunk, activations.outputs, activations.split(gradient)), gradient

    def _backward(
        self, activations: Activations, features: Floats, gradient: Singles, coefficients: Floats
    ) -> Floats:
        if self.network is None:
            return np.asarray(coefficients @ features)
        each = coefficients.astype(np.float32).repeat(len(activations.spans) // len(coefficients))
        for part, coefficient in zip(activations.split(gradient), each, strict=True):
            part *= coefficient
        return np.concatenate(
            [coefficients @ features, self.network.backward(activations, gradient)]
        )

    def _sum(self, work: Callable[[int], Floats]) -> Floats:
        """Add up `work(k)` for each chunk k in order, holding only those that finish early."""
        total, waiting, lock, added = np.zeros(self.dimension), dict[int, Floats](), Lock(), 0

        def add(k: int) -> None:
            nonlocal added
            waiting[k] = work(k)
            with lock:
                while added in waiting:
                    np.add(total, waiting.pop(added), out=total)
                    added += 1

        thread_map(add, range(len(self.chunks)), self.threads)
        return total


def _joined(values: list[Floats]) -> Floats:
    return np.concatenate(values, axis=-1) if values else np.zeros(0)
