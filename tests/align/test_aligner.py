"""The aligner as its users meet it: input, errors, Biopython and training."""

import json
import os
import pickle
import re
import resource

import numpy as np
import pytest
from Bio import Align, AlignIO
from Bio.Align import PairwiseAligner
from Bio.Seq import Seq
from Bio.SeqRecord import SeqRecord

import pymagic as pm
from pymagic.align.alphabet import Alphabet
from pymagic.align.biopython import blosum62
from pymagic.align.references import draw_pairs

from ..conftest import ROOT

FAMILIES = ROOT / "examples" / "references"


@pytest.fixture(params=["protein", "BLOSUM62"])
def model(request):
    return (
        pm.load("protein") if request.param == "protein" else pm.Aligner.from_biopython(blosum62())
    )


def test_the_four_models_have_the_papers_weights():
    kinds = ("simple", "affine", "substitution", "substitution-affine")
    assert [len(pm.Aligner(kind).moments("A", "C").names) for kind in kinds] == [3, 4, 211, 212]


def test_every_kind_of_sequence_is_taken_and_kept(model):
    expected = model.align("HEAGAWGHEE", "PAWHEAE")
    for wrap in (Seq, lambda text: SeqRecord(Seq(text), "name")):
        first = wrap("HEAGAWGHEE")
        alignment = model.align(first, wrap("PAWHEAE"))
        assert isinstance(alignment, Align.Alignment)
        assert alignment.target is first
        assert (alignment[0], alignment[1], alignment.score) == (*expected, expected.score)
        assert alignment.counts().gaps == expected.counts().gaps


def test_rare_letters_are_mapped_and_kept(model):
    other = "HWLEKNFSKRCKKTRLAG"
    alignment = model.align("hwleojfskrUKKTRLAG*", other)
    assert alignment[0].replace("-", "") == "hwleojfskrUKKTRLAG*"
    assert alignment.score == model.align("HWLEKLFSKRCKKTRLAGX", other).score


@pytest.mark.parametrize("mode", ["global", "local"])
def test_any_alignment_can_be_scored(model, mode):
    model = model.with_mode(mode)
    for alignment in model.sample("PPHEAGAWGHEE", "PAWHEAECC", 20, seed=0):
        assert model.score(alignment) == alignment.score


def test_a_threshold_leaves_doubtful_pairs_unaligned():
    model, pair = (
        pm.load("protein"),
        ("VLSPADKTNVKAAWGKVGAHAGEYGAEALERMF", "GALTESQAALVKSSWEEFNANIPKHTHRFFILV"),
    )
    sizes = []
    for threshold in (0, 0.5, 0.8):
        alignment = model.align(*pair, threshold=threshold)
        paired = model.confidence(alignment)[(alignment.indices >= 0).all(axis=0)]
        assert paired.min() > threshold
        assert alignment.confidence == pytest.approx(paired.mean(), abs=1e-3)
        sizes.append(len(paired))
    assert sizes[0] > sizes[-1]


def test_aliases_and_wildcards():
    protein = pm.Aligner("simple")
    dna = pm.Aligner("simple", alphabet="DNA")
    protein.weights = dna.weights = {"match": 1, "mismatch": -1, "gap": -5}
    assert protein.align("BZJUOX*", "DELCKXA").score == 5
    assert dna.align("ACGUNR", "acgtAA").score == 4


@pytest.mark.parametrize(
    ("sequence", "message"),
    [
        ("AC!E", "second sequence, position 3: '!'"),
        ("AC1", "position 3: '1'"),
        ("A-C", "position 2: '-' is a gap"),
        ("Aé!", "position 2: 'é'"),
        ("", "second sequence is empty"),
        (SeqRecord(Seq("A C"), "P1"), "second sequence (P1), position 2: ' '"),
        (Seq(None, 5), "no letters"),
        (7, "must be a str, Seq, SeqRecord or Record"),
        pytest.param("A" * 1_000_001, "the limit is 1,000,000", id="long"),
    ],
)
def test_a_bad_sequence_is_named(model, sequence, message):
    with pytest.raises(pm.InputError, match=re.escape(message)):
        model.align("ACD", sequence)
    with pytest.raises(pm.InputError, match=f"^pair 2, .*{re.escape(message)}"):
        model.align_many([("A", "A"), ("ACD", sequence)])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.align("A" * 50_000, "C" * 100_000), "past the limit"),
        (
            lambda m: m.align_many([("A" * 200_000,) * 2], decoder="best"),
            "pair 1: .* past the limit",
        ),
        (lambda m: m.posterior("A" * 20_000, "C" * 20_000), "past the limit"),
        (lambda m: m.align("A", "A", decoder="viterbi"), "posterior, best"),
        (lambda m: m.align_many(["AC", "DE"]), "not two sequences"),
        (lambda m: m.align_many([("A", "A")], threads=0), "threads"),
        (lambda m: m.score_matrix("ACD", ["ACD"]), "as a list"),
        (lambda m: m.sample("A", "A", 0), "count"),
        (lambda m: m.sample("A", "A", seed=-1), "seed"),
        (lambda m: m.align("A", "A", threshold=2), "from 0 to 1"),
        (
            lambda m: m.confidence(Align.Alignment(["AC"] * 2, np.array([[0, 2], [9, 11]]))),
            "within",
        ),
        (lambda m: m.fit([(None, None)]), "each row must be"),
        (lambda m: m.fit([("AC--E!", "ACDDEF")]), "position 6"),
        (lambda m: pm.Aligner(alphabet="protien"), "did you mean protein"),
        (lambda m: pm.Aligner(mode="local", end_gaps="free"), "no end gaps"),
        (lambda m: m.to_biopython(), 'decoder="best"'),
        (lambda m: m.fit([]), "no examples"),
        (lambda m: m.fit("refs.fa"), "as a list"),
        (lambda m: m.fit([("AC-", "AC")]), "example 1: record 2 has 2 columns"),
        (lambda m: m.fit([("Ac", "aC")]), "no upper-case letters are aligned"),
        (lambda m: m.fit([("A", "A")], "zscore", decoder="posterior"), "trains for the best"),
        (lambda m: m.fit([("A", "A")], l3=1), "unknown option"),
        (lambda m: m.fit([("A", "A")], l2=-1), "not negative"),
        (lambda m: setattr(m, "weights", {"nothing": 1}), "no weight named"),
        (lambda m: setattr(m, "weights", {"open": np.nan}), "must be a number"),
        (lambda m: pm.Aligner().align("A", "A"), "no weights yet"),
        (lambda m: pm.Aligner("blosum"), "unknown kind"),
        (lambda m: pm.Aligner(alphabet="AA"), "more than once"),
    ],
)
def test_misuse_is_refused_and_changes_nothing(call, message):
    model = pm.Aligner(end_gaps="learned").fit([("ACDE", "AC-E")])
    before = dict(model.weights)
    with pytest.raises(pm.InputError, match=message):
        call(model)
    assert model.weights == before


def test_weights_are_a_plain_copy_that_refuses_changes():
    weights = pm.load("protein-matrix").weights
    assert json.loads(json.dumps(weights)) == pickle.loads(pickle.dumps(weights)) == weights
    with pytest.raises(TypeError, match=r"model\.weights ="):
        weights["open"] = 0


def test_empty_batches(model):
    assert model.align_many([]) == []
    assert model.score_matrix([], ["A"]).shape == (0, 1)


@pytest.mark.skipif("ASAN_OPTIONS" in os.environ, reason="the sanitizer holds freed memory")
def test_many_calls_keep_memory_flat():
    model = pm.Aligner.from_biopython(blosum62())

    def peak_after(calls):
        for _ in range(calls):
            model.align("HEAGAWGHEE", "PAWHEAE")
        with open("/proc/self/statm") as stream:
            return int(stream.read().split()[1]) * resource.getpagesize()

    if not (ROOT / "/proc/self/statm").exists():
        pytest.skip("reads the memory in use from /proc")
    before = peak_after(1000)
    assert peak_after(300_000) - before < 2 << 20


@pytest.mark.parametrize(
    ("settings", "kind", "end_gaps"),
    [
        ({}, "simple", "internal"),
        ({"open_gap_score": -3, "end_gap_score": 0}, "affine", "free"),
        ({"scoring": "blastp"}, "substitution-affine", "internal"),
        ({"scoring": "blastn", "end_gap_score": -0.5}, "substitution-affine", "learned"),
        ({"wildcard": "N", "insertion_score": -3}, "asymmetric", "internal"),
    ],
)
def test_biopythons_aligners_become_the_smallest_kind(settings, kind, end_gaps):
    peer = PairwiseAligner(**settings)
    model = pm.Aligner.from_biopython(peer)
    assert (model.kind, model.end_gaps, model.decoder) == (kind, end_gaps, "best")
    pair = "GATNTACAGG", "TTTAC"
    assert model.align(*pair).score == peer.score(*pair) == model.to_biopython().score(*pair)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"mode": "fogsaa"}, "mode"),
        ({"gap_score": lambda start, length: -length}, "gap function"),
        ({"gap_score": -np.inf}, "finite penalty"),
    ],
)
def test_what_cannot_be_expressed_is_refused(settings, message):
    with pytest.raises(pm.InputError, match=message):
        pm.Aligner.from_biopython(PairwiseAligner(**settings))


def test_training_recovers_the_weights_that_drew_the_references():
    rng, true = np.random.default_rng(0), pm.Aligner("affine", alphabet="dna")
    true.weights = {"match": 1.0, "mismatch": -0.8, "open": -4.0, "extend": -0.5}
    pairs = [["".join(rng.choice(list("ACGT"), 40)) for _ in "ab"] for _ in range(300)]
    drawn = [true.sample(*pair, seed=rng)[0] for pair in pairs]
    fitted = pm.Aligner("affine", alphabet="dna").fit(drawn)
    error = np.array([fitted.weights[name] - value for name, value in true.weights.items()])
    free = np.array([2, 2, 1, 1]) / np.sqrt(10)  # adding this changes no probability
    assert np.abs(error - free * (free @ error)).max() < 0.2


def test_a_matrix_learned_for_the_best_path_runs_in_biopython():
    references = pm.read_alignments(FAMILIES / "fn3.fa")
    model = pm.Aligner().fit(references, decoder="best", epochs=1)
    result = model.evaluate(references)
    assert result["q"] > result["blosum62"]
    a, b = references[0].sequences[:2]
    assert model.to_biopython().score(a, b) == model.align(a, b).score
    assert model.substitution_matrix["W", "C"] == model.weights["CW"]


def test_a_family_gives_a_capped_weighted_set_of_pairs():
    (family,) = pm.read_alignments(FAMILIES / "fn3.fa")
    for copies, cap in ((1, 4000), (700, 6)):
        pairs = [x for x in draw_pairs([family] * copies, Alphabet("protein")) if x.family == 0]
        assert len({frozenset((x.a, x.b)) for x in pairs}) == len(pairs) == cap
        assert sum(x.sample_weight for x in pairs) == pytest.approx(min(cap, len(family.rows) - 1))


def test_biopythons_alignments_are_references():
    path, model = FAMILIES / "pkinase.fa", pm.load("protein")
    expected = model.evaluate(pm.read_alignments(path))
    assert model.evaluate([AlignIO.read(path, "fasta")]) == expected
    assert model.evaluate([Align.read(path, "fasta")]) == expected


def test_q_counts_trusted_pairs_only():
    model = pm.Aligner.from_biopython(blosum62())
    wrong_in_lower_case, half_wrong = ("WWWWc-", "WWWW-c"), ("WWCCH-", "WW-CCH")
    assert model.evaluate([wrong_in_lower_case, half_wrong])["q"] == 75
    with pytest.warns(pm.InputWarning, match="1 of 2 references"):
        assert model.evaluate([half_wrong, ("ww", "ww")])["pairs"] == 1


def test_an_unfinished_fit_says_so():
    with pytest.warns(pm.ConvergenceWarning, match="after 1 steps"):
        model = pm.Aligner("affine").fit([("ACDEFGH", "AC--FGW")], iterations=1, tolerance=0)
    assert model.training["converged"] is False


def test_accuracy_on_the_dev_pairs(data):
    train, dev = (
        pm.read_alignments(data / "protein" / f"{name}_pairs.fa", pairs=True)
        for name in ("train", "dev")
    )
    shipped = pm.load("protein").evaluate(dev)
    assert shipped["q"] >= 72
    assert pm.load("protein-matrix").evaluate(dev)["q"] >= 67.2
    assert shipped["blosum62"] == pytest.approx(65.3, abs=0.1)
    assert pm.Aligner(end_gaps="learned").fit(train[:20]).evaluate(dev)["q"] >= 66
    for method in ("zscore", "soda"):
        assert pm.Aligner().fit(train[::30], method).evaluate(dev)["q"] >= 60
