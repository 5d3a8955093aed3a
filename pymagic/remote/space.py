"""A `Space` whose operations run on workers, so that every learner trains on a cluster as it is.

Each worker gets the whole batch once. After that it is told which run of examples to take, under
which weights, and answers with sums, or with a number for each example.
"""

import copy
import pickle
from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache, partial
from operator import methodcaller
from typing import Any, NamedTuple, NoReturn, Self

import numpy as np
from scipy.sparse.linalg import LinearOperator

from pymagic.core.errors import InputError
from pymagic.core.space import (
    CovarianceProduct,
    Direction,
    Expectation,
    Floats,
    Indices,
    Objective,
    Outputs,
    Rows,
    Space,
)
from pymagic.remote.workers import Share, Workers


class View(NamedTuple):
    """How a worker gets from the whole batch to its part, step by step."""

    indices: Indices | slice
    sample_weight: Floats | None
    """None if it is that of the whole batch."""
    noise: np.random.Generator | None = None
    """For `with_dropout`, which must see all of a minibatch before `run` is cut from it."""
    run: slice = slice(None)


class Server:
    """The batch on a worker. Its latest parts and rows are kept, and any other is made again."""

    def __init__(self, whole: Space) -> None:
        self.whole = whole

    @cached_property
    def part(self) -> Callable[[bytes, int], Space]:
        return lru_cache(8)(self._part)

    @cached_property
    def result(self) -> Callable[[bytes, int, bytes], Any]:
        return lru_cache(4)(
            lambda view, threads, call: pickle.loads(call)(self.part(view, threads))
        )

    def _part(self, view: bytes, threads: int) -> Space:
        indices, sample_weight, noise, run = pickle.loads(view)
        part = self.whole.take(np.arange(len(self.whole))[indices])
        part.threads = threads
        if sample_weight is not None:
            part.sample_weight = sample_weight
        return part if noise is None else part.with_dropout(noise).take(np.arange(len(part))[run])

    def call(self, threads: int, view: bytes, call: Callable[[Space], Any]) -> Any:
        return call(self.part(view, threads))

    def rows(
        self, threads: int, view: bytes, call: bytes, coefficients: Any, vectors: Floats | None
    ) -> tuple[Floats | None, Floats]:
        """Return the numbers that come with some rows, and `rows @ vectors` or else their sum."""
        rows, numbers = _parted(self.result(view, threads, call))
        if vectors is not None:
            return None, rows @ vectors
        if coefficients is None:
            coefficients = self.part(view, threads).sample_weight
        return numbers, rows.T @ coefficients


def _parted(result: Any) -> tuple[Rows, Floats | None]:
    if isinstance(result, Outputs):
        return result
    return (
        (result[1], result[0])
        if isinstance(result, Expectation | CovarianceProduct)
        else (result, None)
    )


def _stepwise(memory: bool, theta: Floats, part: Space) -> tuple[float, Floats]:
    objective = part.locally_normalised(memory)
    assert objective
    return objective(theta)


class RemoteRows(LinearOperator):  # type: ignore[misc]
    """Rows that stay on the workers.

    The product that was last asked of such rows is taken on the first trip, which saves a second.
    """

    def __init__(self, space: RemoteSpace, operation: str, *arguments: Any) -> None:
        super().__init__(np.float64, (len(space), space.dimension))
        self.space, self.operation = space, operation
        self.call = pickle.dumps(methodcaller(operation, *arguments))
        self.views, self.sample_weight = list(space.views()), space.sample_weight.copy()
        self.coefficients = space.asked.get(operation, self.sample_weight)
        numbers, sums = self._ask(self.coefficients, None)
        self.total = sum(sums)
        self.numbers: Any = None if numbers[0] is None else np.concatenate(numbers)

    def _ask(self, coefficients: Floats | None, vectors: Floats | None) -> Iterator[Any]:
        own = coefficients is None or np.array_equal(coefficients, self.sample_weight)
        jobs = [
            (share, (view, self.call, None if own else coefficients[share.run], vectors))  # type: ignore[index]
            for share, view in self.views
        ]
        return zip(*self.space.workers.run(self.space.server, Server.rows, jobs), strict=True)

    def _matmat(self, vectors: Floats) -> Floats:
        _, products = self._ask(None, vectors)
        return np.concatenate(products)

    def _matvec(self, vector: Floats) -> Floats:
        return self._matmat(vector.ravel())

    def _rmatvec(self, coefficients: Floats) -> Floats:
        coefficients = self.space.asked[self.operation] = coefficients.astype(float).ravel()
        if np.array_equal(coefficients, self.coefficients):
            return np.array(self.total)
        _, sums = self._ask(coefficients, None)
        return np.asarray(sum(sums))

    def _transpose(self) -> Any:
        return self._adjoint()


class RemoteSpace(Space):
    """Stands for `whole`, which answers here only what needs no pass over the examples.

    `threads` is for each worker, and by default is the number that the worker has.
    """

    def __init__(self, whole: Space, workers: Workers, threads: int | None) -> None:
        self.workers, self.server, self._threads = workers, Server(whole), threads
        for fact in ("prior", "tuning", "linear", "loss_by_share", "groups", "rates"):
            setattr(self, fact, getattr(whole, fact))
        self.sample_weight, self._indices = whole.sample_weight, np.arange(len(whole))
        self._costs, self._sizes = whole.costs(), whole.sizes()
        self._noise: np.random.Generator | None = None
        self.asked: dict[str, Floats] = {}

    def take(self, indices: Indices) -> Self:
        assert self._noise is None  # no learner cuts up a minibatch
        part = copy.copy(self)
        part._indices, part.sample_weight = self._indices[indices], self.sample_weight[indices]
        part.asked = {}
        return part

    def with_dropout(self, rng: np.random.Generator) -> Self:
        noisy = copy.copy(self)
        noisy._noise = copy.deepcopy(rng)
        self.server.whole.take(self._indices).with_dropout(rng)  # to draw what the workers will
        return noisy

    def views(self, undivided: bool = False) -> Iterator[tuple[Share, bytes]]:
        """Share the examples out, or give them all to one worker."""
        shares = self.workers.share(self.costs(), self._threads)
        for share in [shares[0]._replace(run=slice(None))] if undivided else shares:
            run = share.run if self._noise is None else slice(None)
            indices, sample_weight = self._indices[run], self.sample_weight[run]
            usual = np.array_equal(sample_weight, self.server.whole.sample_weight[indices])
            view = View(
                slice(indices[0], indices[-1] + 1) if (np.diff(indices) == 1).all() else indices,
                None if usual else sample_weight,
                self._noise,
                share.run,
            )
            yield share, pickle.dumps(view)

    def _each(self, call: Callable[[Space], Any], undivided: bool = False) -> list[Any]:
        jobs = [(share, (view, call)) for share, view in self.views(undivided)]
        return self.workers.run(self.server, Server.call, jobs)

    def _objective(
        self, call: Callable[[Space], Any], undivided: bool = False
    ) -> tuple[float, Floats]:
        values, gradients = zip(*self._each(call, undivided), strict=True)
        return float(sum(values)), np.asarray(sum(gradients))

    def features(self, theta: Floats) -> Rows:
        return RemoteRows(self, "features", theta)

    def best(self, theta: Floats, loss: float = 0.0) -> Outputs:
        rows = RemoteRows(self, "best", theta, loss)
        return Outputs(rows, rows.numbers)

    def expect(self, theta: Floats, agree: bool = False) -> Expectation:
        rows = RemoteRows(self, "expect", theta, agree)
        return Expectation(rows.numbers, rows)

    def covariance_times(self, theta: Floats, direction: Direction) -> CovarianceProduct:
        rows = RemoteRows(self, "covariance_times", theta, direction)
        return CovarianceProduct(rows.numbers, rows)

    def covariance(self, theta: Floats, scale: Floats) -> Floats:
        jobs = [
            (share, (view, methodcaller("covariance", theta, scale[share.run])))
            for share, view in self.views()
        ]
        return np.asarray(sum(self.workers.run(self.server, Server.call, jobs)))

    def variances(self, theta: Floats) -> Floats | None:
        parts = self._each(methodcaller("variances", theta))
        return None if parts[0] is None else np.asarray(sum(parts))

    def covariance_block(self, theta: Floats, weights: Indices) -> Floats:
        """An estimate from a few of the examples is no sum over all of them."""
        (block,) = self._each(methodcaller("covariance_block", theta, weights), undivided=True)
        return np.asarray(block)

    def negative_log_likelihood(self, theta: Floats) -> tuple[float, Floats]:
        return self._objective(methodcaller("negative_log_likelihood", theta))

    def expected_loss(self, theta: Floats) -> tuple[float, Floats]:
        return self._objective(
            methodcaller("expected_loss", theta), self.server.whole.pools_measure
        )

    def known_counts(self) -> Floats:
        return np.asarray(sum(self._each(methodcaller("known_counts"))))

    def locally_normalised(self, memory: bool) -> Objective | None:
        if self.server.whole.locally_normalised(memory) is None:
            return None
        return lambda theta: self._objective(partial(_stepwise, memory, theta))

    def from_counts(self, counts: Floats) -> Floats | None:
        return self.server.whole.from_counts(counts)

    def sizes(self) -> Floats:
        return self._sizes[self._indices]

    def costs(self) -> Floats:
        return self._costs[self._indices]

    def fingerprint(self) -> Iterator[Any]:
        return self.server.whole.fingerprint()

    def sample(self, theta: Floats, rng: np.random.Generator) -> NoReturn:
        raise InputError(
            "sampled moments do not run on a scheduler; leave out `samples` for the exact ones, "
            "which cost less"
        )

    def perceptron_pass(self, theta: Floats, order: Indices, rate: float) -> NoReturn:
        raise InputError(
            "this method changes the weights after each example, so workers cannot share it; "
            "run it without a scheduler"
        )
