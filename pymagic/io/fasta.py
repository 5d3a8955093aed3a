"""FASTA as people save it, and sequences with no header at all.

Records are cut here rather than by `Bio.SeqIO`, which would skip none of the comments, numbers
and stray marks that real files have, and whose import would slow the start of every command.
"""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

from pymagic.core.errors import InputError
from pymagic.io._records import make, split_plain

MAX_RECORD = 20_000_000
"""The most characters in one record."""

_SEQUENCE_LINE = re.compile(r"[A-Za-z*.~-]{10,}|[A-Z*.~-]+")
WRAP_WIDTHS = (50, 60, 64, 70, 72, 80)
# Files joined with `cat` may have a byte-order mark before any header.
_INVISIBLE = str.maketrans("", "", "\ufeff\u200b\x1a")


class _Fields(NamedTuple):
    name: str
    header: str
    sequence: str


class Record(_Fields):
    """A sequence as a file gave it. It unpacks and compares as (name, header, sequence).

    Attributes
    ----------
    name : str
        The first word of the header; without one, the record's number.
    header, sequence : str
    qualities : str or None
        The quality letters of a FASTQ read.
    """

    qualities: str | None = None


make_record = partial(make, Record)


def parse_fasta(blocks: Iterable[str]) -> Iterator[list[Record]]:
    """Yield the records of each block of a text that is cut only before headers.

    A title above the first header, comments, white space and position numbers are skipped.
    """
    done = 0
    for block in blocks:
        records = split_plain(block, done, Record) or numbered(_split_untidy(block), done)
        done += len(records)
        yield records
    if not done:
        raise InputError("not FASTA: no line starts with '>'")


def numbered(entries: Iterable[tuple[str, str]], done: int) -> list[Record]:
    """Make records of headers and sequences that come after `done` others."""
    return [
        make_record(header, letters, k) for k, (header, letters) in enumerate(entries, done + 1)
    ]


def _split_untidy(block: str) -> Iterator[tuple[str, str]]:
    header, body = None, list[str]()
    for line in content_lines(block):
        if line.startswith(">"):
            if header is not None:
                yield header, "".join(_letters(body))
            header, body = line[1:], []
        elif header is not None:
            body.append(line)
        elif _SEQUENCE_LINE.fullmatch(line):
            raise InputError(f"{line[:30]!r} has no header above it; FASTA headers start with '>'")
    if header is not None:
        yield header, "".join(_letters(body))


def content_lines(text: str) -> Iterator[str]:
    """Yield the tidied lines that are neither blank nor comments."""
    return (line for line in map(tidy, text.split("\n")) if line and line[0] not in ";#")


def tidy(line: str) -> str:
    """Strip a line, and drop the marks and quotes that editors and spreadsheets add."""
    line = (line if line.isascii() and "\x1a" not in line else line.translate(_INVISIBLE)).strip()
    if len(line) > 1 and line[0] == line[-1] == '"':
        return line[1:-1].replace('""', '"').strip()
    return line


def _letters(lines: list[str]) -> list[str]:
    """Drop the spaces of each line, and numbers that count positions, as GenBank and UniProt do."""
    rows = [line.split() for line in lines]
    if not any(word[0].isalpha() for row in rows for word in row):  # an alphabet of digits
        return ["".join(row) for row in rows]
    kept = []
    for row in rows:
        if all(word.isdecimal() and word.endswith("0") for word in row):  # a ruler
            continue
        kept.append("".join(without_positions(row)))
    return kept


def without_positions(words: list[str]) -> list[str]:
    """Drop a number from either end of the words of a line of letters."""
    if len(words) < 2:
        return words
    return words[words[0].isdecimal() : len(words) - words[-1].isdecimal()] or words


def ambiguous_wrapping(width: int) -> InputError:
    return InputError(
        f"with no headers, lines of {width} letters may be whole sequences or wrapped ones; "
        "put a line that starts with '>' above each sequence"
    )


def parse_bare(text: str) -> list[Record]:
    """Return one sequence if the lines are numbered or wrapped, and otherwise one for each line."""
    lines = [line for line in content_lines(text) if line not in ("ORIGIN", "//")]
    rows = _letters(lines)
    if not rows:
        raise InputError("the file holds no sequences")
    widths = [len(row) for row in rows]
    width = max(widths)
    even = set(widths[:-1]) == {width}
    counted = rows != ["".join(line.split()) for line in lines] and (even or len(rows) == 1)
    if counted or (even and width in WRAP_WIDTHS and widths[-1] < width):
        rows = ["".join(rows)]
    elif (width in WRAP_WIDTHS and widths.count(width) > 1) or (
        even and len(rows) > 2 and width > max(widths[-1], 40)
    ):
        raise ambiguous_wrapping(width)
    return [Record(str(number), str(number), row) for number, row in enumerate(rows, 1)]


def in_pairs(records: Iterable[Record], source: str = "") -> Iterator[tuple[Record, Record]]:
    """Yield consecutive records two by two."""
    records = iter(records)
    for first in records:
        second = next(records, None)
        if second is None:
            cause = f"the last record, {first.name}, has no partner: the count is odd"
            raise InputError(f"{source}: {cause}" if source else cause)
        yield first, second
