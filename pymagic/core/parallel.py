"""Spread a batch over threads, in chunks of about equal cost."""

import math
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import pairwise
from typing import Any
lazy from concurrent.futures import Executor, Future, ThreadPoolExecutor

import numpy as np
from numpy.typing import ArrayLike
lazy from threadpoolctl import ThreadpoolController

from pymagic.core.errors import check_count

_CORES = os.process_cpu_count() or 1
_MOST_THREADS = 1024
_STRETCH = 1 << 16

_blas_limits: list[Any] = []
_blas_lock = threading.Lock()


def thread_count(threads: int | None) -> int:
    """Check a `threads` argument; None means every core that this process may use."""
    if threads is not None:
        return check_count("threads", threads)
    return os.process_cpu_count() or 1


def chunks(costs: ArrayLike, budget: float) -> list[slice]:
    """Cut a batch into even runs that each cost about `budget`, or down to half of that.

    Their number is a power of two, for threads to share. The cuts do not depend on the thread
    count, so neither does a sum taken chunk by chunk. A budget worth 1 to 20 ms keeps the threads
    even and lets Ctrl-C through.
    """
    costs = np.asarray(costs, dtype=np.float64)
    total = float(costs.sum())
    if total <= budget:
        return [slice(0, len(costs))] if len(costs) else []
    places = (np.cumsum(costs) - costs / 2) // (total / 2 ** math.ceil(math.log2(total / budget)))
    cuts = np.flatnonzero(places[1:] != places[:-1]) + 1
    return [slice(start, stop) for start, stop in pairwise([0, *cuts.tolist(), len(costs)])]


def thread_map[Job, Result](
    work: Callable[[Job], Result], jobs: Sequence[Job], threads: int | None
) -> list[Result]:
    """Return `work(job)` for each job, in order. `work` should drop the GIL.

    The caller works too, and each thread takes its next job by itself, so that none has to be
    woken between jobs. Of several failures, that of the earliest job is raised.
    """
    helpers = min(thread_count(threads), len(jobs)) - 1
    if helpers <= 0:
        return [work(job) for job in jobs]
    turns = iter(range(len(jobs)))
    results: dict[int, Result] = {}
    failures: dict[int, Exception] = {}

    def take_turns() -> None:
        try:
            for turn in turns:
                results[turn] = work(jobs[turn])
        except Exception as error:
            failures[turn] = error
        finally:
            deque(turns, 0)  # after a failure or Ctrl-C, no other job starts

    others: list[Future[None]] = []
    try:
        _enlist(take_turns, helpers, others)
        take_turns()
    finally:
        deque(turns, 0)
        for other in others:
            if not other.cancel():
                other.result()
    if failures:
        raise failures[min(failures)]
    return [results[turn] for turn in range(len(jobs))]


def map_slices[Result](
    work: Callable[[slice], Result], size: int, threads: int | None
) -> list[Result]:
    """Run `work` on threads over even slices of a long vector, which each fit in the cache."""
    if not (count := 2 * (size // (2 * _STRETCH))):
        return [work(slice(None))]
    cuts = [size * k // count for k in range(count + 1)]
    return thread_map(work, [slice(*ends) for ends in pairwise(cuts)], threads)


def _enlist(work: Callable[[], None], count: int, enlisted: list[Future[None]]) -> None:
    """Ask for helpers. There are none once the main thread has ended."""
    size = min(1 << (max(count, _CORES) - 1).bit_length(), _MOST_THREADS)
    try:
        for _ in range(count):
            enlisted.append(_pool(os.getpid(), size).submit(work))
    except KeyboardInterrupt:
        # A thread may have started that the pool has not listed, and would not stop at exit.
        _pool(os.getpid(), size).shutdown(wait=False)
        _pool.cache_clear()
        raise
    except RuntimeError as error:
        if "shutdown" not in str(error):
            raise


@cache
def _pool(process: int, size: int) -> Executor:
    """Threads start as they are needed, and then stay. A forked process gets its own."""
    return ThreadPoolExecutor(size, "pymagic")


@contextmanager
def serial_blas() -> Iterator[None]:
    """Keep BLAS to one thread: its idle ones spin on the cores that the kernels need.

    The setting is the process's, so the last of any blocks that overlap restores the first's.
    """
    with _blas_lock:
        _blas_limits.append(_libraries("scipy.linalg" in sys.modules).limit(limits=1))
    try:
        yield
    finally:
        with _blas_lock:
            _blas_limits.pop().restore_original_limits()


@cache
def _libraries(with_scipy: bool) -> Any:
    """SciPy may bring a BLAS of its own."""
    return ThreadpoolController().select(user_api="blas")
