"""Probing data: a row for each base, as RNAstructure, ViennaRNA and ShapeMapper write it."""

import re
from itertools import takewhile

import numpy as np

from pymagic.core.errors import InputError
from pymagic.core.space import Floats
from pymagic.core.text import Source, chunks, reading, whole
from pymagic.rna.structure import encode

_ROW = re.compile(r'(?![\d.]+S |[35]\'|[35]′)"?[-+.]?\d|"?[A-Za-z]\W+\d')
"""A line that is no title, as "16S rRNA" and "5' UTR" are."""
_REACTIVITY = re.compile(r"react|shape|dms|profile", re.IGNORECASE)
_SPLIT_DECIMAL = re.compile(r"[^,]*,(?: *[A-Za-z] *,)? *[-−]?\d+,\d+ *(?:,|$)")
"""A row such as 1,0,5, whose last comma may be a decimal mark."""
_SHAPEMAPPER = ("Norm_profile", "HQ_profile", "Reactivity_profile")
_COMMENT = re.compile("#(?!N/A|DIV/0!).*")
_MISSING = ("", "na", "n/a", "null", "none", "#n/a", "#div/0!")


def read_reactivities(source: Source, sequence: str, *, encoding: str | None = None) -> Floats:
    """Return a reactivity for each base of a sequence, with NaN where the file has none.

    A row is a position from 1 and a value. It may also have the base, which must match, and then
    further numbers, such as a standard error. Titles may come first, and column names, which may
    point to a later value: of ShapeMapper's profile, `Norm_profile` is taken.
    """
    values, seen = np.full(len(sequence), np.nan), set()
    with reading(source, encoding) as stream:
        text = enumerate(whole(chunks(stream)).split("\n"), 1)
        lines = [(number, _COMMENT.sub("", line).strip(" \t,;")) for number, line in text]
        lines = [(number, line) for number, line in lines if line]
        titles = list(takewhile(lambda row: not _ROW.match(row[1]), lines))
        rows = lines[len(titles) :]
        if rows:
            above = ["", *(line for _, line in titles)]  # a row of units may follow the names
            header = max(reversed(above), key=_is_header)
            column = _value_column(*rows[0], header)
            _check_decimals(rows, header)
        for number, line in rows:
            try:
                position, value = _row(line, sequence, column)
                if position in seen:
                    raise InputError(f"position {position} stands twice")
            except InputError as error:
                raise InputError(f"line {number}: {error}") from None
            seen.add(position)
            values[position - 1] = value
        if not (values > -np.inf).any():
            raise InputError("there are no reactivities")
    return values


def _fields(line: str, commas: bool) -> list[str]:
    outside_quotes, others = r',(?![^",]*"\s*(?:,|$))', r" *; *| *\t *|[^\S\t]+"
    return [x.strip().strip('"') for x in re.split(outside_quotes if commas else others, line)]


def _has_commas(row: str) -> bool:
    """Whether commas separate the fields. Beside another separator, they are decimal marks."""
    return bool(re.match(r"[^\s;,]+\s*,", row))


def _is_base(field: str) -> bool:
    return len(field) == 1 and field.isascii() and field.isalpha()


def _is_header(line: str) -> bool:
    return bool(_REACTIVITY.search(line) and re.search(r"(?i)^\W*(pos|nuc|nt|base|index)|\t", line))


def _value_column(number: int, row: str, header: str) -> int:
    """Return which number of a row is the reactivity; the position is number 0."""
    fields = _fields(row, _has_commas(row))
    names = _fields(header, _has_commas(row)) if "\t" not in header else header.split("\t")
    if len(names) >= len(fields) > 2:  # the first row may end in empty cells
        bases = [k for k, field in enumerate(fields) if _is_base(field)]
        names = [name for k, name in enumerate(names) if k not in bases]
        named = [x for x in names[1:] if _REACTIVITY.search(x) and not re.search("err", x)]
        named = [x for x in _SHAPEMAPPER if x in named][:1] or named
        if len(named) == 1:
            return names.index(named[0])
        if named and named[0] != names[1]:
            raise InputError(f"any of {', '.join(named):.80} may be the reactivity; keep one")
    if len(fields) > 6:
        raise InputError(f"line {number}: too many columns; keep position and reactivity")
    return 1


def _check_decimals(rows: list[tuple[int, str]], header: str) -> None:
    """Refuse 1,0,5, unless the header or the rows with clear decimals have as many columns."""
    clear = [line for _, line in rows if re.search(r'\.\d|"[-−]?\d+,\d', line)]
    widths = {len(_fields(line, commas=True)) for line in [header, *clear]}
    for number, line in rows:
        split = _has_commas(line) and _SPLIT_DECIMAL.match(line)
        if split and len(_fields(line, commas=True)) not in widths:
            raise InputError(
                f"line {number}: in {line!r:.60}, a comma may be a decimal mark; write decimals "
                "with a point, or separate the columns with semicolons or tabs"
            )


def _row(line: str, sequence: str, column: int) -> tuple[int, float]:
    fields = [f.replace(",", ".").replace("−", "-") for f in _fields(line, _has_commas(line))]
    bases = list(filter(_is_base, fields))
    numbers = [field for field in fields if field not in bases]
    try:
        place, written = float(numbers[0]), "".join(numbers[column : column + 1])
        value = np.nan if written.lower() in _MISSING else float(written)
        if not place.is_integer():
            raise ValueError
    except IndexError, ValueError:
        raise InputError(f"expected a position and a reactivity, not {line!r:.60}") from None
    position = int(place)
    if not 1 <= position <= len(sequence):
        raise InputError(f"position {position} lies outside the {len(sequence):,} bases")
    if bases and encode(bases[0])[0] not in (4, encode(sequence[position - 1])[0]):
        raise InputError(
            f"position {position} is {bases[0]} here, but {sequence[position - 1]} in the sequence"
        )
    return position, value
