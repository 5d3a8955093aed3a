"""The contract of `test_contract` for the kinds with a network, where φ is a gradient.

Each φ is compared with finite differences of the enumerated scores, along a few directions.
"""

import pickle
from functools import cache

import numpy as np
import pytest
from scipy.special import logsumexp, softmax
from scipy.stats import binom

import pymagic as pm
from pymagic.learn import likelihood, risk

from .cases import all_cases
from .test_contract import close, dense

pytestmark = pytest.mark.parametrize("case", all_cases("NETWORK_CASES"), ids=lambda case: case.name)

STEP = 1e-3


@cache
def prepared(case):
    """Return the space, θ, directions, and each example's scores with their derivatives."""
    model, examples, rng = case.model(), case.examples(), np.random.default_rng(0)
    space = case.space(model, examples)
    model._adopt(space.prior)
    network = np.arange(space.dimension) >= len(model.moments(*case.inputs(examples[0])).names)
    theta = network * space.prior + rng.normal(0, np.where(network, 0.03, 0.7))
    ways = [mask * rng.normal(size=len(theta)) for mask in (~network, network, network)]
    ways = np.transpose([way / np.linalg.norm(way) for way in ways])

    def listings(theta):
        model._adopt(theta)
        return [case.enumerate(model, example) for example in examples]

    shifted = [[listings(theta + step * way) for way in ways.T] for step in (STEP, -STEP)]
    derivatives = [
        np.transpose([up[k].scores - down[k].scores for up, down in zip(*shifted, strict=True)])
        for k in range(len(examples))
    ]
    pairs = zip(listings(theta), derivatives, strict=True)
    return space, theta, ways, [(x, change / (2 * STEP)) for x, change in pairs]


@pytest.mark.parametrize("agree", [False, True])
def test_expect(case, isa, agree):
    space, theta, ways, listings = prepared(case)
    log_partition, mean = space.expect(theta, agree=agree)
    for (x, phi), total, row in zip(listings, log_partition, dense(mean), strict=True):
        kept = x.agrees | (not agree)
        close(total, logsumexp(x.scores[kept]), case.tolerance)
        close(row @ ways, softmax(x.scores[kept]) @ phi[kept], case.tolerance)
    assert np.abs(dense(mean) @ ways).max(axis=0).min() > 5 * case.tolerance


def test_accuracy_as_a_direction(case, isa):
    space, theta, ways, listings = prepared(case)
    expected, covariance = space.covariance_times(theta, "accuracy")
    for (x, phi), mean, row in zip(listings, expected, dense(covariance), strict=True):
        p = softmax(x.scores)
        close(mean, p @ x.accuracy, case.tolerance)
        close(row @ ways, p * (x.accuracy - p @ x.accuracy) @ phi, case.tolerance)


def is_an_optimum(case, row, scores, phi):
    top = scores > scores.max() - case.tolerance
    return np.abs(phi[top] - row).max(axis=1).min() < 3 * case.tolerance


@pytest.mark.parametrize("loss", [0, 1.5])
def test_best(case, isa, loss):
    space, theta, ways, listings = prepared(case)
    best = space.best(theta, loss)
    for (x, phi), row, wrong in zip(listings, dense(best.features), best.loss, strict=True):
        assert is_an_optimum(
            case, np.r_[row @ ways, wrong], x.scores + loss * x.loss, np.c_[phi, x.loss]
        )


def test_features_are_those_of_the_best_agreeing_output(case, isa):
    space, theta, ways, listings = prepared(case)
    for (x, phi), row in zip(listings, dense(space.features(theta)), strict=True):
        assert is_an_optimum(case, row @ ways, x.scores[x.agrees], phi[x.agrees])


def test_samples_follow_the_distribution(case, isa):
    (space, theta, _, [(x, _), *_]), draws = prepared(case), 1000
    drawn = space.take(np.zeros(draws, np.intp)).sample(theta, np.random.default_rng(0))
    for loss in np.unique(x.loss):
        low, high = binom.interval(1 - 1e-6, draws, min(1, softmax(x.scores)[x.loss == loss].sum()))
        assert low <= (drawn.loss == loss).sum() <= high


def test_a_result_does_not_depend_on_the_rest_of_the_batch(case, isa):
    space, theta, *_ = prepared(case)
    noisy, order = space.with_dropout(np.random.default_rng(0)), np.array([len(space) - 1, 0])
    for batch in (space, noisy):
        whole, part = batch.expect(theta), batch.take(order).expect(theta)
        assert np.array_equal(whole.log_partition[order], part.log_partition)
        close(dense(whole.mean)[order], dense(part.mean), 1e-5)


def test_the_likelihood_and_its_gradient(case, isa):
    space, theta, ways, listings = prepared(case)
    value, gradient = likelihood.objective(space, 0)(theta)
    each = [
        np.r_[
            logsumexp(x.scores) - logsumexp(x.scores[x.agrees]),
            softmax(x.scores) @ phi - softmax(x.scores[x.agrees]) @ phi[x.agrees],
        ]
        for x, phi in listings
    ]
    close(np.r_[value, gradient @ ways], space.sample_weight @ each, case.tolerance)


@pytest.mark.parametrize("method", ["likelihood", "risk"])
def test_gradients_under_dropout_numerically(case, method):
    space, theta, *_ = prepared(case)
    noisy = space.with_dropout(np.random.default_rng(0))
    goal = (
        likelihood.objective(noisy, 0)
        if method == "likelihood"
        else risk.objective(noisy, theta, 0, 1.5)
    )
    gradient = goal(theta)[1]
    way = np.sign(gradient) / np.sqrt(len(theta))
    numerical = (goal(theta + STEP * way)[0] - goal(theta - STEP * way)[0]) / (2 * STEP)
    assert gradient @ way == pytest.approx(numerical, rel=0.03)


def test_a_fitted_model_survives_saving_and_pickling(case, tmp_path):
    examples = case.examples()
    model = case.model().fit(examples, epochs=2, threads=1)
    assert model.weights == case.model().fit(examples, epochs=2, threads=3).weights
    model.save(tmp_path / "m")
    assert pm.load(tmp_path / "m").weights == model.weights
    twin = pickle.loads(pickle.dumps(model))
    assert all(case.predict(twin, x) == case.predict(model, x) for x in examples)


@pytest.mark.parametrize("method", ["zscore", "margin", "perceptron", "generative"])
def test_the_methods_for_linear_scores_are_refused(case, method):
    with pytest.raises(pm.InputError, match="linear in its weights"):
        case.model().fit(case.examples(), method)
