"""Output files that appear whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from pymagic.errors import InputError


def check_writable(path: str | os.PathLike[str]) -> None:
    """Refuse an output path now, rather than after the work is done."""
    folder = os.path.dirname(os.path.realpath(path))
    if os.path.isdir(path):
        raise InputError(f"{path}: is a folder; name a file to write")
    if not os.path.exists(path) and not os.path.isdir(folder):
        raise InputError(f"{path}: its folder does not exist")
    if not os.access(path if os.path.exists(path) else folder, os.W_OK):
        raise InputError(f"{path}: permission denied")


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Write to a draft beside `path`, and rename it only if the block succeeds."""
    check_writable(path)
    if os.path.exists(path) and not os.path.isfile(path):  # a pipe or a device has no draft
        with open(path, "wb") as stream:
            yield stream
        return
    target = os.path.realpath(path)
    draft = os.path.join(os.path.dirname(target), f".pymagic-{os.urandom(6).hex()}.part")
    try:
        with open(draft, "xb") as stream:
            with suppress(FileNotFoundError):
                os.chmod(draft, os.stat(target).st_mode)
            yield stream
        os.replace(draft, target)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft)
