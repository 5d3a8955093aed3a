"""Training and prediction on the workers of a Dask cluster. Dask is imported only when used."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any

from pymagic.core.parallel import thread_count
lazy from pymagic.remote.workers import Workers

type Scheduler = Any
"""The address of a Dask scheduler, a `distributed.Client`, or what `connected` gave."""


@contextmanager
def connected(scheduler: Scheduler) -> Iterator[Workers | None]:
    """Give the workers of a scheduler, or None for None. Close only what was opened here."""
    if scheduler is None or isinstance(scheduler, Workers):
        yield scheduler
    else:
        with closing(Workers(scheduler)) as workers:
            yield workers


class BatchMixin:
    """Lets a model predict a batch here or on workers."""

    def _batch[Result](
        self,
        work: Callable[..., list[Result]],
        items: list[Any],
        cost: Callable[[Any], float],
        threads: int | None,
        scheduler: Scheduler,
        *arguments: Any,
    ) -> list[Result]:
        """Return `work(self, threads, items, 0, *arguments)`, here or on a scheduler's workers.

        Each worker takes a slice of the items, and gets the slice's start in place of the 0.
        `cost` sees the items before they are checked.
        """
        if scheduler is None or not items:
            return work(self, threads, items, 0, *arguments)
        thread_count(threads)
        with connected(scheduler) as workers:
            assert workers
            jobs = [
                (share, (items[share.run], share.run.start, *arguments))
                for share in workers.share([*map(cost, items)], threads)
            ]
            return [result for part in workers.run(self, work, jobs) for result in part]
