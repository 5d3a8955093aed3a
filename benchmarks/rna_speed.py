"""Time folding beside ViennaRNA and pylinearfold, on one thread.

python benchmarks/rna_speed.py [LENGTH ...]; "gradient", "command" and "long" are also rows.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import signal
import subprocess
import sys
import tempfile
import warnings

import numpy as np
import RNA
from timing import DATA, best_times, machine

import pymagic as pm
from pymagic.learn.likelihood import objective

MODEL = pm.load("rna")
PATIENCE = 20  # seconds, after which pylinearfold is stopped


def random_rnas(length, count):
    rng = np.random.default_rng(length)
    return ["".join(rng.choice(list("ACGU"), length)) for _ in range(count)]


def vienna_probabilities(sequences):
    """Leave out the MFE that RNAfold -p finds first, unless the sum would overflow without it."""
    for sequence in sequences:
        compound = RNA.fold_compound(sequence, RNA.md(), RNA.OPTION_PF)
        if len(sequence) > 1000:
            compound.exp_params_rescale(-0.32 * len(sequence))
        assert compound.pf()[1] < 1e4


def row(name, ours, peer, count=1, repeats=5, **options):
    mine, theirs = best_times(ours, peer, repeats=repeats, **options)
    cells = f"{1e3 * mine / count:,.2f} | {1e3 * theirs / count:,.1f} | {theirs / mine:.1f}×"
    print(f"| {name} | {cells} |", flush=True)


def by_length(length):
    sequences = random_rnas(length, max(1, 1000 // length))
    sizes = {"count": len(sequences), "repeats": 5 if length < 1000 else 3 if length < 3000 else 1}
    peers = {
        "posterior": lambda: vienna_probabilities(sequences),
        "best": lambda: [RNA.fold_compound(s, RNA.md(), RNA.OPTION_MFE).mfe() for s in sequences],
    }
    for decoder, peer in peers.items():
        row(
            f"{decoder}, {length:,}",
            lambda d=decoder: [MODEL.fold(s, decoder=d) for s in sequences],
            peer,
            **sizes,
        )


def gradient():
    references = pm.read_structures(DATA / "rna" / "trainA.dbn")[::31][:100]
    with warnings.catch_warnings(action="ignore"):
        space = MODEL._training_space(references, 1)
    sequences, rng = [reference.sequence for reference in references], np.random.default_rng(0)

    def step():
        objective(space, 1.0)(MODEL._fitted() + rng.normal(0, 1e-6, space.dimension))

    row("gradient, 100 RNAs of trainA", step, lambda: vienna_probabilities(sequences), repeats=2)


def children_time():
    return sum(os.times()[2:4])


def child(*arguments):
    subprocess.run([sys.executable, *arguments], check=True, stdout=subprocess.DEVNULL)


def command():
    """The whole process, against a script that does the same with ViennaRNA."""
    sequences = [each.sequence for each in pm.read_structures(DATA / "rna" / "newfam_dev.dbn")]
    script = "import RNA, sys\nfor s in open(sys.argv[1]): print(RNA.fold_compound(s.strip()).pf())"
    with tempfile.NamedTemporaryFile("w") as file:
        print(*sequences, sep="\n", file=file, flush=True)
        row(
            f"command line, {len(sequences)} RNAs",
            lambda: child("-m", "pymagic", "fold", "--threads", "1", file.name),
            lambda: child("-c", script, file.name),
            repeats=2,
            clock=children_time,
        )


def long():
    (sequence,) = random_rnas(30_000, 1)
    (ours,) = best_times(lambda: MODEL.fold(sequence, max_span=300), repeats=1)
    limit = f"import resource; resource.setrlimit(resource.RLIMIT_CPU, ({PATIENCE}, {PATIENCE}))"
    script = f"{limit}; import pylinearfold; pylinearfold.partition('{sequence}')"
    before = children_time()
    stopped = subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    peer, over = children_time() - before, "over " * stopped
    cells = f"{1e3 * ours:,.0f} | {over}{1e3 * peer:,.0f} | {over}{peer / ours:.1f}×"
    print(f"| posterior, 30,000, max_span=300; pylinearfold | {cells} |")
    peak = (
        "print(next(x for x in open('/proc/self/status') if 'VmHWM' in x).strip(), file=sys.stderr)"
    )
    for length, span in ((3000, None), (30_000, 300)):
        print(f"peak memory at {length:,} bases, max_span={span}", flush=True)
        fold = f"pymagic.load('rna').fold('{sequence[:length]}', max_span={span})"
        child("-c", f"import pymagic, sys; {fold}; {peak}")


if __name__ == "__main__":
    print(f"{machine()}; ViennaRNA {RNA.__version__}\n")
    print("| job | pymagic, ms | peer, ms | speed-up |\n|---|---|---|---|")
    for job in sys.argv[1:] or ["100", "300", "1000", "3000", "gradient", "command", "long"]:
        by_length(int(job)) if job.isdigit() else {
            "gradient": gradient,
            "command": command,
            "long": long,
        }[job]()
