"""Time and peak memory of one very long pair.

python -m benchmarks.align_long proteins|bases
"""

import resource
import sys
import time

import numpy as np

import pymagic as pm
from pymagic.align.alphabet import AMINO_ACIDS

if __name__ == "__main__":
    proteins, rng = sys.argv[1] == "proteins", np.random.default_rng(0)
    letters = list(AMINO_ACIDS if proteins else "ACGT")
    b = rng.choice(letters, 35_000 if proteins else 100_000)
    a = np.where(rng.random(len(b)) < 0.5, b, rng.choice(letters, len(b)))
    a = np.roll(a, 500) if proteins else a[25_000:75_000]
    model, start = pm.load("protein" if proteins else "NUC.4.4"), time.process_time()
    i, j = model.align("".join(a), "".join(b)).indices
    right = np.count_nonzero((i >= 0) & (j - i == (-500 if proteins else 25_000)))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    print(
        f"{len(a):,} by {len(b):,}: {time.process_time() - start:.0f} s, {peak} MB, {right:,} right"
    )
