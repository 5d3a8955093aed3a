"""Unaligned sequences, read one by one from any of the usual formats."""

import io
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from pymagic.errors import InputError
from pymagic.io.fasta import MAX_RECORD, Record, make_record, parse_bare, parse_fasta
from pymagic.io.formats import TITLES, parsing, sniff
from pymagic.io.text import Source, blocks, list_files, reading

_FIRST_LINES = {"genbank": "LOCUS", "embl": "ID   ", "swiss": "ID   "}
ANNOTATED = ("fastq", *_FIRST_LINES)
"""The formats that only Biopython reads here."""


def read_sequences(
    sources: Source | Iterable[Source], *, encoding: str | None = None
) -> Iterator[Record]:
    """Yield the sequences of files, in flat memory.

    Parameters
    ----------
    sources
        A file, a folder, "-" for standard input, or a list of those. Each is FASTA, FASTQ,
        GenBank, EMBL, UniProt text, PIR or bare letters, and may be compressed.
    encoding
        UTF-8 by default.

    Yields
    ------
    Record
        A named tuple of `name`, `header` and `sequence`.
    """
    for source in list_files(sources):
        with reading(source, encoding) as stream:
            yield from parse_sequences(*sniff(stream))


def looks_nucleic(sequence: str) -> bool:
    """Whether a sequence has the letters of DNA or RNA, and too many to be a protein."""
    if len(sequence) < 20 or sequence.strip("ACGTUNacgtun"):
        return False
    return len(set(sequence.upper())) > 2


def parse_sequences(form: str | None, pieces: Iterable[str]) -> Iterator[Record]:
    if form == "fasta":
        return parse_fasta(blocks(pieces, ">", MAX_RECORD, "record"))
    if form == "pir":
        return parse_pir(blocks(pieces, ">", MAX_RECORD, "record"))
    if form == "fastq":
        return _fastq(blocks(pieces, "", MAX_RECORD, "line"))
    if form in _FIRST_LINES:
        return _flat_file(blocks(pieces, _FIRST_LINES[form], 5 * MAX_RECORD, "record"), form)
    if form is None:
        return parse_bare("".join(blocks(pieces, "\0", MAX_RECORD, "text without headers")))
    raise InputError(f"this is a {TITLES[form]} alignment; give unaligned sequences, as FASTA")


def parse_pir(texts: Iterable[str]) -> Iterator[Record]:
    from Bio import SeqIO

    number = 0
    for text in texts:
        lines = [line.strip(" \t\ufeff") for line in text.split("\n")]
        kept = [line for line in lines if not line.startswith(("C;", "R;", "#"))]
        with parsing("pir"):
            found = list(SeqIO.parse(io.StringIO("\n".join(kept)), "pir"))
        for record in found:
            number += 1
            # MODELLER and HOMSTRAD mark a break in the chain with "/".
            yield make_record(record.id, "".join(str(record.seq).replace("/", "-").split()), number)


class _Lines(io.TextIOBase):
    """The lines that are not blank, as the stream that Biopython's FASTQ parser wants."""

    def __init__(self, texts: Iterable[str]) -> None:
        stripped = (line.strip() for text in texts for line in text.split("\n"))
        self.lines = (line + "\n" for line in stripped if line)

    def read(self, size: int | None = -1) -> str:
        return ""

    def readline(self, size: int = -1) -> str:  # type: ignore[override]
        return next(self.lines, "")


def _fastq(texts: Iterable[str]) -> Iterator[Record]:
    from Bio.SeqIO.QualityIO import FastqGeneralIterator

    entries, number = FastqGeneralIterator(_Lines(texts)), 0
    while True:
        with parsing("fastq"):
            found = list(islice(entries, 200))
        if not found:
            return
        for header, sequence, _ in found:
            number += 1
            yield make_record(header, sequence, number)


def _flat_file(texts: Iterable[str], form: str) -> Iterator[Record]:
    from Bio import SeqIO

    number = 0
    for text in texts:
        if not text.rstrip().endswith("//"):
            raise InputError(f"a {TITLES[form]} record does not end with '//'; is it cut short?")
        with parsing(form):
            tidy = "".join(f"{line.rstrip()}\n" for line in text.split("\n") if line.strip())
            found = [_entry(record) for record in SeqIO.parse(io.StringIO(tidy), form)]
        for header, sequence in found:
            number += 1
            yield make_record(header, sequence, number)
    if not number:
        raise InputError(f"the {TITLES[form]} file holds no sequences")


def _entry(record: Any) -> tuple[str, str]:
    sequence = str(record.seq) if record.seq.defined else ""
    return f"{record.id} {record.description}", sequence
