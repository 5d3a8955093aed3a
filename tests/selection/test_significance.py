"""Z-scores, ranks and bounds, against enumeration."""

import numpy as np
import pytest
from Bio import SeqIO

import pymagic as pm
from pymagic.align import temperature
from pymagic.selection.bounds import pac_bound

from ..conftest import ROOT
from ..learn.test_learners import CASES, each_task, every_case, uniform_moments
from ..rna import brute
from ..test_contract import close, prepared, weights


@every_case
def test_the_z_score_is_exact_and_its_bound_holds(case):
    model, space, listings = prepared(case)
    theta, inputs = weights(space), case.inputs(case.examples()[0])
    model.weights = dict(zip(model._names(), theta, strict=True))
    scores = listings[0].features @ theta
    close(model.significance(*inputs, samples=1).score, scores.max(), 1e-6)
    for score in np.quantile(scores, [0.2, 0.7, 0.9, 1], method="nearest"):
        result, rank = model.significance(*inputs, score=score), np.mean(scores >= score - 1e-9)
        close(result.z, (score - scores.mean()) / scores.std(), 1e-7)
        assert rank <= result.bound + 1e-9
        assert result.rank == pytest.approx(rank, abs=0.06)


def test_a_network_is_part_of_the_score():
    model, sequence = pm.load("rna"), "GGGCAAAUGCUC"
    parses = brute.listing(pm.Folder("g6"), sequence)[0]
    scores = np.array([model.score(sequence, list(pairs)) for pairs in parses])
    result = model.significance(sequence)
    close(
        [result.score, result.mean, result.deviation],
        [scores.max(), scores.mean(), scores.std()],
        1e-4,
    )


def test_an_input_with_one_output():
    result = pm.load("rna").significance("AAAA")
    assert (result.z, result.bound, result.rank) == (0, 1, 1)


@pytest.mark.parametrize(
    "options", [{"score": np.nan}, {"score": "high"}, {"samples": 0}, {"seed": -1}]
)
def test_bad_options(options):
    with pytest.raises(pm.InputError, match=next(iter(options))):
        pm.load("rna").significance("GGGAAACCC", **options)


@each_task
def test_the_bounds_lie_above_the_mean_rank(case):
    model = case.model().fit(case.examples(), "zscore")
    _, space, listings = prepared(case)
    theta = np.array(list(model.weights.values()))
    references = space.features(theta) @ theta
    ranks = [
        np.mean(x.features @ theta >= s + 1e-9) for x, s in zip(listings, references, strict=True)
    ]
    bounds = model.bounds(case.examples())
    assert np.mean(ranks) <= bounds.empirical < min(1, bounds.rademacher)
    assert bounds.pac is None or not space.best(theta).loss.any()


def test_the_bounds_tighten_with_more_examples():
    case = CASES["fold-g6"]
    model = pm.Folder("g6").fit(case.examples(), "zscore")
    _, b, c = uniform_moments(*prepared(case)[1:])
    theta = np.array(list(model.weights.values()))
    least = 1 - np.mean(b @ theta) ** 2 / np.mean(c @ theta @ theta + (b @ theta) ** 2)
    few, many = model.bounds(case.examples()), model.bounds(case.examples() * 4, samples=200)
    close([few.empirical, many.empirical], least, 1e-9)
    assert many.rademacher < few.rademacher


def test_the_pac_bound():
    model = pm.Aligner("simple", alphabet="dna")
    model.weights = {"match": 1, "mismatch": -1, "gap": -2}
    expected = (9 * np.log(2 * 8) + 3 - np.log(0.05)) / 100  # at most 8 gaps
    assert model.bounds([("ACGT", "ACGT")] * 100, samples=2).pac == pytest.approx(expected)
    assert pac_bound(4, 10, 1, 1) == pytest.approx(16 * np.log(20) - 2 * np.log(2) + 4)


def test_only_shuffles_tell_homologues_from_chance():
    first, second = [x.seq for x in SeqIO.parse(ROOT / "examples" / "globins.fa", "fasta")][:2]
    model = pm.load("protein")
    related, chance = (model.significance(first, x, samples=50) for x in (second, second[::-1]))
    assert min(related.z, chance.z, related.shuffled_z) > 5 > 3 > abs(chance.shuffled_z)
    assert model.significance("AAAA", "AAA").shuffled_z == pytest.approx(0, abs=1e-6)
    assert model.significance("AC", "AC", shuffles=0).shuffled_z is None


def test_residues_are_part_of_the_score():
    """With alike gap classes, a drawn path scores the same whichever classes it took."""
    model, rng = pm.Aligner("context", alphabet="dna"), np.random.default_rng(0)
    layout, rank = model._layout, model._rank
    values = {name.replace("long_", ""): rng.normal() for name in layout.names}
    theta = np.array([values[name.replace("long_", "")] for name in layout.names])
    residues = [rng.normal(0, 0.3, (n, rank + 4)).astype(np.float32) for n in (8, 6)]
    for each in residues:
        each[:, rank + 2] = each[:, rank + 1]
    a, b = (layout.alphabet.encode(x, "") for x in ("ACGTTGCA", "AGTTCA"))
    summary = temperature.score_distribution(layout, theta, rank, (a, b, residues), 20_000, rng)
    assert summary.best >= summary.draws.max() - 1e-4
    assert summary.mean == pytest.approx(summary.draws.mean(), abs=0.03 * summary.draws.std())
    assert summary.variance == pytest.approx(summary.draws.var(), rel=0.05)


def test_differences_of_log_z_give_three_digits():
    model, rng = pm.load("protein"), np.random.default_rng(0)
    layout, rank = model._layout, model._rank
    theta = model._fitted()[: len(layout.names)]
    space = model._input_space(*("".join(rng.choice(list("ACDEKLW"), n)) for n in (150, 120)))
    (pair,) = space.pairs
    for residues in space.residues:
        residues[:] = 0
    summary = temperature.score_distribution(
        layout, theta, rank, (pair.a, pair.b, space.residues), 1, rng
    )
    mean, covariance = space.covariance_times(0 * theta, theta)
    close([summary.mean, summary.variance], [mean[0], covariance[0] @ theta], 1e-3)


def test_impossible_outputs_do_not_make_the_others_tie():
    examples = [("AAB", "xxy"), ("AAB", "xyy"), ("ABB", "xyy"), ("AAA", "xxx")]
    model = pm.Labeler("hmm").fit(examples, "generative", smoothing=0)
    assert model.significance("AAAB", samples=4000).rank == pytest.approx(1 / 16, abs=0.02)


def test_a_message_names_the_call_that_was_made():
    for model, wanted in ((pm.load("rna"), "one sequence"), (pm.load("BLOSUM62"), "two sequences")):
        for call in (model.moments, model.significance):
            with pytest.raises(pm.InputError, match=f"^{call.__name__} takes {wanted}, not 3"):
                call("A", "C", "G")
    with pytest.raises(pm.InputError, match="score_matrix takes its targets as a list"):
        model.score_matrix(["MKV"], {"NAME": "MKV"})
