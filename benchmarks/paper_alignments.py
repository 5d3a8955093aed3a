"""The paper's synthetic alignments, and how well the matrix behind them is recovered.

python -m benchmarks.paper_alignments [REPEATS]
"""

import sys
import warnings

import numpy as np

import pymagic as pm
from benchmarks.paper_tables import table

LETTERS = "ACDEFGHIKLMNPQRSTVWY"
METHODS = {
    "soda, 3": ("simple", "soda", {"scaled": False}),
    "soda, 211": ("substitution", "soda", {"scaled": False}),
    "generative": ("substitution", "generative", {}),
    "perceptron": ("substitution", "perceptron", {"epochs": 20}),
    "likelihood": ("substitution", "likelihood", {"l2": 0.1}),
}


def teacher(kind, rng):
    """Return an aligner with random scores, in which a match is worth the most."""
    model = pm.Aligner(kind)
    names = model.moments("A", "A").names
    heavy = {name: name == "match" or (len(name) == 2 and name[0] == name[1]) for name in names}
    model.weights = {name: rng.uniform(-1, 1) + 3 * heavy[name] for name in names} | {"gap": -1}
    return model


def pairs(count, rng):
    """Return pairs of 10 letters, the second holding half of the first's, in order."""
    first, second = rng.choice(list(LETTERS), size=(2, count, 10))
    for a, b in zip(first, second, strict=True):
        here, there = (np.sort(rng.choice(10, 5, replace=False)) for _ in range(2))
        b[there] = a[here]
    return [("".join(a), "".join(b)) for a, b in zip(first, second, strict=True)]


def matched(alignment):
    return alignment.indices[:, (alignment.indices >= 0).all(axis=0)].tolist()


def gains(model):
    """Return what each pair scores over two gaps, which is all that decides an alignment."""
    return np.array(model.substitution_matrix.select(LETTERS)) - 2 * model.weights["gap"]


def trial(name, count, seed):
    """Return the percentage of test pairs aligned wrongly, and the true and the learned `gains`."""
    (kind, method, options), rng = METHODS[name], np.random.default_rng(seed)
    truth, test = teacher(kind, rng), pairs(100, rng)
    train = truth.align_many(pairs(count, rng), threads=1)
    model = pm.Aligner(kind).fit(train, method, prior={}, threads=1, progress=False, **options)
    both = (map(matched, x.align_many(test, decoder="best", threads=1)) for x in (truth, model))
    return 100 * np.mean([a != b for a, b in zip(*both, strict=True)]), gains(truth), gains(model)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    repeats, errors, agreement = int(sys.argv[1]) if sys.argv[1:] else 5, {}, {}
    for count in (1, 10, 100, 500):
        trials = {name: [trial(name, count, seed) for seed in range(repeats)] for name in METHODS}
        errors[count] = {name: [x[0] for x in some] for name, some in trials.items()}
        agreement[count] = {
            name: [100 * np.corrcoef(a.ravel(), b.ravel())[0, 1] for _, a, b in some]
            for name, some in list(trials.items())[1:]
        }
    table("training pairs", {n: dict(list(x.items())[:1]) for n, x in errors.items()})
    table("training pairs", {n: dict(list(x.items())[1:]) for n, x in errors.items()})
    table("correlation, %", agreement, best=max)
