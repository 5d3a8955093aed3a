"""Best paths and their scores, against Biopython, under every instruction set."""

import numpy as np
import pytest
from Bio.Align import PairwiseAligner, substitution_matrices

import pymagic as pm
from pymagic.align.alphabet import AMINO_ACIDS
from pymagic.align.biopython import _GAP_ATTRIBUTES, blosum62

from . import brute


def random_sequence(rng, letters, longest):
    return "".join(rng.choice(list(letters), rng.integers(1, longest + 1)))


def random_aligner(rng, letters, draw):
    """Any matrix and any twelve gap scores, some of them positive."""
    matrix = substitution_matrices.Array(letters, 2, draw((len(letters),) * 2))
    aligner = PairwiseAligner(substitution_matrix=matrix)
    for name, score in zip(_GAP_ATTRIBUTES, draw(12) - np.abs(draw(12)), strict=True):
        setattr(aligner, name, score)
    return aligner


DRAWS = {
    "small integers": lambda rng, shape: rng.integers(-6, 6, shape).astype(float),
    "large integers": lambda rng, shape: rng.integers(-6000, 6000, shape).astype(float),
    "huge integers": lambda rng, shape: rng.integers(-(10**9), 10**9, shape).astype(float),
    "decimals": lambda rng, shape: rng.integers(-60, 60, shape) / 10,
    "reals": lambda rng, shape: rng.normal(0, 3, shape),
    "reals of all sizes": lambda rng, shape: (
        rng.normal(0, 1, shape) * 10 ** rng.uniform(-4, 6, shape)
    ),
}


@pytest.mark.parametrize("weights", DRAWS)
@pytest.mark.parametrize("letters", ["AC", "ACGT", AMINO_ACIDS + "BZ0123456789+=:@"])
def test_scores_equal_biopythons(isa, weights, letters):
    rng = np.random.default_rng(len(letters))
    tolerance = 0 if "integers" in weights else 1e-9
    for _ in range(6):
        peer = random_aligner(rng, letters, lambda shape: DRAWS[weights](rng, shape))
        model = pm.Aligner.from_biopython(peer)
        queries = [random_sequence(rng, letters, n) for n in (1, 4, 90)]
        targets = [random_sequence(rng, letters, n) for n in (1, 2, 9, 200, *[70] * 33)]
        expected = np.array([[peer.score(a, b) for b in targets] for a in queries])
        pairs = [(a, b) for a in queries for b in targets]
        found, back = model.align_many(pairs), model.to_biopython()
        for scores in (
            model.score_matrix(queries, targets).ravel(),
            [x.score for x in found],
            [back.score(*pair) for pair in pairs],
        ):
            np.testing.assert_allclose(scores, expected.ravel(), rtol=tolerance, atol=tolerance)
        theta = np.array(list(model.weights.values()))
        for pair, x in list(zip(pairs, found, strict=True))[::25]:
            rescored = brute.features(model, *pair, brute.steps(x)) @ theta
            assert rescored == pytest.approx(x.score, rel=1e-9, abs=1e-9)
            assert model.score_matrix(pair[:1], pair[1:])[0, 0] == pytest.approx(
                x.score, rel=1e-9, abs=1e-9
            )


def test_ties_follow_the_documented_rule(isa):
    """Read from the end, the path takes a match if it can, else a deletion."""
    rng = np.random.default_rng(0)
    model = pm.Aligner("affine", alphabet="AC")
    for _ in range(150):
        theta = rng.integers(-2, 2, 4)
        model.weights = dict(zip(model._names(), theta, strict=True))
        a, b = random_sequence(rng, "AC", 4), random_sequence(rng, "AC", 4)
        expected = max(
            brute.paths(len(a), len(b)),
            key=lambda p: (
                brute.features(model, a, b, p) @ theta,
                ["IDM".index(x) for x in p[::-1]],
            ),
        )
        assert brute.steps(model.align(a, b)) == expected


@pytest.mark.parametrize(("decoder", "row"), [("best", "-AA"), ("posterior", "A-A")])
def test_a_tie_falls_the_same_way_alone_and_in_any_batch(isa, decoder, row):
    model = pm.Aligner.from_biopython(blosum62())
    batch = [("ACDEFGHIKL" * 150, "ACDEFHIKL" * 150), ("AAA", "AA")] * 4
    found = [model.align_many(batch, decoder=decoder, threads=t)[-1] for t in (1, 3)]
    assert {x[1] for x in [*found, model.align("AAA", "AA", decoder=decoder)]} == {row}


@pytest.mark.parametrize("length", [2900, 3000])
def test_integers_widen_by_themselves(isa, length):
    model, sequence = pm.Aligner.from_biopython(blosum62()), "W" * length
    assert model.align(sequence, sequence).score == 11 * length
    assert (model.score_matrix([sequence], [sequence] * 17) == 11 * length).all()


def test_opening_may_be_cheaper_than_extending(isa):
    peer = PairwiseAligner(
        match_score=0, mismatch_score=-100, open_gap_score=-1, extend_gap_score=-4
    )
    assert pm.Aligner.from_biopython(peer).align("AACCCAA", "AAAA").score == -7


@pytest.mark.parametrize("gap", [-11, -1, 2])
def test_paths_of_any_length_trace_back(isa, gap):
    peer = blosum62()
    peer.open_gap_score = gap
    a, b = "GCPWDPWC", "KNLRRITRKIIHIIKKYG"
    alignment = pm.Aligner.from_biopython(peer).align(a, b)
    assert alignment.score == alignment.counts(peer).score == peer.score(a, b)


def test_a_table_too_large_to_keep_gives_the_same_path(isa):
    rng = np.random.default_rng(0)
    a = "".join(rng.choice(list(AMINO_ACIDS), 5000))
    b = a[300:2000] + "".join(rng.choice(list(AMINO_ACIDS), 900)) + a[2600:]
    peer = blosum62()
    alignment = pm.Aligner.from_biopython(peer).align(a, b)
    assert alignment.score == alignment.counts(peer).score == peer.score(a, b)


@pytest.mark.parametrize("mode", ["global", "local"])
@pytest.mark.parametrize("shape", [(800, 900), (300, 2300), (1500, 400)])
def test_tiles_break_ties_as_a_whole_table_does(isa, mode, shape):
    """The score of an unused letter widens the numbers, until the table is too large to keep."""
    rng = np.random.default_rng(shape)
    a, b = ("".join(rng.choice(list("AC"), n)) for n in shape)
    reference = a + "-" * (len(b) - len(a)), b + "-" * (len(a) - len(b))
    for _ in range(4):
        peer = random_aligner(rng, "ACG", lambda shape: rng.integers(-2, 2, shape).astype(float))
        peer.mode, found = mode, []
        if mode == "local":
            peer.open_gap_score, peer.extend_gap_score = -rng.integers(1, 3, 2)
        for unused in (0, -1e5, -1e10):
            matrix = peer.substitution_matrix.copy()
            matrix["G", "G"], peer.substitution_matrix = unused, matrix
            model = pm.Aligner.from_biopython(peer)
            alignment, space = model.align(a, b), model._training_space([reference], 1)
            assert alignment.score == peer.score(a, b)
            found.append((alignment.coordinates, space.best(model._fitted(), loss=1.0).features))
        np.testing.assert_equal(found[1:], found[:1] * 2)


@pytest.mark.parametrize("mode", ["global", "local"])
@pytest.mark.parametrize("shape", [(700, 600), (20_000, 3), (3, 20_000), (40, 5000)])
@pytest.mark.parametrize("name", ["protein", "protein-matrix"])
def test_a_path_through_tiles_has_the_best_score(isa, name, mode, shape):
    rng, model = np.random.default_rng(0), pm.load(name).with_mode(mode)
    a, b = ("".join(rng.choice(list(AMINO_ACIDS), n)) for n in shape)
    b = (b[:100] + a[50:400] + b)[: len(b)]
    best = model.score_matrix([a], [b])[0, 0]
    # With a network, `score_matrix` rounds each step of the path to a multiple of 2^-16.
    rounding = sum(shape) * 2**-16 * (model.kind == "context")
    assert model.align(a, b, decoder="best").score == pytest.approx(best, rel=1e-6, abs=rounding)


@pytest.mark.parametrize("ends", [-3, 0, 2])
@pytest.mark.parametrize("unit", [1, 1000])
def test_lanes_with_plain_gaps_equal_biopython(isa, unit, ends):
    rng, peer = np.random.default_rng(0), blosum62()
    peer.open_gap_score, peer.extend_gap_score = -11 * unit - 1, -2 * unit
    peer.end_gap_score = ends
    queries = [random_sequence(rng, AMINO_ACIDS, n) for n in (1, 2, 60, 300)]
    targets = [random_sequence(rng, AMINO_ACIDS, 300) for _ in range(70)]
    expected = [[peer.score(a, b) for b in targets] for a in queries]
    assert pm.Aligner.from_biopython(peer).score_matrix(queries, targets).tolist() == expected


@pytest.mark.parametrize("unit", [1, np.pi])
def test_a_huge_penalty_does_not_blur_the_small_scores(isa, unit):
    rng = np.random.default_rng(0)
    a, b = ("".join(rng.choice(list("ACGT"), 2000)) for _ in "ab")
    peer = PairwiseAligner(
        match_score=unit, mismatch_score=-1, open_gap_score=-3, end_gap_score=-1e12
    )
    assert pm.Aligner.from_biopython(peer).align(a, b).score == pytest.approx(
        peer.score(a, b), rel=1e-12
    )
