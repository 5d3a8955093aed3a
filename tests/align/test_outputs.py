"""What `pymagic align` chooses to align, and the formats in which it writes that."""

import gzip
import io
import json

import numpy as np
import pytest
from Bio import Align
from Bio.Seq import reverse_complement

import pymagic as pm
from pymagic.cli import pairing
from pymagic.io import pairwise
from pymagic.io.fasta import Record

from ..conftest import ROOT
from ..samples import written

GLOBINS = ROOT / "examples" / "globins.fa"
QUERY, TARGET = "TAATGCCTGCAATCGGTCAAA", "TAATGCCTGCGGGAATCGGTCAAA"
MAPPINGS = pairwise.FORMATS[pairwise.FORMATS.index("sam") :]


def table(result):
    head, *rows = (line.split("\t") for line in result.stdout.splitlines())
    return [dict(zip(head, row, strict=True)) for row in rows]


@pytest.mark.parametrize("flipped", [False, True])
@pytest.mark.parametrize("form", pairwise.FORMATS[2:])
def test_biopython_reads_back_every_format(run, tmp_path, form, flipped):
    query = written(tmp_path, f">q\n{reverse_complement(QUERY) if flipped else QUERY}\n", "q")
    target = written(tmp_path, f">hg.t\n{TARGET}\n", "t")
    options = "--model", "NUC.4.4", "--both-strands", "--format", form, "-o", tmp_path / "out"
    assert run("align", query, target, *options).stderr == ""
    alignment = Align.read(tmp_path / "out", form)
    rows, on_query = [[0, 10, 13, 24]], [21, 11, 11, 0] if flipped else [0, 10, 10, 21]
    rows = [*rows, on_query] if form in (*MAPPINGS, "maf") else [[0, 10, 10, 21], *rows]
    assert alignment.coordinates.tolist() == rows


@pytest.mark.parametrize("form", ["stockholm", "clustal", "phylip", "nexus", "sam"])
def test_two_records_of_one_name_stay_two(run, tmp_path, form):
    path = written(tmp_path, ">a\nMKVLAW\n>a\nMKVAW\n")
    text = run("align", path, "--model", "BLOSUM62", "--format", form).stdout
    assert Align.read(io.StringIO(text), form).shape == (2, 6)


@pytest.mark.parametrize("flipped", [False, True])
@pytest.mark.parametrize("form", ["fasta", "a2m", "clustal", "nexus", "stockholm"])
def test_the_names_of_a_local_alignment_say_where_it_lies(run, tmp_path, form, flipped):
    query, name = f"CC{QUERY}", "t" * 28
    query = reverse_complement(query) if flipped else query
    path = written(tmp_path, f">q a note\n{query}\n>{name}\nGGGG{QUERY}TTT\n")
    options = "--model", "NUC.4.4", "--both-strands", "--mode", "local", "--format", form
    text = run("align", path, *options).stdout
    first, second = (x.id for x in Align.read(io.StringIO(text), form).sequences)
    assert first == ("q/21-1" if flipped else "q/3-23")
    assert second == name[: 25 if form == "clustal" else None] + "/5-25"
    assert ("a note" in text) == (form == "fasta")


@pytest.mark.parametrize("form", [x for x in pairwise.FORMATS if not x.startswith("big")])
def test_local_and_empty_alignments_are_written(form):
    def result(corners):
        alignment = Align.Alignment(["WWMKVLA", "MKVAYY"], np.array(corners))
        alignment.score = 5.0
        return pairwise.Result(Record("a", "a", "WWMKVLA"), Record("b", "b", "MKVAYY"), alignment)

    text, results = io.StringIO(), [result([[2, 5, 6, 7], [0, 3, 3, 4]]), result([[0], [0]])]
    if form in ("text", "tsv", "fasta"):
        pairwise.write([results], text, form, queries=False)
    else:
        with pytest.warns(pm.InputWarning, match="a and b"):
            pairwise.write([results], text, form, queries=False)
        alignment = Align.read(io.StringIO(text.getvalue()), form)
        assert np.diff(alignment.coordinates).tolist() == [[3, 1, 1], [3, 0, 1]]
    expected = {"text": "a       3 MKVLA 7", "tsv": "3M1D1M\tNA\t+\t3\t7\t1\t4\tMKVLA\tMKV-A"}
    assert expected.get(form, "") in text.getvalue()


def test_confidence_is_the_mean_probability_of_the_aligned_pairs(run):
    model, (a, b, *_) = pm.load("protein"), [x.sequence for x in pm.read_sequences(GLOBINS)]
    i, j = model.align(a, b).indices
    expected = model.posterior(a, b)[i, j][(i >= 0) & (j >= 0)].mean()
    row = table(run("align", "--all", GLOBINS, "--format", "tsv"))[0]
    assert float(row["confidence"]) == pytest.approx(expected, abs=2e-3)
    row = table(run("align", "--all", GLOBINS, "--format", "tsv", "--decoder", "best"))[0]
    assert row["confidence"] == "NA"


@pytest.mark.parametrize("held", [10**9, 0])
def test_top_keeps_the_best_targets_in_order(run, monkeypatch, held):
    monkeypatch.setattr(pairing, "HELD_LETTERS", held)
    monkeypatch.setattr(pairing, "BATCH_LETTERS", 500)
    arguments = "align", GLOBINS, GLOBINS, "--model", "BLOSUM62", "--format", "tsv"
    every = table(run(*arguments))
    ranked = [sorted(every[k : k + 4], key=lambda x: -float(x["score"])) for k in range(0, 16, 4)]
    assert table(run(*arguments, "--top", 3)) == [row for rows in ranked for row in rows[:3]]


def test_top_ranks_by_the_better_strand(run, tmp_path):
    query = written(tmp_path, f">q\n{reverse_complement(QUERY)}\n", "q")
    targets = written(tmp_path, f">near\n{reverse_complement(QUERY)[:12]}\n>t\n{TARGET}\n", "t")
    options = "--model", "NUC.4.4", "--both-strands", "--top", 1, "--format", "tsv"
    (row,) = table(run("align", query, targets, *options))
    assert (row["second"], row["strand"], row["cigar"]) == ("t", "-", "10M3I11M")
    assert "--both-strands" in run("align", GLOBINS, GLOBINS, *options[2:]).stderr


def test_a_skipped_record_is_listed_and_the_rest_stay_paired(run, tmp_path):
    path = written(tmp_path, ">a\nMKV\n>b\nMRV\n>c\nM!V\n>d\nMV\n>e\nWW\n>f\nWY\n")
    assert run("align", "--pairs", path).returncode == 2
    result = run("align", "--pairs", path, "--skip-bad", "--format", "tsv")
    assert [row["first"] + row["second"] for row in table(result)] == ["ab", "ef"]
    assert result.returncode == 0
    assert "file.txt: record c, position 2: '!'" in result.stderr


def test_an_odd_count_names_its_file(run, tmp_path):
    path = written(tmp_path, ">a\nMKV\n>b\nMRV\n>c\nMV\n")
    assert "file.txt: the last record, c," in run("align", "--pairs", path).stderr


def test_gaps_go_with_a_matrix_and_output_is_compressed_by_its_name(run, tmp_path):
    path, out = written(tmp_path, "WWW\nW\n"), tmp_path / "out.gz"
    run("align", path, "--model", "PAM250", "--gap-open", -5, "--gap-extend", -2, "-o", out)
    assert b"score 10.00" in gzip.decompress(out.read_bytes())
    assert "has its own gaps" in run("align", path, "--gap-open", -5).stderr
    assert "not as costs" in run("align", path, "--model", "PAM250", "--gap-open", 5).stderr


def test_evaluate_takes_the_mode(run, tmp_path):
    path = written(tmp_path, ">a\nDDWCHWCH\n>b\nLLWCHWCH\n")
    arguments = "evaluate", path, "--json", "--model"
    assert json.loads(run(*arguments, "BLOSUM62").stdout)["q"] == 100
    assert json.loads(run(*arguments, "BLOSUM62", "--mode", "local").stdout)["q"] == 75
    assert "for aligners" in run(*arguments, "rna", "--mode", "local").stderr


def test_evaluate_takes_the_threshold(run):
    path = ROOT / "examples" / "references" / "fn3.fa"
    arguments = "evaluate", path, "--json", "--model", "protein", "--threshold"
    q = [json.loads(run(*arguments, x).stdout)["q"] for x in (0, 0.9, 1)]
    assert q[0] > q[1] > q[2] == 0
    assert "posterior decoder" in run(*arguments, 0.5, "--decoder", "best").stderr


def test_a_record_without_vectors_is_named_or_skipped(run, tmp_path):
    vectors = {"AAAAAA": np.eye(6), "AAAA": np.eye(6)[[0, 1, 4, 5]]}
    np.savez(archive := tmp_path / "vectors.npz", **vectors)
    references = pm.read_alignments(written(tmp_path, ">a\nAAAAAA\n>b\nAA--AA\n"))
    pm.Aligner("embedding", embedder=vectors).fit(references).save(model := tmp_path / "model")
    path = written(tmp_path, ">a\nAAAAAA\n>lost\nAAA\n>b\naaaa\n")
    arguments = "align", "--all", path, "--model", model, "--embeddings", archive, "--format", "tsv"
    assert "record lost has no vectors" in run(*arguments).stderr
    result = run(*arguments, "--skip-bad")
    assert [(row["first"], row["second"]) for row in table(result)] == [("a", "b")]
    assert "skipped" in result.stderr and "record lost" in result.stderr
