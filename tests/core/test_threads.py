"""The threads that batches share, in the ways that a program may use them."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from pymagic.core import parallel
from pymagic.optim import history

from ..conftest import ROOT


def output_of(program):
    command = [sys.executable, "-c", f"from pymagic.core.parallel import thread_map\n{program}"]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=60)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


@pytest.mark.parametrize("before", ["", "thread_map(abs, [1, 2], 2)"])
def test_a_thread_may_outlive_the_main_one(before):
    program = f"""{before}
from threading import Thread, main_thread
Thread(target=lambda: main_thread().join() or print(thread_map(abs, [-1, -2], 2))).start()"""
    assert output_of(program) == "[1, 2]\n"


def test_many_short_batches_leave_few_threads():
    program = """import os, threading
for _ in range(3000):
    thread_map(abs, [1, 2], 2)
print(threading.active_count() <= 2 * os.cpu_count())"""
    assert output_of(program) == "True\n"


def test_a_forked_process_has_threads_of_its_own():
    program = """import os, threading, warnings
warnings.simplefilter("ignore", DeprecationWarning)
def meet():
    barrier = threading.Barrier(3)
    return sorted(thread_map(barrier.wait, [20] * 3, 3))
meet()
print(meet()) if not os.fork() else os.wait()"""
    assert output_of(program) == "[0, 1, 2]\n"


def test_ctrl_c_while_threads_start_stops_the_batch(monkeypatch):
    submit, started, done = ThreadPoolExecutor.submit, [], []

    def only_once(pool, work):
        if started:
            raise KeyboardInterrupt
        started.append(submit(pool, work))
        return started[0]

    monkeypatch.setattr(ThreadPoolExecutor, "submit", only_once)
    with pytest.raises(KeyboardInterrupt):
        parallel.thread_map(lambda job: done.append(time.sleep(0.01)), range(200), 3)
    assert started[0].done()
    assert len(done) < 200


@pytest.mark.parametrize("size", [1000, 100_001, 300_007])
def test_the_products_of_long_histories_are_right_on_any_threads(size):
    rows = np.random.default_rng(0).standard_t(3, (4, size)).astype(np.float32)
    found = [history._products(rows[:3], rows[3] + rows[0], threads) for threads in (1, 2, 3)]
    exact = rows[:3].astype(float) @ (rows[3] + rows[0])
    assert found[0] == pytest.approx(exact, abs=2e-6 * exact[0])
    assert found[0].tobytes() == found[1].tobytes() == found[2].tobytes()


def test_ctrl_c_as_a_thread_starts_neither_hangs_the_exit_nor_spoils_the_pool():
    program = """
import threading
start = threading.Thread.start
def interrupted(thread):
    start(thread)
    raise KeyboardInterrupt
threading.Thread.start = interrupted
try:
    thread_map(abs, [1, 2], 2)
except KeyboardInterrupt:
    threading.Thread.start = start
    both = threading.Barrier(2, timeout=20)
    print(sorted(thread_map(lambda _: both.wait(), [1, 2], 2)))
"""
    assert output_of(program) == "[0, 1]\n"


def test_the_default_thread_count_follows_python_cpu_count(monkeypatch):
    monkeypatch.setenv("PYTHON_CPU_COUNT", "5")
    assert (
        output_of("from pymagic.core import parallel; print(parallel.thread_count(None))") == "5\n"
    )


def test_overlapping_fits_limit_blas_until_the_last_ends(monkeypatch):
    """The first fit ends first, on a thread that lives on."""
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "2")
    program = """
import threading, pymagic as pm, scipy.linalg, threadpoolctl
from pymagic.learn import generative

def blas():
    return [x["num_threads"] for x in threadpoolctl.threadpool_info() if x["user_api"] == "blas"]

def fit():
    pm.Labeler("hmm").fit([("AB", "xy")], "generative")

def learn(space, report, learn=generative.learn):
    if threading.current_thread() is second:
        started.set(), ended.wait()
    else:
        second.start(), started.wait()
    return learn(space, report)

second, started, ended = threading.Thread(target=fit), threading.Event(), threading.Event()
generative.learn, before = learn, blas()
fit()
during = blas()
ended.set(), second.join()
print(set(during) <= {1}, blas() == before)
"""
    assert output_of(program) == "True True\n"
