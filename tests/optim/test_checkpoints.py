"""A fit that is stopped at any step resumes to the very same model."""

import pickle
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import pymagic as pm
from pymagic import learn
from pymagic.optim.checkpoint import Checkpoint

from ..conftest import ROOT
from ..fits import EXAMPLES, FITS, examples, fit, vectors

pytestmark = pytest.mark.filterwarnings("ignore::pymagic.InputWarning")


def test_every_method_has_a_fit():
    assert {name.partition("-")[0] for name in FITS} == set(learn.methods())


@pytest.fixture
def stop(monkeypatch):
    """Count the steps, and once they reach one of `stop.at`, save and interrupt."""

    def advance(checkpoint):
        advance.steps += 1
        checkpoint._unsaved = True
        if advance.steps in advance.at:
            checkpoint.save()
            raise KeyboardInterrupt

    advance.steps, advance.at = 0, ()
    monkeypatch.setattr(Checkpoint, "advance", advance)
    return advance


@pytest.mark.parametrize("name", FITS)
def test_resuming_repeats_no_step_and_changes_no_bit(name, stop, tmp_path):
    plain = fit(name)
    fit(name, checkpoint=tmp_path / "whole")
    total, stop.steps = stop.steps, 0
    assert total or name == "generative"
    stop.at = {1, total // 2, total - 1, total} & set(range(1, total + 1))
    for _ in stop.at:
        with pytest.raises(KeyboardInterrupt):
            fit(name, checkpoint=tmp_path / "stopped")
    for finished in ("stopped", "whole"):
        resumed = fit(name, checkpoint=tmp_path / finished, threads=2)
        assert resumed._theta.tobytes() == plain._theta.tobytes()
        assert (resumed.training, stop.steps) == (plain.training, total)


def test_the_command_resumes_after_a_kill(run, stop, tmp_path):
    saved, output = tmp_path / "progress", tmp_path / "resumed"
    words = ["train", "label", EXAMPLES / "entities.conll", "--method", "margin", "--epochs", 1500]
    command = [sys.executable, "-m", "pymagic", *words, "--checkpoint", saved, "-o", output]
    with subprocess.Popen([*map(str, command), "-q"], cwd=ROOT) as process:
        while not saved.exists() and process.poll() is None:
            time.sleep(0.002)
        process.kill()
    assert (process.returncode, output.exists()) == (-signal.SIGKILL, False)
    assert run(*command[3:]).returncode == run(*words, "-o", tmp_path / "plain").returncode == 0
    assert 0 < stop.steps < 1500
    assert output.read_bytes() == (tmp_path / "plain").read_bytes()


@pytest.mark.parametrize(
    ("model", "data", "changed"),
    [
        (lambda: pm.Aligner("affine"), "pairs", lambda x: (x[0].replace("V", "I"), x[1])),
        (lambda: pm.Folder("g6"), "rna", lambda x: (x.sequence, "." * len(x.sequence))),
        (lambda: pm.Labeler("hmm"), "residues", lambda x: (x[0][::-1], x[1])),
    ],
)
def test_another_fit_is_refused_and_leaves_the_file(model, data, changed, tmp_path):
    path, (first, *rest) = tmp_path / "progress", examples(data)
    model().fit([first, *rest], checkpoint=path, l2=2)
    model().fit([first, *rest], checkpoint=path, l2=2.0, iterations=None)
    before, other = path.read_bytes(), type(model())()
    for who, given, options in [
        (model(), [changed(first), *rest], {}),
        (model(), [*rest, first], {}),
        (other, [first, *rest], {}),
        (model(), [first, *rest], {"l2": 3}),
        (model(), [first, *rest], {"method": "zscore"}),
        (model(), [first, *rest], {"prior": model().fit(rest, "zscore").weights}),
    ]:
        with pytest.raises(pm.InputError, match="checkpoint of other examples, options"):
            who.fit(given, checkpoint=path, **{"l2": 2} | options)
    assert path.read_bytes() == before


def test_a_file_that_is_no_checkpoint_is_neither_run_nor_replaced(tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    path = tmp_path / "progress.npz"
    path.touch()  # as mktemp leaves it
    fit("em", checkpoint=path).save(tmp_path / "model")
    good = path.read_bytes()
    np.savez(path, pymagic_checkpoint=np.array([Trap()]))
    flipped = good[:300] + bytes([good[300] ^ 1]) + good[301:]
    model = (tmp_path / "model").read_bytes()
    for content in (path.read_bytes(), pickle.dumps(Trap()), good[:-30], flipped, model, b">a\n"):
        path.write_bytes(content)
        with pytest.raises(pm.InputError, match="not a pymagic checkpoint"):
            fit("em", checkpoint=path)
        assert path.read_bytes() == content
    assert not (tmp_path / "ran").exists()


def test_a_failed_save_leaves_the_one_before(stop, tmp_path, monkeypatch):
    def full(stream, **_):
        stream.write(b"PK")
        raise OSError(28, "No space left on device")

    path, stop.at = tmp_path / "progress", {2}
    with pytest.raises(KeyboardInterrupt):
        fit("memm", checkpoint=path)
    before = path.read_bytes()
    monkeypatch.setattr(np, "savez", full)
    with pytest.raises(OSError, match="No space"):
        fit("memm", checkpoint=path)
    assert ([*tmp_path.iterdir()], path.read_bytes()) == ([path], before)


def test_saved_answers_are_not_replayed_at_other_weights(tmp_path):
    def evaluator(offset):
        saved = Checkpoint(tmp_path / "progress", [])
        return learn.Report(None, saved).replaying(lambda x: (x.sum() + offset, x))

    evaluator(0)(np.ones(2))
    assert [evaluator(10)(np.full(2, x))[0] for x in (1.0, 2.0)] == [2, 14]


def test_uses_that_cannot_work_are_refused(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path, train = tmp_path / "file", ["train", "label", EXAMPLES / "entities.conll"]
    for more, message in [
        (["--checkpoint", path], "a file each"),
        (["--checkpoint", tmp_path], "is a folder"),
        (["--checkpoint", "-"], "not a pipe"),
        (["--checkpoint", tmp_path / "other", "--folds", 2], "for a single fit"),
    ]:
        result = run(*train, "-o", path, *more)
        assert (result.returncode, message in result.stderr) == (2, True)
    assert not [*tmp_path.iterdir()]


def test_other_vectors_are_another_fit(tmp_path):
    """Reversed vectors have the same mean and spread, which is all that the model keeps."""

    def train(order):
        model = pm.Aligner(
            "embedding", embedder=lambda xs: [v.round()[::order] for v in vectors(xs)]
        )
        return model.fit(examples("pairs")[:3], epochs=1, checkpoint=tmp_path / "progress")

    assert train(1).weights == train(1).weights
    with pytest.raises(pm.InputError, match="checkpoint of other examples"):
        train(-1)


def test_rules_in_another_order_are_the_same_fit(tmp_path):
    """A set of them comes in another order in each process."""
    rules, path = [("i", "o"), ("o", "i")], tmp_path / "progress"
    first, second = (
        pm.Labeler("hmm", forbid=x).fit(examples("residues"), checkpoint=path)
        for x in (rules, rules[::-1])
    )
    assert first.weights == second.weights
