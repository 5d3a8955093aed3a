"""Slips at the shell that would lose a file, or quietly do something else."""

import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest

import pymagic as pm

from ..conftest import ROOT
from ..samples import written

EXAMPLES = ROOT / "examples"


def test_a_model_is_not_saved_over_another_kind_of_file(run, tmp_path):
    files = sorted(shutil.copytree(EXAMPLES / "references", tmp_path / "refs").iterdir())
    np.savez(archive := tmp_path / "vectors.npz", A=np.eye(2))
    before = files[0].read_bytes(), archive.read_bytes()
    result = run("train", "align", "-o", *files)
    assert (result.returncode, "is not a pymagic model" in result.stderr) == (2, True)
    for path in (files[0], archive):
        with pytest.raises(pm.InputError, match="is not a pymagic model"):
            pm.load("BLOSUM62").save(path)
    assert (files[0].read_bytes(), archive.read_bytes()) == before


def test_a_model_replaces_an_empty_file_and_a_model_even_if_cut(tmp_path):
    path = written(tmp_path, "")
    for name in ("BLOSUM62", "PAM250", "PAM30"):
        pm.load(name).save(path)
        assert pm.load(path).weights == pm.load(name).weights
        path.write_bytes(path.read_bytes()[: 200 if name == "PAM250" else None])


@pytest.mark.parametrize(
    "command",
    [
        "fold rna -o rna/new.dbn",
        "fold link -o rna/deep/../new.dbn",
        "evaluate --model rna rna -o rna/scores.txt",
        "train fold rna -o rna/new.model",
        "train fold rna -o new.model --checkpoint rna/progress",
        "split rna -o rna/parts",
    ],
)
def test_no_new_file_goes_into_an_input_folder(run, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    path = written(tmp_path, ">a\nGGGAAACCC\n(((...)))\n", "rna/a.dbn")
    (tmp_path / "link").symlink_to("rna")
    result = run(*command.split())
    assert (result.returncode, "is in the folder" in result.stderr) == (2, True)
    assert list(path.parent.iterdir()) == [path]


def test_an_input_that_a_folder_links_to_is_kept(run, tmp_path):
    path = written(tmp_path, text := ">a\nGGGAAACCC\n")
    (tmp_path / "links").mkdir()
    (tmp_path / "links" / "a.fa").symlink_to(path)
    result = run("fold", tmp_path / "links", "-o", path)
    assert (result.returncode, path.read_text()) == (2, text)


def test_a_folder_that_is_named_as_the_model_is_no_input(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    out = written(tmp_path, "old", "rna/out.dbn")
    run("fold", written(tmp_path, ">a\nGGGAAACCC\n"), "--model", "rna", "-o", out)
    assert out.read_text().startswith(">a")


@pytest.mark.parametrize("command", ["fold", "align --pairs", "label --model labeler"])
def test_skipping_everything_fails_and_keeps_the_old_output(run, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    pm.Labeler("window", radius=1).fit([("ACGTACGT", "xxyyxxyy")]).save("labeler")
    path, out = written(tmp_path, ">a\nGG!A\n>b\nGG!C\n"), written(tmp_path, "old", "out")
    result = run(*command.split(), path, "--skip-bad", "-o", out)
    assert (result.returncode, out.read_text()) == (2, "old")
    assert "nothing is left" in result.stderr


@pytest.mark.parametrize(
    "command", ["align x", "fold x", "label x", "info", "export --to emboss", "plot dotplot x -o -"]
)
def test_a_second_model_is_refused(run, command):
    result = run(*command.split(), "--model", "a", "--model=b")
    assert (result.returncode, result.stderr) == (2, "pymagic: error: give --model once\n")


def test_sigterm_during_training_leaks_nothing(tmp_path):
    command = [sys.executable, "-m", "pymagic", "train", "fold", EXAMPLES / "trna.dbn"]
    with subprocess.Popen([*command, "-o", tmp_path / "m"], stderr=subprocess.PIPE) as process:
        shown = b""
        while b"likelihood" not in shown and process.poll() is None:
            shown += process.stderr.read(1)
        process.send_signal(signal.SIGTERM)
        assert process.stderr.read().endswith(b"pymagic: interrupted\n")
    assert (process.returncode, list(tmp_path.iterdir())) == (143, [])


def test_a_command_imports_no_other_task():
    program = (
        "import atexit, sys; from pymagic.cli import main\n"
        "atexit.register(lambda: print(*sys.modules, file=sys.stderr))\n"
        "main(['align', '--pairs', 'examples/globins.fa'])"
    )
    result = subprocess.run([sys.executable, "-c", program], cwd=ROOT, capture_output=True)
    loaded = set(result.stderr.decode().split())
    assert "pymagic.cli.align" in loaded
    assert not loaded & {"pymagic.cli.fold", "pymagic.rna.model", "pymagic.label.model", "scipy"}
