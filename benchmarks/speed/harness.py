"""What a row of the benchmark is, and how it is measured."""

import gc
import multiprocessing
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

lazy from distributed import Client, LocalCluster

SIZES = ("tiny", "usual", "tenfold")
CALLS = [*product(["single"], SIZES), *product(["batch"], [*SIZES, "skewed"])]
"""The usual interfaces and sizes of a feature that has a batch call."""
SINGLES, BATCHES, COMMANDS = (
    [(interface, x) for x in SIZES] for interface in ("single", "batch", "command")
)

SCRATCH = tempfile.TemporaryDirectory()
_OPEN = ExitStack()  # what a row holds until it is measured
_PATIENCE = 0.8  # seconds, after which no new round of turns starts
_MOST_ROUNDS = 15


class Race(NamedTuple):
    ours: Callable
    peers: dict[str, Callable]
    """By name; the fastest counts."""
    items: int = 1
    """How many inputs of the row's size a job takes."""
    plain: Callable | None = None
    """If all the jobs must give one result, this makes theirs comparable."""


class Row(NamedTuple):
    work: str
    interface: str
    size: str
    prepare: Callable[[], Race]
    order: int
    """The power of the size that the algorithm's time grows with."""
    against: str
    """"peer": another tool does the same job. "yardstick": none does, and another job gives a
    scale. "one thread": the same job on one thread, in elapsed time."""


ROWS: list[Row] = []


def rows(works, cases, order, against="peer"):
    """Add rows for `prepare(interface, size)`. Any arguments that `works` maps to come first."""

    def add(prepare):
        for work, extra in (works if isinstance(works, dict) else {works: ()}).items():
            for case in cases:
                ROWS.append(Row(work, *case, partial(prepare, *extra, *case), order, against))
        return prepare

    return add


def through(interface, single, batch, inputs):
    """Return the job that takes the inputs one call at a time, or in one call on one thread."""
    if interface == "single":
        return each(single, inputs)
    return lambda: batch(inputs, threads=1)


def each(function, inputs):
    return lambda: [function(x) for x in inputs]


def two_threads(job, plain=list):
    """Race `job(threads=...)` against itself; `plain` makes its results comparable."""
    return Race(partial(job, threads=2), {"one thread": partial(job, threads=1)}, 1, plain)


def two_workers(job, plain=None):
    """Race `job` on a Dask cluster of two single threads against one thread here."""
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address="127.0.0.1:0")
    client = _OPEN.enter_context(Client(_OPEN.enter_context(cluster)))
    here = partial(job, threads=1)
    return Race(partial(here, scheduler=client), {"one thread": here}, 1, plain)


class Command:
    """A whole process as a job."""

    def __init__(self, *words):
        self.words = [str(word) for word in words]

    def __call__(self):
        quiet = subprocess.DEVNULL
        subprocess.run(self.words, check=True, stdout=quiet, stderr=quiet)

    def peak(self):
        """A process starts with its parent's peak, so a small one launches it."""
        launch = (
            "import os, sys; out = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]; "
            "child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=out); "
            "print(os.wait4(child, 0)[2].ru_maxrss)"
        )
        return int(subprocess.check_output([sys.executable, "-S", "-c", launch, *self.words]))


def pymagic(*words):
    return Command(sys.executable, "-m", "pymagic", *words, "--threads", "1")


def script(name, *words):
    """One of the short programs in peers/, which a user of the other tool would write."""
    return Command(sys.executable, Path(__file__).parent / "peers" / f"{name}.py", *words)


def apart(job):
    """Return the result of a job that runs in a forked process, which leaves nothing behind."""
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()
    process = context.Process(target=lambda: theirs.send(job()))
    process.start()
    theirs.close()
    try:
        return ours.recv()
    finally:
        process.join()


def saved(name, write):
    """Return the path of a scratch file, which `write(path)` makes the first time."""
    path = Path(SCRATCH.name, name)
    if not path.exists():
        apart(lambda: write(path) and None)
    return str(path)


def text_file(name, lines):
    return saved(name, lambda path: path.write_text("".join(lines)))


def _kilobytes(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def _peak(job):
    """Return the kilobytes that a job adds to this process at its peak, or that a command takes."""
    if isinstance(job, Command):
        return job.peak()
    Path("/proc/self/clear_refs").write_text("5")
    before = _kilobytes("RssAnon") + _kilobytes("RssFile")
    job()
    return _kilobytes("VmHWM") - before


def processor_time():
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def measure(row):
    """Return the best times of an item. The jobs take turns, so that noise falls on all alike."""
    race = row.prepare()
    gc.freeze()  # or the collector's passes over the inputs would be timed
    peak, best, threaded = _peak(race.ours), {}, row.against == "one thread"
    clock = time.perf_counter if threaded else processor_time
    deadline = time.perf_counter() + _PATIENCE * (8 if threaded else 1)
    for _ in range(_MOST_ROUNDS):
        results = []
        for name, job in {None: race.ours, **race.peers}.items():
            start = clock()
            result = job()
            best[name] = min(best.get(name, 1e9), clock() - start)
            results.append(race.plain and race.plain(result))
            del result
        assert all(x == results[0] for x in results)
        if time.perf_counter() > deadline:
            break
    _OPEN.close()
    peer = min(race.peers, key=best.get)
    return best[None] / race.items, peer, best[peer] / race.items, max(peak, 0) / 1024
