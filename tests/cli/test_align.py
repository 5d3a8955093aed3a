import io
import json
import signal
import subprocess
import sys

import numpy as np
import pytest
from Bio import Align, SeqIO

import pymagic as pm

from ..conftest import ROOT

GLOBINS = ROOT / "examples" / "globins.fa"
FAMILIES = ROOT / "examples" / "references"
RECORDS = list(SeqIO.parse(GLOBINS, "fasta"))


@pytest.fixture
def two(tmp_path):
    SeqIO.write(RECORDS[:2], tmp_path / "two.fa", "fasta")
    return tmp_path / "two.fa"


@pytest.mark.parametrize("form", ["fasta", "clustal", "stockholm"])
def test_biopython_reads_what_align_writes(run, two, form):
    alignment = Align.read(io.StringIO(run("align", two, "--format", form).stdout), form)
    assert [record.id for record in alignment.sequences] == ["HBA_HUMAN", "HBB_HUMAN"]
    assert list(alignment) == list(pm.load("protein").align(*RECORDS[:2]))


@pytest.mark.parametrize(
    ("arguments", "pairs"),
    [
        (["--pairs"], [(0, 1), (2, 3)]),
        (["--all"], [(0, 1), (0, 2), (0, 3), (1, 2), (1, 3), (2, 3)]),
        ([GLOBINS], [(i, j) for i in range(4) for j in range(4)]),
    ],
)
def test_the_table_lists_the_pairs_in_order(run, arguments, pairs):
    lines = run("align", GLOBINS, *arguments, "--format", "tsv").stdout.splitlines()
    rows = [dict(zip(lines[0].split("\t"), line.split("\t"), strict=True)) for line in lines[1:]]
    for row, (i, j) in zip(rows, pairs, strict=True):
        expected = pm.load("protein").align(RECORDS[i], RECORDS[j])
        counts = expected.counts()
        assert (row["first"], row["second"]) == (RECORDS[i].id, RECORDS[j].id)
        assert (row["first_aligned"], row["second_aligned"]) == tuple(expected)
        assert float(row["score"]) == pytest.approx(expected.score)
        assert float(row["identity"]) == round(100 * counts.identities / counts.aligned, 1)
        assert row["cigar"] == expected.format("sam").split("\t")[5]


def test_standard_input_and_the_default_format(run):
    result = run("align", "-", stdin=">a\nHEAGAWGHEE\n>b\nheagawghee\n")
    assert result.stdout.splitlines()[1:4] == [
        "a       1 HEAGAWGHEE 10",
        "          ||||||||||",
        "b       1 heagawghee 10",
    ]


def test_a_name_stays_text_in_a_spreadsheet(run, tmp_path):
    (tmp_path / "in.fa").write_text(">=1+1\nAC\n>b\nAC\n")
    assert "\n'=1+1\tb\t" in run("align", tmp_path / "in.fa", "--format", "tsv").stdout


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        (">a\nACD\n", "needs two"),
        (">a\nACD\n>b\nAC!E\n", "record b, position 3: '!'"),
        (">a\nACD\n>b\n", "record b is empty"),
        (">a\nW\n>b\nW\n>c\nW\n", "--all"),
        (f">a\n{'ACGT' * 9}\n>b\n{'MKVLE' * 9}\n", "looks like DNA"),
    ],
)
def test_bad_input_gets_one_line_and_keeps_the_old_output(run, tmp_path, text, message):
    (tmp_path / "in.fa").write_text(text)
    (tmp_path / "out").write_text("old")
    result = run("align", tmp_path / "in.fa", "-o", tmp_path / "out")
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert "in.fa: " in result.stderr
    assert message in result.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.fa", "out"]
    assert (tmp_path / "out").read_text() == "old"


def test_train_then_describe_then_evaluate(run, tmp_path):
    model = tmp_path / "mine"
    trained = run("train", "align", FAMILIES / "pkinase.fa", "-o", model, "--kind", "affine")
    assert (trained.returncode, trained.stdout) == (0, "")
    assert "likelihood: step" in trained.stderr
    facts = json.loads(run("info", model, "--json", "--weights").stdout)
    assert (facts["kind"], facts["training"]["converged"]) == ("affine", True)
    assert facts["weights"] == pm.load(model).weights
    expected = pm.load(model).evaluate(pm.read_alignments(FAMILIES))
    assert json.loads(run("evaluate", "--model", model, FAMILIES, "--json").stdout) == expected
    row = run("evaluate", "--model", model, FAMILIES).stdout.splitlines()[1].split()
    assert row[:3] == ["all", str(expected["pairs"]), f"{expected['q']:.1f}"]


def test_ctrl_c_stops_training_and_writes_nothing(tmp_path):
    command = ["train", "align", FAMILIES, "-o", tmp_path / "m", "--method", "soda"]
    with subprocess.Popen(
        [sys.executable, "-m", "pymagic", *command],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert b"soda" in process.stderr.read(10)
        process.send_signal(signal.SIGINT)
        assert b"Traceback" not in process.stderr.read()
    assert (process.returncode, list(tmp_path.iterdir())) == (130, [])


def test_local_mode_and_a_threshold(run, two):
    lines = run("align", two, "--mode", "local", "--threshold", 0.9, "--format", "fasta").stdout
    assert lines.splitlines()[1::2] == list(
        pm.load("protein").with_mode("local").align(*RECORDS[:2], threshold=0.9)
    )


@pytest.mark.parametrize(
    ("options", "kind"),
    [
        ([], "context"),
        (["--method", "zscore"], "substitution-affine"),
        (["--decoder", "best"], "substitution-affine"),
    ],
)
def test_the_kind_suits_the_method(run, tmp_path, options, kind):
    (tmp_path / "in.fa").write_text(">a\nHEAGAWGHE-E\n>b\n--P-AW-HEAE\n")
    run("train", "align", tmp_path / "in.fa", "-o", tmp_path / "m", *options)
    assert pm.load(tmp_path / "m").kind == kind


def test_vectors_from_an_archive(run, tmp_path):
    references, model, archive = tmp_path / "in.fa", tmp_path / "m", tmp_path / "vectors.npz"
    references.write_text(">a\nAAAAAA\n>b\nAA--AA\n")
    np.savez(archive, AAAAAA=np.eye(6), AAAA=np.eye(6)[[0, 1, 4, 5]])
    run("train", "align", references, "-o", model, "--embeddings", archive, "--l2", 0)
    result = run("evaluate", references, "--model", model, "--embeddings", archive, "--json")
    assert json.loads(result.stdout)["q"] == 100
    assert "--embeddings" in run("evaluate", references, "--model", model).stderr
    assert "npz" in run("evaluate", references, "--model", model, "--embeddings", references).stderr


@pytest.mark.parametrize("form", ["psl", "bed"])
def test_a_result_with_no_aligned_pair_is_not_mapped(run, two, form):
    result = run("align", two, "--threshold", 1, "--format", form)
    assert (result.returncode, "left out" in result.stderr) == (0, True)
    assert "HBB_HUMAN" not in result.stdout
