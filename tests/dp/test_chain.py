"""`dp.chain` against a list of every labelling."""

import pickle
from itertools import product

import numpy as np
import pytest
from scipy.special import logsumexp, softmax

import pymagic as pm
from pymagic import dp


def problem(length, count, scale=1.0, forbidden=0.0, seed=0):
    rng = np.random.default_rng([seed, length, count])
    shapes = (length, count), (count, count), count, count
    scores = [rng.normal(0, scale, shape) for shape in shapes]
    for array in scores:
        array[rng.random(array.shape) < forbidden] = -np.inf
    return scores


def flat(arrays):
    return np.concatenate([array.ravel() for array in arrays])


def enumerate_paths(scores):
    """Return every path, how often it uses each entry of the scores, and its score."""
    length, count = scores[0].shape
    paths = np.array(list(product(range(count), repeat=length)))
    used = np.eye(count)[paths]
    pairs = np.einsum("pti,ptj->pij", used[:, :-1], used[:, 1:])
    counts = np.hstack([x.reshape(len(paths), -1) for x in (used, pairs, used[:, 0], used[:, -1])])
    return paths, counts, (counts * np.where(counts > 0, flat(scores), 0)).sum(axis=1)


@pytest.mark.parametrize(
    ("length", "count"), [(1, 1), (5, 1), (1, 3), (11, 2), (5, 3), (4, 4), (4, 5), (3, 9), (2, 19)]
)
@pytest.mark.parametrize("scale", [1, 100, 1e4])
@pytest.mark.parametrize("forbidden", [0, 0.25])
def test_against_enumeration(isa, length, count, scale, forbidden):
    for seed in range(3):
        scores = problem(length, count, scale, forbidden, seed)
        paths, counts, totals = enumerate_paths(scores)
        if totals.max() == -np.inf:
            with pytest.raises(pm.InputError, match="no labelling is possible"):
                dp.chain(*scores)
            continue
        d, p = dp.chain(*scores), softmax(totals)
        assert d.log_partition == pytest.approx(logsumexp(totals), rel=1e-12, abs=1e-12)
        np.testing.assert_allclose(flat(d.gradients), p @ counts, atol=1e-10)
        assert not d.marginals[np.isinf(scores[0])].any()
        assert d.best().score == pytest.approx(totals.max(), rel=1e-12)
        assert d.best().labels.tolist() == paths[totals.argmax()].tolist()

        directions, centred = problem(length, count, seed=9), counts - p @ counts
        expected = (p * (centred @ flat(directions))) @ centred
        np.testing.assert_allclose(flat(d._sums(directions)[1]), expected, atol=1e-9)
        centred = centred[:, : length * count]
        expected = (p * (centred @ directions[0].ravel())) @ centred
        np.testing.assert_allclose(d.covariance_times(directions[0]).ravel(), expected, atol=1e-9)


@pytest.mark.parametrize("offset", [0, 1e4])
def test_samples_follow_the_distribution(isa, offset):
    scores = problem(4, 3)
    scores[1][0, 1] = -np.inf
    scores[0][:, 2] += offset  # cancelled below, but out of the range of scaled odds
    scores[1][:, 2] -= offset
    scores[2][2] -= offset
    _, _, totals = enumerate_paths(scores)
    drawn = dp.chain(*scores).sample(20_000, seed=1)
    numbers = np.array([path.labels for path in drawn]) @ 3 ** np.arange(4)[::-1]
    np.testing.assert_allclose([path.score for path in drawn], totals[numbers], atol=1e-9)
    assert np.isfinite(totals[numbers]).all()
    assert np.abs(np.bincount(numbers, minlength=81) / 20_000 - softmax(totals)).max() < 0.01


@pytest.mark.parametrize("scale", [1, 1e4])
def test_a_sequence_of_several_blocks(isa, scale):
    emissions = problem(20_000, 3, scale)[0]
    d = dp.chain(emissions, np.zeros((3, 3)))
    assert d.log_partition == pytest.approx(logsumexp(emissions, axis=1).sum(), rel=1e-12)
    np.testing.assert_allclose(d.marginals, softmax(emissions, axis=1), atol=1e-10)
    np.testing.assert_array_equal(d.best().labels, emissions.argmax(axis=1))


def test_a_batch_is_its_problems_one_by_one():
    tables, transitions = [problem(n, 3)[0] for n in (1, 7, 30)], problem(1, 3)[1]
    batch = dp.chain(tables, transitions, threads=2)
    for table, marginals in zip(tables, batch.marginals, strict=True):
        np.testing.assert_array_equal(marginals, dp.chain(table, transitions).marginals)
    assert pickle.loads(pickle.dumps(batch[2])).best().score == batch[2].best().score


def test_a_labeller_with_the_same_scores_agrees(isa):
    start, transitions, emissions = (softmax(x, axis=-1) for x in problem(3, 3)[2::-1])
    model, symbols = pm.Labeler.from_hmm(start, transitions, emissions), np.arange(50) ** 2 % 3
    d = dp.chain(np.log(emissions.T[symbols]), np.log(transitions), np.log(start))
    assert d.log_partition == pytest.approx(model.log_likelihood(symbols), rel=1e-12)
    np.testing.assert_allclose(d.marginals, model.posterior(symbols), atol=1e-12)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.zeros((0, 2)), np.eye(2)), "emissions has shape"),
        ((np.zeros((3, 2)), np.eye(3)), "transitions has shape"),
        ((np.zeros((3, 2)), np.eye(2), [0.0]), "start has shape"),
        ((np.zeros((3, 2)), np.eye(2), None, [0, np.inf]), r"end\[1\] is inf"),
        (([[0, np.nan]], np.eye(2)), "is nan"),
        ((np.zeros((1, 1025)), None), "the limit is 1,024"),
        ((np.broadcast_to(0.0, (10**9, 2)), np.eye(2)), "the limit is 200,000,000"),
        ((np.zeros((2, 2)), np.full((2, 2), -np.inf)), "no labelling is possible"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(pm.InputError, match=message):
        dp.chain(*arguments)


def test_too_many_samples_are_refused():
    with pytest.raises(pm.InputError, match="at most"):
        dp.chain(np.zeros((3, 2)), np.eye(2)).sample(10**9)
