"""Measure shipped aligners on the dev pairs: Q by identity, with flanks, and their calibration.

python -m benchmarks.align_models [protein protein-matrix protein-esm] [--cache FOLDER]
"""

import argparse

import numpy as np

import pymagic as pm
from benchmarks.timing import DATA
from pymagic.align.alphabet import Alphabet
from pymagic.align.references import draw_pairs
from pymagic.cli.align import report
from scripts.train_protein import with_flanks

DEV = pm.read_alignments(DATA / "protein" / "dev_pairs.fa", pairs=True)


def calibration(model):
    """Bin the aligned pairs whose first residue is assessed, by their probability."""
    stated, right = [], []
    for pair in draw_pairs(DEV, Alphabet("protein")):
        alignment = model.align(*pair.texts)
        i, j = alignment.indices
        assessed = (i >= 0) & (j >= 0) & (pair.partners[i] > 0)
        stated.append(model.confidence(alignment)[assessed])
        right.append((pair.partners[i] == j + 1)[assessed])
    stated, right = np.concatenate(stated), np.concatenate(right)
    bins = np.minimum(stated * 10, 9).astype(int)
    print(f"{'columns':<8}", *np.bincount(bins))
    for name, values in (("stated", stated), ("right", right)):
        print(f"{name:<8}", *(f"{values[bins == k].mean():.3f}" for k in range(10)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=["protein", "protein-matrix"])
    parser.add_argument("--cache")
    arguments = parser.parse_args()
    for name in arguments.models:
        model = pm.load(name)
        if model.embedder:
            model.embedder.cache = arguments.cache
        print(f"\n{name}\n{report(model.evaluate(DEV))}")
        if model.decoder == "posterior":
            calibration(model)
        if not model.embedder:
            flanked = with_flanks(DEV, share=1)
            for mode in ("global", "local"):
                result = model.with_mode(mode).evaluate(flanked)
                print(f"with flanks, {mode}: {result['q']:.1f} (BLOSUM62 {result['blosum62']:.1f})")
