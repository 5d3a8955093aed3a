"""Posteriors, their decoding and moments, beyond the sizes that can be enumerated."""

import math

import numpy as np
import pytest
from scipy.special import softmax

import pymagic as pm
from pymagic.align.alphabet import AMINO_ACIDS
from pymagic.core import _runtime

from . import brute


def protein(length, seed=0):
    return "".join(np.random.default_rng(seed).choice(list(AMINO_ACIDS), length))


def scaled_model(scale):
    model = pm.Aligner(end_gaps="learned")
    prior = model._layout.prior() + np.random.default_rng(0).normal(0, 0.1, 214)
    model.weights = dict(zip(model._names(), scale * prior, strict=True))
    return model


def most_expected_matches(p):
    best = np.zeros(p.shape[1] + 1)
    for row in p:
        best[1:] = np.maximum.accumulate(np.maximum(best[1:], best[:-1] + row))
    return best[-1]


PAIRS = {
    "homologues": (protein(70), protein(70)[:30] + protein(9, 1) + protein(70)[36:]),
    "one letter": ("W", protein(40)),
    # The true path starts and ends with a long gap, so each sweep alone would lose it.
    "overlap": (protein(45, 2) + protein(50), protein(50) + protein(45, 3)),
}


@pytest.mark.parametrize("scale", [1, 3, 15, 2000])
@pytest.mark.parametrize("pair", PAIRS)
def test_posteriors_equal_a_plain_reference(scale, pair):
    model, (a, b) = scaled_model(scale), PAIRS[pair]
    total, expected = brute.posterior(model, a, b)
    before = pm.isa()
    try:
        for isa in _runtime.available_isas():
            _runtime.use_isa(isa)
            np.testing.assert_allclose(model.posterior(a, b), expected, atol=1e-9)
            assert model.moments(a, b, weighted=True).log_partition == pytest.approx(
                total, rel=1e-12
            )
            found = brute.matches(brute.steps(model.align(a, b, decoder="posterior")))
            merit = sum(expected[cell] for cell in found)
            assert merit == pytest.approx(most_expected_matches(expected), abs=2e-3)
    finally:
        _runtime.use_isa(before)


@pytest.mark.parametrize("scale", [0, 1, 3, 15, 2000])
def test_single_precision_agrees_with_double(isa, scale):
    """Single precision must notice when its range is too small, and widen."""
    model = scaled_model(scale)
    rows = [
        (protein(n, 1) + protein(k) + "-" * m, "-" * n + protein(k) + protein(m, 2))
        for n, k, m in ((1, 150, 2), (150, 200, 150), (400, 600, 400), (700, 30, 1))
    ]
    quick, exact = model._training_space(rows, 1), model._training_space(rows, 1)
    exact.exact = True
    found, expected = quick.expect(model._theta), exact.expect(model._theta)
    np.testing.assert_allclose(found.log_partition, expected.log_partition, rtol=1e-5, atol=1e-3)
    np.testing.assert_allclose(found.mean, expected.mean, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("scale", [0, 1, 15, 2000])
def test_the_covariance_equals_its_products(isa, scale):
    model, (a, b) = scaled_model(scale), PAIRS["homologues"]
    covariance = model.moments(a, b, weighted=True).covariance
    vector = np.random.default_rng(0).normal(size=214)
    product = model._input_space(a, b).covariance_times(model._theta, vector).covariance[0]
    np.testing.assert_allclose(covariance @ vector, product, atol=1e-8)


@pytest.mark.parametrize(("n", "m"), [(200, 100), (1500, 1200)])
def test_the_count_of_alignments_is_a_delannoy_number(isa, n, m):
    count = sum(math.comb(n, k) * math.comb(m, k) << k for k in range(m + 1))
    moments = pm.Aligner("simple").moments("A" * n, "A" * m)
    assert moments.log_partition == pytest.approx(math.log(count), rel=1e-13)
    letters = np.array([2, 2, 1])  # that a match, a mismatch and a gap use up
    assert moments.mean @ letters == pytest.approx(n + m, rel=1e-11)
    np.testing.assert_allclose(moments.covariance @ letters, 0, atol=1e-5)


@pytest.mark.parametrize("length", [100, 400, 2000])
@pytest.mark.parametrize("extend", [0.2, 2, 10])
def test_gaps_that_gain_still_account_for_every_letter(isa, length, extend):
    model = pm.Aligner("simple", end_gaps="learned")
    model.weights = {"match": -3, "mismatch": -3, "gap": -5, "end_gap": extend}
    for a, b in (("A", protein(length)), (protein(length), "ACDEFGH")):
        mean = model.moments(a, b, weighted=True).mean
        assert mean @ [2, 2, 1, 1] == pytest.approx(len(a) + len(b), rel=1e-10)


@pytest.mark.parametrize("scale", [1, 1e6])
def test_five_thousand_residues(scale):
    model, a = scaled_model(scale), protein(5000)
    b = a[:2000] + a[2700:] + protein(700, 1)
    alignment = model.align(a, b, decoder="posterior")
    true = {(i, i) for i in range(2000)} | {(i + 700, i) for i in range(2000, 4300)}
    for found in (alignment, *model.sample(a, b, 2, seed=0)):
        assert len(true & brute.matches(brute.steps(found))) > 4250
    assert np.median(model.confidence(alignment)) > 0.99


def test_confidence_is_the_probability_of_each_column(isa):
    model, (a, b) = scaled_model(1), PAIRS["homologues"]
    p = model.posterior(a, b)
    for alignment in model.sample(a, b, 5, seed=0):
        expected = [
            1 - p[:, j].sum() if i < 0 else 1 - p[i].sum() if j < 0 else p[i, j]
            for i, j in alignment.indices.T
        ]
        np.testing.assert_allclose(model.confidence(alignment), expected, atol=1e-12)


def test_each_path_is_drawn_as_often_as_it_should_be(isa):
    model, a, b, draws = scaled_model(0.3), "ACW", "CWD", 20_000
    paths = brute.paths(3, 3)
    scores = np.array([brute.features(model, a, b, path) @ model._theta for path in paths])
    drawn = model.sample(a, b, draws, seed=1)
    assert drawn[0].score == pytest.approx(scores[paths.index(brute.steps(drawn[0]))])
    assert [x.score for x in model.sample(a, b, 9, seed=1)] == [x.score for x in drawn[:9]]
    counts = np.bincount([paths.index(brute.steps(x)) for x in drawn], minlength=len(paths))
    expected = draws * softmax(scores)
    assert (np.abs(counts - expected) < 5 * np.sqrt(expected) + 2).all()


def test_batches_and_threads_change_nothing(isa):
    model = pm.load("protein")
    pairs = [(protein(30 + 23 * k, k), protein(500 - 11 * k, k)) for k in range(40)]
    alone = [model.align(*pair) for pair in pairs]
    for threads in (1, 3):
        together = model.align_many(iter(pairs), threads=threads)
        assert together == alone
        assert [x.score for x in together] == [x.score for x in alone]
