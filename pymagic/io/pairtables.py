"""CT and BPSEQ: a row for each base, with its number, its letter and its partner."""

import re
from collections.abc import Iterator

from pymagic.core.errors import InputError
from pymagic.rna.structure import Structure, label

_FIRST_ROW = re.compile(  # a search for "\n" skips ahead, and one for "^" does not
    r"\n[ \t]*\d+[ \t,;]+[A-Za-z][ \t,;]+\d+(?:[ \t,;]+-?\d+)*[ \t,;]*$", re.MULTILINE
)
_ROW = re.compile(
    r"(\d{1,9})[\s,;]+(\S)[\s,;]+(?:\d+[\s,;]+\d+[\s,;]+(\d{1,9})(?:[\s,;]+-?\d+)*|(\d{1,9}))"
)
_CT_TITLE = re.compile(
    r"(\d{1,9})(?:[\s,;]+(?:(?:ENERGY|dG|score)\s*=\s*\S+\s*(?:\[[^]]*\])?)?(.*))?", re.IGNORECASE
)


def has_rows(text: str) -> bool:
    return bool(_FIRST_ROW.search("\n" + text))


def read(lines: list[str]) -> Iterator[Structure]:
    """Give each structure. One starts at each row 1, and the lines before it are its title."""
    titles: list[tuple[int, str]] = []
    heading: list[tuple[int, str]] = []
    rows: list[tuple[int, str, int]] = []
    index, wide = 0, False
    for number, line in enumerate(lines, 1):
        line = line.strip(" \t,;\xa0")
        row = _ROW.fullmatch(line)
        if not row:
            titles += [(number, line)] if line else []
            continue
        if int(row[1]) == 1:
            if rows:
                _check_end(titles, len(rows), wide, last=False)
                yield _structure(heading, rows, wide, index)
                index += 1
            heading, rows, wide = titles, [], row[3] is not None
        elif stray := [title for title in titles if not title[1].startswith("#")]:
            raise _not_a_row(*stray[-1])
        elif int(row[1]) != len(rows) + 1:
            raise InputError(f"line {number}: expected base {len(rows) + 1}, not base {row[1]}")
        elif wide != (row[3] is not None):
            raise _not_a_row(number, line)
        titles = []
        rows.append((number, row[2], int(row[3] or row[4])))
    _check_end(titles, len(rows), wide, last=True)
    yield _structure(heading, rows, wide, index)


def _not_a_row(number: int, line: str) -> InputError:
    expected = "a row of CT (6 columns) or of BPSEQ (3)"
    return InputError(f"line {number}: expected {expected}, not {line!r:.60}")


def _check_end(titles: list[tuple[int, str]], count: int, wide: bool, last: bool) -> None:
    """Refuse a broken row where it could pass for the title of the next structure."""
    for number, line in titles:
        follows = not wide and line.split()[:1] == [str(count + 1)]
        if not line.startswith("#") and (last or follows):
            raise _not_a_row(number, line)


def _structure(
    heading: list[tuple[int, str]], rows: list[tuple[int, str, int]], wide: bool, index: int
) -> Structure:
    counted = [match for _, line in heading if (match := _CT_TITLE.fullmatch(line))] if wide else []
    titles = [match[2] or "" for match in counted[-1:]] + [line.lstrip("#>") for _, line in heading]
    name = next((title.removeprefix("Filename:").strip() for title in titles if title.strip()), "")
    if counted and len(heading) == 1:
        name = (counted[0][2] or "").strip()
    try:
        if counted and int(counted[-1][1]) != len(rows):
            raise InputError(f"its title announces {counted[-1][1]} bases, but it has {len(rows)}")
        for base, (number, _, partner) in enumerate(rows, 1):
            if partner and (partner == base or partner > len(rows) or rows[partner - 1][2] != base):
                raise InputError(
                    f"line {number}: base {base} names {partner}, which does not pair with it"
                )
        pairs = [(i, row[2] - 1) for i, row in enumerate(rows) if row[2] > i]
        return Structure.from_pairs("".join(row[1] for row in rows), pairs, name)
    except InputError as error:
        raise InputError(f"{label(name, index)}: {error}") from None


def _rows(structure: Structure) -> Iterator[tuple[int, str, int]]:
    partners = {i: j + 1 for pair in structure.pairs for i, j in (pair, pair[::-1])}
    return ((i + 1, letter, partners.get(i, 0)) for i, letter in enumerate(structure.sequence))


def as_ct(structure: Structure) -> str:
    n = len(structure.sequence)
    score = "" if structure.score is None else f"score = {structure.score:.2f}  "
    title = f"{n:5}  {score}{' '.join(structure.name.splitlines())}".rstrip()
    rows = (
        f"{i:5} {x} {i - 1:7} {(i + 1) % (n + 1):4} {j:4} {i:4}\n" for i, x, j in _rows(structure)
    )
    return f"{title}\n{''.join(rows)}"


def as_bpseq(structure: Structure) -> str:
    title = f"#{' '.join(structure.name.splitlines())}\n" if structure.name else ""
    return title + "".join(f"{i} {letter} {j}\n" for i, letter, j in _rows(structure))
