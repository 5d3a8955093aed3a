"""FASTA as people save it.

Records are cut here because `Bio.SeqIO` reads comments, titles and labels as residues, and its
import would slow the start of every command.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import repeat
from string import ascii_letters
from typing import NamedTuple

from pymagic.core.errors import InputError
from pymagic.core.text import blocks, gathered, only
from pymagic.io.label_lines import labelled
from pymagic.io.residues import WRAP_WIDTHS, is_plain, join_lines, may_be_sequence

MAX_RECORD = 20_000_000
"""The most characters in one record."""

COMMENTS = ("#", ";", "!")
_WORD_APART = re.compile(r"(?m)^>.*+\n(?:[A-Z*]++\n)++\n++([A-Z]{3,19})\n")
_LEAST_BLOCK = 50_000  # enough records to show the width that the file is wrapped at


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


class Section(NamedTuple):
    """A header, its line number, and the lines under it."""

    header: str
    line: int
    lines: list[str]


def make_records(headers: Iterable[str], sequences: Iterable[str], done: int = 0) -> list[Record]:
    """Make the records that come after `done` others."""
    headers = list(map(str.strip, headers))
    names = [x.split(None, 1)[0] if x else str(k) for k, x in enumerate(headers, done + 1)]
    return list(map(tuple.__new__, repeat(Record), zip(names, headers, sequences, strict=True)))


def tidy(line: str) -> str:
    """Strip a line, and drop the spaces and quotes that web pages and spreadsheets add."""
    line = (line if line.isascii() else line.replace("\u200b", "").replace("\xa0", " ")).strip()
    if len(line) > 1 and line[0] == line[-1] == '"' and '"' not in line[1:-1].replace('""', ""):
        return line[1:-1].replace('""', '"').strip()
    return line


def content_lines(text: str) -> Iterator[str]:
    """Yield the tidied lines that are neither blank nor comments."""
    return (x for x in map(tidy, text.split("\n")) if x and not x.startswith(COMMENTS))


def sections(text: str, first_line: int = 1) -> list[Section]:
    """Cut FASTA at its headers, without blank lines, comments and a title."""
    found: list[Section] = []
    lines: list[str] = []
    for number, line in enumerate(map(tidy, text.split("\n")), first_line):
        if line.startswith(">"):
            found.append(Section(line[1:].strip(), number, lines := []))
        elif line.startswith(COMMENTS):  # unless they are labels such as ##..##
            if not any(map(str.isalpha, line)) and len(line) in map(len, lines):
                lines.append(line)
        elif line and found:
            lines.append(line)
        elif line and may_be_sequence(line):
            raise InputError(f"{line[:30]!r} has no header above it; FASTA headers start with '>'")
    return found


def parse_fasta(pieces: Iterable[str], *, aligned: bool = False) -> Iterator[list[Record]]:
    """Yield the records of a text in groups."""
    done = 0
    for block in gathered(blocks(pieces, ">", MAX_RECORD, "record"), _LEAST_BLOCK):
        if not aligned:
            refuse_word_apart(block)
        records = _plain_records(block, done, aligned)
        if records is None:
            found = sections(block)
            if not aligned:
                _refuse_labels(found)
            rows = (residues_of(section, aligned) for section in found)
            records = make_records((x.header for x in found), rows, done)
        done += len(records)
        yield records
    if not done:
        raise InputError("not FASTA: no line starts with '>'")


def refuse_word_apart(text: str) -> None:
    """Refuse a short line of capitals after a blank line, which may be the next record's title."""
    if "\n\n" in text and (word := _WORD_APART.search(text)):
        raise InputError(f"{word[1]!r} may be a title or residues; start a title with '#'")


def _plain_records(block: str, done: int, aligned: bool) -> list[Record] | None:
    """Read a block in bulk, or return None if some line needs a closer look."""
    if not block.startswith(">"):
        return None
    entries = block[1:].rstrip("\n").split("\n>")
    headers, _, bodies = zip(*map(str.partition, entries, repeat("\n")), strict=True)
    sequences = [body.replace("\n", "") for body in bodies]
    letters = "".join(sequences)
    usual = is_plain(letters)
    if not (usual or only(letters, f"{ascii_letters}*.~?-".encode())):
        return None
    if not aligned:
        # Labels leave a line end in the middle of a record, or else show in the first records.
        halved = [x for x in bodies if "\n" in x and "\n" in x[len(x) // 2 - 1 : len(x) // 2 + 1]]
        suspects = [*bodies[:3], *(x for x in halved if x.find("\n") not in WRAP_WIDTHS)]
        if any(labelled([x.split() for x in suspects if "\n" in x])):
            return None
    if not (usual or aligned):
        for header, body in zip(headers, bodies, strict=True):
            if "\n" in body or body[1:3].islower():  # it may have words, which this refuses
                residues_of(Section(header, 0, body.split()))
    return make_records(headers, sequences, done)


def _refuse_labels(found: list[Section]) -> None:
    for section, has_labels in zip(found, labelled([x.lines for x in found]), strict=True):
        if has_labels:
            raise InputError(
                f"record {section.header!r:.60}: a line of labels or a structure seems to follow "
                "its sequence; give the sequences alone, each on one line, or tell split with --as"
            )


def residues_of(section: Section, aligned: bool = False) -> str:
    try:
        return join_lines(section.lines, aligned)
    except InputError as error:
        raise InputError(f"record {section.header!r:.60}: {error}") from None


def in_pairs(records: Iterable[Record], source: str = "") -> Iterator[tuple[Record, Record]]:
    """Yield consecutive records two by two."""
    records = iter(records)
    for first in records:
        second = next(records, None)
        if second is None:
            cause = f"the last record, {first.name}, has no partner: the count is odd"
            raise InputError(f"{source}: {cause}" if source else cause)
        yield first, second
