"""Run a batch on threads, in chunks of about equal cost."""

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
lazy from threadpoolctl import OpenBLASController, ThreadpoolController

from pymagic.core.errors import check_count

_MAX_THREADS = 1024
_SLICE_LENGTH = 1 << 16

_blas_limits: list[Any] = []
_blas_lock = threading.Lock()


def thread_count(threads: int | None) -> int:
    """Check a `threads` argument; None means every core that this process may use."""
    if threads is not None:
        return check_count("threads", threads)
    return os.process_cpu_count() or 1


def chunks(costs: ArrayLike, budget: float) -> list[slice]:
    """Cut a batch into even chunks that each cost about `budget`, or down to half of that.

    Their number is a power of two, for threads to share. The cuts do not depend on the thread
    count, so neither does a sum taken chunk by chunk. A budget worth 1 to 20 ms keeps the threads
    even and lets Ctrl-C through.
    """
    costs = np.asarray(costs, dtype=np.float64)
    total = float(costs.sum())
    if total <= budget:
        return [slice(0, len(costs))] if len(costs) else []
    bins = (np.cumsum(costs) - costs / 2) // (total / 2 ** math.ceil(math.log2(total / budget)))
    cuts = np.flatnonzero(bins[1:] != bins[:-1]) + 1
    return [slice(start, stop) for start, stop in pairwise([0, *cuts.tolist(), len(costs)])]


def thread_map[Job, Result](
    work: Callable[[Job], Result], jobs: Sequence[Job], threads: int | None
) -> list[Result]:
    """Return `work(job)` for each job, in order. `work` should drop the GIL.

    The caller works too, and each thread takes its next job by itself, so that none has to be
    woken between jobs. Of several failures, that of the earliest job is raised.
    """
    extra_threads = min(thread_count(threads), len(jobs)) - 1
    if extra_threads <= 0:
        return [work(job) for job in jobs]
    pending = iter(range(len(jobs)))
    results: dict[int, Result] = {}
    failures: dict[int, Exception] = {}

    def run_jobs() -> None:
        try:
            for index in pending:
                results[index] = work(jobs[index])
        except Exception as error:
            failures[index] = error
        finally:
            deque(pending, 0)  # after a failure or Ctrl-C, no other job starts

    futures: list[Future[None]] = []
    try:
        _submit(run_jobs, extra_threads, futures)
        run_jobs()
    finally:
        deque(pending, 0)
        for future in futures:
            if not future.cancel():
                future.result()
    if failures:
        raise failures[min(failures)]
    return [results[index] for index in range(len(jobs))]


def map_slices[Result](
    work: Callable[[slice], Result], size: int, threads: int | None
) -> list[Result]:
    """Run `work` on threads over even slices of a long vector, which each fit in the cache."""
    if not (count := 2 * (size // (2 * _SLICE_LENGTH))):
        return [work(slice(None))]
    cuts = [size * k // count for k in range(count + 1)]
    return thread_map(work, [slice(*ends) for ends in pairwise(cuts)], threads)


def _submit(work: Callable[[], None], count: int, futures: list[Future[None]]) -> None:
    """Submit `work` to the pool `count` times, unless the interpreter is shutting down."""
    size = min(1 << (max(count, thread_count(None)) - 1).bit_length(), _MAX_THREADS)
    try:
        for _ in range(count):
            futures.append(_pool(os.getpid(), size).submit(work))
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

    The limit is process-wide, so of overlapping blocks the last to end restores it. threadpoolctl
    ignores every thread but the first to set a limit, until that one gives up control.
    """
    with _blas_lock:
        _blas_limits.append(_libraries("scipy.linalg" in sys.modules).limit(limits=1))
        OpenBLASController.clear_controlling_thread()
    try:
        yield
    finally:
        with _blas_lock:
            _blas_limits.pop().restore_original_limits()
            OpenBLASController.clear_controlling_thread()


@cache
def _libraries(with_scipy: bool) -> Any:
    """SciPy may bring a BLAS of its own."""
    return ThreadpoolController().select(user_api="blas")
