"""Spread a batch over threads, in chunks of about equal cost."""

import os
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from pymagic.errors import check_count

Job = TypeVar("Job")
Result = TypeVar("Result")


def thread_count(threads: int | None) -> int:
    """Check a `threads` argument; None means every core that this process may use."""
    if threads is not None:
        return check_count("threads", threads)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def chunks(costs: ArrayLike, budget: float) -> list[slice]:
    """Cut a batch into runs that each cost about `budget`.

    The cuts do not depend on the thread count, so neither does a sum taken chunk by chunk. A
    budget worth 5 to 50 ms keeps the threads even and lets Ctrl-C through.
    """
    costs = np.asarray(costs, dtype=np.float64)
    if not len(costs):
        return []
    cuts = np.flatnonzero(np.diff((np.cumsum(costs) - costs) // budget)) + 1
    return [slice(start, stop) for start, stop in pairwise([0, *cuts.tolist(), len(costs)])]


def spread(work: Callable[[Job], Result], jobs: Sequence[Job], threads: int | None) -> list[Result]:
    """Return `work(job)` for each job, in order. `work` should drop the GIL."""
    workers = min(thread_count(threads), len(jobs))
    if workers <= 1:
        return [work(job) for job in jobs]
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(workers)
    try:
        return list(pool.map(work, jobs))
    finally:
        pool.shutdown(cancel_futures=True)
