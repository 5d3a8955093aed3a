"""Tables with a row for each sequence: Biopython's `tab`, or a sheet saved as CSV."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from pymagic.core.errors import InputError
from pymagic.io.fasta import content_lines
from pymagic.io.residues import COLUMN_NAME, counts_positions, without_positions

_NAME_COLUMN = re.compile(r"(?i)(.*[ _.]|seq)?(id|name|accession|entry|header)")


class Layout(NamedTuple):
    separator: str
    titles: list[list[str]]
    """The rows above the first sequence."""
    name: int
    sequence: int
    """The columns of the name and of the sequence."""


def _rows(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    try:
        if separator == " ":
            yield from (line.rsplit(None, 1) for line in lines)
        else:
            yield from ([x.strip() for x in row] for row in csv.reader(lines, delimiter=separator))
    except csv.Error as error:
        raise InputError(f"not a table: {error}") from None


def find_layout(head: str, shortest: int) -> Layout | None:
    """Find the column that is titled as sequences, or whose cells are `shortest` residues long."""
    lines = [x for x in head.split("\n", 40)[:40] if x.strip(" \t,;")]
    if any(x.startswith(">") for x in content_lines("\n".join(lines[:5])) if "\t" not in x):
        return None
    lines = [x[:100_000] for x in lines if not x.startswith("#")]
    for separator in "\t,; ":
        rows = list(_rows(lines, separator))
        if rows and (layout := _layout(rows, separator, shortest)):
            spaced = separator in "\t " and without_positions(lines[0]) != " ".join(rows[0])
            return None if spaced and counts_positions(lines) else layout
    return None


def _layout(rows: list[list[str]], separator: str, shortest: int) -> Layout | None:
    residues = re.compile(rf"[A-Z*.?-]{{{shortest},}}|[a-z*.?-]{{12,}}|[A-Za-z*.?-]{{20,}}")
    first = next((k for k, x in enumerate(rows[:6]) if len(x) > 1 and _filled(x, residues)), None)
    for place, row in enumerate(rows[: min(first or 5, len(rows) - 1)]):
        titled = [k for k, cell in enumerate(row) if COLUMN_NAME.fullmatch(cell)]
        below = rows[place + 1]
        titled = [k for k in titled if k < len(below) and re.fullmatch("[A-Z]{4,}", below[k])]
        if titled and separator != " " and len(row) > 1 and first is None:  # of short peptides
            first, residues = place + 1, re.compile("[A-Z*]{2,}")
    if first is None or (separator == " " and len(rows[first][1]) < 20):
        return None
    header, data = rows[first - 1] if first else [], rows[first:]
    filled = [k for row in data for k in _filled(row, residues)]
    columns = sorted(k for k in set(filled) if 2 * filled.count(k) > len(data))
    titled = [k for k in columns if k < len(header) and COLUMN_NAME.fullmatch(header[k])]
    if not columns or (len(data[0]) > 4 and not titled):
        return None
    columns = titled or columns
    long = [k for k in columns if any(len(cell) >= 20 for row in data for cell in row[k : k + 1])]
    if len(long) > 1:
        raise InputError("the table has several columns of sequences; title only one 'sequence'")
    column = (long or columns)[-1]
    names = [k for k, cell in enumerate(header) if _NAME_COLUMN.fullmatch(cell) and k != column]
    return Layout(separator, rows[:first], names[0] if names else int(column == 0), column)


def _filled(row: list[str], residues: re.Pattern[str]) -> list[int]:
    return [k for k, x in enumerate(row) if residues.fullmatch(x) and x.strip("*.?-")]


def parse_table(texts: Iterable[str], layout: Layout) -> Iterator[tuple[str, str]]:
    """Yield the name and the sequence of each row."""
    lines = (x for text in texts for x in text.split("\n") if x.strip(" \t,;") and x[0] != "#")
    for row in islice(_rows(lines, layout.separator), len(layout.titles), None):
        if row in layout.titles:  # as in files joined with cat
            continue
        if len(row) <= max(layout.name, layout.sequence):
            raise InputError(f"the row {' '.join(row)!r:.60} lacks a name or a sequence")
        yield row[layout.name].removeprefix(">"), "".join(row[layout.sequence].split())
