"""Time the aligners' kernels on the dev proteins, in billions of cells a second on one thread.

python -m benchmarks.align_kernels [CHECKOUT ...]

Each checkout is a built copy of some release. They run in turn beside this one, several times,
and the best time of each counts.
"""

import json
import os
import subprocess
import sys
import time
from itertools import combinations
from pathlib import Path

import pymagic as pm

ROOT = Path(__file__).resolve().parent.parent
DATA = ROOT.parent / "shared" / "data" / "protein"
ROUNDS = 3


def rate(work, cells):
    times = []
    for _ in range(3):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return cells / min(times) / 1e9


def measure():
    references = pm.read_alignments(DATA / "dev_pairs.fa", pairs=True)
    pairs = [tuple(x.upper() for x in reference.sequences) for reference in references]
    families = [
        pair
        for path in sorted((DATA / "msa" / "bali3" / "in").iterdir())
        for pair in combinations([x.sequence for x in pm.read_sequences(path)][:8], 2)
    ]
    queries, targets = [a for a, _ in pairs[::25]], [b for _, b in pairs[::4]]
    protein, matrix = pm.load("protein"), pm.load("protein-matrix")

    def aligning(pairs):
        cells = sum(len(a) * len(b) for a, b in pairs)
        return rate(lambda: protein.align_many(pairs, threads=1), cells)

    def scoring(model):
        cells = sum(map(len, queries)) * sum(map(len, targets))
        return rate(lambda: model.score_matrix(queries, targets, threads=1), cells)

    return {
        "`protein`, posterior alignment of the dev pairs": aligning(pairs),
        "`protein`, the same of all pairs in families of 8": aligning(families),
        "`protein`, `score_matrix`": scoring(protein),
        "`protein-matrix`, local `score_matrix`": scoring(matrix.with_mode("local")),
        "`protein-matrix`, global `score_matrix`": scoring(matrix),
    }


def measure_in(checkout):
    command = [sys.executable, __file__, "--measure"]
    return json.loads(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": checkout}))


if __name__ == "__main__" and sys.argv[1:] == ["--measure"]:
    print(json.dumps(measure()))
elif __name__ == "__main__":
    checkouts = [str(ROOT), *sys.argv[1:]]
    rounds = [[measure_in(checkout) for checkout in checkouts] for _ in range(ROUNDS)]
    for name in rounds[0][0]:
        own, *others = (max(x[name] for x in runs) for runs in zip(*rounds, strict=True))
        print(f"| {name} | {own:.2f} |", *(f"{x:.2f} | {own / x:.1f} |" for x in others))
