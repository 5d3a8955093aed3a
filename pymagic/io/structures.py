"""Read and write RNA structures. A file's format is told from its content."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import TextIO

from pymagic.core.errors import InputError, check_choice
from pymagic.core.text import Source, blocks, list_files, reading, source_name, whole, writing
from pymagic.io import dotbracket, pairtables
from pymagic.io.dotbracket import Entry
from pymagic.io.fasta import MAX_RECORD
from pymagic.io.interleaved import parse_stockholm
from pymagic.io.sequences import open_as_fasta
from pymagic.rna.structure import Structure, as_references, label

FORMATS = ("dbn", "ct", "bpseq")


def read_structures(
    sources: Source | Iterable[Source], *, encoding: str | None = None
) -> list[Structure]:
    """Read RNA sequences with their structures.

    Parameters
    ----------
    sources
        A file, a folder, "-" for standard input, or several of them. Each file is dot-bracket
        (RNAfold's output too), CT, BPSEQ or Stockholm.
    encoding
        UTF-8 by default.
    """
    structures = []
    for source in list_files(sources):
        with reading(source, encoding) as stream:
            entries = enumerate(_entries(stream, source))
            structures += [x if isinstance(x, Structure) else x.structure(k) for k, x in entries]
    return structures


def read_sequences(source: Source, encoding: str | None = None) -> Iterator[Entry]:
    """Yield the sequences of FASTA, FASTQ, GenBank, plain lines or any file of structures.

    An entry's `brackets` are any dot-bracket line that followed it, such as a constraint. Its
    letters are checked when it is folded.
    """
    with reading(source, encoding) as stream:
        for entry in _entries(stream, source):
            if isinstance(entry, Structure):
                entry = Entry(entry.name, entry.sequence, entry.dot_bracket)
            yield entry


def write_structures(target: Source, structures: Iterable[Structure], format: str = "dbn") -> None:
    """Write structures as "dbn" (dot-bracket), "ct" or "bpseq"; "-" is standard output."""
    check_choice("format", format, FORMATS)
    structures = [structures] if isinstance(structures, Structure) else list(structures)
    with writing(target) as stream:
        for given, structure in zip(structures, as_references(structures), strict=True):
            structure.score = getattr(given, "score", None)
            stream.write(formatted(structure, format))


def formatted(structure: Structure, format: str) -> str:
    if format == "dbn":
        return f"{structure}\n"
    return pairtables.as_ct(structure) if format == "ct" else pairtables.as_bpseq(structure)


def _entries(stream: TextIO, source: Source) -> Iterator[Entry | Structure]:
    """FASTA and dot-bracket stream; the other formats are read whole."""
    entries: Iterator[Entry | Structure]
    form, head, pieces = open_as_fasta(stream, shortest=5, allowed=["stockholm"])
    if form == "stockholm":
        entries = _stockholm(whole(pieces), source_name(source))
    elif pairtables.has_rows(head):
        entries = pairtables.read(whole(pieces).split("\n"))
    else:
        header = ">" if form == "fasta" else ""
        entries = dotbracket.read(blocks(pieces, header, MAX_RECORD, "record"))
    if (first := next(entries, None)) is None:
        raise InputError("there are no sequences")
    return chain([first], entries)


def _stockholm(text: str, source: str) -> Iterator[Entry | Structure]:
    """Give each row its own structure, or else the consensus pairs whose bases it has."""
    for number, alignment in enumerate(parse_stockholm(text), 1):
        family = alignment.family() or f"{source}, alignment {number}"
        rows = zip(alignment.rows.items(), alignment.structures(), strict=True)
        for index, ((name, row), brackets) in enumerate(rows):
            try:
                structure = dotbracket.without_gaps(name, row, brackets)
            except InputError as error:
                raise InputError(f"{label(name, index)}: {error}") from None
            structure.family = family
            yield structure if brackets else Entry(name, structure.sequence)
