"""Where the benchmarks find their data, and what they run on."""

import platform
from pathlib import Path

import pymagic as pm

DATA = Path(__file__).resolve().parent.parent.parent / "shared" / "data"


def machine():
    """Name the processor and the instruction set in use."""
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return f"{names[0] if names else platform.processor()}, {pm.isa()}"
