"""Reference alignments, in the formats that their collections use."""

import re
import warnings
from collections.abc import Iterable, Iterator
from itertools import chain
from string import ascii_lowercase, ascii_uppercase

from pymagic.align.references import Reference, has_mixed_column, interpret_case
from pymagic.core.errors import InputError, InputWarning
from pymagic.core.text import MAX_WHOLE, Source, blocks, list_files, only, reading, source_name
from pymagic.io.balibase import parse_rsf, parse_xml
from pymagic.io.fasta import Record, in_pairs, parse_fasta
from pymagic.io.formats import ALIGNMENT_FORMATS, check_padded, detect
from pymagic.io.interleaved import parse_interleaved
from pymagic.io.sequences import parse_groups, parse_records

# HH-suite keeps secondary structure as rows of their own.
_NOT_SEQUENCES = {"ss_pred", "ss_conf", "ss_dssp", "sa_dssp", "aa_dssp", "aa_pred"}
_WITHOUT_INSERTS = str.maketrans("", "", f".{ascii_lowercase}")
_INSERT = re.compile(r"(?<=[^a-z])")


def read_alignments(
    sources: Source | Iterable[Source], *, pairs: bool = False, encoding: str | None = None
) -> list[Reference]:
    """Read reference alignments, for `Aligner.fit` and `Aligner.evaluate`.

    The format is told from the content: aligned FASTA, A2M, A3M, Stockholm, Clustal, MSF, RSF,
    PIR, PHYLIP, NEXUS or BAliBASE XML. In a file that mixes cases, only pairs of upper-case
    letters are trusted; in BAliBASE XML, the core blocks; in any other file, all aligned pairs. A
    family of one sequence is left out with a warning, unless there is nothing else.

    Parameters
    ----------
    sources
        A file, a folder, "-" for standard input, or a list of those.
    pairs
        Whether each two consecutive records are a reference of their own.
    encoding
        UTF-8 by default.
    """
    references, alone = [], []
    for source in list_files(sources):
        name, found = source_name(source), []
        with reading(source, encoding) as stream:
            form, head, pieces = detect(stream)
            for family in _families(form, head, pieces):
                if pairs:
                    found += [_reference(list(pair), name, form) for pair in in_pairs(family)]
                elif len(family) == 1:
                    alone.append(f"{name}: record {family[0].name}")
                else:
                    found.append(_reference(family, name, form))
        references += found if form == "xml" else interpret_case(found)
    if alone:
        if not references:
            raise InputError(f"{alone[0]} stands alone, and an alignment needs two sequences")
        message = f"left out {len(alone):,} families of one sequence; the first is {alone[0]}"
        warnings.warn(message, InputWarning, 2)
    return references


def read_rows(source: Source, encoding: str | None = None) -> list[Record]:
    """Read one file of sequences or one alignment, with any gaps and with whole headers."""
    with reading(source, encoding) as stream:
        form, head, pieces = detect(stream)
        if form not in ALIGNMENT_FORMATS:
            records = list(chain.from_iterable(parse_groups(form, head, pieces, gapped=True)))
            records = [record for record in records if record.name not in _NOT_SEQUENCES]
            rows = tuple(record.sequence for record in records)
            if len(rows) > 1 and "-" in "".join(rows) and is_a3m(rows, source_name(source)):
                return [
                    x._replace(sequence=y) for x, y in zip(records, _expand_a3m(rows), strict=True)
                ]
            return records
        first, *others = _families(form, head, pieces)
        if others:
            raise InputError(f"it holds {1 + len(others):,} alignments; give one family at a time")
        return first


def _reference(records: list[Record], source: str, form: str | None) -> Reference:
    names, _, rows = zip(*records, strict=True) if records else ((), (), ())
    lengths = list(map(len, rows))
    if form == "fasta" and is_a3m(rows, source):
        rows = _expand_a3m(rows)
    try:
        return Reference(rows, names, source)
    except InputError as error:
        if len(rows) > 2 and lengths[::2] == lengths[1::2]:
            raise InputError(f"{error}. If it holds pairs, pass --pairs (pairs=True)") from None
        raise


def is_a3m(rows: tuple[str, ...], source: str) -> bool:
    """Whether the rows agree in their match columns, and lower-case insertions are not padded."""
    letters, ragged = "".join(rows), len(set(map(len, rows))) > 1
    if only(letters, f"{ascii_uppercase}-".encode()):
        return False
    matches = {len(row.translate(_WITHOUT_INSERTS)) for row in rows}
    if len(matches) != 1 or not all(map(re.compile("[A-Z]").search, rows)):
        return False
    if ragged or re.search(r"(?i)\.a3m(\.\w+)?$", source):
        return True
    return "." not in letters and has_mixed_column(rows)


def _expand_a3m(rows: tuple[str, ...]) -> tuple[str, ...]:
    """Pad the insertions."""
    pieces = [_INSERT.split(row.replace(".", "")) for row in rows]
    widths = [max(map(len, column)) for column in zip(*pieces, strict=True)]
    check_padded(sum(widths), len(rows))
    return tuple(
        "".join([piece.rjust(width, ".") for piece, width in zip(row, widths, strict=True)])
        for row in pieces
    )


def _families(form: str | None, head: str, pieces: Iterator[str]) -> Iterator[list[Record]]:
    if form in ("fasta", "pir"):
        groups = parse_records(form, head, pieces, 20) or parse_fasta(pieces, aligned=True)
        yield [x for group in groups for x in group if x.name not in _NOT_SEQUENCES]
        return
    if form not in ALIGNMENT_FORMATS:
        known = ", ".join(["FASTA, A2M, A3M, PIR", *ALIGNMENT_FORMATS.values()])
        raise InputError(f"not an alignment in any of {known}" if head.strip() else "it is empty")
    for text in blocks(pieces, "# STOCKHOLM" if form == "stockholm" else "\0", MAX_WHOLE, "file"):
        if form == "xml":
            yield from parse_xml(text)
        elif form == "rsf":
            yield parse_rsf(text)
        else:
            yield from parse_interleaved(text, form)
