"""Measure shipped aligners on the dev files: Q, and how well they know when they are right.

python -m benchmarks.align_models NAME... [--cache FOLDER]
"""

import argparse

import numpy as np

import pymagic as pm
from benchmarks.timing import DATA
from pymagic.cli.align import report
from scripts.training import simulated
from scripts.training.calibration import stated_and_right

DEV = pm.read_alignments(DATA / "protein" / "dev_pairs.fa", pairs=True)


def calibration(label, model, references):
    """Print Q, and the share right against the stated probability: in all, and by tenths."""
    stated, right = stated_and_right(model, references)
    bins = np.minimum(stated * 10, 9).astype(int)
    error = np.abs(np.bincount(bins, stated - right)).sum() / len(bins)
    q = model.evaluate(references)["q"]
    print(
        f"{label}: Q {q:.1f}, stated {stated.mean():.3f}, right {right.mean():.3f}, ECE {error:.3f}"
    )
    print("  right by tenth:", *(f"{right[bins == k].mean():.2f}" for k in np.unique(bins)))


def protein(model):
    print(report(model.evaluate(DEV)))
    scop = pm.read_alignments(DATA / "protein" / "scop40" / "dev_pairs.fa.gz", pairs=True)
    for name, references in (("SCOP40", scop), ("trimmed", [*map(simulated.trimmed, DEV)])):
        if name == "SCOP40" or not model.embedder:  # which would have new sequences to embed
            result = model.evaluate(references)
            print(f"{name}: Q {result['q']:.1f} (BLOSUM62 {result['blosum62']:.1f})")
    if model.decoder == "best":
        print(f"balifam\n{report(model.evaluate(pm.read_alignments(DATA / 'downloads/balifam')))}")
        return
    sets = {"as given": DEV}
    if not model.embedder:
        for name, opposite in (("flanks on one", False), ("flanks on opposite ends", True)):
            sets[name] = simulated.with_flanks(DEV[::3], np.random.default_rng(0), opposite)
    for mode in ("global", "local"):
        for name, references in sets.items():
            calibration(f"{mode}, {name}", model.with_mode(mode), references)


def nucleotide(model):
    rng = np.random.default_rng(1)
    rfam = pm.read_alignments(DATA / "rna" / "alignments" / "dev.sto.gz")
    sets = {
        "Rfam": rfam,
        "genes": simulated.genes(DEV[::3], rng),
        "reads": simulated.reads(300, rng, longest=10_000),
    }
    matrix = pm.load("NUC.4.4")
    for name, references in sets.items():
        for mode in ("global", "local"):
            q = [
                x.with_mode(mode).evaluate(references, decoder="best")["q"] for x in (model, matrix)
            ]
            print(f"{name}, {mode}, best path: Q {q[0]:.1f} (NUC.4.4 {q[1]:.1f})")
            calibration(f"{name}, {mode}", model.with_mode(mode), references)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--cache")
    arguments = parser.parse_args()
    for name in arguments.models:
        print(f"\n{name}")
        model = pm.load(name)
        if model.embedder:
            model.embedder.cache = arguments.cache
        (protein if model.alphabet == "protein" else nucleotide)(model)
