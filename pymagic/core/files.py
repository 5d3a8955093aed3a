"""Output files that appear whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from pymagic.core.errors import InputError

_unfinished: set[str] = set()


def check_writable(path: str | os.PathLike[str]) -> None:
    """Refuse an output path now, rather than after the work is done."""
    folder = os.path.dirname(os.path.realpath(path))
    if os.path.isdir(path) or not os.path.basename(path):
        raise InputError(f"{os.fspath(path) or '.'}: is a folder; name a file to write")
    if not os.path.exists(path) and not os.path.isdir(folder):
        raise InputError(f"{path}: its folder does not exist")
    if not os.access(path if os.path.exists(path) else folder, os.W_OK):
        raise InputError(f"{path}: permission denied")


def _is_stream(path: str | os.PathLike[str]) -> bool:
    """Whether this is a pipe, a device or an open descriptor, which a rename cannot replace."""
    if os.path.abspath(path).startswith(("/dev/fd/", "/dev/stdout", "/dev/stderr")):
        return True
    return os.path.exists(path) and not os.path.isfile(path)


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Write to a temporary file beside `path`, and rename it only if the block succeeds."""
    check_writable(path)
    target = os.path.realpath(path)
    temporary = os.path.join(os.path.dirname(target), f".pymagic-{os.urandom(6).hex()}.part")
    _unfinished.add(temporary)
    try:
        if _is_stream(path):
            with open(path, "ab") as stream:
                yield stream
            return
        with open(temporary, "xb") as stream:
            with suppress(FileNotFoundError):
                os.chmod(temporary, os.stat(target).st_mode)
            yield stream
        os.replace(temporary, target)
    except OSError as error:
        if error.strerror and error.filename in (None, temporary):
            error.filename = os.fspath(path)
        raise
    finally:
        _discard(temporary)


def _discard(temporary: str) -> None:
    with suppress(OSError):
        os.unlink(temporary)
    _unfinished.discard(temporary)


def discard_unfinished() -> None:
    """Remove every unfinished file, for a process that exits without running `finally` blocks."""
    for temporary in list(_unfinished):
        _discard(temporary)
