"""Training and prediction on the workers of a Dask cluster. Dask is imported only when used."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

lazy from pymagic.remote.workers import Workers

type Scheduler = Any
"""The address of a Dask scheduler, a `distributed.Client`, or what `connected` gave."""


@contextmanager
def connected(scheduler: Scheduler) -> Iterator[Workers | None]:
    """Give the workers of a scheduler, or None for None. Close only what was opened here."""
    if scheduler is None:
        yield None
        return
    if isinstance(scheduler, Workers):
        yield scheduler
        return
    workers = Workers(scheduler)
    try:
        yield workers
    finally:
        workers.close()
