"""The vector kernels against a plain reference, over widths, lengths and ranges of scores."""

import tracemalloc
from typing import NamedTuple

import numpy as np
import pytest
from scipy.special import logsumexp

import pymagic as pm
from pymagic.label.windows import Window

from .enumeration import feature_counter, listing


class Reference(NamedTuple):
    log_partition: float
    posterior: np.ndarray
    counts: np.ndarray
    best: float


def reference(theta, symbols, count):
    """Forward, backward and Viterbi on logarithms, for the weights of the kind hmm."""
    table = theta.reshape(-1, count)
    transitions, start, emissions = table[:count], table[count], table[count + 1 :][symbols]
    forward, backward = np.zeros((2, len(symbols), count))
    forward[0] = best = start + emissions[0]
    add = np.logaddexp.reduce
    for t in range(1, len(symbols)):
        forward[t] = add(forward[t - 1][:, None] + transitions, axis=0) + emissions[t]
        backward[-t - 1] = add(transitions + emissions[-t] + backward[-t], axis=1)
        best = (best[:, None] + transitions).max(axis=0) + emissions[t]
    total = logsumexp(forward[-1])
    posterior, counts = np.exp(forward + backward - total), np.zeros_like(table)
    for t in range(1, len(symbols)):
        counts[:count] += np.exp(
            forward[t - 1][:, None] + transitions + emissions[t] + backward[t] - total
        )
    counts[count] = posterior[0]
    np.add.at(counts, count + 1 + symbols, posterior)
    return Reference(total, posterior, counts.ravel(), best.max())


def random_model(count, sigma, seed=0):
    model = pm.Labeler("hmm", labels=[f"s{k}" for k in range(count)], alphabet=range(4))
    theta = np.random.default_rng(seed).normal(0, sigma, len(model._names()))
    model.weights = dict(zip(model._names(), theta, strict=True))
    return model, theta


def check(model, theta, symbols, expected, tolerance=1e-8):
    space = model._input_space(symbols)
    log_partition, mean = space.expect(theta)
    assert log_partition[0] == pytest.approx(expected.log_partition, rel=1e-11)
    assert mean.T @ np.ones(1) == pytest.approx(expected.counts, abs=tolerance, rel=tolerance)
    np.testing.assert_allclose(model.posterior(symbols), expected.posterior, atol=tolerance)
    assert model.label(symbols, decoder="best").score == pytest.approx(expected.best, rel=1e-12)
    rescored = space.best(theta).features @ theta
    assert rescored[0] == pytest.approx(expected.best, rel=1e-11)


@pytest.mark.parametrize("count", [1, 2, 3, 4, 5, 9, 13, 17, 24, 33, 45, 53, 130])
@pytest.mark.parametrize("sigma", [1, 400])
def test_any_number_of_labels_at_mild_and_wild_weights(isa, count, sigma):
    model, theta = random_model(count, sigma)
    for length in (1, 2, 19):
        symbols = np.random.default_rng(length).integers(4, size=length)
        expected = reference(theta, symbols, count)
        check(model, theta, symbols, expected)
        likeliest = [model.labels[k] for k in model.posterior(symbols).argmax(axis=1)]
        assert model.label(symbols, decoder="posterior") == likeliest

        way, step = np.random.default_rng(1).normal(size=len(theta)), 1e-5
        ahead, behind = (reference(theta + s * way, symbols, count) for s in (step, -step))
        mean, covariance = model._input_space(symbols).covariance_times(theta, way)
        assert mean[0] == pytest.approx(expected.counts @ way, abs=1e-7)
        numerical = (ahead.counts - behind.counts) / (2 * step)
        np.testing.assert_allclose(covariance.T @ np.ones(1), numerical, atol=2e-5)


@pytest.mark.parametrize(
    ("count", "length", "sigma"), [(3, 8200, 1), (45, 1400, 1), (45, 700, 400)]
)
def test_a_sequence_of_several_blocks(count, length, sigma):
    model, theta = random_model(count, sigma)
    symbols = np.random.default_rng(0).integers(4, size=length)
    check(model, theta, symbols, reference(theta, symbols, count), 1e-6)

    space, way = model._input_space(symbols), np.random.default_rng(1).normal(size=len(theta))
    ahead, behind = (space.expect(theta + s * way).mean.T @ np.ones(1) for s in (1e-5, -1e-5))
    product = space.covariance_times(theta, way).covariance.T @ np.ones(1)
    np.testing.assert_allclose(product, (ahead - behind) / 2e-5, atol=1e-4)
    drawn = np.array(model.sample(symbols, 200, seed=0))
    share = np.stack([(drawn == label).mean(axis=0) for label in model.labels], axis=1)
    assert np.abs(share - model.posterior(symbols)).max() < 0.2


@pytest.mark.parametrize("stretch", [1000, 9000])
def test_a_path_that_falls_far_behind_and_then_wins(isa, stretch):
    """Both passes lose the second state, and a guess made within a block is wrong."""
    model = pm.Labeler.from_hmm([0.5, 0.5], np.eye(2), [[0.9, 0.1], [0.1, 0.9]])
    symbols = np.repeat([0, 1, 0], [stretch, 2 * stretch + 1, stretch])
    expected = np.log(0.5) + 2 * stretch * np.log(0.09)
    assert model.log_likelihood(symbols) == pytest.approx(expected, rel=1e-11)
    np.testing.assert_allclose(model.posterior(symbols)[:, 1], 0.9, atol=1e-7)
    assert set(model.label(symbols)) == {"1"}
    counts = model.moments(symbols, weighted=True).mean
    np.testing.assert_allclose(counts[:4], np.array([0.1, 0, 0, 0.9]) * 4 * stretch, rtol=1e-7)


def test_ties_take_the_first_label_last_and_the_last_label_before_it(isa):
    model, theta = random_model(5, 0)
    assert not theta.any()
    assert model.label(np.zeros(3, int), decoder="best") == ["s4", "s4", "s0"]
    assert model.label(np.zeros(3, int), decoder="posterior") == ["s0"] * 3


def test_the_whole_protein_window_against_enumeration(isa):
    model = pm.Labeler("window", labels="HC", alphabet="ACDEFGHIKLMNPQRSTVWY", radius=4)
    theta = np.random.default_rng(0).normal(0, 0.2, len(model._names()))
    model.weights = dict(zip(model._names(), theta, strict=True))
    every, features = listing(model, "MKVLAG", 6)
    p = np.exp(features @ theta - logsumexp(features @ theta))
    moments = model.moments("MKVLAG", weighted=True)
    places = {name: k for k, name in enumerate(model._names())}
    kept = features[:, [places[name] for name in moments.names]]
    assert kept.sum() == pytest.approx(features.sum())
    np.testing.assert_allclose(moments.mean, p @ kept, atol=1e-9)
    np.testing.assert_allclose(moments.covariance, np.cov(kept.T, aweights=p, ddof=0), atol=1e-9)
    assert tuple(model.label("MKVLAG", decoder="best")) == every[p.argmax()]


def test_a_window_across_blocks(isa):
    rng = np.random.default_rng(0)
    sequence = "".join(rng.choice(list("AC"), 600)), rng.normal(size=(600, 1))
    labels = [f"s{k}" for k in range(120)]
    model = pm.Labeler("window", labels=labels, radius=1)
    path = list(rng.choice(labels, 600))
    space = model._training_space([(sequence, path)], 1)
    assert isinstance(model._layout.kind, Window) and model._layout.kind.compositions
    counts, theta = feature_counter(model, sequence, 600)(path), rng.normal(size=space.dimension)
    np.testing.assert_allclose(space.known_counts(), counts, atol=1e-9)
    assert (space.features(theta) @ theta)[0] == pytest.approx(counts @ theta)


def test_many_rare_features_at_one_position(isa):
    rng = np.random.default_rng(0)
    items = [{f"f{t}.{k}": rng.normal() for k in range(300 * (t % 3))} for t in range(9)]
    model, path = pm.Labeler("given"), list("abcdefghi")
    space = model._training_space([(items, path)], 1)
    counts, theta = feature_counter(model, items, 9)(path), rng.normal(size=space.dimension)
    np.testing.assert_allclose(space.known_counts(), counts, atol=1e-12)
    assert (space.features(theta) @ theta)[0] == pytest.approx(counts @ theta)


def test_ten_million_symbols():
    model = pm.Labeler.from_hmm(
        [0.5, 0.5], [[0.99, 0.01], [0.01, 0.99]], [[0.9, 0.1], [0.1, 0.9]], alphabet="AG"
    )
    sequence = ("A" * 500 + "G" * 500) * 10_000
    tracemalloc.start()
    total = model.log_likelihood(sequence)
    assert tracemalloc.get_traced_memory()[1] < 5 * len(sequence)
    tracemalloc.stop()
    two, three = (model.log_likelihood(sequence[:length]) for length in (2000, 3000))
    assert total == pytest.approx(two + 9998 * (three - two), rel=1e-9)
    assert "".join(model.label(sequence)) == ("0" * 500 + "1" * 500) * 10_000
