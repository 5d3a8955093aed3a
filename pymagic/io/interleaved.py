"""Alignments whose rows come in blocks: Stockholm, Clustal, MSF, PHYLIP and NEXUS."""

import io
import re
from collections.abc import Iterator
from typing import Any

lazy from Bio import AlignIO

from pymagic.core.errors import InputError
from pymagic.io.fasta import Record, make_records
from pymagic.io.formats import TITLES, check_padded, parsing


def parse_interleaved(text: str, form: str) -> Iterator[list[Record]]:
    """Yield the rows of each alignment."""
    if form == "stockholm":
        alignments = [alignment for alignment, _ in parse_stockholm(text, structures=False)]
    else:
        text = "".join(f"{line.rstrip()}\n" for line in text.strip().split("\n"))
        if form == "msf":
            yield _msf(text)
            return
        if form == "clustal":  # editors trim the consensus lines, which are of no use here
            text = re.sub(r"(?m)^[ \t][*:. \t]*$", "", text)
        if "\n" not in text.strip():  # Biopython never returns from a title alone
            alignments = []
        else:
            alignments = _phylip(text) if form == "phylip" else _parse(text, form, form)
    if not alignments:
        raise InputError(f"the {TITLES[form]} file holds no sequences")
    for alignment in alignments:
        yield make_records((row.id for row in alignment), (str(row.seq) for row in alignment))


def _parse(text: str, form: str, dialect: str) -> list[Any]:
    try:
        with parsing(form):
            return list(AlignIO.parse(io.StringIO(text), dialect))
    except InputError:
        if form in ("stockholm", "clustal"):  # Biopython's errors do not name a ragged row
            rows = _rows(text.partition("\n")[2])
            _check_lengths(rows, len(next(iter(rows.values()), "")))
        raise


def _rows(text: str) -> dict[str, str]:
    """Join the lines of "name letters" that have one name."""
    rows: dict[str, list[str]] = {}
    for name, letters in re.findall(r"(?m)^ *+([^#\s]\S*+)[ \t]++([^\d\s][^\d\n]*)", text):
        rows.setdefault(name, []).extend(letters.split())
    return {name: "".join(parts) for name, parts in rows.items()}


def _check_lengths(rows: dict[str, str], columns: int) -> None:
    for name, row in rows.items():
        if len(row) != columns:
            raise InputError(f"record {name} has {len(row):,} columns, not {columns:,}")


def parse_stockholm(text: str, *, structures: bool) -> Iterator[tuple[Any, str]]:
    """Yield Biopython's alignment for each family, with its accession or else its ID.

    Biopython is strict about annotations, so it sees none but the structures.
    """
    *families, rest = re.split(r"\n[ \t]*//[ \t]*(?=\n|\Z)", text)
    if rest.strip():
        raise InputError("the Stockholm file does not end with '//', so it may be cut short")
    kept = re.compile(r"[^#]|#=GC\s+SS_cons\s|#=GR\s+\S+\s+SS\s" if structures else "[^#]")
    for family in filter(str.strip, families):
        first, *lines = map(str.strip, family.strip().replace("\t", " ").split("\n"))
        if not re.match("(?i)# ?STOCKHOLM", first):
            raise InputError("after '//', each further alignment must start with # STOCKHOLM 1.0")
        names = dict(re.findall(r"#=GF\s+(AC|ID)[ \t]+(\S+)", family))
        lines = [x if x[:1] != "#" else " ".join(x.split()) for x in lines if kept.match(x)]
        body = "\n".join(["# STOCKHOLM 1.0", *lines, "//\n"])
        for alignment in _parse(body, "stockholm", "stockholm"):
            yield alignment, names.get("AC", "").partition(".")[0] or names.get("ID", "")


def _msf(text: str) -> list[Record]:
    """Read MSF. One of Biopython's parsers needs 50 columns a line, and the other needs dots."""
    header, _, body = text.partition("\n//")
    lengths = {x: int(n) for x, n in re.findall(r"Name:\s+(\S+).*?Len:\s+(\d{1,9})", header)}
    if not lengths:
        raise InputError("the MSF file holds no sequences")
    rows = _rows(body)
    for name in lengths | rows:
        if name not in lengths:
            raise InputError(f"not valid MSF: its header does not name {name!r:.60}")
        _check_lengths({name: rows.get(name, "")}, lengths[name])
    columns = max(lengths.values())
    check_padded(columns, len(rows))
    padded = (re.sub("[.~]", "-", rows.get(name, "")).ljust(columns, "-") for name in lengths)
    return make_records(lengths, padded)


def _phylip(text: str) -> list[Any]:
    """Try each dialect, since only the counts on the first line tell them apart."""
    text = re.sub(r"\A(\d+\s+\d+).*", r"\1", text)
    count, columns = text.split(None, 2)[:2]
    for dialect in ("phylip-relaxed", "phylip", "phylip-sequential"):
        try:
            alignments = _parse(text, "phylip", dialect)
        except InputError:
            continue
        if alignments and str(alignments[0].get_alignment_length()) == columns:
            return alignments
    raise InputError(f"not valid PHYLIP: it does not hold {count} rows of {columns} columns")
