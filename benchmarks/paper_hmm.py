"""The paper's noisy hidden Markov models: learning curves, sampled moments, and constraints.

python -m benchmarks.paper_hmm [REPEATS]
"""

import sys
import warnings

import numpy as np

import pymagic as pm
from benchmarks.paper_tables import table

METHODS = {
    "zscore": ("zscore", {"l2": 1.0}),
    "soda": ("soda", {"l2": 1.0, "scaled": False}),
    "constrained": ("constrained", {"l2": 1.0}),
    "margin": ("margin", {}),
    "perceptron": ("perceptron", {"epochs": 30}),
    "likelihood": ("likelihood", {}),
}


def problem(shape, count, noise, seed, length=100):
    """Return training and test examples: random symbols, labelled by a random model's best path.

    With probability `noise`, a training label is replaced by another.
    """
    (labels, symbols), rng = shape, np.random.default_rng(seed)
    sizes = [(labels, None), (labels, labels), (symbols, labels)]
    truth = pm.Labeler.from_hmm(*(rng.dirichlet(np.full(n, 2.0), rows) for n, rows in sizes))
    inputs = list(rng.integers(symbols, size=(100 + count, length)))
    paths = np.array(truth.label_many(inputs, threads=1), int)
    flips = (rng.random(paths.shape) < noise) * rng.integers(1, labels, size=paths.shape)
    paths[100:] = (paths + flips)[100:] % labels
    examples = list(zip(inputs, paths.astype(str).tolist(), strict=True))
    return examples[100:], examples[:100]


def run(method, options, shape=(3, 5), count=20, noise=0.2, repeats=10):
    """Return, for each repeat, the percentage of wrong test labels and the constraints used."""
    rows = []
    for seed in range(repeats):
        train, test = problem(shape, count, noise, seed)
        model = pm.Labeler("hmm", labels=map(str, range(shape[0])), alphabet=range(shape[1]))
        model.fit(train, method, threads=1, progress=False, **options)
        error = 100 - model.evaluate(test, threads=1)["accuracy"]
        rows.append((error, model.training.get("constraints", model.training.get("updates", 0))))
    return np.transpose(rows)


def each_method(**settings):
    return {name: run(*method, **settings) for name, method in METHODS.items()}


def sampled(counts=(5, 50, 200, None), **settings):
    return {n or "exact": run("zscore", {"l2": 1.0, "samples": n}, **settings)[0] for n in counts}


def column(results, index):
    return {row: {name: x[index] for name, x in cells.items()} for row, cells in results.items()}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    repeats = int(sys.argv[1]) if sys.argv[1:] else 10
    noisy = {
        f"{shape[0]}, {shape[1]}, {noise}": each_method(shape=shape, noise=noise, repeats=repeats)
        for shape in [(2, 4), (3, 5)]
        for noise in (0, 0.2, 0.4)
    }
    table("labels, symbols, noise", column(noisy, 0))
    table("constraints", column(noisy, 1), tested=False)
    curves = {count: each_method(count=count, repeats=repeats) for count in (2, 5, 50)}
    table("training sequences", column(curves, 0))
    table("draws", {"zscore": sampled(repeats=repeats)})
