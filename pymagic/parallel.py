"""Spread a batch over threads, in chunks of about equal cost."""

import os
from collections import deque
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pymagic.errors import check_count

Job = TypeVar("Job")
Result = TypeVar("Result")

_ENOUGH_CHUNKS = 32


def thread_count(threads: int | None) -> int:
    """Check a `threads` argument; None means every core that this process may use."""
    if threads is not None:
        return check_count("threads", threads)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def chunks(costs: ArrayLike, budget: float) -> list[slice]:
    """Cut a batch into runs that each cost about `budget`, or less if that would make few.

    The cuts do not depend on the thread count, so neither does a sum taken chunk by chunk. A
    budget worth 5 to 50 ms keeps the threads even and lets Ctrl-C through.
    """
    costs = np.asarray(costs, dtype=np.float64)
    return cut_every(costs, min(budget, max(costs.sum() / _ENOUGH_CHUNKS, budget / 4)))


def cut_every(costs: NDArray[np.float64], budget: float) -> list[slice]:
    """Cut a batch wherever its running cost passes a multiple of `budget`."""
    if not len(costs):
        return []
    passed = (np.cumsum(costs) - costs) // budget
    cuts = np.flatnonzero(passed[1:] != passed[:-1]) + 1
    return [slice(start, stop) for start, stop in pairwise([0, *cuts.tolist(), len(costs)])]


def spread(work: Callable[[Job], Result], jobs: Sequence[Job], threads: int | None) -> list[Result]:
    """Return `work(job)` for each job, in order. `work` should drop the GIL.

    The caller works too, and each thread takes its next job by itself, so that none has to be
    woken between jobs. Of several failures, that of the earliest job is raised.
    """
    helpers = min(thread_count(threads), len(jobs)) - 1
    if helpers <= 0:
        return [work(job) for job in jobs]
    from concurrent.futures import ThreadPoolExecutor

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

    with ThreadPoolExecutor(helpers) as pool:
        others = [pool.submit(take_turns) for _ in range(helpers)]
        take_turns()
    for other in others:
        other.result()
    if failures:
        raise failures[min(failures)]
    return [results[turn] for turn in range(len(jobs))]
