"""Training and prediction on a Dask cluster of real processes, which listen on loopback alone."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import threading
from itertools import pairwise

import numpy as np
import pytest

import pymagic as pm

from ..conftest import ROOT
from ..fits import EXAMPLES, FITS, examples, fit, vectors

distributed = pytest.importorskip("distributed")
from pymagic.remote import connected, workers  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore::pymagic.InputWarning")

# Sums differ in their last bits, which single precision inside an optimiser magnifies.
TOLERANCE = 1e-3


def local_cluster(count):
    quiet = {"dashboard_address": None, "silence_logs": 100}
    quiet["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0", "dashboard": False}
    return distributed.LocalCluster(
        n_workers=count, threads_per_worker=1, host="127.0.0.1", **quiet
    )


@pytest.fixture(scope="module")
def client():
    with local_cluster(2) as cluster, distributed.Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture
def traffic(client, monkeypatch):
    """List the bytes of each message for the workers, and of each answer."""
    sent, answered, pack, gather = [], [], workers._packed, workers.Workers._gather

    def noted(log, messages):
        log.extend(map(len, messages))
        return messages

    client.wait_for_workers(2)
    monkeypatch.setattr(workers, "_packed", lambda x: noted(sent, [pack(x)])[0])
    monkeypatch.setattr(workers.Workers, "_gather", lambda *x: noted(answered, gather(*x)))
    return sent, answered


def same_weights(found, expected, tolerance=TOLERANCE):
    assert list(found.weights) == list(expected.weights)
    scale = np.abs(expected._theta[expected._theta > -1e9]).max()
    np.testing.assert_allclose(found._theta, expected._theta, rtol=0, atol=tolerance * scale)


def sequences():
    return [row.replace("-", "").replace(".", "") for row, _ in examples("pairs")[:7]]


def paths(alignments):
    return [(x.coordinates.tolist(), x.score, x.sequences, x.confidence) for x in alignments]


@pytest.mark.parametrize("name", [name for name in FITS if name != "perceptron"])
def test_every_method_learns_what_it_does_here(name, client, traffic):
    tolerance = 1e-6 if "epochs" in FITS[name][2] else TOLERANCE  # minibatches have no such parts
    same_weights(fit(name, scheduler=client), fit(name), tolerance)
    assert len(traffic[1]) >= 2


def test_methods_that_cannot_be_shared_say_why(client):
    with pytest.raises(pm.InputError, match="after each example"):
        fit("perceptron", scheduler=client)
    with pytest.raises(pm.InputError, match="leave out `samples`"):
        fit("soda", samples=10, scheduler=client)


def test_examples_travel_once_and_steps_do_not_grow_with_them(client, traffic):
    largest, (sent, answered) = [], traffic
    for copies in (1, 100):
        sent.clear(), answered.clear()
        model = pm.Labeler("hmm")
        model.fit(examples("residues") * copies, "maxent", tolerance=0.01, scheduler=client)
        largest.append((sent[0], max(sent[1:]), max(x for x in answered if x < 3000)))
        assert sum(x > 3000 for x in answered) <= 4  # blocks of the covariance, to scale steps
    (few, *steps), (many, *later) = largest
    assert many > 30 * few
    assert np.allclose(steps, later, atol=20)
    assert max(later) < 8 * len(model.weights) * 2 + 800


def test_batches_equal_the_local_ones(client):
    proteins, rnas = sequences(), examples("rna")
    pairs = list(pairwise(proteins))
    for aligner in (pm.load("protein"), fit("likelihood-vectors")):
        assert paths(aligner.align_many(pairs, scheduler=client)) == paths(
            aligner.align_many(pairs)
        )
    for sides in ((proteins, proteins[:2]), (proteins[:2], proteins)):
        found = aligner.score_matrix(*sides, scheduler=client)
        assert found.tolist() == aligner.score_matrix(*sides).tolist()
    folder = pm.load("rna")
    options = {"constraints": [None] * 3 + ["x" * len(rnas[3].sequence)], "max_span": 30}
    assert folder.fold_many(rnas, scheduler=client, **options) == folder.fold_many(rnas, **options)
    labeler, words = fit("likelihood-wide"), examples("words")
    found, expected = labeler.label_many(words, scheduler=client), labeler.label_many(words)
    assert [(x, x.score, x.segments) for x in found] == [(x, x.score, x.segments) for x in expected]
    found, expected = labeler.posterior_many(words, scheduler=client), labeler.posterior_many(words)
    assert [x.tolist() for x in found] == [x.tolist() for x in expected]
    assert labeler.label_many([], scheduler=client) == []


def test_bad_input_on_a_worker_is_named_as_it_is_here(client):
    for call, items in [
        (pm.load("BLOSUM62").align_many, [("MKV", "MKV")] * 5 + [("MKV", "M1V")]),
        (pm.load("rna").fold_many, ["GGGAAACCC"] * 5 + ["GGGAA!CCC"]),
        (fit("em").label_many, ["MKV"] * 5 + [3]),
    ]:
        with pytest.raises(pm.InputError, match=" 6") as here:
            call(items)
        with pytest.raises(pm.InputError) as there:
            call(items, scheduler=client)
        assert str(there.value) == str(here.value)
    aligner, lock = fit("likelihood-vectors"), threading.Lock()
    aligner.embedder = lambda texts: lock and vectors(texts)
    with pytest.raises(pm.InputError, match="cannot be sent to workers"):
        aligner.align_many([("MKV", "MKV")], scheduler=client)


def test_the_commands_stream_in_order_and_send_the_model_once(
    client, traffic, run, tmp_path, monkeypatch
):
    monkeypatch.setattr("pymagic.cli.pairing.BATCH_LETTERS", 2000)
    monkeypatch.setattr("pymagic.cli.fold.BATCH", 15)
    remote, model = ["--scheduler", client.scheduler.address], tmp_path / "model"
    words, globins = EXAMPLES / "entities.conll", EXAMPLES / "globins.fa"
    more = ["--tolerance", 0.01, "--checkpoint", tmp_path / "progress"]
    assert run("train", "label", words, "-o", model, *more, *remote).returncode == 0
    same_weights(pm.load(model), fit("likelihood-wide", tolerance=0.01))
    for command in (
        ["align", globins, globins, "--top", 4, "--format", "tsv"],
        ["fold", EXAMPLES / "trna.dbn"],
        ["label", "--model", model, words, words, "--format", "tsv"],
    ):
        expected = run(*command)
        traffic[0].clear(), traffic[1].clear()
        found = run(*command, *remote)
        assert (found.returncode, found.stdout, found.stderr) == (0, expected.stdout, "")
        assert len(traffic[0]) - 1 == len(traffic[1]) > 2


def test_a_stream_of_batches_leaves_nothing_behind(client):
    with connected(client.scheduler.address) as remote:
        for _ in range(3):
            pm.load("BLOSUM62").align_many([("MKV", "MKL")] * 4, scheduler=remote)
        assert not remote._client.scheduler_comm.recent_message_log
        remote._client.nthreads()  # by which time its loop has let go of the jobs
        assert len(remote._client.futures) <= 3  # the model, and a copy for each worker


@pytest.mark.parametrize("fault", ["has pymagic 0.0.1", "cannot import pymagic"])
def test_a_worker_without_this_pymagic_is_named(fault, client, run):
    def swap(version):
        sys.modules.setdefault("kept", __import__("pymagic") if version != "back" else None)
        module = version and type("Other", (), {"__version__": version})
        sys.modules["pymagic"] = sys.modules.pop("kept") if version == "back" else module

    worker = max(client.nthreads())
    client.run(swap, "0.0.1" if "has" in fault else None, workers=[worker])
    try:
        result = run("fold", EXAMPLES / "trna.dbn", "--scheduler", client.scheduler.address)
    finally:
        client.run(swap, "back", workers=[worker])
    advice = f"install pymagic {pm.__version__} on every worker"
    line = f"pymagic: error: the Dask worker at {worker} {fault}; {advice}\n"
    assert (result.returncode, result.stdout, result.stderr) == (1, "", line)


@pytest.mark.parametrize("during", ["fit", "batch"])
def test_a_killed_worker_changes_nothing(during, client, monkeypatch):
    client.wait_for_workers(2)
    address, victim = min(client.run(os.getpid).items())
    send, gather, trips = client.map, workers.Workers._gather, [-6 if during == "fit" else -1]

    def freeze(*arguments, **options):  # so that its job is surely unfinished
        trips[0] += 1
        if not trips[0]:
            assert address in options["workers"]
            os.kill(victim, signal.SIGSTOP)
        return send(*arguments, **options)

    def kill(self, futures):
        if not trips[0]:
            # The other job may hang too, if the model has to come from the frozen worker.
            with contextlib.suppress(TimeoutError):
                distributed.wait(futures[1:], timeout=0.5)
            unfinished = not futures[0].done()
            os.kill(victim, signal.SIGKILL)
            assert unfinished
        return gather(self, futures)

    monkeypatch.setattr(client, "map", freeze)
    monkeypatch.setattr(workers.Workers, "_gather", kill)
    if during == "fit":
        same_weights(fit("soda", scheduler=client), fit("soda"))
    else:
        folder, rnas = pm.load("rna"), examples("rna")
        assert folder.fold_many(rnas, scheduler=client) == folder.fold_many(rnas)
    assert address not in client.nthreads()


def test_a_scheduler_that_is_absent_empty_or_lost(run, tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 0.3)
    monkeypatch.setattr(workers, "IDLE_SECONDS", 0.2)
    with socket.socket() as closed:  # bound, and so ours, but not listening
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        result = run("fold", EXAMPLES / "trna.dbn", "--scheduler", address, "-o", tmp_path / "out")
    line = f"pymagic: error: no Dask scheduler answered at {address} within 0.3 seconds\n"
    assert (result.returncode, result.stderr, [*tmp_path.iterdir()]) == (1, line, [])
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 2)
    with local_cluster(0) as cluster, connected(cluster.scheduler_address) as remote:
        with pytest.raises(pm.ClusterError, match="has had no worker"):
            fit("em", scheduler=remote)
        cluster.close()
        with pytest.raises(pm.ClusterError, match="lost the Dask scheduler"):
            fit("em", scheduler=remote)
    for wrong in ("", 8786, "nonsense://x"):
        with pytest.raises(pm.InputError, match="address"):
            fit("em", scheduler=wrong)


def test_dask_is_needed_only_for_a_scheduler():
    program = (
        "import sys; sys.modules.update(dask=None, distributed=None, cloudpickle=None)\n"
        "import pymagic as pm, pymagic.cli.align, pymagic.cli.label\n"
        "pm.load('rna').fold_many(['GGGAAACCC'])\n"
        "pymagic.cli.main(['fold', 'examples/trna.dbn', '--scheduler', 'unused'])"
    )
    result = subprocess.run([sys.executable, "-c", program], cwd=ROOT, capture_output=True)
    line = b'pymagic: error: a scheduler needs Dask: run pip install "dask[distributed]"\n'
    assert (result.returncode, result.stderr) == (1, line)
