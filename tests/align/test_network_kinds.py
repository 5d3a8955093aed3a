"""The kinds with a network as users call them; the contract's tests check their gradients."""

from itertools import groupby, product

import numpy as np
import pytest
from scipy.special import logsumexp, softmax

import pymagic as pm

from ..cases.align import inputs, trusted_pairs
from ..conftest import ROOT
from . import brute
from .test_sums import protein

EXAMPLES = [("aC-G", "-CTG"), ("-A", "cA"), ("TTgc", "TT--"), ("cAg", "tAa")]


def vectors(sequences):
    """Three numbers a letter, which depend on the letter and on its place."""
    return [
        np.sin(np.outer(np.arange(len(x)) + np.frombuffer(x.encode(), np.uint8), [1, 2, 5]))
        for x in sequences
    ]


def random_model(kind, mode, scale=1.0):
    model = pm.Aligner(
        kind, alphabet="dna", mode=mode, embedder=vectors if kind == "embedding" else None
    )
    space = model._training_space(EXAMPLES, 1)
    direct, theta = len(model._layout.names), space.prior.copy()
    theta[:direct] = scale * np.random.default_rng(0).normal(0, 0.7, direct)
    theta[direct:] *= 1.5
    theta[-(model._rank + 4) :] = np.random.default_rng(1).normal(0, 0.1, model._rank + 4)
    model._adopt(theta)
    return model, space


def listing(model, a, b):
    """The score and the matches of every path, with every choice of gap class for each gap."""
    weights, rank = dict(zip(model._layout.names, model._theta, strict=False)), model._rank
    residues = [x.astype(float) for x in model._predictor.pair(a, b, "best")[2]]
    found = []
    for i0, j0, path in brute.outputs(len(a), len(b), model.mode):
        fixed, gaps, i, j = 0, [], i0, j0
        for step, run in groupby(path):
            length = len(list(run))
            for _ in range(length * (step == "M")):
                x, y = residues[0][i], residues[1][j]
                fixed += (
                    weights[brute.pair_name(model, a[i], b[j])]
                    + x[:rank] @ y[:rank]
                    + x[rank]
                    + y[rank]
                )
                i, j = i + 1, j + 1
            if step != "M":
                line, own = (j, residues[1]) if step == "D" else (i, residues[0])
                end = "end_" * (line in (0, len(own)))
                sites = (0, 0) if end else own[line - 1, rank + 1 : rank + 3]
                gaps.append(
                    [
                        weights[f"{end}{gap_class}open"]
                        + (length - 1) * weights[f"{end}{gap_class}extend"]
                        + site
                        for gap_class, site in zip(("", "long_"), sites, strict=True)
                    ]
                )
                i, j = i + length * (step == "D"), j + length * (step == "I")
        found += [(fixed + sum(x), brute.matches(path, i0, j0), path) for x in product(*gaps)]
    return np.array([x[0] for x in found]), [x[1] for x in found], [x[2] for x in found]


MODELS = [("context", "global"), ("context", "local"), ("embedding", "global")]


@pytest.mark.parametrize(("kind", "mode"), MODELS)
@pytest.mark.parametrize("scale", [1, 30, 1000])
def test_predictions_equal_enumeration(isa, kind, mode, scale):
    model, space = random_model(kind, mode, scale)
    every, agreeing = (space.expect(model._theta, agree).log_partition for agree in (False, True))
    for k, example in enumerate(EXAMPLES):
        a, b = inputs(example)
        scores, matches, _ = listing(model, a, b)
        expected = np.zeros((len(a), len(b)))
        for p, cells in zip(softmax(scores), matches, strict=True):
            expected[tuple(np.array(list(cells), int).reshape(-1, 2).T)] += p
        np.testing.assert_allclose(model.posterior(a, b), expected, atol=1e-9)
        assert model.align(a, b, decoder="best").score == pytest.approx(scores.max(), abs=1e-9)
        assert model.score_matrix([a], [b])[0, 0] == pytest.approx(scores.max(), abs=1e-4)
        agrees = [trusted_pairs(example) <= cells for cells in matches]
        assert every[k] == pytest.approx(logsumexp(scores), abs=1e-4)
        assert agreeing[k] == pytest.approx(logsumexp(scores[agrees]), abs=1e-4)


@pytest.mark.parametrize(("kind", "mode"), MODELS[:2])
def test_draws_follow_the_distribution(isa, kind, mode):
    model, draws = random_model(kind, mode)[0], 5000
    scores, _, paths = listing(model, "ACG", "CTA")
    drawn = [brute.steps(x) for x in model.sample("ACG", "CTA", draws, seed=0)]
    for path in set(paths):
        expected = draws * softmax(scores)[np.array(paths) == path].sum()
        assert abs(drawn.count(path) - expected) < 5 * np.sqrt(expected) + 2


def test_moments_are_those_of_the_direct_weights():
    model, a, b = random_model("context", "global")[0], "GATTACA", "GTACCA"
    moments = model.moments(a, b, weighted=True)
    assert moments.names[-1] == "end_long_extend"
    model.weights = {"long_open": model.weights["long_open"] + 1e-6}
    moved, k = model.moments(a, b, weighted=True), moments.names.index("long_open")
    assert (moved.log_partition - moments.log_partition) * 1e6 == pytest.approx(
        moments.mean[k], abs=1e-5
    )
    np.testing.assert_allclose((moved.mean - moments.mean) * 1e6, moments.covariance[k], atol=1e-5)


@pytest.mark.parametrize("kind", ["context", "embedding"])
def test_a_fit_of_many_chunks_is_the_same_on_any_number_of_threads(kind):
    embedder = vectors if kind == "embedding" else None
    rows = [(protein(300, k) + "--", "--" + protein(300, k)) for k in range(20)]
    one, three = (
        pm.Aligner(kind, embedder=embedder).fit(rows, epochs=1, threads=t) for t in (1, 3)
    )
    assert one.weights == three.weights


def test_each_sequence_is_embedded_once():
    model, asked = random_model("embedding", "global")[0], []
    model.embedder = lambda batch: asked.extend(batch) or vectors(batch)
    model.align_many([("ACG", "TT"), ("acg", "GA")])
    model.align("TT", "GA")
    assert sorted(asked) == ["ACG", "GA", "TT"]


@pytest.mark.parametrize(
    ("embedder", "message"),
    [
        (None, "set its `embedder`"),
        ({"AC": np.zeros((2, 3))}, "no vectors for the sequence GT"),
        (lambda batch: [np.zeros((4, 3))] * 2, r"should have \(2, 3\)"),
        (lambda batch: [np.full((2, 3), np.nan)] * 2, "finite"),
        (lambda batch: [np.full((2, 3), 1e14)] * 2, "out of range"),
        (lambda batch: None, "0 arrays for 2"),
        (lambda batch: [[[1], [1, 2]]] * 2, "one length"),
    ],
)
def test_bad_vectors_are_refused(embedder, message):
    model = random_model("embedding", "global")[0]
    model.embedder = embedder
    with pytest.raises(pm.InputError, match=message):
        model.align("AC", "GT")


def test_runs_of_wildcards_do_not_outweigh_homology():
    a, b = (x.sequence for x in list(pm.read_sequences(ROOT / "examples" / "globins.fa"))[:2])
    model = pm.load("protein")
    assert model.align("XXX", "XXX").score == 0
    assert model.align("X" * 60 + a, b + "X" * 60).counts().identities > 60
    assert model.align("X" * 60 + a, b + "X" * 60).aligned[0, 0, 0] > 55


def test_vectors_of_another_sort_are_standardised_anew():
    def moved(batch):
        return [1000 * x + 5000 for x in vectors(batch)]

    used = pm.Aligner("embedding", alphabet="dna", embedder=vectors).fit(EXAMPLES, epochs=1)
    used.embedder = moved
    fresh = pm.Aligner("embedding", alphabet="dna", embedder=moved)
    assert used.fit(EXAMPLES, epochs=1).weights == fresh.fit(EXAMPLES, epochs=1).weights
