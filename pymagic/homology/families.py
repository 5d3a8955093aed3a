"""Families that the user knows: from a list, a table, or a pattern on the names."""

import os
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import chain, product
from pathlib import Path
from typing import Any

from Bio.SeqRecord import SeqRecord

from pymagic.align.references import Reference
from pymagic.core.errors import InputError
from pymagic.core.text import chunks, reading, table_rows, whole

type Groups = Iterable[Hashable] | Mapping[str, Hashable] | str | re.Pattern[str] | os.PathLike[str]
type Families = list[set[Hashable]]
"""The families of each example; none where they are unknown."""

ACCESSION = re.compile(r"(?<![A-Za-z])[RP]F\d{5}(?!\d)")
"""Of a family in Rfam or Pfam."""

_TITLES = ("family", "group", "cluster")
_UNKNOWN = (None, "", "NA", "-")


def names_of(example: Any) -> list[list[str]]:
    """Return an example's names, and then what else may identify it: its header, or its file."""
    if isinstance(example, Reference):
        return [list(example.names), [example.source], [Path(example.source).stem]]
    if isinstance(example, tuple | list) and example and isinstance(example[0], SeqRecord):
        example = example[0]
    if isinstance(example, SeqRecord):
        return [[str(example.id)], [example.description]]
    header = str(getattr(example, "header", None) or getattr(example, "name", ""))
    return [header.split()[:1], [header]] if header else [[]]


def describe(example: Any, index: int) -> str:
    """Name an example in a message."""
    if isinstance(example, Reference):
        return f"{example.source}: the alignment of {example.names[0]}"
    names = names_of(example)[0]
    return f"record {names[0]:.60}" if names else f"sequence {index + 1}"


def known_families(
    examples: Sequence[Any], groups: Groups | None = None, encoding: str | None = None
) -> Families:
    """Return each example's groups, and the alignment that it is a row of, such as an Rfam seed."""
    seeds: Families = [{x.family} if getattr(x, "family", "") else set() for x in examples]
    given = seeds if groups is None else families_of(examples, groups, encoding)
    return [a | b for a, b in zip(seeds, given, strict=True)]


def with_accessions(examples: Sequence[Any], families: Families) -> Families:
    """Add the accessions of Rfam and Pfam that the examples have in their names or headers."""
    names = (" ".join(chain(*names_of(example))) for example in examples)
    return [own | set(ACCESSION.findall(x)) for own, x in zip(families, names, strict=True)]


def families_of(examples: Sequence[Any], groups: Groups, encoding: str | None = None) -> Families:
    """Return the families that `groups` gives each example. `cluster` describes its forms."""
    names = list(map(names_of, examples))
    if isinstance(groups, os.PathLike) or (isinstance(groups, str) and _is_file(groups)):
        with reading(groups, encoding) as stream:
            found = _from_table(whole(chunks(stream)), names)
    elif isinstance(groups, str | re.Pattern):
        found = _from_pattern(groups, names)
    elif isinstance(groups, Mapping):
        found = _look_up(groups.items(), names)
    else:
        given = list(groups) if isinstance(groups, Iterable) else []
        if len(given) != len(names) or not all(isinstance(x, Hashable) for x in given):
            raise InputError(f"groups needs a name for each of the {len(names):,} examples")
        found = [{x} if x is not None and x == x else set() for x in given]  # NaN is unknown
    if not any(found):
        hint = "; it is no file, so it was taken as a pattern" * isinstance(groups, str)
        raise InputError(
            f"groups {groups!r:.60} gives no example a family, not even "
            f"{describe(examples[0], 0)}{hint}"
        )
    return found


def _is_file(text: str) -> bool:
    return os.path.exists(text) and not os.path.isdir(text)  # a pipe is one too


def _look_up(entries: Iterable[tuple[str, Hashable]], names: list[list[list[str]]]) -> Families:
    table: defaultdict[str, set[Hashable]] = defaultdict(set)
    for name, family in entries:
        if family == family and family not in _UNKNOWN:
            table[name].update(ACCESSION.findall(str(family)) or [family])  # UniProt lists several
    found = ([{x for name in some for x in table.get(name, ())} for some in own] for own in names)
    return [next(filter(None, choices), set()) for choices in found]


def _from_pattern(text: str | re.Pattern[str], names: list[list[list[str]]]) -> Families:
    try:
        pattern = re.compile(text)
    except re.PatternError as error:
        raise InputError(f"groups {text!r:.60} is no file, and no pattern: {error}") from None
    matches = (pattern.search(name) for own in names for some in own for name in some)
    entries = ((x.string, " ".join(filter(None, x.groups() or [x[0]]))) for x in matches if x)
    return _look_up(entries, names)


def _from_table(text: str, names: list[list[list[str]]]) -> Families:
    """Read names and families, with the separator and the column of names that fit the most."""
    lines = [line for line in text.replace("\ufeff", "").splitlines() if line.strip()]
    readings = []
    for separator, column in product("\t,; ", (0, 1)):
        rows = [row for line in lines if len(row := _cells(line, separator)) > 1]
        is_wide = 2 * sum(len(row) > 2 for row in rows) > len(rows)
        titles = ((k, x.lower()) for row in rows[:5] if is_wide for k, x in enumerate(row))
        titled = [k for k, title in titles if title in _TITLES and k != column]
        family = titled[0] if titled else 1 - column
        found = _look_up(((x[column], x[family]) for x in rows if len(x) > family), names)
        readings.append((found, is_wide and not titled))
    found, is_ambiguous = max(readings, key=lambda x: sum(map(bool, x[0])))
    if any(found) and is_ambiguous:
        raise InputError("the table has over two columns; title one family, group or cluster")
    if any(found):
        return found
    lines = list(map(str.strip, lines))
    has_names = len(set(lines)) == len(lines) and all(re.search(r"[\s,;]", x) for x in lines)
    if has_names or len(lines) != len(names):
        raise InputError(
            f"it has neither the names of the examples, nor a line for each of the {len(names):,}"
        )
    return [{line} for line in lines]


def _cells(line: str, separator: str) -> list[str]:
    row = next(table_rows([line.rstrip(f"{separator} ")], separator), [])
    return [cell.strip().lstrip(">") for cell in row]
