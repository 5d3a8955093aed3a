"""The command in a process of its own: limits, full disks, closed pipes and signals."""

import gzip
import os
import resource
import signal
import subprocess
import sys
import time
import zipfile

import numpy as np
import pytest

from ..conftest import ROOT
from ..samples import written

GLOBINS = ROOT / "examples" / "globins.fa"
ALIGN = [sys.executable, "-m", "pymagic", "align", "--threads", "1", "--model", "BLOSUM62"]
SANITIZED = "asan" in os.environ.get("LD_PRELOAD", "")


def limited(kind, size):
    return lambda: resource.setrlimit(kind, (size, size))


def huge_record(folder):
    """Five billion letters, in a few megabytes."""
    line = gzip.compress(b"ACDEFGHIKL" * 500_000)
    return [written(folder, gzip.compress(b">a\n") + line * 1000), GLOBINS]


def huge_pair(folder):
    return [written(folder, f">a\n{'W' * 900_000}\n>b\n{'W' * 900_000}\n")]


def huge_model(folder):
    """Its array claims 80 GB."""
    with zipfile.ZipFile(folder / "m", "w") as archive:
        archive.writestr("model.json", '{"pymagic_format": 1}')
        with archive.open("weights.npy", "w") as member:
            header = {"descr": "<f8", "fortran_order": False, "shape": (10**10,)}
            np.lib.format.write_array_header_1_0(member, header)
    return [GLOBINS, "--model", folder / "m"]


@pytest.mark.skipif(SANITIZED or sys.platform != "linux", reason="needs a cap on address space")
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (huge_record, "past the limit of 20,000,000 characters"),
        (huge_pair, "a and b: 900,000 by 900,000"),
        (huge_model, "damaged"),
        (lambda folder: ["/dev/zero"], "not UTF-8"),
        (lambda folder: [GLOBINS, "--model", "/dev/zero"], "regular file"),
    ],
)
def test_a_refusal_needs_little_memory(tmp_path, arguments, message):
    cap = limited(resource.RLIMIT_AS, 2 << 30)
    given = arguments(tmp_path)
    command = [*ALIGN[: -2 if "--model" in given else None], *given]
    result = subprocess.run(command, capture_output=True, preexec_fn=cap)
    assert (result.returncode, result.stderr.count(b"\n")) == (2, 1)
    assert message in result.stderr.decode()


def test_a_full_disk_keeps_the_old_file(tmp_path):
    out = written(tmp_path, "old")
    cap = limited(resource.RLIMIT_FSIZE, 500)
    result = subprocess.run(
        [*ALIGN, "--all", GLOBINS, "-o", out], capture_output=True, preexec_fn=cap
    )
    assert (result.returncode, result.stderr.decode()) == (
        1,
        f"pymagic: error: {out}: File too large\n",
    )
    assert (list(tmp_path.iterdir()), out.read_text()) == ([out], "old")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_disk_behind_standard_output_gets_one_line():
    with open("/dev/full", "w") as full:
        result = subprocess.run([*ALIGN, "--all", GLOBINS], stdout=full, stderr=subprocess.PIPE)
    assert (result.returncode, result.stderr) == (1, b"pymagic: error: No space left on device\n")


def test_a_closed_pipe_ends_silently(tmp_path):
    path = written(tmp_path, ">a\nMKVLA\n" * 40_000)
    with subprocess.Popen(
        [*ALIGN, "--pairs", path], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        assert process.stdout.readline().startswith(b"# a and a")
        process.stdout.close()
        assert process.stderr.read() == b""


def test_dev_stdout_is_appended_to(tmp_path):
    log = written(tmp_path, "old\n")
    with open(log, "a") as stream:
        subprocess.run([*ALIGN, "--all", GLOBINS, "-o", "/dev/stdout"], stdout=stream, check=True)
    assert log.read_text().startswith("old\n# HBA_HUMAN")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_a_kernel_and_leaves_no_file(tmp_path, number):
    """These ten pairs would take minutes."""
    path = written(tmp_path, f">a\n{'MKVLAW' * 16_000}\n" * 20)
    with subprocess.Popen(
        [*ALIGN, "--pairs", path, "-o", tmp_path / "out"],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while len(list(tmp_path.iterdir())) < 2 and process.poll() is None:
            time.sleep(0.02)
        time.sleep(0.3)
        process.send_signal(number)
        assert process.stderr.read().strip() == b"pymagic: interrupted"
    assert (process.returncode, list(tmp_path.iterdir())) == (128 + number, [path])


@pytest.mark.parametrize(
    "arguments",
    [
        ["align", "--all", "in/x.fa"],
        ["train", "align", "in"],
        ["export", "--to", "emboss", "in/x.fa"],
        ["plot", "posterior", "in/x.fa"],
        ["split", "--nonredundant", "link"],
    ],
)
def test_no_command_writes_over_its_input(run, tmp_path, monkeypatch, arguments):
    monkeypatch.chdir(tmp_path)
    path = written(tmp_path, GLOBINS.read_text(), "in/x.fa")
    (tmp_path / "link").symlink_to(path)
    assert "is also an input" in run(*arguments, "-o", path).stderr
    assert path.read_text() == GLOBINS.read_text()
