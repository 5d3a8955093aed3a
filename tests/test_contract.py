"""Every task against enumeration, through the operations that learners use."""

import pickle
from functools import cache

import numpy as np
import pytest
from scipy.special import logsumexp, softmax
from scipy.stats import binom

import pymagic as pm
from pymagic.learn import likelihood, risk

from .cases import all_cases

pytestmark = pytest.mark.parametrize("case", all_cases(), ids=lambda case: case.name)


@cache
def prepared(case):
    model, examples = case.model(), case.examples()
    space = case.space(model, examples)
    return model, space, [case.enumerate(model, example) for example in examples]


def weights(space, sigma=0.7, seed=0):
    return np.random.default_rng(seed).normal(0, sigma, space.dimension)


def dense(rows):
    return np.array([rows.T @ unit for unit in np.eye(rows.shape[0])])


def moments(features, theta):
    p = softmax(features @ theta)
    centred = features - p @ features
    return logsumexp(features @ theta), p @ features, centred.T @ (p[:, None] * centred)


def close(actual, expected, tolerance):
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("sigma", [0, 0.7])
@pytest.mark.parametrize("agree", [False, True])
def test_expect(case, isa, sigma, agree):
    _, space, listings = prepared(case)
    theta = weights(space, sigma)
    result = space.expect(theta, agree=agree)
    expected = [moments(x.features[x.agrees | (not agree)], theta) for x in listings]
    close(result.log_partition, [e[0] for e in expected], case.tolerance)
    close(dense(result.mean), [e[1] for e in expected], case.tolerance)
    close(result.mean @ theta, [e[1] @ theta for e in expected], case.tolerance)


@pytest.mark.parametrize("sigma", [0, 0.7])
def test_covariance_and_its_products(case, isa, sigma):
    _, space, listings = prepared(case)
    theta, vector = weights(space, sigma), weights(space, seed=1)
    scale = np.arange(1.0, len(space) + 1)
    expected = [moments(x.features, theta) for x in listings]
    total = sum(s * e[2] for s, e in zip(scale, expected, strict=True))
    close(space.covariance(theta, scale), total, case.tolerance * scale.sum())
    product = space.covariance_times(theta, vector)
    close(product.expected, [e[1] @ vector for e in expected], case.tolerance)
    close(dense(product.covariance), [e[2] @ vector for e in expected], case.tolerance)


def test_accuracy_as_a_direction(case, isa):
    _, space, listings = prepared(case)
    theta = weights(space)
    product = space.covariance_times(theta, "accuracy")
    for x, expected, row in zip(listings, product.expected, dense(product.covariance), strict=True):
        _, mean, covariance = moments(np.c_[x.features, x.accuracy], np.r_[theta, 0])
        close(expected, mean[-1], case.tolerance)
        close(row, covariance[-1, :-1], case.tolerance)


@pytest.mark.parametrize("loss", [0, 1.5])
def test_best(case, isa, loss):
    _, space, listings = prepared(case)
    theta = weights(space)
    best = space.best(theta, loss)
    top = [(x.features @ theta + loss * x.loss).max() for x in listings]
    close(best.features @ theta + loss * best.loss, top, 1e-5)
    for x, row, wrong in zip(listings, dense(best.features), best.loss, strict=True):
        assert np.isclose(np.c_[x.features, x.loss], np.r_[row, wrong]).all(axis=1).any()


def test_features_are_those_of_the_best_agreeing_output(case, isa):
    _, space, listings = prepared(case)
    theta = weights(space)
    top = [(x.features[x.agrees] @ theta).max() for x in listings]
    close(space.features(theta) @ theta, top, 1e-5)


def test_samples_follow_the_distribution(case, isa):
    _, space, listings = prepared(case)
    theta, probe, draws = weights(space), weights(space, seed=2), 4000
    drawn = space.take(np.zeros(draws, np.intp)).sample(theta, np.random.default_rng(0))
    values, listed = drawn.features @ probe, listings[0].features @ probe
    p = softmax(listings[0].features @ theta)
    assert np.abs(values[:200, None] - listed).min(axis=1).max() < 1e-4
    for cut in np.quantile(values, [0.1, 0.3, 0.5, 0.7, 0.9]) + 1e-4:
        low, high = binom.interval(1 - 1e-6, draws, min(1, p[listed < cut].sum()))
        assert low <= (values < cut).sum() <= high


def test_a_result_does_not_depend_on_the_rest_of_the_batch(case, isa):
    _, space, _ = prepared(case)
    theta, order = weights(space), np.array([len(space) - 1, 0])
    whole, part = space.expect(theta), space.take(order).expect(theta)
    assert np.array_equal(whole.log_partition[order], part.log_partition)
    assert np.array_equal(dense(whole.mean)[order], dense(part.mean))


@pytest.mark.parametrize("method", ["likelihood", "risk"])
def test_gradients_numerically(case, method):
    _, space, _ = prepared(case)
    goals = {
        "likelihood": likelihood.objective(space, 0.3),
        "risk": risk.objective(space, space.prior, 0.3, 1.5),
    }
    goal, theta, step = goals[method], weights(space), case.tolerance**0.5
    for seed in (1, 2, 3):
        way = weights(space, seed=seed)
        way /= np.linalg.norm(way)
        numerical = (goal(theta + step * way)[0] - goal(theta - step * way)[0]) / (2 * step)
        close(goal(theta)[1] @ way, numerical, 3 * step)


@pytest.mark.parametrize("method", ["zscore", "soda"])
def test_the_papers_learners_solve_its_equations(case, method):
    _, space, listings = prepared(case)
    matrix, right = 2.0 * np.eye(space.dimension), 0
    completing = case.model().fit(case.examples(), prior={}).weights
    references = dense(space.features(np.array(list(completing.values()))))
    for x, reference, sample_weight in zip(listings, references, space.sample_weight, strict=True):
        _, mean, covariance = moments(x.features, np.zeros(space.dimension))
        b = reference - mean
        matrix = matrix + sample_weight * (covariance + (method == "soda") * np.outer(b, b))
        right = right + sample_weight * b
    options = {"scaled": False} if method == "soda" else {}
    model = case.model().fit(case.examples(), method, prior={}, l2=2.0, tolerance=1e-6, **options)
    close(list(model.weights.values()), np.linalg.solve(matrix, right), 1e-3)


@pytest.mark.parametrize("weighted", [False, True])
def test_moments_of_a_model(case, isa, weighted):
    model, space, listings = prepared(case)
    theta = weights(space)
    model.weights = dict(zip(model._names(), theta, strict=True))
    for example, x in zip(case.examples(), listings, strict=True):
        result = model.moments(*case.inputs(example), weighted=weighted)
        assert result.names == list(model.weights)
        for actual, expected in zip(result[1:], moments(x.features, theta * weighted), strict=True):
            close(actual, expected, 1e-9)


@pytest.mark.parametrize("method", ["likelihood", "risk", "zscore", "soda"])
def test_a_fitted_model_survives_saving_and_pickling(case, method, tmp_path):
    examples = case.examples()
    model = case.model().fit(examples, method, threads=1)
    assert model.weights == case.model().fit(examples, method, threads=3).weights
    model.save(tmp_path / "m")
    for twin in (pm.load(tmp_path / "m"), pickle.loads(pickle.dumps(model))):
        assert twin.weights == model.weights
        assert twin.describe() == model.describe()
        assert all(case.predict(twin, x) == case.predict(model, x) for x in examples)
