"""Unaligned sequences, read one by one from any of the usual formats."""

import io
import re
from collections.abc import Container, Iterable, Iterator
from functools import partial
from itertools import batched, chain
from typing import TextIO

lazy from Bio import SeqIO
lazy from Bio.SeqIO.QualityIO import FastqGeneralIterator

from pymagic.core.errors import InputError
from pymagic.core.text import Source, blocks, list_files, reading, whole
from pymagic.io.fasta import MAX_RECORD, Record, content_lines, make_records, parse_fasta
from pymagic.io.formats import TITLES, detect, parsing
from pymagic.io.residues import WRAP_WIDTHS, ambiguous_wrapping, bare_sequences
from pymagic.io.tables import find_layout, parse_table

type _Entry = tuple[str, ...]
"""A header, its sequence, and in FASTQ the qualities."""

_GROUP = 200
_GAPPED_LINE = re.compile(r"(?m)^[A-Za-z]*+[-.][A-Za-z.-]*+$")


def read_sequences(
    sources: Source | Iterable[Source], *, encoding: str | None = None
) -> Iterator[Record]:
    """Yield the sequences of files, in flat memory.

    Parameters
    ----------
    sources
        A file, a folder, "-" for standard input, or a list of those. Each is FASTA, FASTQ,
        GenBank, EMBL, UniProt text, PIR, a table of names and sequences, or bare letters, and may
        be compressed.
    encoding
        UTF-8 by default.

    Yields
    ------
    Record
        A named tuple of `name`, `header` and `sequence`.
    """
    groups = (read_groups(source, encoding) for source in list_files(sources))
    yield from chain.from_iterable(chain.from_iterable(groups))


def read_groups(source: Source, encoding: str | None) -> Iterator[list[Record]]:
    """Yield the records of one file, a bounded amount of text at a time."""
    with reading(source, encoding) as stream:
        yield from parse_groups(*detect(stream))


def parse_groups(
    form: str | None, head: str, pieces: Iterator[str], gapped: bool = False
) -> Iterator[list[Record]]:
    """Yield the records of a text, given what `detect` returns."""
    if (groups := parse_records(form, head, pieces, shortest=5)) is not None:
        yield from groups
    elif form == "fasta":
        yield from parse_fasta(pieces, aligned=gapped and bool(_GAPPED_LINE.search(head)))
    else:
        yield _bare(whole(pieces, MAX_RECORD))


def open_as_fasta(
    stream: TextIO, shortest: int, allowed: Container[str] = ()
) -> tuple[str | None, str, Iterator[str]]:
    """Return what `detect` does, with FASTQ, GenBank, tables and the like turned into FASTA.

    This lets a reader of FASTA with structures or labels take those formats too. Alignments are
    refused, unless their format is `allowed`.
    """
    form, head, pieces = detect(stream)
    if form in allowed or (groups := parse_records(form, head, pieces, shortest)) is None:
        return form, head, pieces
    pieces = ("".join(f">{x.header}\n{x.sequence}\n" for x in group) for group in groups)
    head = next(pieces)
    return "fasta", head, chain([head], pieces)


def parse_records(
    form: str | None, head: str, pieces: Iterable[str], shortest: int
) -> Iterator[list[Record]] | None:
    """Parse a format of sequences, or return None for FASTA and for a text in no known format.

    `shortest` is the length from which a table's untitled cells count as sequences.
    """
    start = {"pir": ">", "genbank": "LOCUS", "embl": "ID   ", "swiss": "ID   "}.get(form or "", "")
    texts = blocks(pieces, start, MAX_RECORD, "record" if start else "line")
    match form:
        case None | "fasta":
            layout = find_layout(head, shortest)
            return _grouped(parse_table(texts, layout)) if layout else None
        case "fastq":
            return _grouped(FastqGeneralIterator(_Lines(texts)), form)
        case "pir":
            return _grouped(_pir(texts), form)
        case "genbank" | "embl" | "swiss":
            return _grouped(_flat_files(texts, form), form)
    raise InputError(f"this is a {TITLES[form]} alignment; give unaligned sequences, as FASTA")


def _grouped(entries: Iterable[_Entry], form: str = "fasta") -> Iterator[list[Record]]:
    groups, done, any_letters = batched(entries, _GROUP, strict=False), 0, False
    while True:
        with parsing(form):
            group = next(groups, None)
        if group is None:
            break
        headers, sequences, *more = zip(*group, strict=True)
        records = make_records(headers, sequences, done)
        for record, qualities in zip(records, chain(*more), strict=False):
            record.qualities = qualities
        done, any_letters = done + len(records), any_letters or any(sequences)
        yield records
    if not any_letters:
        raise InputError("no record of the file has a sequence")


def _bare(text: str) -> list[Record]:
    """Return one sequence if the lines are numbered or wrapped, and otherwise one for each line."""
    lines = [line for line in content_lines(text) if line not in ("ORIGIN", "//")]
    rows = list(filter(None, bare_sequences(lines))) if lines else []
    if not rows:
        raise InputError("the file holds no sequences" if text.strip() else "the file is empty")
    widths = list(map(len, rows))
    width = max(widths)
    even = set(widths[:-1]) == {width}
    if even and width in WRAP_WIDTHS and widths[-1] < width:
        rows = ["".join(rows)]
    elif (width in WRAP_WIDTHS and widths.count(width) > 1) or (
        even and len(rows) > 2 and width > max(widths[-1], 40)
    ):
        raise ambiguous_wrapping(width)
    return make_records(map(str, range(1, len(rows) + 1)), rows)


def _pir(texts: Iterable[str]) -> Iterator[_Entry]:
    for text in texts:
        lines = (x for x in map(str.strip, text.split("\n")) if not x.startswith(("C;", "R;", "#")))
        records = SeqIO.parse(io.StringIO("\n".join(lines)), "pir")
        # MODELLER and HOMSTRAD mark a break in the chain with "/".
        yield from ((x.id, "".join(str(x.seq).replace("/", "-").split())) for x in records)


class _Lines(io.TextIOBase):
    """The lines that are not blank, as the stream that Biopython's FASTQ parser wants."""

    def __init__(self, texts: Iterable[str]) -> None:
        lines = chain.from_iterable(text.split("\n") for text in texts)
        self.readline = partial(next, filter(None, map(str.strip, lines)), "")  # type: ignore[method-assign]

    def read(self, size: int | None = -1) -> str:
        return ""


def _flat_files(texts: Iterable[str], form: str) -> Iterator[_Entry]:
    for text in texts:
        *records, rest = re.split(r"(?m)^//[ \t]*$", text)
        if rest.strip():
            raise InputError(f"a {TITLES[form]} record does not end with '//'; is it cut short?")
        yield from (_flat_file(record, form) for record in records if record.strip())


def _flat_file(text: str, form: str) -> _Entry:
    first, *lines = filter(None, map(str.rstrip, text.split("\n")))
    if not first.startswith("LOCUS" if form == "genbank" else "ID "):
        raise InputError(f"not valid {TITLES[form]}: the first line of a record is damaged")
    # Assemblers and editors misplace the fields of a LOCUS line, and only the name is needed.
    locus = re.match(r"LOCUS\s+(\S+)( (?:bp|aa)\b)?", first)
    first = f"LOCUS       {locus[1]}" if locus else first
    dialect = "imgt" if form == "embl" and first.count(";") == 5 else form
    record = SeqIO.read(io.StringIO("\n".join([first, *lines, "//\n"])), dialect)
    sequence = str(record.seq) if record.seq.defined else ""
    name = record.id.removesuffix(str(len(sequence))) if locus and locus[2] else record.id
    return f"{name} {record.description}", sequence
