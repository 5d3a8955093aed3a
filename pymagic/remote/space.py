"""A `Space` whose operations run on workers, so that every learner trains on a cluster as it is.

Each worker gets the whole batch once. After that it is told which examples to take, under which
weights, and answers with sums, or with a number for each example.
"""

import copy
import pickle
from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache, partialmethod
from operator import methodcaller
from typing import Any, NamedTuple, NoReturn, Self

import numpy as np
from scipy.sparse.linalg import LinearOperator

from pymagic.core.errors import InputError
from pymagic.core.space import Floats, Indices, Space, SupportsDropout
from pymagic.remote.workers import Share, Workers

_ROWS_FIELDS = {"features", "mean", "covariance"}
"""The fields of a space's results that hold rows."""


class View(NamedTuple):
    """The part of the whole batch that a worker takes."""

    indices: Indices | slice
    sample_weight: Floats | None
    """None if it is that of the whole batch."""
    dropout_rng: np.random.Generator | None = None
    """For `with_dropout`, which must see all of a minibatch before `run` is cut from it."""
    run: slice = slice(None)


class Server:
    """The batch on a worker. It caches its latest parts and results."""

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
        indices, sample_weight, rng, run = pickle.loads(view)
        part = self.whole.take(np.arange(len(self.whole))[indices])
        part.threads = threads
        if sample_weight is not None:
            part.sample_weight = sample_weight
        if rng is not None and isinstance(part, SupportsDropout):
            return part.with_dropout(rng).take(np.arange(len(part))[run])
        return part

    def call(self, threads: int, view: bytes, call: Callable[[Space], Any]) -> Any:
        return call(self.part(view, threads))

    def rows(
        self, threads: int, view: bytes, call: bytes, coefficients: Any, vectors: Floats | None
    ) -> tuple[Any, Floats]:
        """Return `rows @ vectors`; or else the rest of the call's result, and a sum of its rows."""
        rows, rest = self.result(view, threads, call), None
        for field in _ROWS_FIELDS.intersection(getattr(rows, "_fields", ())):
            rows, rest = getattr(rows, field), rows._replace(**{field: None})
        if vectors is not None:
            return None, rows @ vectors
        if coefficients is None:
            coefficients = self.part(view, threads).sample_weight
        return rest, rows.T @ coefficients


class RemoteRows(LinearOperator):  # type: ignore[misc]
    """Rows that stay on the workers.

    Learners repeat the same product at each step, so the first round trip already computes it.
    """

    def __init__(self, space: RemoteSpace, name: str, call: Callable[[Space], Any]) -> None:
        super().__init__(np.float64, (len(space), space.dimension))
        self.space, self.name, self.call = space, name, pickle.dumps(call)
        self.views, self.sample_weight = list(space.views()), space.sample_weight.copy()
        self.coefficients = space.last_coefficients.get(name, self.sample_weight)
        self.parts, sums = self._ask(self.coefficients, None)
        self.total = sum(sums)

    def result(self) -> Any:
        """Return what the method does on one machine, with these rows in place of its own."""
        if (first := self.parts[0]) is None:
            return self
        fields = zip(*self.parts, strict=True)
        return first._make(self if x[0] is None else np.concatenate(x) for x in fields)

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

    def _rmatvec(self, coefficients: Floats) -> Floats:
        coefficients = self.space.last_coefficients[self.name] = coefficients.astype(float).ravel()
        if np.array_equal(coefficients, self.coefficients):
            return np.array(self.total)
        _, sums = self._ask(coefficients, None)
        return np.asarray(sum(sums))

    def _transpose(self) -> Any:
        return self._adjoint()


class RemoteSpace(Space):
    """The examples `indices` of a batch that is on the workers. `remote_space` adds its methods.

    `threads` is for each worker, and by default is the number that the worker has.
    """

    def __init__(self, whole: Space, workers: Workers, threads: int | None) -> None:
        for name in Space.__annotations__:
            setattr(self, name, getattr(whole, name))
        self.workers, self.server, self._worker_threads = workers, Server(whole), threads
        self._indices = np.arange(len(whole))
        self._costs, self._sizes = whole.costs(), whole.sizes()
        self._dropout_rng: np.random.Generator | None = None
        self.last_coefficients: dict[str, Floats] = {}

    def take(self, indices: Indices) -> Self:
        assert self._dropout_rng is None  # no learner cuts up a minibatch
        part = copy.copy(self)
        part._indices, part.sample_weight = self._indices[indices], self.sample_weight[indices]
        part.last_coefficients = {}
        return part

    def sizes(self) -> Floats:
        return self._sizes[self._indices]

    def views(self, undivided: bool = False) -> Iterator[tuple[Share, bytes]]:
        """Share the examples out, or give them all to one worker."""
        shares = self.workers.share(self._costs[self._indices], self._worker_threads)
        for share in [shares[0]._replace(run=slice(None))] if undivided else shares:
            run = share.run if self._dropout_rng is None else slice(None)
            indices, sample_weight = self._indices[run], self.sample_weight[run]
            usual = np.array_equal(sample_weight, self.server.whole.sample_weight[indices])
            view = View(
                slice(indices[0], indices[-1] + 1) if (np.diff(indices) == 1).all() else indices,
                None if usual else sample_weight,
                self._dropout_rng,
                share.run,
            )
            yield share, pickle.dumps(view)

    # ---- How each method in `_METHODS` runs; `name` is the method's ----

    def _rows(self, name: str, *arguments: Any, **options: Any) -> Any:
        return RemoteRows(self, name, methodcaller(name, *arguments, **options)).result()

    def _sum(self, name: str, *arguments: Any, **options: Any) -> Any:
        """Add up the workers' results. What is not a sum over examples goes to one worker."""
        undivided = name == "covariance_block" or (name == "expected_loss" and self.micro_averaged)
        jobs = []
        for share, view in self.views(undivided):
            own = (arguments[0], arguments[1][share.run]) if name == "covariance" else arguments
            jobs.append((share, (view, methodcaller(name, *own, **options))))
        parts = self.workers.run(self.server, Server.call, jobs)
        if isinstance(parts[0], tuple):
            return tuple(map(sum, zip(*parts, strict=True)))
        return None if parts[0] is None else sum(parts)

    def _on_client(self, name: str, *arguments: Any) -> Any:
        return getattr(self.server.whole, name)(*arguments)

    def _with_dropout(self, name: str, rng: np.random.Generator) -> Self:
        noisy = copy.copy(self)
        noisy._dropout_rng = copy.deepcopy(rng)
        getattr(self.server.whole.take(self._indices), name)(rng)  # advance as the workers will
        return noisy

    def _refuse(self, name: str, *_: Any) -> NoReturn:
        raise InputError(_REFUSALS[name])


_REFUSALS = {
    "sample": "sampled moments do not run on a scheduler; leave out `samples` for the exact ones, "
    "which cost less",
    "perceptron_pass": "this method changes the weights after each example, so workers cannot "
    "share it; run it without a scheduler",
}
_METHODS: dict[Callable[..., Any], tuple[str, ...]] = {
    RemoteSpace._rows: ("features", "best", "expect", "covariance_times"),
    RemoteSpace._sum: (
        *("negative_log_likelihood", "expected_loss", "locally_normalised", "known_counts"),
        *("covariance", "covariance_block", "variances"),
    ),
    RemoteSpace._on_client: ("weights_from_counts",),
    RemoteSpace._with_dropout: ("with_dropout",),
    RemoteSpace._refuse: tuple(_REFUSALS),
}


def remote_space(whole: Space, workers: Workers, threads: int | None) -> Space:
    """Return a stand-in for `whole` that runs on workers, and has the same optional methods."""
    methods = {
        name: partialmethod(way, name)
        for way, names in _METHODS.items()
        for name in names
        if hasattr(whole, name) or name in _REFUSALS
    }
    space: Space = type("RemoteSpace", (RemoteSpace,), methods)(whole, workers, threads)
    return space
