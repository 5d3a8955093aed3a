"""`dp.alignment` against enumeration, and the fused forms against it."""

from itertools import groupby

import numpy as np
import pytest
from Bio.Align import PairwiseAligner, substitution_matrices
from scipy.special import logsumexp, softmax

import pymagic as pm
from pymagic import dp
from pymagic.dp import _alignment

from ..align import brute
from ..align.test_sums import protein


def random_scores(n, m, scale, forbidden, seed=0):
    rng = np.random.default_rng(seed)
    shapes = (n, m), n + 1, m + 1, n + 1, m + 1
    scores = [scale * rng.normal(-0.5 * (k > 0), 1, shape) for k, shape in enumerate(shapes)]
    for array in scores:
        array[rng.random(array.shape) < forbidden] = -np.inf
    return scores


def distribution(scores, mode="global"):
    return dp.alignment(scores[0], tuple(scores[1:3]), tuple(scores[3:]), mode)


def flat(arrays):
    return np.concatenate([np.ravel(x) for x in arrays])


def enumerated(scores, mode):
    """Return each possible output, its count of every part, and its score."""
    outputs, rows = brute.outputs(*scores[0].shape, mode), []
    for i, j, path in outputs:
        counts = [np.zeros(x.shape) for x in scores]
        for step, run in groupby(path):
            length = len(list(run))
            if step == "M":
                counts[0][i + np.arange(length), j + np.arange(length)] = 1
            else:
                side, line = (0, i) if step == "I" else (1, j)
                counts[1 + side][line] += 1
                counts[3 + side][line] += length - 1
            i, j = i + length * (step != "I"), j + length * (step != "D")
        rows.append(flat(counts))
    totals = np.array([flat(scores)[row > 0] @ row[row > 0] for row in rows])
    possible = np.flatnonzero(totals > -np.inf)
    return [outputs[k] for k in possible], np.array(rows)[possible], totals[possible]


def named(path):
    return *path.coordinates[:, 0].tolist(), brute.steps(path)


@pytest.mark.parametrize("mode", ["global", "local"])
@pytest.mark.parametrize("scale", [1e-6, 1, 20, 1e4])
@pytest.mark.parametrize("forbidden", [0, 0.3, 0.6])
def test_everything_equals_enumeration(isa, mode, scale, forbidden):
    for seed, shape in enumerate([(1, 1), (1, 5), (4, 1), (3, 4), (4, 3), (2, 9)]):
        scores = random_scores(*shape, scale, forbidden, seed)
        outputs, counts, totals = enumerated(scores, mode)
        if not outputs:
            with pytest.raises(pm.InputError, match="no alignment is possible"):
                distribution(scores, mode)
            continue
        d, p = distribution(scores, mode), softmax(totals)
        assert d.log_partition == pytest.approx(logsumexp(totals), rel=1e-12, abs=1e-12)
        np.testing.assert_allclose(flat(d.gradients), p @ counts, atol=1e-10)
        assert not d.marginals[scores[0] == -np.inf].any()
        best = d.best()
        assert best.score == pytest.approx(totals.max(), rel=1e-12)
        i, j, path = outputs[totals.argmax()]
        assert [*map(tuple, best.pairs.tolist())] == sorted(brute.matches(path, i, j))
        directions, centred = random_scores(*shape, 1, 0, seed + 9), counts - p @ counts
        covariance = centred.T * p @ centred
        products = flat(d._sums(directions)[1])
        np.testing.assert_allclose(products, covariance @ flat(directions), atol=1e-9)
        cells = scores[0].size
        expected = covariance[:cells, :cells] @ directions[0].ravel()
        np.testing.assert_allclose(d.covariance_times(directions[0]).ravel(), expected, atol=1e-9)


@pytest.mark.parametrize("mode", ["global", "local"])
@pytest.mark.parametrize("offset", [0, -1000])
def test_samples_follow_the_distribution(isa, mode, offset):
    scores, draws = random_scores(3, 3, 0.7, 0.15, 3), 5000
    scores[0][2, 0] += offset  # which makes the sum widen
    outputs, _, totals = enumerated(scores, mode)
    drawn = distribution(scores, mode).sample(draws, seed=1)
    places = [outputs.index(named(x)) for x in drawn]
    np.testing.assert_allclose([x.score for x in drawn], totals[places], atol=1e-12)
    expected = draws * softmax(totals)
    counts = np.bincount(places, minlength=len(outputs))
    assert (np.abs(counts - expected) < 5 * np.sqrt(expected) + 2).all()


@pytest.mark.parametrize("mode", ["global", "local"])
@pytest.mark.parametrize("shape", [(70, 45), (1300, 1700)])
def test_a_table_gives_what_its_lookup_gives(isa, mode, shape):
    """The larger table is kept in checkpoints and tiles."""
    matrix = substitution_matrices.load("BLOSUM62") / 3
    peer = PairwiseAligner(
        mode=mode, substitution_matrix=matrix, open_gap_score=-3.5, extend_gap_score=-0.25
    )
    a = protein(shape[0])
    b = (a[:20] + a[31:] + protein(shape[1], 1))[: shape[1]]
    rows, columns = ([matrix.alphabet.index(x) for x in text] for text in (a, b))
    d = dp.alignment(np.array(matrix)[np.ix_(rows, columns)], -3.5, -0.25, mode)
    model = pm.Aligner.from_biopython(peer)
    assert d.best().score == pytest.approx(peer.score(a, b), rel=1e-12)
    np.testing.assert_allclose(d.marginals, model.posterior(a, b), atol=1e-9)


@pytest.mark.parametrize("mode", ["global", "local"])
def test_embeddings_give_what_their_table_gives(isa, mode):
    model = pm.load("protein").with_mode(mode)
    weights = {name: -1e4 if "long" in name else x for name, x in model.weights.items()}
    model.weights = weights  # which leaves one class of gaps
    texts = protein(90), protein(90)[:40] + protein(70, 1)
    *codes, residues = model._predictor.pair(*texts, "best")
    (u, v), rank = (x.astype(float) for x in residues), model._rank
    table = model._layout.scores(model._theta)[: 21 * 21].reshape(21, 21)
    match = table[np.ix_(*map(list, codes))] + u[:, :rank] @ v[:, :rank].T
    match += u[:, rank, None] + v[:, rank]
    opens = [weights["open"] + np.append(0, x[:, rank + 1]) for x in (u, v)]
    extends = [np.full(len(x) + 1, weights["extend"]) for x in (u, v)]
    for gaps, name in ((opens, "end_open"), (extends, "end_extend")):
        gaps[0][[0, -1]] = gaps[1][[0, -1]] = weights.get(name, 0)
    d = dp.alignment(match, tuple(opens), tuple(extends), mode)
    np.testing.assert_allclose(model.posterior(*texts), d.marginals, atol=1e-9)
    assert model.align(*texts, decoder="best").score == pytest.approx(d.best().score)


@pytest.mark.parametrize("mode", ["global", "local"])
@pytest.mark.parametrize("name", ["protein", "protein-matrix"])
def test_fused_passes_equal_the_unfused(isa, name, mode):
    model, a = pm.load(name).with_mode(mode), protein(120)
    pairs = [(a, a[10:60] + protein(30, 1) + a[70:]), (a[:7], a), (protein(33, 2), a[:50])]
    for a, b in pairs:
        p = model.posterior(a, b)
        found = model.align(a, b, decoder="posterior", threshold=0.05)
        total = sum(p[i, j] - 0.05 for i, j in found.indices.T if min(i, j) >= 0)
        assert total == pytest.approx(dp.alignment(p - 0.05, 0, 0).best().score, abs=2e-3)
    encoded = [model._predictor.pair(*pair, "best") for pair in pairs]
    firsts, seconds, residues = map(list, zip(*encoded, strict=True))
    residues = [x for two in residues for x in two or ()] or None
    problems = _alignment.Problems(firsts, seconds, None, residues)
    matches, starts = _alignment.sparse_marginals(model._predictor.scoring, problems, 0.01)
    for pair, own in zip(pairs, np.split(matches, starts[1:-1]), strict=True):
        p = model.posterior(*pair)
        assert [own["i"].tolist(), own["j"].tolist()] == np.argwhere(p > 0.01).T.tolist()
        np.testing.assert_allclose(own["probability"], p[p > 0.01], rtol=1e-3)


@pytest.mark.parametrize("mode", ["global", "local"])
@pytest.mark.parametrize("name", ["protein", "protein-matrix", "BLOSUM62"])
def test_a_target_in_each_lane_scores_as_it_does_alone(isa, name, mode):
    model = pm.load(name).with_mode(mode)
    queries = ["W", protein(2), protein(37), protein(80, 1)]
    targets = [protein(60 - k, k % 3)[k % 4 :] for k in range(56)] + ["A", "W"] * 9
    together = model.score_matrix(queries, targets)
    alone = [[model.score_matrix([a], [b])[0, 0] for b in targets] for a in queries]
    assert together.tolist() == alone
    paths = [[model.align(a, b, decoder="best").score for b in targets] for a in queries]
    np.testing.assert_allclose(together, paths, atol=1e-3)


def test_a_batch_gives_each_result_in_order():
    tables = [random_scores(n, 12 - n, 1, 0, n)[0] for n in range(1, 9)]
    batch, alone = dp.alignment(tables, threads=3), [dp.alignment(x) for x in tables]
    assert batch.log_partition.tolist() == [x.log_partition for x in alone]
    assert [x.score for x in batch.best()] == [x.best().score for x in alone]
    for found, d in zip(batch.sparse_marginals(0.1), alone, strict=True):
        assert np.array_equal(found.toarray(), d.marginals * (d.marginals > 0.1))
    assert len(dp.alignment(np.zeros((4, 2, 3))).sample(2, seed=0)) == 4


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([np.zeros(3)], "match has shape"),
        ([np.zeros((0, 3))], "match has shape"),
        ([[[0, 1], [2]]], "array of real numbers"),
        ([np.zeros((2, 2), complex)], "array of real numbers"),
        ([[[0, np.nan]]], r"match\[0, 1\] is nan"),
        ([[[0, np.inf]]], "is inf"),
        ([[[0]], np.nan], "gap_open is nan"),
        ([[[0]], -1, (np.zeros(3), 0)], r"should have \(2\)"),
        ([[[0]], np.zeros(3)], "or a pair"),
        ([[[0]], -1, -1, "semiglobal"], "unknown mode"),
        ([[[0, 0]], -np.inf], "no alignment is possible"),
        ([[np.zeros((1, 1)), np.full((1, 1), np.nan)]], "problem 2: match"),
    ],
)
def test_bad_scores_are_refused(arguments, message):
    with pytest.raises(pm.InputError, match=message):
        dp.alignment(*arguments)
