"""Read and write RNA structures. A file's format is told from its content."""

import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import TextIO

lazy from Bio import AlignIO

from pymagic.core.errors import InputError, check_choice
from pymagic.core.text import Source, blocks, list_files, reading, whole, writing
from pymagic.io import dotbracket, pairtables
from pymagic.io.dotbracket import Entry
from pymagic.io.fasta import MAX_RECORD
from pymagic.io.formats import recognise
from pymagic.io.sequences import peek_fasta
from pymagic.rna.structure import Structure, as_references, check_sequence, label, read_brackets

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
            for index, entry in enumerate(_entries(stream)):
                structures.append(entry if isinstance(entry, Structure) else entry.structure(index))
    return structures


def read_sequences(source: Source, encoding: str | None = None) -> Iterator[Entry]:
    """Yield the sequences of FASTA, FASTQ, GenBank, plain lines or any file of structures.

    An entry's `marks` are whatever dot-bracket line followed it, such as a constraint. Its letters
    are checked when it is folded.
    """
    with reading(source, encoding) as stream:
        for entry in _entries(stream):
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


def _entries(stream: TextIO) -> Iterator[Entry | Structure]:
    """FASTA and dot-bracket stream; the other formats are read whole."""
    entries: Iterator[Entry | Structure]
    head, pieces = peek_fasta(stream)
    if "#" in head and (start := re.search(r"(?im)^[ \t]*# ?STOCKHOLM.*", head)):
        if re.search(r"^[ \t]*[^#\s]", head[: start.start()], re.MULTILINE):
            raise InputError("only comments may come before the line # STOCKHOLM 1.0")
        entries = _stockholm("# STOCKHOLM 1.0" + whole(pieces)[start.end() :].replace("\ufeff", ""))
    elif pairtables.has_rows(head):
        entries = pairtables.read(whole(pieces).split("\n"))
    else:
        header = ">" if recognise(head)[0] in ("fasta", "pir") else ""
        entries = dotbracket.read(blocks(pieces, header, MAX_RECORD, "record"))
    if (first := next(entries, None)) is None:
        raise InputError("there are no sequences")
    return chain([first], entries)


def _stockholm(text: str) -> Iterator[Entry | Structure]:
    """Give each row its own structure, or else the consensus pairs whose bases it has."""
    if not text.rstrip().endswith("//"):
        raise InputError("the Stockholm alignment does not end with //; is the file cut short?")
    try:
        alignments = list(AlignIO.parse(io.StringIO(text), "stockholm"))
    except (ValueError, TypeError, LookupError, AssertionError) as error:
        cause = str(error) or "after //, each further one must start with # STOCKHOLM 1.0"
        raise InputError(f"not a whole Stockholm alignment: {cause}") from None
    rows = [(row, alignment) for alignment in alignments for row in alignment]
    for index, (row, alignment) in enumerate(rows):
        consensus = alignment.column_annotations.get("secondary_structure")
        marks = row.letter_annotations.get("secondary_structure", consensus)
        columns = [column for column, letter in enumerate(str(row.seq)) if letter not in "-._~"]
        sequence, place = re.sub(r"[-._~]", "", str(row.seq)), {c: k for k, c in enumerate(columns)}
        try:
            check_sequence(sequence)
            pairs = read_brackets(marks or "")
        except InputError as error:
            raise InputError(f"{label(row.id, index)}: {error}") from None
        kept = [(place[i], place[j]) for i, j in pairs if i in place and j in place]
        yield Structure(sequence, kept, row.id) if marks else Entry(row.id, sequence)
