"""Each export is proved by the tool itself; those that are not installed are skipped."""

import re
import shutil
import subprocess
from itertools import combinations

import numpy as np
import pytest
from Bio.Align import PairwiseAligner, substitution_matrices

import pymagic as pm

from ..conftest import ROOT

EXAMPLES = ROOT / "examples"
GLOBINS = [record.sequence for record in pm.read_sequences(EXAMPLES / "globins.fa")]
PAIRS = [(GLOBINS[0], GLOBINS[1]), (GLOBINS[1][9:], GLOBINS[3][:-20])]


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs {program}")


def learned(end_gaps="internal"):
    """Scores that are no whole numbers, as training gives."""
    model = pm.Aligner("substitution-affine", end_gaps=end_gaps)
    rng, prior = np.random.default_rng(0), pm.as_prior(pm.load("BLOSUM62"), model)
    model.weights = {name: value * rng.uniform(0.8, 1.2) for name, value in prior.items()}
    return model


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def shell(command):
    return subprocess.run(command, shell=True, capture_output=True, text=True, check=True).stdout


def fasta(name, *sequences):
    with open(name, "w") as stream:
        stream.writelines(f">{k}\n{sequence}\n" for k, sequence in enumerate(sequences))


@pytest.mark.parametrize("end_gaps", ["internal", "free", "learned"])
def test_biopython_and_our_own_reader_get_the_exact_scores(end_gaps):
    model, scope = learned(end_gaps), {}
    exec(pm.export(model, "biopython", "it's.mat").usage, scope)
    for a, b in PAIRS:
        expected = pytest.approx(model.align(a, b).score, rel=1e-6)
        assert scope["aligner"].score(a, b) == expected
        assert pm.load("it's.mat").align(a, b).score == expected


@needs("needle")
@pytest.mark.parametrize("end_gaps", ["internal", "free", "learned"])
def test_needle(end_gaps):
    model = learned(end_gaps)
    made = pm.export(model, "emboss", "my matrix")
    for a, b in PAIRS:
        fasta("a.fa", a), fasta("b.fa", b)
        score = float(re.search(r"# Score: (\S+)", shell(made.usage))[1])
        assert score == pm.load("my matrix").align(a, b).score
        assert score / made.scale == pytest.approx(model.align(a, b).score, abs=1)


@pytest.mark.parametrize("end_gaps", ["internal", "free"])
def test_parasail(end_gaps):
    model = learned(end_gaps)
    made = pm.export(model, "parasail", "m")
    for a, b in [*PAIRS, ("HWLEKNFSKRUKKTRLAG*", "HWLEXNFCKKTRLAG")]:
        scope = {"a": a, "b": b}
        exec(made.usage, scope)
        assert scope["result"].score == pm.load("m").align(a, b).score
        assert scope["result"].score / made.scale == pytest.approx(model.align(a, b).score, abs=1)


@pytest.mark.parametrize("name", ["blosum62", "pam250"])
def test_parasail_reads_the_file_and_not_its_own_matrix_of_that_name(name):
    made, (a, b) = pm.export(learned(), "parasail", name), PAIRS[0]
    exec(made.usage, scope := {"a": a, "b": b})
    assert scope["result"].score == pm.load(f"./{name}").align(a, b).score


def test_parasail_gets_the_nearer_end_gaps_with_a_warning():
    with pytest.warns(pm.InputWarning, match="cost as other gaps do"):
        assert "parasail.nw_" in pm.export(learned("learned"), "parasail", "m").usage


@needs("needle")
def test_a_local_model_goes_to_water():
    model = learned().with_mode("local")
    made = pm.export(model, "emboss", "m")
    fasta("a.fa", PAIRS[1][0]), fasta("b.fa", PAIRS[1][1])
    score = float(re.search(r"# Score: (\S+)", shell(made.usage))[1])
    assert score / made.scale == pytest.approx(model.align(*PAIRS[1]).score, abs=1)


@needs("mafft")
def test_mafft_opens_a_gap_at_the_cost_that_the_model_does():
    """Two gaps bring WCW into line. They pay just below one cost of opening, and not above it."""
    a, b = "MKHEYFDPRT" + "AAAWCW" + "GHIKLMNPQR", "MKHEYFDPRT" + "WCWAAA" + "GHIKLMNPQR"
    fasta("seqs.fa", a, b)
    outcomes = []
    for gap_open in (-19, -23):  # 31 − 2·(open + 2) against the −12 of no gaps
        model = pm.read_matrix("BLOSUM62", gap_open=gap_open, gap_extend=-1)
        records = shell(pm.export(model, "mafft", "m").usage).split(">")[1:]
        rows = ["".join(record.split()[1:]) for record in records]
        assert rows == list(model.align(a, b))
        outcomes.append("-" in rows[0])
    assert outcomes == [True, False]


@needs("mmseqs")
def test_mmseqs2_scores_by_the_table_and_the_gaps_as_written():
    model = learned()
    model.weights = {"open": -5.0, "extend": -0.7}  # MMseqs2 is slow to calibrate cheap gaps
    made = pm.export(model, "mmseqs2", "m.out")
    fasta("queries.fa", *GLOBINS), fasta("targets.fa", *GLOBINS)
    options = "--threads 1 -k 5 --comp-bias-corr 0 --format-output query,target,raw"
    shell(f"{made.usage} {options}")
    peer = PairwiseAligner(mode="local", open_gap_score=-made.gap_open)
    peer.extend_gap_score = -made.gap_extend
    peer.substitution_matrix = np.rint(substitution_matrices.read("m.out"))
    with open("hits.m8") as stream:
        hits = {(int(q), int(t)): float(raw) for q, t, raw in map(str.split, stream)}
    assert hits.keys() & set(combinations(range(4), 2))
    for (query, target), raw in hits.items():  # it recovers the raw score from rounded bits
        assert raw == pytest.approx(peer.score(GLOBINS[query], GLOBINS[target]), abs=2)


def test_the_command_prints_the_flags(run, tmp_path):
    result = run("export", "BLOSUM62", "--to", "emboss", "-o", "m")
    assert "-datafile m -gapopen 11 -gapextend 1 -endweight -endopen 11" in result.stdout
    assert run("export", "BLOSUM62", "--to", "emboss").stdout == (tmp_path / "m").read_text()
    assert substitution_matrices.read("m")["W", "W"] == 11


def test_what_a_tool_cannot_take_is_refused(tmp_path):
    cheap_opening = pm.read_matrix("BLOSUM62", gap_open=-1, gap_extend=-4)
    posterior = pm.Aligner("affine").fit([("AC-D", "ACED")])
    for model, tool, message in [
        (posterior, "emboss", 'decoder="best"'),
        (cheap_opening, "parasail", "at least as much to open"),
        (pm.load("NUC.4.4"), "mafft", "20 amino acids"),
        (learned(), "mmseqs2", r"ends in \.out"),
        (learned(), "blast", "unknown tool"),
    ]:
        with pytest.raises(pm.InputError, match=message):
            pm.export(model, tool, "m")
    assert not list(tmp_path.iterdir())


def test_a_compressed_matrix_is_not_written(tmp_path):
    with pytest.raises(pm.InputError, match="cannot read a compressed matrix"):
        pm.export(pm.load("BLOSUM62"), "emboss", tmp_path / "matrix.gz")
    assert not list(tmp_path.iterdir())
