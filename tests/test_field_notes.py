"""Inputs that have broken other tools, through the public interface, with the right answers."""

import pickle
import tracemalloc
from math import comb, log

import numpy as np
import pytest
from Bio.Align import PairwiseAligner

import pymagic as pm

from .samples import written

HAIRPIN = "GGGGAAAACCCC"


@pytest.fixture(scope="module")
def blosum():
    return pm.load("BLOSUM62")


@pytest.fixture(scope="module")
def rna():
    return pm.load("rna")


def test_rare_letters_align_as_documented_and_are_kept():
    model, given = pm.load("protein"), "HWLEKNFSKRUKKTRLAGOJBZX*"
    alignment = model.align(given.lower(), "HWLEKNFSKRCKKTRLAG")
    assert alignment[0].replace("-", "") == given.lower()
    assert alignment.score == model.align("HWLEKNFSKRCKKTRLAGKLDEXX", "HWLEKNFSKRCKKTRLAG").score


@pytest.mark.parametrize("bad", "!1-")
def test_a_stray_character_is_named(run, tmp_path, bad):
    path = written(tmp_path, f">a\nACDE\n>b\nAC{bad}E\n")
    assert f"record b, position 3: '{bad}'" in run("align", path).stderr


def test_integers_widen(blosum, isa):
    assert blosum.align("W" * 3000, "W" * 3000).score == 33000


def test_opening_may_be_cheaper_than_extending(isa):
    peer = PairwiseAligner(
        match_score=0, mismatch_score=-100, open_gap_score=-1, extend_gap_score=-4
    )
    assert pm.Aligner.from_biopython(peer).align("AACCCAA", "AAAA").score == -7


def test_a_path_that_is_nearly_all_gaps(isa):
    model = pm.read_matrix("BLOSUM62", gap_open=-0.5, gap_extend=-0.25)
    pair, peer = ("GCPWDPWC", "KNLRRITRKIIHIIKKYG"), model.to_biopython()
    alignment = model.align(*pair)
    assert alignment.score == alignment.counts(peer).score == peer.score(*pair)


def test_a_tie_breaks_one_way(blosum, isa):
    found = [blosum.align("AAA", "AA"), *blosum.align_many([("AAA", "AA")] * 40, threads=2)]
    assert {alignment[1] for alignment in found} == {"-AA"}


def test_counts_are_logarithms():
    paths = sum(comb(200, k) * comb(100, k) * 2**k for k in range(101))  # Delannoy's number
    assert pm.Aligner("simple").moments("A" * 200, "A" * 100).log_partition == pytest.approx(
        log(paths)
    )


def test_a_huge_pair_is_refused_before_allocating():
    with pytest.raises(pm.InputError, match="50,000 by 100,000"):
        pm.load("protein").posterior("A" * 50_000, "A" * 100_000)


def test_calls_leave_nothing_behind(blosum):
    blosum.align("HEAGAWGHEE", "PAWHEAE")
    tracemalloc.start()
    for _ in range(10_000):
        blosum.align("HEAGAWGHEE", "PAWHEAE")
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 20_000


def test_a_pickled_model_answers_alike(rna):
    assert pickle.loads(pickle.dumps(rna)).fold(HAIRPIN) == rna.fold(HAIRPIN)


def test_t_folds_as_u(rna):
    assert rna.fold("GTGTGTGAAAACACACAC").pairs == rna.fold("GUGUGUGAAAACACACAC").pairs != []


def test_a_carriage_return_is_no_base_and_words_are_no_rna(run, tmp_path):
    assert run("fold", written(tmp_path, HAIRPIN + "\r\n")).stdout.splitlines()[0] == HAIRPIN
    assert "not plainly a sequence" in run("fold", written(tmp_path, "HELLO WORLD\n")).stderr


def test_energies_and_scores_read_back(run, tmp_path, rna):
    path = written(tmp_path, "GGGAAACCC\n(((...))) (-1.2)\n")
    assert pm.read_structures(path)[0].dot_bracket == "(((...)))"
    path = written(tmp_path, run("fold", written(tmp_path, HAIRPIN)).stdout)
    assert pm.read_structures(path)[0].pairs == rna.fold(HAIRPIN).pairs


def test_a_long_helix_does_not_overflow(rna):
    sums = rna.posterior("G" * 200 + "AAAA" + "C" * 200).sum(axis=1)
    assert 0.9 < sums.max() <= 1 + 1e-6


@pytest.mark.parametrize("marks", ["((..[[..))..]]", "<<..AA..>>..aa"])
def test_pseudoknots_are_read_and_counted(tmp_path, marks):
    (knot,) = pm.read_structures(written(tmp_path, f"GGAAGGAACCAACC\n{marks}\n"))
    assert knot.pairs == [(0, 9), (1, 8), (4, 13), (5, 12)]
    with pytest.warns(pm.InputWarning, match="2 of 4 base pairs"):
        pm.Folder("g6").fit([knot])


def test_forced_and_impossible_pairs(rna):
    assert rna.posterior(HAIRPIN, constraint="(.........).")[0, 10] == pytest.approx(1)
    with pytest.raises(pm.InputError):
        rna.fold(HAIRPIN, constraint="()..........")


@pytest.mark.parametrize("decoder", ["posterior", "centroid", "best"])
@pytest.mark.parametrize("missing", [-999, np.nan])
def test_missing_reactivities_leave_the_rest_in_use(rna, decoder, missing):
    sequence, plain = "GGGGCGAAAGCCCC", rna.fold("GGGGCGAAAGCCCC", decoder=decoder).pairs
    assert rna.fold(sequence, decoder=decoder, reactivities=[missing] * 14).pairs == plain
    probed = rna.fold(sequence, decoder=decoder, reactivities=[missing, *[50.0] * 13])
    assert len(probed.pairs) < len(plain)


def test_an_unknown_label_is_no_label():
    model = pm.Labeler("window").fit([("KKLD", "ii?o")] * 5)
    assert (model.labels, model.label("KKLD")[::3]) == (("i", "o"), ["i", "o"])
