"""Tables with a row for each sequence: Biopython's `tab`, or a sheet saved as CSV."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice, zip_longest
from typing import NamedTuple

from pymagic.core.errors import InputError
from pymagic.core.text import table_rows
from pymagic.io.fasta import content_lines
from pymagic.io.residues import COLUMN_NAME, RESIDUES, counts_positions, join_lines, may_be_sequence

_MISSING = ("NA", "N/A", "#N/A", "NaN", "nan", "None", "NULL", "null")
_NAME_COLUMN = re.compile(r"(?i)(.*[ _.]|seq)?(id|name|accession|entry|header)")


class Layout(NamedTuple):
    separator: str
    titles: list[list[str]]
    """The rows above the first sequence."""
    name: int
    sequence: int
    """The columns of the name and of the sequence."""


def _rows(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    if separator == " ":
        return (line.rsplit(None, 1) for line in lines)
    return ([cell.strip() for cell in row] for row in table_rows(lines, separator))


def find_layout(head: str, shortest: int) -> Layout | None:
    """Find the column that is titled as sequences, or whose cells are `shortest` residues long."""
    lines = [x for x in head.split("\n", 40)[:40] if x.strip(" \t,;\xa0")]
    if any(x.startswith(">") for x in content_lines("\n".join(lines[:5])) if "\t" not in x):
        return None
    lines = [x[:100_000] for x in lines if not x.startswith("#")]
    for separator in "\t,; ":
        rows = list(_rows(lines, separator))
        if rows and (layout := _layout(rows, separator, shortest)):
            return None if counts_positions(lines) else layout
    return None


def _layout(rows: list[list[str]], separator: str, shortest: int) -> Layout | None:
    found = []
    for column, cells in enumerate(zip_longest(*rows, fillvalue="")):
        first = next((k for k, x in enumerate(cells[:6]) if _is_sequence(x, rows[k])), None)
        if first is None or len(rows[first]) < 2:
            continue
        lengths = sorted(len(x) * _is_sequence(x, []) for x in cells[first:])
        usual = lengths[len(lengths) // 2]
        titled = separator != " " and first > 0 and bool(COLUMN_NAME.fullmatch(cells[first - 1]))
        if usual >= (2 if titled else 20 if separator == " " else shortest):
            found.append(((titled, usual >= 20), column, first))
    if not found:
        return None
    rank, column, first = max(found)
    if rank[1] and sum(other == rank for other, _, _ in found) > 1:
        raise InputError("the table has several columns of sequences; title only one 'sequence'")
    if len(rows[first]) > 4 and not rank[0]:  # SAM, or some other table
        return None
    header = rows[first - 1] if first else []
    names = [k for k, cell in enumerate(header) if _NAME_COLUMN.fullmatch(cell) and k != column]
    return Layout(separator, rows[:first], names[0] if names else int(column == 0), column)


def _is_sequence(cell: str, row: list[str]) -> bool:
    is_header = any(x.lower() in ("id", "name") for x in row)
    return bool(RESIDUES.fullmatch(cell)) and may_be_sequence(cell) and not is_header


def parse_table(texts: Iterable[str], layout: Layout) -> Iterator[tuple[str, str]]:
    """Yield the name and the sequence of each row."""
    lines = (x for text in texts for x in text.split("\n") if x.strip(" \t,;") and x[0] != "#")
    for row in islice(_rows(lines, layout.separator), len(layout.titles), None):
        if row in layout.titles:  # as in files joined with cat
            continue
        if len(row) <= max(layout.name, layout.sequence):
            raise InputError(f"the row {' '.join(row)!r:.60} lacks a name or a sequence")
        cell = "" if row[layout.sequence] in _MISSING else row[layout.sequence]
        yield row[layout.name].removeprefix(">"), join_lines([cell])
