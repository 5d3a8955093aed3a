"""What an aligner takes as a sequence, and what it refuses as the wrong molecule."""

import pytest
from Bio.Align import PairwiseAligner

import pymagic as pm
from pymagic.core.molecules import is_protein_alphabet, looks_nucleic

from ..conftest import ROOT
from ..samples import written

GENE = "ATGGTGCTGTCTCCTGCCGACARGACCAACGTCAAGGCCGCCTGGGGTAAGGTC"
PROTEIN = "MSEKLVWAGTRDHYQNPLFEAIKGCDTRSVELM"


@pytest.mark.parametrize(
    "text", [GENE, GENE.lower().replace("t", "u"), "GGACTACNVGGGTWTCTAAT", "N" * 90 + "GATTACA"]
)
def test_nucleotides_are_recognised(text):
    assert looks_nucleic(text)


@pytest.mark.parametrize(
    "text",
    ["GATTACA", PROTEIN, "A" * 200, "GAGAGSGAGTGS" * 9, "GGAGGN" * 9, "KCSCAGSCTCKDCKCTSCKKSCC"],
)
def test_peptides_and_repeats_pass_as_proteins(text):
    assert pm.load("BLOSUM62").align(text, text).counts().identities == len(text)


def test_protein_alphabets():
    assert is_protein_alphabet("ACDEFGHIKLMNPQRSTVWYX") and not is_protein_alphabet("ACGTN")


@pytest.mark.parametrize("name", ["protein", "protein-matrix", "BLOSUM62", "BLASTP"])
def test_every_call_refuses_dna_under_a_protein_model(name):
    model = pm.load(name)
    for call in (
        lambda: model.align(PROTEIN, GENE),
        lambda: model.align_many([(GENE, PROTEIN)]),
        lambda: model.score_matrix([PROTEIN], [PROTEIN, GENE]),
        lambda: model.posterior(GENE, GENE),
        lambda: model.sample(GENE, GENE),
        lambda: model.significance(GENE, GENE),
        lambda: model.evaluate([(GENE, GENE)]),
        lambda: pm.Aligner("affine").fit([(GENE, GENE)]),
        lambda: pm.plot.posterior(model, GENE, GENE),
    ):
        with pytest.raises(pm.InputError, match="looks like DNA or RNA"):
            call()


@pytest.mark.parametrize(
    "command",
    [*(f"{x} --model protein" for x in ("align", "evaluate", "plot posterior")), "train align"],
)
def test_every_command_refuses_dna_under_a_protein_model(run, tmp_path, command):
    path = written(tmp_path, f">g1\n{GENE}\n>g2\n{GENE}\n")
    result = run(*command.split(), path, "-o", tmp_path / "out.png")
    assert (result.returncode, "record g1 looks like DNA" in result.stderr) == (2, True)


def test_gaps_do_not_make_a_peptide_nucleic():
    rows = "GATTACA" + "-" * 30, "GATTACA" + "W" * 30
    assert pm.load("BLOSUM62").evaluate([rows])["q"] == 100


def test_match_and_mismatch_scores_take_any_molecule():
    model = pm.Aligner.from_biopython(PairwiseAligner(gap_score=-1))
    assert model.align(GENE, GENE).score == len(GENE)


@pytest.mark.parametrize(
    ("name", "given", "meant"),
    [
        ("protein", "???" + PROTEIN + ".", "XXX" + PROTEIN + "*"),
        ("BLOSUM62", "?" + PROTEIN + ".", "X" + PROTEIN + "*"),
        ("NUC.4.4", "CCAGACUIGCAAPC?GG", "CCAGACTNGCAANCNGG"),
    ],
)
def test_other_spellings_score_as_the_usual_ones(name, given, meant):
    model = pm.load(name)
    assert model.align(given, meant).score == model.align(meant, meant).score
    with pytest.raises(pm.InputError, match=r"position 2: '\.' is a gap"):
        model.align("A.C", "AC")


def test_records_are_taken_wherever_a_sequence_is():
    a, b, *_ = records = list(pm.read_sequences(ROOT / "examples" / "globins.fa"))
    model, texts = pm.load("protein"), [x.sequence for x in records]
    for found in (model.align(a, b), *model.align_many([(a, b)])):
        assert list(found) == list(model.align(*texts[:2]))
        assert (found.target.id, found.query.id) == (a.name, b.name)
    assert model.sample(a, b, seed=0)[0].query.id == b.name
    assert (model.score_matrix(records, records) == model.score_matrix(texts, texts)).all()
    assert (model.posterior(a, b) == model.posterior(*texts[:2])).all()
    assert model.significance(a, b, samples=9) == model.significance(*texts[:2], samples=9)
    with pytest.raises(pm.InputError, match=r"target 2 \(bad\), position 2"):
        model.score_matrix([a], [b, pm.Record("bad", "bad", "A!")])
    with pytest.raises(pm.InputError, match="as a list"):
        model.score_matrix(a, records)


@pytest.mark.parametrize("gaps", [{"gap_open": 11}, {"gap_extend": 1}, {"gap_open": "-11"}])
def test_gap_costs_are_refused_as_scores(gaps):
    with pytest.raises(pm.InputError, match="as scores, not as costs"):
        pm.read_matrix("BLOSUM62", **gaps)


def test_a_protein_rich_in_glycine_and_alanine_is_no_dna():
    antifreeze = "CKGADGAHGVNGCPGTAGAAGSVGGPGCDGGHGGNGGNGNPGCAGGVGGAGGASGGTGVGGRGGKGGSGTPKGADGAPGAP"
    assert pm.load("protein").align(antifreeze, antifreeze).counts().identities == len(antifreeze)
