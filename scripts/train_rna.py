"""Rebuild the shipped `rna` model: python scripts/train_rna.py [folder of reference data]."""

import sys
from pathlib import Path

import numpy as np

import pymagic as pm

ROOT = Path(__file__).resolve().parent.parent
PASSES = 5


def mixture(data):
    """List each training structure as often as it should be seen.

    trainRfam has a few members each of 422 families. Sets A and B have hundreds each of a few, and
    some of those are long, so they are thinned: else the model would learn those families.
    """
    examples, shares = [], []
    for name, share in {"trainA": 0.5, "trainB": 0.3, "trainRfam": 1.0}.items():
        for structure in pm.read_structures(data / "rna" / f"{name}.dbn"):
            examples.append(structure)
            thinning = min(1, 200 / len(structure.sequence)) ** 2 if name == "trainA" else 1
            shares.append(PASSES * share * thinning)
    repeats = np.diff(np.round(np.cumsum([0, *shares]))).astype(int)
    return [each for each, count in zip(examples, repeats, strict=True) for _ in range(count)]


if __name__ == "__main__":
    data = Path(sys.argv[1]) if sys.argv[1:] else ROOT.parent / "shared" / "data"
    folder = pm.Folder("loops", context=True).fit(mixture(data), epochs=1, l2=PASSES)
    folder.save(ROOT / "pymagic" / "pretrained" / "rna.model")
