"""Train every method on every task with its default settings: accuracy and CPU seconds.

python -m benchmarks.methods [--share 0.1] [--tasks protein,rna,entities] [METHOD...]
"""

import argparse
import time
import warnings

import pymagic as pm
from benchmarks.label_data import read
from benchmarks.timing import DATA, machine
from pymagic import learn


def protein():
    files = [DATA / "protein" / f"{name}_pairs.fa" for name in ("train", "dev")]
    return [pm.read_alignments(file, pairs=True) for file in files]


def rna():
    train = [DATA / "rna" / f"train{name}.dbn" for name in ("A", "B", "Rfam")]
    return pm.read_structures(train), pm.read_structures(DATA / "rna" / "newfam_dev.dbn")


def labeler(method):
    return pm.Labeler("hmm" if learn.choose(method, None, {}).normalises == "groups" else "text")


TASKS = {
    "protein": (protein, lambda method: pm.Aligner("substitution-affine"), "q"),
    "rna": (rna, lambda method: pm.Folder("g6"), "f1"),
    "entities": (lambda: read("entities"), labeler, "f1"),
}


def cell(model, method, train, test, measure, refusals):
    start = time.process_time()
    try:
        model.fit(train, method, threads=1)
    except pm.InputError as error:
        refusals[str(error)] = None
        return "refused"
    seconds, mark = time.process_time() - start, "" if model.training["converged"] else "*"
    return f"{model.evaluate(test, threads=1)[measure]:.1f} ({seconds:.1f} s){mark}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("methods", nargs="*", default=learn.methods())
    parser.add_argument("--share", type=float, default=0.1, help="of each training set")
    parser.add_argument("--tasks", default=",".join(TASKS))
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    sets = {name: TASKS[name][0]() for name in arguments.tasks.split(",")}
    print(f"{machine()}; * did not converge\n\n| method | {' | '.join(sets)} |")
    print("|---" * (len(sets) + 1) + "|")
    refusals, step = {}, round(1 / arguments.share)
    for method in arguments.methods:
        cells = [
            cell(TASKS[name][1](method), method, train[::step], test, TASKS[name][2], refusals)
            for name, (train, test) in sets.items()
        ]
        print(f"| `{method}` | {' | '.join(cells)} |", flush=True)
    print("", *refusals, sep="\n")
