"""What `pymagic align` chooses to align."""

import gzip
import json
import subprocess

import numpy as np
import pytest
from Bio.Seq import reverse_complement

import pymagic as pm
from pymagic.cli import pairing

from ..conftest import ROOT
from ..samples import written

GLOBINS = ROOT / "examples" / "globins.fa"
QUERY, TARGET = "TAATGCCTGCAATCGGTCAAA", "TAATGCCTGCGGGAATCGGTCAAA"


def table(result):
    head, *rows = (line.split("\t") for line in result.stdout.splitlines())
    return [dict(zip(head, row, strict=True)) for row in rows]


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
    every = table(run(*arguments, "--mode", "local"))
    ranked = [sorted(every[k : k + 4], key=lambda x: -float(x["score"])) for k in range(0, 16, 4)]
    assert table(run(*arguments, "--top", 3)) == [row for rows in ranked for row in rows[:3]]


@pytest.mark.parametrize("mode", ["local", "global"])
def test_top_shows_the_score_that_it_ranks_by(run, tmp_path, mode):
    family = pm.read_alignments(ROOT / "examples" / "references" / "fn3.fa")[0].sequences[:30]
    targets = written(tmp_path, "".join(f">{k}\n{x}\n" for k, x in enumerate(family)), "t")
    options = "--top", 20, "--format", "tsv", *(["--mode", mode] if mode == "global" else [])
    rows = table(run("align", written(tmp_path, f">q\n{family[0]}\n"), targets, *options))
    (scores,) = pm.load("protein").with_mode(mode).score_matrix(family[:1], family)
    assert [int(row["second"]) for row in rows] == np.argsort(-scores)[:20].tolist()
    assert [float(row["score"]) for row in rows] == pytest.approx(np.sort(scores)[::-1][:20])


def test_top_finds_the_kinases_among_membrane_proteins(run, tmp_path, data):
    kinase = pm.read_alignments(ROOT / "examples" / "references" / "pkinase.fa")[0].sequences[0]
    proteins = pm.read_labels(data / "labeling" / "transmembrane" / "DeepTMHMM.3line")
    text = "".join(f">{x.name}\n{x.sequence}\n" for x in proteins)
    targets, query = written(tmp_path, text, "t"), written(tmp_path, f">q\n{kinase}\n")
    profile, hits = tmp_path / "hmm", tmp_path / "hits"
    for command in (
        ["hmmbuild", profile, ROOT / "examples" / "references" / "pkinase.fa"],
        ["hmmsearch", "--cpu", "1", "-E", "1e-10", "--tblout", hits, profile, targets],
    ):
        subprocess.run(command, check=True, capture_output=True)
    known = {x.split()[0] for x in hits.read_text().splitlines() if not x.startswith("#")}
    rows = table(run("align", query, targets, "--top", len(known), "--format", "tsv"))
    assert len(known & {row["second"] for row in rows}) >= 0.9 * len(known) > 40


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
