"""Time labelling beside python-crfsuite and hmmlearn, on one thread.

OPENBLAS_NUM_THREADS=1 python benchmarks/label_speed.py [crf] [raw] [hmm] [soda]
"""

import gc
import sys
import tempfile
import time
import warnings

import numpy as np
import pycrfsuite
from hmmlearn.hmm import CategoricalHMM
from label_data import FEATURES, SETS, read
from timing import best_times, machine

import pymagic as pm
from pymagic.learn import likelihood


def show(what, theirs, ours, note=""):
    print(f"{what:<52} {theirs:9.4f} s {ours:9.4f} s {theirs / ours:6.1f}x  {note}", flush=True)


def timed(job):
    start = time.process_time()
    return job(), time.process_time() - start


def train_crfsuite(examples, path, **settings):
    trainer = pycrfsuite.Trainer(verbose=False)
    for x, y in examples:
        trainer.append(x, y)
    trainer.set_params({"c2": 1.0, "feature.possible_transitions": True, **settings})
    trainer.train(path)
    tagger = pycrfsuite.Tagger()
    tagger.open(path)
    return tagger, trainer.logparser.last_iteration["loss"]


def featured(name, examples):
    result = [(FEATURES[name](x), list(y)) for x, y in examples]
    gc.freeze()  # or the collector's passes over these lists would be timed
    return result


def crf(path):
    """Fit and tag from the same lists of features."""
    for name in SETS:
        train, test = (featured(name, examples) for examples in read(name))
        fit_and_tag(name, train, [x for x, _ in test], path)


def fit_and_tag(name, train, test, path):
    (tagger, loss), theirs = timed(lambda: train_crfsuite(train, path))
    model = pm.Labeler("given", bio=False)
    (ours,) = best_times(lambda: model.fit(train, l2=1.0, threads=1), repeats=2)
    space = pm.Labeler("given", bio=False)._training_space(train, 1)
    objective = likelihood.objective(space, 1.0)(np.array(list(model.weights.values())))[0]
    show(f"{name}: fit", theirs, ours, f"objectives {loss:.2f} and {objective:.2f}")

    expected, labels = map(tagger.tag, test), model.label_many(test, decoder="best")
    same = np.mean(np.concatenate(list(expected)) == np.concatenate(labels))
    theirs, batch, single = best_times(
        lambda: [tagger.tag(x) for x in test],
        lambda: model.label_many(test, decoder="best", threads=1),
        lambda: [model.label(x, decoder="best") for x in test],
    )
    show(f"{name}: label_many from features", theirs, batch, f"{100 * same:.2f}% equal labels")
    show(f"{name}: label from features", theirs, single)


def raw(path):
    """Tag tokens and residues with the default models, which have more features than CRFsuite's.

    The time of tagging does not depend on how far training has gone, so both stop early.
    """
    for name in SETS:
        tag_raw(name, *read(name), path)


def tag_raw(name, train, test, path):
    tagger, _ = train_crfsuite(
        ((FEATURES[name](x), list(y)) for x, y in train), path, max_iterations=5
    )
    with warnings.catch_warnings(action="ignore"):
        model = pm.Labeler("window" if name == "structure" else "text").fit(train, iterations=5)
    test = [x for x, _ in test]
    theirs, batch, single = best_times(
        lambda: [tagger.tag(FEATURES[name](x)) for x in test],
        lambda: model.label_many(test, threads=1),
        lambda: [model.label(x) for x in test],
    )
    rates = [f"{sum(map(len, test)) / seconds:,.0f}" for seconds in (theirs, batch)]
    show(f"{name}: label_many from raw input", theirs, batch, " and ".join(rates) + " a second")
    show(f"{name}: label from raw input", theirs, single)


def hmm(path):
    """Decode and re-estimate random models of 20 symbols."""
    for states in (3, 9, 45):
        for count, length in [(1, 1_000_000 // (1 + states // 10)), (1000, 200)]:
            time_hmm(states, count, length)


def time_hmm(states, count, length):
    rng = np.random.default_rng(0)
    shapes = [(states, None), (states, states), (20, states)]
    tables = [rng.dirichlet(np.ones(size), rows) for size, rows in shapes]
    symbols, lengths = rng.integers(20, size=(count * length, 1)), [length] * count
    sequences, model = np.split(symbols, count), pm.Labeler.from_hmm(*tables)

    def peer():
        result = CategoricalHMM(states, init_params="", n_iter=1, implementation="scaling")
        result.startprob_, result.transmat_, result.emissionprob_ = tables
        return result

    def step():
        with warnings.catch_warnings(action="ignore"):
            twin = pm.Labeler.from_hmm(*tables)
            twin.fit(sequences, "em", prior=twin.weights, iterations=1, threads=1)

    jobs = {
        "Viterbi": (
            lambda: peer().decode(symbols, lengths),
            lambda: model.label_many(sequences, threads=1),
        ),
        "posteriors": (
            lambda: peer().predict_proba(symbols, lengths),
            lambda: model.posterior_many(sequences, threads=1),
        ),
        "Baum-Welch step": (lambda: peer().fit(symbols, lengths), step),
    }
    for what, pair in jobs.items():
        show(f"{states} states, {count} x {length:,}: {what}", *best_times(*pair, repeats=3))


def soda(path):
    """Exact SODA on 300 Spanish sentences, beside CRFsuite's training on the same attributes."""
    train = [([word for word, _ in x], y) for x, y in read("entities")[0][:300]]
    for templates, offsets in [("S1", [0]), ("S2", [-1, 0, 1])]:
        lists = [
            ([[f"{k}={['', *x, ''][t + k + 1]}" for k in offsets] for t in range(len(x))], y)
            for x, y in train
        ]
        model = pm.Labeler("text", templates=templates, common=1)
        times = best_times(
            lambda: train_crfsuite(lists, path),  # noqa: B023
            lambda: model.fit(train, "soda", threads=1),  # noqa: B023
            repeats=3,
        )
        show(f"300 sentences, {templates}: SODA", *times, f"{len(model.weights):,} weights")


if __name__ == "__main__":
    print(f"{machine()}\n{'':<52} {'peer':>11} {'pymagic':>11}")
    with tempfile.TemporaryDirectory() as folder:
        for part in sys.argv[1:] or ["crf", "raw", "hmm", "soda"]:
            {"crf": crf, "raw": raw, "hmm": hmm, "soda": soda}[part](f"{folder}/model")
