"""`fold` and `label` on the files that `align` takes, in parts, and past bad records."""

import gzip

import pytest

import pymagic as pm
from pymagic.cli import fold
from pymagic.core import text
from pymagic.io import labels

from ..conftest import ROOT
from ..samples import LETTERS, SEQUENCES, written


@pytest.fixture
def commands(tmp_path):
    model = pm.Labeler("window", radius=1, alphabet="ACGT").fit([("ACGTACGT", "xxyyxxyy")])
    model.save(tmp_path / "labeler")
    return {"fold": ["fold"], "label": ["label", "--model", tmp_path / "labeler"]}


@pytest.mark.parametrize("task", ["fold", "label"])
@pytest.mark.parametrize("form", ["fastq", "genbank"])
def test_compressed_fastq_and_genbank(run, tmp_path, commands, task, form):
    path = written(tmp_path, gzip.compress(SEQUENCES[form].encode()))
    lines = run(*commands[task], path).stdout.splitlines()
    assert [line.split()[0] for line in lines[::3]] == [">one", ">two"]
    assert tuple(lines[1::3]) == LETTERS


@pytest.mark.parametrize("task", ["fold", "label"])
def test_a_bad_record_is_named_in_any_part_or_skipped(run, tmp_path, commands, monkeypatch, task):
    good = [f">s{k}\n{'GGGAAACCC' + 'A' * k}\n" for k in range(30)]
    expected = run(*commands[task], written(tmp_path, "".join(good))).stdout
    monkeypatch.setattr(text, "_CHUNK", 64)
    monkeypatch.setattr(labels, "PART", 100)
    monkeypatch.setattr(fold, "BATCH", 4)
    path = written(tmp_path, "".join([*good[:21], ">bad\nGG!A\n", *good[21:]]))
    stopped, skipped = run(*commands[task], path), run(*commands[task], path, "--skip-bad")
    assert (stopped.returncode, skipped.returncode, skipped.stdout) == (2, 0, expected)
    for result in (stopped, skipped):
        assert all(x in result.stderr for x in ("file.txt: line 43", "'bad'", "position 3"))


def test_an_impossible_constraint_is_skipped(run, tmp_path):
    path = written(tmp_path, ">a\nGGGAAACCC\n.........\n>b\nAAAAAAAAA\n|........\n>c\nGGGAAACCC\n")
    result = run("fold", path, "-C", "--skip-bad")
    assert result.stdout.splitlines()[::3] == [">a", ">c"]
    assert "line 4, record 2 'b': no structure" in result.stderr


@pytest.mark.parametrize(("name", "suffix"), [("topology.3line", "3line"), ("trna.dbn", "dbn")])
def test_split_keeps_labels_and_structures(run, tmp_path, name, suffix):
    read = pm.read_labels if suffix == "3line" else pm.read_structures
    options = ["--identity", 90, *["--by-sequence"] * (suffix == "dbn")]
    assert run("split", ROOT / "examples" / name, "-o", tmp_path, *options).returncode == 0
    back = read([tmp_path / f"train.{suffix}", tmp_path / f"test.{suffix}"])
    assert sorted(map(str, back)) == sorted(map(str, read(ROOT / "examples" / name)))


def test_fine_tuning_starts_from_the_model_and_keeps_its_kind(run, tmp_path):
    start = pm.Aligner("affine")
    start.weights = {"match": 3, "mismatch": -1, "open": -7, "extend": -2}
    start.save(tmp_path / "start")
    arguments = "train", "align", written(tmp_path, ">a\nAC-D\n>b\nACED\n"), "-o", tmp_path / "m"
    run(*arguments, "--from", tmp_path / "start", "--method", "likelihood", "--l2", 1e8)
    assert pm.load(tmp_path / "m").weights == pytest.approx(start.weights, abs=1e-3)
    refused = run(*arguments, "--from", tmp_path / "start", "--kind", "simple")
    assert "--kind describes a new model" in refused.stderr


@pytest.mark.parametrize("task", ["align", "fold", "label"])
@pytest.mark.parametrize("odd", ["CCAGACUIGCAAPCUGG", "??AGACUGGCAAUCUGG"])
def test_modified_and_unknown_bases_pass_every_command(run, tmp_path, commands, task, odd):
    command = commands.get(task, ["align", "--model", "NUC.4.4", "--format", "fasta"])
    result = run(*command, written(tmp_path, f">a\n{odd}\n>b\nCCAGACUGGCAAUCUGG\n"))
    assert odd in result.stdout.splitlines()


@pytest.mark.parametrize("odd", ["MSEKLVWAGTRDHYQNPLFEAIC.", "???KLVWAGTRDHYQNPLFEAIC"])
def test_a_stop_and_unknown_residues_pass_align_and_label(run, tmp_path, odd):
    plain = "MSEKLVWAGTRDHYQNPLFEAIC"
    pm.Labeler("window", radius=1).fit([(plain, "x" * 11 + "y" * 12)]).save(tmp_path / "m")
    path = written(tmp_path, f">a\n{odd}\n>b\n{plain}\n")
    assert run("align", path).returncode == 0
    assert run("label", "--model", tmp_path / "m", path).stdout.splitlines()[1] == odd
