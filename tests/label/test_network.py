"""The kind `network` as users call it; the contract's tests hold its sums to enumeration."""

import copy
import pickle

import numpy as np
import pytest

import pymagic as pm

from ..cases.label import NETWORK_CASES


def parity(count, seed, labels="sd"):
    """Label each letter by whether its two neighbours are the same, which no linear model can."""
    rng = np.random.default_rng(seed)
    sequences = ["".join(rng.choice(list("AC"), 40)) for _ in range(count)]
    return [
        (x, "?" + "".join(labels[a != b] for a, b in zip(x, x[2:], strict=False)) + "?")
        for x in sequences
    ]


@pytest.fixture(scope="module")
def trained():
    return pm.Labeler("network", channels=16, depth=2).fit(parity(10, 0))


def layer(model, number):
    return {x: w for x, w in model.weights.items() if x.startswith(f"layer {number},")}


def test_it_learns_what_a_linear_model_cannot(trained):
    linear = pm.Labeler("window", context=False, phases=1).fit(parity(10, 0))
    assert trained.evaluate(parity(10, 1))["accuracy"] > 99
    assert linear.evaluate(parity(10, 1))["accuracy"] < 75
    assert len(trained.weights) == trained.describe()["weights"]


@pytest.mark.parametrize("case", NETWORK_CASES, ids=lambda case: case.name)
def test_predictions_against_enumeration(case):
    model, example = case.model().fit(case.examples(), epochs=5), case.examples()[0]
    scores = case.enumerate(model, example).scores
    best = model.label_many(["", example[0]], decoder="best")[1]
    assert best.score == pytest.approx(scores.max(), abs=1e-4)
    moments = model.moments(example[0], weighted=True)
    assert moments.log_partition == pytest.approx(np.logaddexp.reduce(scores), abs=1e-4)
    for drawn in model.sample(example[0], 5, seed=0):
        assert np.abs(scores - drawn.score).min() < 1e-4


def test_fine_tuning_keeps_the_frozen_layers_and_can_change_the_labels(trained):
    tuned = copy.copy(trained).fit(parity(10, 2, "xy"), frozen=2)
    assert tuned.labels == ("x", "y")
    assert (layer(tuned, 1), layer(tuned, 2)) == (layer(trained, 1), layer(trained, 2))
    assert tuned.evaluate(parity(10, 3, "xy"))["accuracy"] > 95
    same = copy.copy(trained).fit([("AAAA", "ssss")], frozen=1, epochs=1)
    assert layer(same, 1) == layer(trained, 1) and layer(same, 2) != layer(trained, 2)
    assert same.evaluate(parity(10, 1))["accuracy"] > 99


def test_a_pretrained_network_is_fine_tuned_by_default(trained, tmp_path):
    layout = trained._layout
    weights = trained._fitted()[len(layout) :]
    pm.Labeler._from_network(layout.kind.layers, weights, "ds", "AC", 2).save(tmp_path / "m")
    model = pm.load(tmp_path / "m")
    assert model.evaluate(parity(10, 1))["accuracy"] > 99
    model.fit(parity(4, 2), epochs=2)
    assert layer(model, 2) == layer(trained, 2) and layer(model, 3) != layer(trained, 3)
    with pytest.warns(pm.InputWarning, match="left out"):
        model.fit(parity(4, 2, "xy"), prior=model.weights, epochs=1)
    assert model.labels == ("x", "y") and layer(model, 2) == layer(trained, 2)


def test_one_example_does_not_undo_the_shipped_network():
    sequence = "VLSPADKTNVKAAWGKVGAHAGEYGAEALERMFLSFPTTKTYFPHF"
    shipped = pm.load("protein-ss")
    tuned = copy.copy(shipped).fit([("MKTAYIAKQRQISFVKSHFSRQ", "E" * 22)], epochs=20)
    assert 0 < np.abs(tuned.posterior(sequence) - shipped.posterior(sequence)).mean() < 0.2
    other = copy.copy(shipped).fit([(sequence, "xy" * 23)], epochs=40)
    assert other.evaluate([(sequence, "xy" * 23)])["accuracy"] > 95


def test_a_space_pickles_for_the_workers(trained):
    space = copy.copy(trained)._training_space(parity(3, 0), 1)
    ours, theirs = (
        x.negative_log_likelihood(trained._fitted())
        for x in (space, pickle.loads(pickle.dumps(space)))
    )
    assert ours[0] == theirs[0] and np.array_equal(ours[1], theirs[1])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.label("A" * 100_001), "at most 100,000"),
        (lambda m: m.significance("ACA"), "linear in its weights"),
        (lambda m: m.fit(parity(2, 0), frozen=3), "less than the 3 layers"),
        (lambda m: m.fit(parity(2, 0), prior={"d -> s": 1}), "prior must be a network's"),
        (lambda m: m.fit(parity(2, 0), "memm"), "memm"),
        (lambda _: pm.Labeler("network").fit(parity(2, 0), frozen=1), "a trained model"),
        (lambda _: pm.Labeler("network", channels=20), "multiple of 16"),
    ],
)
def test_bad_input_is_refused(trained, call, message):
    with pytest.raises(pm.InputError, match=message):
        call(trained)
