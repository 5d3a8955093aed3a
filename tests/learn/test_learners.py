"""The learners beyond likelihood, on every task, against enumeration."""

from itertools import pairwise

import numpy as np
import pytest
from scipy import optimize
from scipy.special import softmax
from scipy.stats import entropy as entropy_of

import pymagic as pm
from pymagic.learn import (
    Report,
    constrained,
    entropy,
    expectation,
    margin,
    perceptron,
    risk,
)
from pymagic.learn._sampling import SampledMoments
from pymagic.optim import cutting_planes

from ..cases import all_cases
from ..conftest import ROOT
from ..label.enumeration import listing
from ..test_contract import close, dense, moments, prepared, weights

CASES = {case.name: case for case in all_cases()}
ONE_EACH = ["align-global-affine-learned-double", "fold-g6", "label-hmm"]
every_case = pytest.mark.parametrize("case", CASES.values(), ids=CASES)
each_task = pytest.mark.parametrize("case", [CASES[name] for name in ONE_EACH], ids=ONE_EACH)


def check_gradient(goal, space, tolerance):
    theta, step = weights(space), tolerance**0.5
    for seed in (1, 2):
        way = weights(space, seed=seed)
        way /= np.linalg.norm(way)
        numerical = (goal(theta + step * way)[0] - goal(theta - step * way)[0]) / (2 * step)
        close(goal(theta)[1] @ way, numerical, 3 * step)


def uniform_moments(space, listings):
    """Return each example's reference, b and C."""
    references = dense(space.features(space.prior))
    pairs = [moments(x.features, np.zeros(space.dimension))[1:] for x in listings]
    return references, references - [m for m, _ in pairs], np.array([c for _, c in pairs])


@every_case
def test_sizes_join_loss_and_accuracy(case):
    _, space, listings = prepared(case)
    for size, x in zip(space.sizes(), listings, strict=True):
        close(x.loss, size * (1 - x.accuracy), 1e-12)


@every_case
@pytest.mark.parametrize("name", ["margin", "entropy", "expectation", "hamming risk"])
def test_gradients_numerically(case, name):
    _, space, listings = prepared(case)
    shares = np.full(space.dimension, np.nan)
    shares[np.argsort(-listings[0].features.var(axis=0))[:2]] = 0.9, 0.2
    goal = {
        "margin": lambda: margin.objective(space, 0.3),
        "entropy": lambda: entropy.objective(space),
        "expectation": lambda: expectation.objective(space, shares),
        "hamming risk": lambda: risk.objective(space, space.prior, 0.3, 1.5, hamming=True),
    }[name]()
    check_gradient(goal, space, 1e-9 if name == "margin" else case.tolerance)


@each_task
def test_entropy_is_that_of_the_outputs(case):
    _, space, listings = prepared(case)
    theta = weights(space)
    each = [entropy_of(softmax(x.features @ theta)) for x in listings]
    close(entropy.objective(space)(theta)[0], space.sample_weight @ each, 1e-9)


@each_task
def test_hamming_minimises_the_squared_error_of_the_margin(case):
    _, space, listings = prepared(case)
    matrix, right = 2.0 * np.eye(space.dimension), 0
    for x, reference in zip(listings, dense(space.features(space.prior)), strict=True):
        leads = reference - x.features
        matrix, right = matrix + leads.T @ leads / len(leads), right + x.loss @ leads / len(leads)
    model = case.model().fit(case.examples(), "hamming", l2=2.0, tolerance=1e-8)
    close(list(model.weights.values()), np.linalg.solve(matrix, right), 1e-3)


@each_task
def test_sampled_moments_approach_the_exact_ones(case):
    _, space, listings = prepared(case)
    vector, draws = weights(space), SampledMoments(space, 3000, seed=0)
    pairs = [moments(x.features, 0 * vector)[1:] for x in listings]
    close(dense(draws.mean), [mean for mean, _ in pairs], 0.1)
    close(draws.variances(vector), [vector @ c @ vector for _, c in pairs], 0.1)
    scale = np.arange(1.0, len(space) + 1) / len(space)
    exact = sum(s * c @ vector for s, (_, c) in zip(scale, pairs, strict=True))
    close(draws.multiply(vector, scale), exact, 0.15)
    fits = [case.model().fit(case.examples(), "soda", l2=1.0, samples=n) for n in (None, 3000)]
    assert 0.98 < np.corrcoef([list(fit.weights.values()) for fit in fits])[0, 1] < 1


def solve_in_full(space, listings, matrix, cost, margin_size, level=None):
    """Minimise with every rival's constraint written out; return the objective and its minimum."""
    references, d = dense(space.features(space.prior)), space.dimension
    rows = [
        np.unique(np.c_[reference - x.features, margin_size * x.loss], axis=0)
        for reference, x in zip(references, listings, strict=True)
    ]
    owners = np.repeat(np.eye(len(rows)), [len(x) for x in rows], axis=0)
    stacked = np.concatenate(rows)
    rules = [optimize.LinearConstraint(np.c_[stacked[:, :-1], owners], stacked[:, -1])]
    if level is not None:
        rules.append(optimize.LinearConstraint(np.r_[level, np.zeros(len(rows))], 1))
    least = optimize.minimize(
        lambda x: x[:d] @ matrix @ x[:d] / 2 + np.sum(cost * x[d:]),
        np.zeros(d + len(rows)),
        jac=lambda x: np.r_[matrix @ x[:d], np.full(len(rows), cost)],
        constraints=rules,
        method="SLSQP",
        options={"ftol": 1e-10, "maxiter": 500},
    ).fun

    def objective(theta):
        slacks = [(x[:, -1] - x[:, :-1] @ theta).max() for x in rows]
        return theta @ matrix @ theta / 2 + np.sum(cost * np.array(slacks))

    return objective, least


@each_task
@pytest.mark.parametrize("small", [300, 0], ids=["whole", "subspace"])
def test_constrained_reaches_the_optimum_of_the_full_programme(case, small, monkeypatch):
    monkeypatch.setattr(cutting_planes, "MAX_FULL_BASIS", small)
    _, space, listings = prepared(case)
    _, b, c = uniform_moments(space, listings)
    matrix, total = c.sum(axis=0) + 0.1 * np.eye(space.dimension), b.sum(axis=0)
    scale = total @ np.linalg.solve(matrix, total)
    objective, least = solve_in_full(space, listings, scale * matrix, 30.0, 0, total)
    fit = constrained.learn(space, Report(), l2=0.1, cost=30.0, tolerance=1e-4)
    theta = fit.weights / (fit.weights @ total)
    assert fit.converged
    assert objective(theta) == pytest.approx(least, rel=1e-3 if small else 0.01)


@pytest.mark.parametrize("epochs", [None, 600], ids=["planes", "descent"])
def test_margin_reaches_the_optimum_of_the_full_programme(epochs):
    _, space, listings = prepared(CASES["fold-g6"])
    costs = 1 / space.sizes() / np.mean(1 / space.sizes())
    objective, least = solve_in_full(space, listings, 0.6 * np.eye(space.dimension), costs, 1)
    fit = margin.learn(space, Report(), l2=0.3, epochs=epochs, tolerance=1e-4)
    assert ("constraints" in fit.settings) == (epochs is None)
    assert objective(fit.weights) == pytest.approx(least, rel=0.02 if epochs else 1e-3)


@pytest.mark.parametrize("kind", ["given", "text"])
def test_the_fast_perceptron_makes_the_same_steps(kind, isa):
    examples = pm.read_labels(ROOT / "examples" / "entities.conll")
    if kind == "given":
        rng = np.random.default_rng(0)
        examples = [([{str(w): rng.normal(), "b": 1} for w in x], y) for x, y in examples]
    space = pm.Labeler(kind)._training_space(examples, 1)
    space.sample_weight = np.linspace(1, 2, len(space))
    theta, order = weights(space), np.arange(len(space))[::-1]
    fast, plain = (
        space.perceptron_pass(theta, order, 0.7),
        perceptron.generic_pass(space, theta, order, 0.7),
    )
    assert fast.mistakes == plain.mistakes > 0
    close(fast.weights, plain.weights, 1e-9)
    close(fast.mean, plain.mean, 1e-9)


@each_task
@pytest.mark.parametrize("method", ["constrained", "hamming", "margin", "perceptron", "generative"])
def test_a_method_beats_chance_on_any_threads_and_is_saved(case, method, tmp_path):
    examples, (_, space, listings) = case.examples(), prepared(case)
    model = case.model().fit(examples, method, threads=1)
    assert model.weights == case.model().fit(examples, method, threads=3).weights
    loss = space.best(np.array(list(model.weights.values()))).loss.sum()
    assert loss < sum(x.loss.mean() for x in listings)
    model.save(tmp_path / "m")
    assert pm.load(tmp_path / "m").describe() == model.describe()


def test_a_failed_quadratic_programme_is_reported():
    examples, model = pm.read_labels(ROOT / "examples" / "entities.conll"), pm.Labeler("text")
    with pytest.raises(pm.InputError, match=r"Clarabel could not solve .*Infeasible.* `cost`"):
        model.fit(examples, "constrained", cost=1e12)
    assert not model.training


@pytest.mark.parametrize("method", ["memm", "maxent"])
def test_a_method_is_refused_where_the_space_lacks_its_protocol(method):
    with pytest.raises(pm.InputError, match="for labelling"):
        pm.Folder("g6").fit([("GGAAACC", "((...))")], method)


def test_a_generative_grammar_has_the_frequencies_of_its_rules():
    model = pm.Folder("g6").fit([("GGAAACC", "((...))")], "generative", smoothing=0)
    p = {name: np.exp(weight) for name, weight in model.weights.items()}
    assert p["L -> a [A]"] == pytest.approx(3 / 4)
    assert p["F -> L S"] == p["F -> a F a' [GC]"] == pytest.approx(1 / 2)
    with pytest.raises(pm.InputError, match="log-probabilities"):
        pm.Folder("loops").fit([("GGAAACC", "((...))")], "generative")


def test_a_generative_aligner_has_the_log_odds_of_its_counts():
    references = [("AACC--ACAC", "AACCGGACCA")]  # 6 matches, 2 mismatches, 1 open, 1 extend
    model = pm.Aligner("affine", alphabet="dna").fit(references, "generative", smoothing=0)
    odds = {"match": 3 * 8 / 9, "mismatch": 1 / 3 * 8 / 9, "open": 1 / 16 / 2, "extend": 1 / 2}
    assert dict(model.weights) == pytest.approx({k: np.log(v) for k, v in odds.items()}, abs=1e-4)


def test_risk_for_rna_measures_f1_of_expected_pairs():
    model = pm.Folder("g6")
    space = model._training_space([("GGGAAAUCC", "(((...)))")], 1)
    model.weights = dict(zip(model._names(), theta := weights(space), strict=True))
    p = model.posterior("GGGAAAUCC")
    f1 = (2 * (p[0, 8] + p[1, 7] + p[2, 6]) + 1) / (p.sum() / 2 + 3 + 1)
    close(space.expected_loss(theta)[0], 1 - f1, 1e-5)


@pytest.mark.parametrize("kind", ["text", "window"])
def test_risk_for_entities_measures_f1_of_expected_entities(kind):
    examples = [("ACCAC", ["B-P", "I-P", "O", "B-L", "B-P"]), ("CAA", ["O", "B-L", "O"])]
    examples = [(list(x) if kind == "text" else x, y) for x, y in examples]
    options = {"templates": "bias word[0]"} if kind == "text" else {"radius": 1, "context": False}
    model = pm.Labeler(kind, bio=True, **options)
    space = model._training_space(examples, 1)

    def spans(y):
        ends = [t for t, label in enumerate([*y, "O"]) if label[0] != "I"]
        return {(a, b, y[a]) for a, b in pairwise(ends) if y[a] != "O"}

    theta, hits, calls = weights(space), 0, 0
    for x, y in examples:
        every, features = listing(model, x, len(y), bio=True)
        p = softmax(features @ theta)
        hits += p @ [len(spans(each) & spans(y)) for each in every]
        calls += p @ [len(spans(each)) for each in every]
    close(space.expected_loss(theta)[0], 2 * (1 - (2 * hits + 1) / (calls + 4 + 1)), 1e-9)
    check_gradient(space.expected_loss, space, 1e-9)
    check_gradient(space.take(np.array([1])).expected_loss, space, 1e-9)


def test_risk_trains_for_either_decoder():
    examples = CASES["fold-g6"].examples()
    model = pm.Folder("g6").fit(examples, "risk", decoder="posterior", epochs=2)
    assert (model.decoder, model.training["sharpness"]) == ("posterior", 1)


PARTLY = [
    (["Ana", "vio", "Lima"], ["PER", "O", "LOC"]),
    (["Luis", "vio", "algo"], ["PER", "O", "O"]),
    *[(["vio", "Quito"], None), (["Quito", "y", "Ana"], None)],
]


def test_an_expectation_teaches_a_word_that_has_no_label():
    model = pm.Labeler("text", templates="bias word[0]")
    assert model.fit(PARTLY).label(["Quito"]) != ["LOC"]
    model.fit(PARTLY, "expectation", expectations={"LOC | word[0]=Quito": 0.9}, strength=1000)
    column = model.labels.index("LOC")
    shares = model.posterior(PARTLY[2][0])[1, column], model.posterior(PARTLY[3][0])[0, column]
    assert np.mean(shares) == pytest.approx(0.9, abs=0.01)


def test_entropy_makes_the_unlabelled_surer():
    model = pm.Labeler("text", templates="bias word[0]")
    before = entropy_of(model.fit(PARTLY).posterior(PARTLY[3][0]).T).sum()
    after = entropy_of(model.fit(PARTLY, "entropy", strength=2).posterior(PARTLY[3][0]).T).sum()
    assert after < 0.8 * before


@pytest.mark.parametrize(
    ("examples", "method", "options", "cause"),
    [
        (PARTLY[:2], "entropy", {}, "without any label"),
        (PARTLY, "expectation", {}, "needs `expectations`"),
        (PARTLY, "expectation", {"expectations": 0.9}, "a mapping"),
        (PARTLY, "expectation", {"expectations": {"LOC | word[0]=Quito": 90}}, "from 0 to 1"),
        (PARTLY, "expectation", {"expectations": {"LOC | word[0]=Oz": 0.9}}, "no unlabelled"),
        (PARTLY, "expectation", {"expectations": {"Quito": 0.9}}, "no weight named"),
        (PARTLY, "zscore", {"samples": 1}, "at least 2"),
        (PARTLY, "soda", {"samples": 10**9}, "lower `samples`"),
    ],
)
def test_refusals(examples, method, options, cause):
    with pytest.raises(pm.InputError, match=cause):
        pm.Labeler("text", templates="word[0]").fit(examples, method, **options)


def test_a_prior_of_another_kind_gives_the_weights_that_fit():
    examples, model = CASES[ONE_EACH[0]].examples(), pm.Aligner("affine", alphabet="dna")
    with pytest.warns(pm.InputWarning, match="1 of the prior's 2 weights .* 'gap'"):
        model.fit(examples, prior={"match": 5, "gap": -1}, l2=1e9)
    assert model.weights["match"] == pytest.approx(5, abs=1e-3)
    with pytest.raises(pm.InputError, match="no weight named 'gap'"):
        model.fit(examples, prior={"gap": -1})


@pytest.mark.parametrize("method", ["zscore", "soda", "constrained", "hamming"])
def test_what_is_unknown_is_not_taught_as_a_label(method):
    known = [(["a", "b"], ["X", "Y"]), (["b", "a"], ["Y", "X"])] * 2

    def fitted(examples):
        return pm.Labeler("text", templates="word[0]").fit(examples, method)

    unlabelled = fitted(known + [(["a", "b"], None)] * 20)
    assert unlabelled.evaluate(known)["accuracy"] == 100
    partial = fitted(known + [(["a", "b"], ["X", "?"]), (["a", "b"], ["?", "Y"])] * 20)
    assert partial.label(["a", "b"]) == ["X", "Y"]
    assert partial.weights["Y | word[0]=b"] > partial.weights["X | word[0]=b"]


@pytest.mark.parametrize(
    ("method", "option"),
    [("generative", "smoothing"), ("risk", "l2"), ("zscore", "tolerance"), ("perceptron", "seed")],
)
def test_none_asks_for_the_default(method, option):
    examples = [("AAB", "xxy"), ("BAB", "yyx")]
    given = pm.Labeler("hmm").fit(examples, method, **{option: None})
    assert given.training == pm.Labeler("hmm").fit(examples, method).training


@pytest.mark.parametrize("method", ["perceptron", "margin"])
def test_no_passes_make_no_model(method):
    with pytest.raises(pm.InputError, match="epochs must be a whole number of at least 1"):
        pm.Labeler("hmm").fit([("AB", "xy")], method, epochs=0)


@pytest.mark.parametrize("given", [("--expect", "O -> O", 0.5), ("--method", "expectation")])
def test_expectations_go_with_their_method(given, run, tmp_path):
    result = run("train", "label", ROOT / "examples/entities.conll", "-o", tmp_path / "m", *given)
    assert result.returncode == 2
    assert "--expect and --method expectation go together" in result.stderr
