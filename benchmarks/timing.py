"""Side-by-side timing, shared by the benchmarks."""

import platform
import time
from pathlib import Path

import pymagic as pm

DATA = Path(__file__).resolve().parent.parent.parent / "shared" / "data"


def machine():
    """Name the processor and the instruction set in use."""
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return f"{names[0] if names else platform.processor()}, {pm.isa()}"


def best_times(*jobs, repeats=5, clock=time.process_time):
    """Return the best seconds of each job. They take turns, so that noise falls on all alike."""
    best = [float("inf")] * len(jobs)
    for _ in range(repeats):
        for index, job in enumerate(jobs):
            start = clock()
            job()
            best[index] = min(best[index], clock() - start)
    return best
