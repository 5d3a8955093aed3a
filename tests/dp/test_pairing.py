"""`dp.pairing` against a list of every nested structure, and against a plain recurrence."""

from collections import Counter
from functools import cache

import numpy as np
import pytest
from scipy.special import logsumexp, softmax

import pymagic as pm
from pymagic import dp


@cache
def structures(i, j, min_hairpin):
    if i >= j:
        return [()]
    return structures(i + 1, j, min_hairpin) + [
        ((i, k), *inner, *after)
        for k in range(i + min_hairpin + 1, j)
        for inner in structures(i + 1, k, min_hairpin)
        for after in structures(k + 1, j, min_hairpin)
    ]


def listed(scores, min_hairpin):
    """Return the possible structures, the 0/1 matrix of each, and its score."""
    every = structures(0, len(scores), min_hairpin)
    every = [pairs for pairs in every if all(scores[pair] > -np.inf for pair in pairs)]
    matrices = np.zeros((len(every), *scores.shape))
    for matrix, pairs in zip(matrices, every, strict=True):
        for pair in pairs:
            matrix[pair] = 1
    return every, matrices, np.array([sum(scores[pair] for pair in pairs) for pairs in every])


def random_scores(n, scale, seed=0):
    rng = np.random.default_rng(seed)
    return np.where(rng.random((n, n)) < 0.2, -np.inf, rng.normal(0, scale, (n, n)))


def as_tuples(structure):
    return tuple(map(tuple, structure.pairs.tolist()))


def plain(scores, add):
    """The recurrence with a hairpin of 3, in log space or in max-plus."""
    n = len(scores)
    table = np.zeros((n + 1, n + 1))
    for i in reversed(range(n)):
        table[i] = table[i + 1]
        for k in range(i + 4, n):
            paired = scores[i, k] + table[i + 1, k] + table[k + 1, k + 1 :]
            table[i, k + 1 :] = add(table[i, k + 1 :], paired)
    return table[0, n]


@pytest.mark.parametrize("scale", [0, 1, 80, 400, 1e4])
@pytest.mark.parametrize(("n", "min_hairpin"), [(1, 0), (2, 0), (4, 3), (9, 0), (10, 1), (13, 3)])
def test_everything_matches_enumeration(isa, n, min_hairpin, scale):
    scores, direction = random_scores(n, scale, n), np.random.default_rng(1).normal(size=(n, n))
    every, matrices, totals = listed(scores, min_hairpin)
    found, p = dp.pairing(scores, min_hairpin), softmax(totals)
    mean, values = np.tensordot(p, matrices, 1), np.tensordot(matrices, direction)
    covariance = np.tensordot(p * (values - p @ values), matrices, 1)
    assert found.log_partition == pytest.approx(logsumexp(totals), rel=1e-12, abs=1e-12)
    np.testing.assert_allclose(found.gradients[0], mean, atol=1e-10)
    np.testing.assert_allclose(found.marginals, mean + mean.T, atol=1e-10)
    product = found.covariance_times(direction)
    np.testing.assert_allclose(product, covariance + covariance.T, atol=1e-9)
    best = found.best()
    assert best.score == pytest.approx(totals.max(), rel=1e-12)
    for each in [best, *found.sample(3, seed=0)]:
        assert each.pairs.shape[1:] == (2,) and each.pairs.dtype.kind == "i"
        assert each.score == pytest.approx(totals[every.index(as_tuples(each))], rel=1e-12)


@pytest.mark.parametrize("shift", [0, 1e4])
def test_samples_follow_the_distribution(isa, shift):
    scores = random_scores(8, 1) + shift
    every, _, totals = listed(scores, 1)
    found = dp.pairing(scores, 1)
    counts = Counter(map(as_tuples, found.sample(5000, seed=1)))
    np.testing.assert_allclose([counts[x] / 5000 for x in every], softmax(totals), atol=0.025)
    assert [x.score for x in found.sample(9, 2)] == [x.score for x in found.sample(9, 2)]


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (30, 0), (50, -60), (3, 180), (1e4, 0)])
def test_long_sequences_match_the_plain_recurrence(isa, scale, shift):
    scores = random_scores(71, scale) + shift
    direction = np.random.default_rng(1).normal(size=scores.shape)
    found, step = dp.pairing(scores), 1e-4 * direction
    assert found.log_partition == pytest.approx(plain(scores, np.logaddexp), rel=1e-12)
    assert found.best().score == pytest.approx(plain(scores, np.maximum), rel=1e-12)
    ahead, behind = dp.pairing([scores + step, scores - step])
    change = (ahead.log_partition - behind.log_partition) / 2e-4
    assert (found.gradients[0] * direction).sum() == pytest.approx(change, abs=1e-5)
    change = (ahead.marginals - behind.marginals) / 2e-4
    np.testing.assert_allclose(found.covariance_times(direction), change, atol=1e-5)


@pytest.mark.parametrize("rival", [60, 99, 101, 150])
def test_a_stem_whose_inner_part_underflows_beside_a_crossing_one(isa, rival):
    scores, k = np.full((70, 70), -np.inf), np.arange(20)
    scores[k, 44 - k], scores[25 + k, 69 - k] = 100, rival
    found = dp.pairing(scores)
    assert found.log_partition == pytest.approx(plain(scores, np.logaddexp), rel=1e-12)
    scores[k, 44 - k] = np.where(k < 10, 200, 20)
    found = dp.pairing(scores)
    assert found.log_partition == pytest.approx(plain(scores, np.logaddexp), rel=1e-12)


def test_best_tells_apart_scores_that_single_precision_cannot(isa):
    scores = np.full((6, 6), -np.inf)
    scores[0, 4], scores[1, 5] = 1e4, 1e4 + 1e-6
    assert dp.pairing(scores).best().pairs.tolist() == [[1, 5]]
    assert dp.pairing(scores[::-1, ::-1].T).best().pairs.tolist() == [[0, 4]]


def test_what_lies_below_the_diagonal_is_ignored():
    scores = random_scores(20, 1)
    tables = [scores, np.triu(scores, 1), np.where(np.tri(20), 1e8, scores)]
    first, *others = dp.pairing(tables, min_hairpin=0, threads=2).marginals
    for other in others:
        np.testing.assert_array_equal(first, other)


def test_a_hairpin_longer_than_the_sequence_leaves_no_pairs():
    found = dp.pairing(np.ones((5, 5)), min_hairpin=2**40)
    assert found.log_partition == 0 and not found.marginals.any() and not found.best().pairs.size


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([np.zeros((3, 4))], r"shape \(3, 4\)"),
        ([np.zeros(3)], "shape"),
        ([np.array(1.0)], "shape"),
        ([np.zeros((0, 0))], "shape"),
        ([None], "real numbers"),
        ([[[0, np.nan], [0, 0]]], "nan"),
        ([[[0, np.inf], [0, 0]]], "inf"),
        ([np.zeros((3, 3)), -1], "min_hairpin"),
        ([np.broadcast_to(0.0, (10_001, 10_001))], "at most 10,000"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(pm.InputError, match=message):
        dp.pairing(*arguments)
