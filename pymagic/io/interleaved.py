"""Alignments whose rows come in blocks: Stockholm, Clustal, MSF, PHYLIP and NEXUS."""

import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

lazy from Bio import AlignIO

from pymagic.core.errors import InputError
from pymagic.io.fasta import Record, make_records
from pymagic.io.formats import TITLES, check_padded, parsing


class Stockholm(NamedTuple):
    """One family. Biopython's parsers refuse tabs and empty annotations, and drop the accession."""

    rows: dict[str, str]
    text: str

    def structures(self) -> Iterator[str]:
        """Yield each row's own structure, or else the consensus, or else an empty string."""
        own = _joined(re.findall(r"#=GR[ \t]++(\S++)[ \t]++SS[ \t](.*)", self.text))
        consensus = _joined(re.findall(r"#=GC[ \t]++(SS_cons)[ \t](.*)", self.text))
        _check_lengths(own | consensus, len(next(iter(self.rows.values()))))
        return (own.get(name, consensus.get("SS_cons", "")) for name in self.rows)

    def family(self) -> str:
        """Return the accession without its version, or else the ID, or else an empty string."""
        names: dict[str, str] = dict(re.findall(r"#=GF\s+(AC|ID)[ \t]+(\S+)", self.text))
        return names.get("AC", "").partition(".")[0] or names.get("ID", "")


def parse_interleaved(text: str, form: str) -> list[list[Record]]:
    """Return the rows of each alignment."""
    if form == "stockholm":
        found = [make_records(rows, rows.values()) for rows, _ in parse_stockholm(text)]
    else:
        text = "".join(f"{line.rstrip()}\n" for line in text.strip().split("\n"))
        parse = {"msf": _msf, "clustal": _clustal, "phylip": _phylip}.get(form)
        found = parse(text) if parse else _by_biopython(text, form, form)
    if not found:
        raise InputError(f"the {TITLES[form]} file holds no sequences")
    return found


def parse_stockholm(text: str) -> Iterator[Stockholm]:
    *families, rest = re.split(r"\n[ \t]*//[ \t]*(?=\n|\Z)", text)
    if rest.strip():
        raise InputError("the Stockholm file does not end with '//', so it may be cut short")
    for family in filter(str.strip, families):
        if not re.match(r"(?i)\s*# ?STOCKHOLM", family):
            raise InputError("after '//', each further alignment must start with # STOCKHOLM 1.0")
        if rows := _joined(re.findall(r"\n[ \t]*+([^#\s]\S*+)(.*)", family)):
            _check_lengths(rows, len(next(iter(rows.values()))))
            yield Stockholm({name: row.replace(".", "-") for name, row in rows.items()}, family)


def _by_biopython(text: str, form: str, dialect: str) -> list[list[Record]]:
    if "\n" not in text.strip():  # Biopython never returns from a title alone
        return []
    with parsing(form):
        found = list(AlignIO.parse(io.StringIO(text), dialect))
    return [make_records((x.id for x in rows), (str(x.seq) for x in rows)) for rows in found]


def _joined(lines: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Join the letters of the lines that have one name."""
    rows: dict[str, list[str]] = {}
    for name, letters in lines:
        rows.setdefault(name, []).extend(letters.split())
    return {name: "".join(parts) for name, parts in rows.items()}


def _numbered_rows(text: str) -> dict[str, str]:
    """Return the rows of Clustal or MSF, without their position numbers."""
    return _joined(re.findall(r"\n *+([^#\s]\S*+)[ \t]++([^\d\s][^\d\n]*)", text))


def _check_lengths(rows: dict[str, str], columns: int) -> None:
    for name, row in rows.items():
        if len(row) != columns:
            raise InputError(f"record {name} has {len(row):,} columns, not {columns:,}")


def _clustal(text: str) -> list[list[Record]]:
    text = re.sub(r"(?m)^[ \t][*:. \t]*$", "", text)  # editors trim the consensus lines
    try:
        return _by_biopython(text, "clustal", "clustal")
    except InputError:  # which does not name a ragged row
        rows = _numbered_rows(text)
        _check_lengths(rows, len(next(iter(rows.values()), "")))
        raise


def _msf(text: str) -> list[list[Record]]:
    """Read MSF. One of Biopython's parsers needs 50 columns a line, and the other needs dots."""
    header, _, body = text.partition("\n//")
    lengths = {x: int(n) for x, n in re.findall(r"Name:\s+(\S+).*?Len:\s+(\d{1,9})", header)}
    if not lengths:
        return []
    rows = dict.fromkeys(lengths, "") | _numbered_rows(body)
    for name, row in rows.items():
        if name not in lengths:
            raise InputError(f"not valid MSF: its header does not name {name!r:.60}")
        _check_lengths({name: row}, lengths[name])
    check_padded(columns := max(lengths.values()), len(rows))
    return [make_records(rows, (re.sub("[.~]", "-", x).ljust(columns, "-") for x in rows.values()))]


def _phylip(text: str) -> list[list[Record]]:
    """Try each dialect, since only the counts on the first line tell them apart."""
    text = re.sub(r"\A(\d+\s+\d+).*", r"\1", text)
    count, columns, *words = text.split()
    for dialect in ("phylip-relaxed", "phylip", "phylip-sequential"):
        with suppress(InputError):
            found = _by_biopython(text, "phylip", dialect)
            if found and str(len(found[0][0].sequence)) == columns:
                return found
    names, letters, length = list[str](), list[tuple[str, str]](), 0
    for word in words:  # as PAML has it: a name of any length, and then all of its letters
        if names and str(length) != columns:
            letters.append((str(len(names)), word))
            length += len(word)
        else:
            names.append(word)
            length = 0
    if (str(len(names)), str(length)) != (count, columns) or not length:
        raise InputError(f"not valid PHYLIP: it does not hold {count} rows of {columns} columns")
    return [make_records(names, _joined(letters).values())]
