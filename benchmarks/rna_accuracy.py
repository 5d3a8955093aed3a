"""Mean F1 of the shipped model. "train" and "kinds" as arguments add further rows."""

import sys
import time
import warnings

import pymagic as pm
from benchmarks.timing import DATA

SETS = {
    name: pm.read_structures(DATA / "rna" / f"{name}.dbn")
    for name in ("newfam_dev", "testA", "testB")
}


def row(name, measure):
    print(f"| {name} |", *(f"{measure(each)['f1']:.1f} |" for each in SETS.values()), flush=True)


def trained(name, options, examples, **settings):
    start = time.process_time()
    with warnings.catch_warnings(action="ignore", category=pm.InputWarning):
        folder = pm.Folder(**options).fit(examples, threads=1, **settings)
    seconds = time.process_time() - start
    row(f"{name} ({seconds:.0f} s)", lambda each: folder.evaluate(each, threads=1))


if __name__ == "__main__":
    print(f"| model | {' | '.join(SETS)} |\n|---|---|---|---|")
    rna = pm.load("rna")
    for decoder in ("posterior", "centroid", "best"):
        row(f"`rna`, {decoder}", lambda each, d=decoder: rna.evaluate(each, decoder=d, threads=1))
    if "train" in sys.argv:
        train = pm.read_structures(DATA / "rna" / "trainA.dbn")
        trained("`loops` with `context`, on trainA", {"context": True}, train)
    if "kinds" in sys.argv:
        train = pm.read_structures(DATA / "rna" / "trainRfam.dbn")
        short = [each for each in train if len(each.sequence) <= 150][::14]
        for kind in ("loops", "g6-stacked", "g6"):
            for method in ("likelihood", "zscore", "soda")[: 3 if kind == "g6" else 1]:
                trained(
                    f"`{kind}`, {method}, {len(short)} RNAs", {"kind": kind}, short, method=method
                )
