"""Probing data: a row for each base, as RNAstructure, ViennaRNA and ShapeMapper write it."""

import re
from itertools import takewhile

import numpy as np

from pymagic.errors import InputError
from pymagic.io.text import Source, reading
from pymagic.rna.structure import encode
from pymagic.space import Floats


def read_reactivities(source: Source, sequence: str, *, encoding: str | None = None) -> Floats:
    """Return a reactivity for each base of a sequence, with NaN where the file has none.

    A row is a position from 1 and a value. It may also have the base, which must match, and then
    further numbers, such as a standard error. Titles and column names may come first.
    """
    values, seen = np.full(len(sequence), np.nan), set()
    with reading(source, encoding) as stream:
        lines = [(k, line.partition("#")[0].strip(" \t\n,;")) for k, line in enumerate(stream, 1)]
        lines = [(number, line) for number, line in lines if line]
        titles = list(
            takewhile(lambda row: not re.match(r'"?[-+.]?\d|[A-Za-z]\W+\d', row[1]), lines)
        )
        rows = lines[len(titles) :]
        if rows and len(re.split(r"[\s,;]+", rows[0][1])) > 6:
            raise InputError(f"line {rows[0][0]}: too many columns; keep position and reactivity")
        for number, line in rows:
            try:
                position, value = _row(line, sequence)
                if position in seen:
                    raise InputError(f"position {position} stands twice")
            except InputError as error:
                raise InputError(f"line {number}: {error}") from None
            seen.add(position)
            values[position - 1] = value
        if not (values > -np.inf).any():
            raise InputError("there are no reactivities")
    return values


def _row(line: str, sequence: str) -> tuple[int, float]:
    line = line.replace("−", "-")
    # Beside another separator, a comma between digits is a decimal mark.
    if re.match(r'"?\d+"?\s*,', line):
        fields = [field.strip(' \t"') for field in line.split(",")]
    else:
        fields = [
            field.strip('"').replace(",", ".") for field in re.split(r"\s*[;\t]\s*|\s+", line)
        ]
    bases = [field for field in fields if len(field) == 1 and field.isascii() and field.isalpha()]
    numbers = [field for field in fields if field not in bases]
    try:
        position = int(numbers[0])
        value = np.nan if numbers[1:2] in ([], [""], ["NA"], ["n/a"]) else float(numbers[1])
    except (IndexError, ValueError):
        raise InputError(f"expected a position and a reactivity, not {line!r:.60}") from None
    if not 1 <= position <= len(sequence):
        raise InputError(f"position {position} lies outside the {len(sequence):,} bases")
    if bases and encode(bases[0])[0] not in (4, encode(sequence[position - 1])[0]):
        raise InputError(
            f"position {position} is {bases[0]} here, but {sequence[position - 1]} in the sequence"
        )
    return position, value
