"""The interface to Dask: keep one object on every worker, and run functions of it there.

Dask sees only bytes and one function that needs no import, so the scheduler can do without pymagic.
It keeps each task's definition, and so repeats elsewhere what a dead worker held or was doing.
"""

import pickle
import time
import uuid
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import cached_property
from importlib import import_module
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pymagic.core.errors import ClusterError, InputError
from pymagic.core.version import VERSION

try:
    distributed: Any = import_module("distributed")
    cloudpickle: Any = import_module("cloudpickle")
except ImportError as error:
    message = 'a scheduler needs Dask: run pip install "dask[distributed]"'
    raise ModuleNotFoundError(message, name="distributed") from error

CONNECT_SECONDS = 5.0
IDLE_SECONDS = 60.0
"""How long a cluster may be without any worker."""
_REFRESH_SECONDS = 0.5
"""How long the list of workers is cached."""


class Share(NamedTuple):
    """A slice of a batch, with the worker that should take it."""

    run: slice
    worker: str
    threads: int


class Workers:
    """The workers of one scheduler, as they come and go."""

    def __init__(self, scheduler: Any) -> None:
        self._owned = isinstance(scheduler, str)
        self._client = _connect(scheduler) if self._owned else scheduler
        if not isinstance(self._client, distributed.Client) or self._client.asynchronous:
            raise InputError(
                f"scheduler is an address or a synchronous distributed.Client: {scheduler!r:.60}"
            )
        if self._client.status != "running":
            raise InputError("the Dask client is closed")
        self._address = self._client.scheduler.address
        self._threads: dict[str, int] = {}
        self._refreshed = -np.inf
        self._shared: Any = None
        self._payload: Any = None
        self._copies: dict[str, Any] = {}

    def close(self) -> None:
        self._shared, self._payload, self._copies = None, None, {}
        if self._owned:
            self._client.close()

    def share(self, costs: ArrayLike, threads: int | None) -> list[Share]:
        """Cut a batch into a slice for each worker, in proportion to its threads."""
        with self._cluster_errors():
            available = self._threads_by_worker()
        costs, capacity = np.asarray(costs, float) + 1, np.cumsum([0, *available.values()])
        middles = (np.cumsum(costs) - costs / 2) / costs.sum()
        cuts = pairwise(np.searchsorted(middles, capacity / capacity[-1]).tolist())
        return [
            Share(slice(start, stop), worker, threads or available[worker])
            for worker, (start, stop) in zip(available, cuts, strict=True)
            if start < stop
        ]

    def run(
        self, shared: Any, work: Callable[..., Any], jobs: Sequence[tuple[Share, Sequence[Any]]]
    ) -> list[Any]:
        """Return `work(shared, threads, *arguments)` for each share and its arguments, in order.

        `shared` is sent once for as long as it is the same object, and must not change.
        """
        with self._cluster_errors():
            if shared is not self._shared:
                self._payload = self._client.submit(bytes, _packed(shared), key=_key("payload"))
                self._shared, self._copies = shared, {}
            # One message takes all the jobs, and each goes where its copy is.
            futures = self._client.map(
                _enter,
                ["perform"] * len(jobs),
                [self._copy_on(share.worker) for share, _ in jobs],
                [_packed((work, share.threads, *arguments)) for share, arguments in jobs],
                key=[_key("job") for _ in jobs],
                workers=[share.worker for share, _ in jobs],
                allow_other_workers=True,
            )
            results = [pickle.loads(answer) for answer in self._gather(futures)]
        for result in results:
            if isinstance(result, InputError):
                raise result
        return results

    def _copy_on(self, worker: str) -> Any:
        if worker not in self._copies:
            place = {"key": _key("copy"), "workers": [worker], "allow_other_workers": True}
            self._copies[worker] = self._client.submit(_enter, "Copy", self._payload, **place)
        return self._copies[worker]

    def _gather(self, futures: list[Any]) -> list[bytes]:
        while True:
            try:
                distributed.wait(futures, timeout=2 * _REFRESH_SECONDS)
            except TimeoutError:
                self._threads_by_worker()
            else:
                return list(self._client.gather(futures))

    def _threads_by_worker(self) -> dict[str, int]:
        """Return each worker's number of threads, once there is a worker."""
        start = time.monotonic()
        while not self._threads or time.monotonic() > self._refreshed + _REFRESH_SECONDS:
            if self._client.status != "running":
                raise CancelledError
            self._threads = dict(sorted(self._client.nthreads().items()))
            self._refreshed = time.monotonic()
            self._copies = {key: x for key, x in self._copies.items() if key in self._threads}
            if self._threads:
                break
            if self._refreshed > start + IDLE_SECONDS:
                raise ClusterError(
                    f"the Dask scheduler at {self._address} has had no worker "
                    f"for {IDLE_SECONDS:g} seconds"
                )
            time.sleep(0.1)
        return self._threads

    @contextmanager
    def _cluster_errors(self) -> Iterator[None]:
        """Turn the ways in which a cluster fails into one line each."""
        try:
            with self._client.as_current(), warnings.catch_warnings():
                # The scheduler must hold the examples, to replace those that a dead worker had.
                warnings.filterwarnings("ignore", "Sending large graph")
                yield
        except ClusterError:
            raise
        except ImportError as error:
            raise ClusterError(str(error)) from None
        except distributed.KilledWorker as error:
            raise ClusterError(
                f"several workers died on one task, last {error.last_worker.address}; "
                "they may need more memory"
            ) from None
        except (CancelledError, distributed.comm.CommClosedError, ConnectionError) as error:
            raise ClusterError(f"lost the Dask scheduler at {self._address}") from error


class _Client(distributed.Client):  # type: ignore[misc]
    def __del__(self) -> None:
        """`Workers` closes it. Dask would wait here for one that never started, and then raise."""


def _connect(address: str) -> Any:
    example = "give the scheduler's address, such as tcp://127.0.0.1:8786"
    if not address.strip():  # for which Dask would start a cluster of its own
        raise InputError(example)
    try:
        # Dask would keep its last 1,000 messages, of up to 1 MB each, for debugging.
        with import_module("dask").config.set({"distributed.admin.low-level-log-length": 0}):
            return _Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except OSError as error:
        raise ClusterError(
            f"no Dask scheduler answered at {address} within {CONNECT_SECONDS:g} seconds"
        ) from error
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{address}: {error!s:.200}; {example}") from None


def _key(role: str) -> str:
    return f"pymagic_{role}-{uuid.uuid4().hex}"


def _packed(value: Any) -> bytes:
    try:
        return bytes(cloudpickle.dumps(value))
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(f"the model or the input cannot be sent to workers: {error}") from None


# ---- On the workers ----


class Copy:
    """A worker's copy of the shared object. Dask moves and spills it as bytes."""

    def __init__(self, payload: bytes) -> None:
        self.payload = payload

    @cached_property
    def shared(self) -> Any:
        return pickle.loads(self.payload)

    def __reduce__(self) -> tuple[Any, ...]:
        return Copy, (self.payload,)

    def __sizeof__(self) -> int:
        return 2 * len(self.payload)


def perform(copy: Copy, job: bytes) -> bytes:
    """Run a job. An `InputError` is returned, so that the worker does not log a failure."""
    work, *arguments = pickle.loads(job)
    try:
        return _packed(work(copy.shared, *arguments))
    except InputError as error:
        return _packed(error)


def _entry_point(version: str, module: str) -> Callable[..., Any]:
    """Return a function that travels as its code, since the worker may lack this module."""

    def enter(name: str, *arguments: Any) -> Any:
        try:
            found = import_module("pymagic").__version__
        except ImportError, AttributeError:
            found = None
        if found != version:
            has = f"has pymagic {found}" if found else "cannot import pymagic"
            place = f"the Dask worker at {import_module('distributed').get_worker().address}"
            raise ImportError(f"{place} {has}; install pymagic {version} on every worker")
        return getattr(import_module(module), name)(*arguments)

    return enter


_enter = _entry_point(VERSION, __name__)
