"""Text in and out: files, folders and the standard streams."""

import io
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TextIO, TypeAlias

from pymagic.errors import InputError
from pymagic.files import replacing

Source: TypeAlias = str | os.PathLike[str]
"""The path of a file, or "-" for a standard stream."""


def source_name(source: Source) -> str:
    """Name a source for a message."""
    return "standard input" if source == "-" else os.fspath(source)


def list_files(sources: Source | Iterable[Source]) -> list[Source]:
    """List one or several sources, with each folder replaced by its visible files, sorted."""
    found: list[Source] = []
    for source in [sources] if isinstance(sources, str | os.PathLike) else sources:
        if not isinstance(source, str | os.PathLike):
            raise InputError(f"expected the path of a file or a folder, not {source!r:.60}")
        if source == "-" or not os.path.isdir(source):
            found.append(source)
            continue
        inside = [
            path
            for path in sorted(Path(source).rglob("*"))
            if not path.is_dir()
            and not any(part.startswith(".") for part in path.relative_to(source).parts)
        ]
        if not inside:
            raise InputError(f"{source}: the folder holds no files")
        found += inside
    return found


@contextmanager
def reading(source: Source, encoding: str | None = None) -> Iterator[TextIO]:
    """Open text with any line ends. It is UTF-8 with an optional BOM, unless `encoding` is given.

    An `InputError` raised inside the block gains the source's name.
    """
    name = source_name(source)
    with ExitStack() as stack:
        try:
            target = sys.stdin.fileno() if source == "-" else source
            stream = stack.enter_context(
                open(target, encoding=encoding or "utf-8-sig", closefd=source != "-")
            )
        except OSError as error:
            raise InputError(f"{name}: {error.strerror}") from None
        except LookupError:
            raise InputError(f"unknown encoding {encoding!r}") from None
        try:
            yield stream
        except UnicodeError:
            raise InputError(
                f"{name}: not {encoding or 'UTF-8'} text; unpack it if it is compressed, "
                "or name its encoding with --encoding (encoding= in Python)"
            ) from None
        except InputError as error:
            raise InputError(f"{name}: {error}") from None


@contextmanager
def writing(target: Source | None) -> Iterator[TextIO]:
    """Write UTF-8 to a file that appears whole or not at all; None or "-" is standard output."""
    if target is None or target == "-":
        yield sys.stdout
        sys.stdout.flush()
        return
    with replacing(target) as stream, io.TextIOWrapper(stream, "utf-8", newline="\n") as text:
        yield text
