"""Unaligned sequences, read one by one from any of the usual formats."""

import io
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, islice
from typing import TextIO

lazy from Bio import SeqIO
lazy from Bio.SeqIO.QualityIO import FastqGeneralIterator

from pymagic.core.errors import InputError
from pymagic.core.text import Source, blocks, chunks, list_files, reading, whole
from pymagic.io.fasta import MAX_RECORD, Record, numbered, parse_bare, parse_fasta
from pymagic.io.formats import TITLES, parsing, recognise, sniff
from pymagic.io.glance import without_labels

type Entries = list[tuple[str, str]]
"""Headers with their sequences."""

_FIRST_LINES = {"genbank": "LOCUS", "embl": "ID   ", "swiss": "ID   "}
_TITLE_ROOM = 10_000  # where another format may start; only FASTQ shows by more than a line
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
        for records in read_groups(source, encoding):
            yield from records


def read_groups(source: Source, encoding: str | None) -> Iterator[list[Record]]:
    """Yield the records of one file, a bounded amount of text at a time."""
    with reading(source, encoding) as stream:
        form, pieces = sniff(stream)
        if form == "fasta":
            yield from parse_fasta(without_labels(blocks(pieces, ">", MAX_RECORD, "record")))
        else:
            yield from parse_sequences(form, pieces)


def looks_nucleic(sequence: str) -> bool:
    """Whether a sequence has the letters of DNA or RNA, and too many to be a protein."""
    if len(sequence) < 20 or sequence.strip("ACGTUNacgtun"):
        return False
    return len(set(sequence.upper())) > 2


def peek_fasta(stream: TextIO) -> tuple[str, Iterator[str]]:
    """Return the start of a text, and all of it in pieces; FASTQ, GenBank and the like as FASTA.

    This lets a reader that knows FASTA with additions take those formats too.
    """
    pieces = chunks(stream)
    head = next(pieces, "")
    form, start = recognise(head[: None if "@" in head else _TITLE_ROOM])
    if form in ANNOTATED:
        groups = parse_sequences(form, chain([head[start:]], pieces))
        pieces = ("".join(f">{x.header}\n{x.sequence}\n" for x in group) for group in groups)
        head = next(pieces)
    return head, chain([head], pieces)


def parse_sequences(form: str | None, pieces: Iterable[str]) -> Iterator[list[Record]]:
    if form == "fasta":
        yield from parse_fasta(blocks(pieces, ">", MAX_RECORD, "record"))
        return
    if form is None:
        yield parse_bare(whole(pieces, MAX_RECORD))
        return
    groups: Iterable[Entries]
    if form == "pir":
        groups = map(_pir, blocks(pieces, ">", MAX_RECORD, "record"))
    elif form == "fastq":
        yield from _fastq(blocks(pieces, "", MAX_RECORD, "line"))
        return
    elif form in _FIRST_LINES:
        texts = blocks(pieces, _FIRST_LINES[form], MAX_RECORD, "record")
        groups = (_flat_file(text, form) for text in texts)
    else:
        raise InputError(f"this is a {TITLES[form]} alignment; give unaligned sequences, as FASTA")
    done = 0
    for entries in groups:
        yield numbered(entries, done)
        done += len(entries)
    if not done:
        raise InputError(f"the {TITLES[form]} file holds no sequences")


def _pir(text: str) -> Entries:
    lines = [line.strip(" \t\ufeff") for line in text.split("\n")]
    kept = "\n".join(line for line in lines if not line.startswith(("C;", "R;", "#")))
    with parsing("pir"):
        records = list(SeqIO.parse(io.StringIO(kept), "pir"))
    # MODELLER and HOMSTRAD mark a break in the chain with "/".
    return [(x.id, "".join(str(x.seq).replace("/", "-").split())) for x in records]


class _Lines(io.TextIOBase):
    """The lines that are not blank, as the stream that Biopython's FASTQ parser wants."""

    def __init__(self, texts: Iterable[str]) -> None:
        lines = chain.from_iterable(text.replace("\ufeff", "").split("\n") for text in texts)
        self.readline = partial(next, filter(None, map(str.strip, lines)), "")  # type: ignore[method-assign]

    def read(self, size: int | None = -1) -> str:
        return ""


def _fastq(texts: Iterable[str]) -> Iterator[list[Record]]:
    entries, done = FastqGeneralIterator(_Lines(texts)), 0
    while True:
        with parsing("fastq"):
            found = list(islice(entries, 50))
        if not found:
            return
        records = numbered((entry[:2] for entry in found), done)
        for record, entry in zip(records, found, strict=True):
            record.qualities = entry[2]
        done += len(records)
        yield records


def _flat_file(text: str, form: str) -> Entries:
    if not text.rstrip().endswith("//"):
        raise InputError(f"a {TITLES[form]} record does not end with '//'; is it cut short?")
    tidy = "".join(f"{line.rstrip()}\n" for line in text.split("\n") if line.strip())
    with parsing(form):
        entries = [
            (f"{x.id} {x.description}", str(x.seq) if x.seq.defined else "")
            for x in SeqIO.parse(io.StringIO(tidy), form)
        ]
    if len(entries) < tidy.count("\n//\n"):  # Biopython passes over what it does not recognise
        raise InputError(f"not valid {TITLES[form]}: the first line of a record is damaged")
    return entries
