"""`pymagic align --pairs` against the batch call on the same pairs, and its memory as inputs grow.

Usage: python benchmarks/command.py [rate|memory]
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice

from timing import DATA, machine

import pymagic as pm

DEV = pm.read_alignments(DATA / "protein" / "dev_pairs.fa", pairs=True)


def pairs_of(count, length):
    return islice(cycle([[x[:length].upper() for x in pair.sequences] for pair in DEV]), count)


def command(count, length, *options):
    """Return the CPU seconds and the peak megabytes of the command, start-up included."""
    with tempfile.NamedTemporaryFile("w") as file:
        file.writelines(
            f">a{k}\n{a}\n>b{k}\n{b}\n" for k, (a, b) in enumerate(pairs_of(count, length))
        )
        file.flush()
        words = [sys.executable, "-m", "pymagic", "align", "--pairs", file.name, "--threads", "1"]
        process = subprocess.Popen([*words, *options], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = status
    assert status == 0
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def rate(count=100_000):
    print(f"{count:,} pairs, CPU seconds; {machine()}\nmodel      letters  batch    tsv  fasta")
    for name, length in (("BLOSUM62", None), ("BLOSUM62", 50), ("protein", 50)):
        model, pairs = pm.load(name), list(pairs_of(count, length))
        start = time.process_time()
        model.align_many(pairs, threads=1)
        times = [time.process_time() - start]
        times += [
            command(count, length, "--model", name, "--format", x)[0] for x in ("tsv", "fasta")
        ]
        print(f"{name:11}{length or 'all':>7}" + "".join(f"{x:7.2f}" for x in times), flush=True)


def memory():
    model = pm.load("BLOSUM62")
    print("      pairs  command, MB  single calls, MB")
    for count in (100_000, 1_000_000):
        peak = command(count, 30, "--model", "BLOSUM62", "--format", "tsv")[1]
        for a, b in pairs_of(count, 30):
            model.align(a, b)
        own = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(f"{count:11,}{peak:13.1f}{own:18.1f}", flush=True)


if __name__ == "__main__":
    for job in sys.argv[1:] or ["memory", "rate"]:
        {"rate": rate, "memory": memory}[job]()
