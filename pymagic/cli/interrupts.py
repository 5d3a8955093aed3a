"""End the command within a second of Ctrl-C or a termination signal, whatever it is doing."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from pymagic.core.files import discard_unfinished

GRACE_SECONDS = 0.3


@contextmanager
def stopping_promptly() -> Iterator[None]:
    """Watch for signals from a second thread.

    Python runs its handlers only between kernel calls, and one call on a long input can take
    many seconds. The kernels drop the GIL, so the watcher can remove unfinished files and exit.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    finished = threading.Event()
    terminating = [
        x for x in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(x) == signal.SIG_DFL
    ]

    def watch() -> None:
        while byte := os.read(reading, 1):
            interrupted = byte[0] == signal.SIGINT and not finished.wait(GRACE_SECONDS)
            if interrupted or byte[0] in terminating:
                discard_unfinished()
                os.write(2, b"pymagic: interrupted\n")
                os._exit(128 + byte[0])

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    before = signal.set_wakeup_fd(writing)
    for number in terminating:
        signal.signal(number, lambda *_: None)
    try:
        yield
    finally:
        finished.set()
        for number in terminating:
            signal.signal(number, signal.SIG_DFL)
        signal.set_wakeup_fd(before)
        os.close(writing)
        watcher.join()
        os.close(reading)
