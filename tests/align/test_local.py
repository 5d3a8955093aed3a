"""Local mode against Biopython and a plain reference; the contract suite enumerates it."""

import numpy as np
import pytest
from Bio.Align import PairwiseAligner, substitution_matrices

import pymagic as pm
from pymagic.align.biopython import blosum62

from ..cases.align import EXAMPLES, listing
from ..conftest import ROOT
from . import brute
from .test_best import DRAWS, random_sequence
from .test_sums import PAIRS, most_expected_matches, protein, scaled_model


def local_blosum():
    peer = blosum62()
    peer.mode = "local"
    return peer


@pytest.mark.parametrize("weights", DRAWS)
def test_scores_equal_biopythons(isa, weights):
    rng, tolerance = np.random.default_rng(0), 0 if "integers" in weights else 1e-9
    for _ in range(8):
        matrix = substitution_matrices.Array("ACGT", 2, DRAWS[weights](rng, (4, 4)))
        peer = PairwiseAligner(mode="local", substitution_matrix=matrix)
        gaps = -np.abs(DRAWS[weights](rng, 4))
        peer.open_deletion_score, peer.extend_deletion_score = gaps[:2]
        peer.open_insertion_score, peer.extend_insertion_score = gaps[2:]
        model = pm.Aligner.from_biopython(peer)
        assert model.to_biopython().mode == "local"
        queries = [random_sequence(rng, "ACGT", n) for n in (1, 4, 90)]
        targets = [random_sequence(rng, "ACGT", n) for n in (1, 2, 9, 200, *[70] * 33)]
        pairs = [(a, b) for a in queries for b in targets]
        expected = [peer.score(*pair) for pair in pairs]
        for scores in (
            model.score_matrix(queries, targets).ravel(),
            [x.score for x in model.align_many(pairs)],
        ):
            np.testing.assert_allclose(scores, expected, rtol=tolerance, atol=tolerance)


def test_a_domain_is_found_in_a_long_protein(isa):
    peer, domain = local_blosum(), protein(80)
    model = pm.Aligner.from_biopython(peer)
    a, b = protein(2000, 1) + domain + protein(1500, 2), protein(900, 3) + domain + protein(2500, 4)
    best = model.align(a, b)
    assert best.score == best.counts(peer).score == peer.score(a, b)
    shipped = pm.load("protein").with_mode("local")
    for found in (best, shipped.align(a, b), shipped.sample(a, b, seed=0)[0]):
        assert {(2000 + k, 900 + k) for k in range(5, 75)} <= set(
            zip(*found.indices.tolist(), strict=True)
        )


@pytest.mark.parametrize("seed", range(6))
def test_agreeing_paths_on_integer_weights(isa, seed):
    model = pm.Aligner("affine", alphabet="dna", mode="local")
    theta = np.random.default_rng(seed).integers(-3, 3, 4).astype(float)
    listings = [listing(model, example) for example in EXAMPLES]
    found = model._training_space(EXAMPLES, 1).features(theta) @ theta
    assert found.tolist() == [(x.features[x.agrees] @ theta).max() for x in listings]


def test_nothing_in_common_gives_an_empty_alignment():
    model = pm.Aligner.from_biopython(local_blosum())
    for decoder in ("best", "posterior"):
        alignment = model.align("WWWW", "DDD", decoder=decoder)
        assert (alignment.score, alignment.length, len(model.confidence(alignment))) == (0, 0, 0)


@pytest.mark.parametrize("scale", [1, 15, 2000])
@pytest.mark.parametrize("pair", PAIRS)
def test_posteriors_equal_a_plain_reference(isa, scale, pair):
    model, (a, b) = scaled_model(scale).with_mode("local"), PAIRS[pair]
    total, expected = brute.posterior(model, a, b)
    np.testing.assert_allclose(model.posterior(a, b), expected, atol=1e-9)
    assert model.moments(a, b, weighted=True).log_partition == pytest.approx(total, rel=1e-12)
    i, j = model.align(a, b, decoder="posterior", threshold=0.2).indices
    merit = (expected[i, j] - 0.2)[(i >= 0) & (j >= 0)].sum()
    assert merit == pytest.approx(most_expected_matches(expected - 0.2), abs=2e-3)


@pytest.mark.parametrize("source", ["protein", "protein-matrix", "a family"])
def test_a_converted_model_does_not_run_through_unrelated_sequences(source):
    if source == "a family":
        references = pm.read_alignments(ROOT / "examples" / "references" / "fn3.fa")
        model = pm.Aligner(end_gaps="learned").fit(references, iterations=3, tolerance=0.1)
    else:
        model = pm.load(source)
    letters = list("".join(x.sequence for x in pm.read_sequences(ROOT / "examples" / "globins.fa")))
    rng = np.random.default_rng(1)
    pairs = [["".join(rng.permutation(letters)[:300]) for _ in "ab"] for _ in range(20)]
    assert np.median([x.length for x in model.with_mode("local").align_many(pairs)]) < 100


def test_the_default_model_finds_a_domain_between_unrelated_flanks(data):
    dev, rng = (
        pm.read_alignments(data / "protein" / "dev_pairs.fa", pairs=True),
        np.random.default_rng(0),
    )
    flanked = []
    for reference in dev[::3]:
        left, right = (dev[k].sequences[0].lower()[:200] for k in rng.integers(len(dev), size=2))
        first, second = reference.rows
        flanked.append((left + first + right, "-" * len(left) + second + "-" * len(right)))
    model = pm.load("protein")
    result = model.evaluate(flanked)
    assert result["q"] > max(result["blosum62"] + 5, model.evaluate(dev[::3])["q"] - 10)
