"""Text in and out: files, folders and the standard streams."""

import csv
import io
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO, TextIO, cast

from xopen import xopen

from pymagic.core.errors import InputError
from pymagic.core.files import replacing

type Source = str | os.PathLike[str]
"""The path of a file, or "-" for a standard stream."""

MAX_WHOLE = 400_000_000
"""The most characters of a file that is read whole."""

_CHUNK = 1 << 18
_COMPRESSIONS = ("gz", "bz2", "xz", "zst")


def source_name(source: Source) -> str:
    """Name a source for a message."""
    return "standard input" if source == "-" else os.fspath(source)


def list_files(sources: Source | Iterable[Source]) -> list[Source]:
    """List one or several sources, with each folder replaced by its visible files, sorted."""
    found: list[Source] = []
    single = isinstance(sources, str | bytes | os.PathLike) or not isinstance(sources, Iterable)
    for source in cast(Iterable[Source], [sources] if single else sources):
        if not isinstance(source, str | os.PathLike):
            raise InputError(f"expected the path of a file or a folder, not {source!r:.60}")
        if source == "-" or not os.path.isdir(source):
            found.append(source)
            continue
        files = [path for path in sorted(Path(source).rglob("*")) if not path.is_dir()]
        inside = [x for x in files if not any(y[0] == "." for y in x.relative_to(source).parts)]
        if not inside:
            raise InputError(f"{source}: the folder holds no files")
        found += inside
    return found


class _Decompressed(io.RawIOBase):
    """The bytes of a file, compressed or not. A failure to read them is bad input."""

    def __init__(self, stream: BinaryIO) -> None:
        self.stream = stream

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            return int(self.stream.readinto1(buffer))  # type: ignore[attr-defined]
        except MemoryError:
            raise
        except Exception as error:  # each codec has its own class
            cause = getattr(error, "strerror", None)
            raise InputError(cause or f"the compressed file is cut or damaged: {error}") from None


@contextmanager
def reading(source: Source, encoding: str | None = None) -> Iterator[TextIO]:
    """Open text with any line ends, plain or compressed by gzip, bzip2, xz or Zstandard.

    It is UTF-8 with an optional BOM, unless `encoding` is given. An `InputError` raised inside
    the block gains the source's name.
    """
    name = source_name(source)
    with ExitStack() as stack:
        try:
            target = 0 if source == "-" else source
            file = stack.enter_context(open(target, "rb", buffering=0, closefd=source != "-"))
            # Without its name, xopen tells the compression from the content.
            nameless = stack.enter_context(open(file.fileno(), "rb", closefd=False))
            decompressed = _Decompressed(stack.enter_context(xopen(nameless, "rb", threads=0)))
            stream = io.TextIOWrapper(io.BufferedReader(decompressed), encoding or "utf-8-sig")
        except OSError as error:
            raise InputError(f"{name}: {error.strerror}") from None
        except LookupError:
            raise InputError(f"unknown encoding {encoding!r}") from None
        try:
            yield stream
        except UnicodeError:
            raise InputError(
                f"{name}: not {encoding or 'UTF-8'} text; "
                "name its encoding with --encoding (encoding= in Python)"
            ) from None
        except InputError as error:
            raise InputError(f"{name}: {error}") from None


def chunks(stream: TextIO) -> Iterator[str]:
    """Yield the text in pieces of a bounded size.

    Byte-order marks, the Ctrl-Z of DOS and the NUL of MMseqs2 only mark where a file starts or
    ends, so they are dropped, also between files that were joined.
    """
    while chunk := stream.read(_CHUNK):
        if "\0" in chunk and "\0" in (chunk := chunk.removeprefix("\0").replace("\n\0", "\n")):
            raise UnicodeError  # binary data, or UTF-16 without its mark
        yield chunk.replace("\ufeff", "").replace("\x1a", "")


def blocks(pieces: Iterable[str], start: str, limit: int, what: str) -> Iterator[str]:
    """Cut text anew, only before a line that begins with `start`.

    `what` names the stretch between two such lines, which is refused past `limit` characters.
    """
    held: list[str] = []
    size = 0
    for piece in pieces:
        cut = piece.rfind("\n" + start) + 1
        if cut:
            yield "".join([*held, piece[:cut]])
            held, size = [], 0
        held.append(piece[cut:])
        size += len(held[-1])
        if size > limit:
            title = held[0].lstrip().partition("\n")[0]
            raise InputError(
                f"the {what} that starts with {title[:40]!r} is past the limit of "
                f"{limit:,} characters"
            )
    if size:
        yield "".join(held)


def gathered(pieces: Iterable[str], least: int) -> Iterator[str]:
    """Join pieces into texts of at least `least` characters, unless all together have fewer."""
    ready, held, size = "", [], 0
    for piece in pieces:
        held.append(piece)
        size += len(piece)
        if size >= least:
            if ready:
                yield ready
            ready, held, size = "".join(held), [], 0
    yield "".join([ready, *held])


def whole(pieces: Iterable[str], limit: int = MAX_WHOLE) -> str:
    """Return all the text, for a format that cannot be read record by record."""
    return "".join(blocks(pieces, "\0", limit, "file"))


def table_rows(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    """Yield the cells of each row, without the quotes that a spreadsheet adds."""
    try:
        yield from csv.reader(lines, delimiter=separator, skipinitialspace=True)
    except csv.Error as error:
        raise InputError(f"not a table: {error}") from None


def only(text: str, letters: bytes) -> bool:
    """Whether a text has no other letters; this is many times faster than `strip` or a pattern."""
    return text.isascii() and not text.encode().translate(None, letters)


def packing_of(target: Source) -> str | None:
    """Return the compression that the name of an output asks for."""
    return next((x for x in _COMPRESSIONS if os.fspath(target).endswith(f".{x}")), None)


@contextmanager
def writing(target: Source | None) -> Iterator[TextIO]:
    """Write UTF-8 to a file that appears whole or not at all; None or "-" is standard output.

    A name that ends in .gz, .bz2, .xz or .zst is compressed.
    """
    if target is None or target == "-":
        yield sys.stdout
        sys.stdout.flush()
        return
    compression: Any = packing_of(target)
    with replacing(target) as file:
        stream = xopen(file, "wb", threads=0, format=compression) if compression else file
        with io.TextIOWrapper(stream, "utf-8", newline="\n") as text:
            yield text
