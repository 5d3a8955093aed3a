"""Reference alignments, in the formats that their collections use."""

import io
import re
import warnings
from collections.abc import Iterable, Iterator
from operator import attrgetter

from Bio import AlignIO

from pymagic.align.references import Reference, settle_case
from pymagic.core.errors import InputError, InputWarning
from pymagic.core.text import MAX_WHOLE, Source, blocks, list_files, reading, source_name
from pymagic.io.balibase import parse_rsf, parse_xml
from pymagic.io.fasta import Record, in_pairs
from pymagic.io.formats import TITLES, check_padded, parsing, sniff
from pymagic.io.sequences import ANNOTATED, parse_sequences

# HH-suite keeps secondary structure as rows of their own.
_NOT_SEQUENCES = {"ss_pred", "ss_conf", "ss_dssp", "sa_dssp", "aa_dssp", "aa_pred"}
_INSERT = re.compile(r"(?<=[^a-z])")


def read_alignments(
    sources: Source | Iterable[Source], *, pairs: bool = False, encoding: str | None = None
) -> list[Reference]:
    """Read reference alignments, for `Aligner.fit` and `Aligner.evaluate`.

    The format is told from the content: aligned FASTA, A2M, A3M, Stockholm, Clustal, MSF, RSF,
    PIR or BAliBASE XML. In a file that mixes cases, only pairs of upper-case letters are trusted;
    in BAliBASE XML, the core blocks; in any other file, all aligned pairs. A family of one
    sequence is left out with a warning, unless there is nothing else.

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
            form, pieces = sniff(stream)
            for family in _families(form, pieces):
                if pairs:
                    found += [_reference(list(pair), name, form) for pair in in_pairs(family)]
                elif len(family) == 1:
                    alone.append(f"{name}: record {family[0].name}")
                else:
                    found.append(_reference(family, name, form))
        references += found if form == "xml" else settle_case(found)
    if alone:
        if not references:
            raise InputError(f"{alone[0]} stands alone, and an alignment needs two sequences")
        message = f"left out {len(alone):,} families of one sequence; the first is {alone[0]}"
        warnings.warn(message, InputWarning, 2)
    return references


def _reference(records: list[Record], source: str, form: str | None) -> Reference:
    names, rows = (tuple(map(attrgetter(field), records)) for field in ("name", "sequence"))
    lengths = list(map(len, rows))
    if form == "fasta" and len(set(lengths)) > 1:
        rows = _expand_a3m(rows)
    try:
        return Reference(rows, names, source)
    except InputError as error:
        if len(rows) > 2 and lengths[::2] == lengths[1::2]:
            raise InputError(f"{error}. If it holds pairs, pass --pairs (pairs=True)") from None
        raise


def _expand_a3m(rows: tuple[str, ...]) -> tuple[str, ...]:
    """Pad the lower-case insertions, if without them the rows are of one length."""
    pieces = [_INSERT.split(row.replace(".", "")) for row in rows]
    if len(set(map(len, pieces))) > 1 or not all(map(re.compile("[A-Z]").search, rows)):
        return rows
    widths = [max(map(len, column)) for column in zip(*pieces, strict=True)]
    check_padded(sum(widths), len(rows))
    return tuple(
        "".join([piece.rjust(width, ".") for piece, width in zip(row, widths, strict=True)])
        for row in pieces
    )


def _families(form: str | None, pieces: Iterator[str]) -> Iterator[list[Record]]:
    if form is None or form in ANNOTATED:
        raise InputError(
            "not an alignment in FASTA, A2M, A3M, Stockholm, Clustal, MSF, RSF, PIR or BAliBASE XML"
        )
    if form in ("fasta", "pir"):
        groups = parse_sequences(form, pieces)
        yield [x for group in groups for x in group if x.name not in _NOT_SEQUENCES]
        return
    for text in blocks(pieces, "# STOCKHOLM" if form == "stockholm" else "\0", MAX_WHOLE, "file"):
        if form == "xml":
            yield from parse_xml(text)
        elif form == "rsf":
            yield parse_rsf(text)
        else:
            yield from _interleaved(text, form)


def _interleaved(text: str, form: str) -> Iterator[list[Record]]:
    body = "".join(line.rstrip() + "\n" for line in text.strip().replace("\ufeff", "").split("\n"))
    if form == "msf":  # Biopython wants one of a few titles
        body = f"PileUp\n\n {body}\n"
    if form == "clustal":  # editors trim the consensus lines, which are of no use here
        body = re.sub(r"(?m)^[ \t][*:. \t]*$", "", body)
    # Biopython never returns from a title alone, or from a length that nothing follows.
    if len(body.strip().split("\n", 1)) < 2 or (form == "msf" and "Name:" not in body):
        raise InputError(f"the {TITLES[form]} file holds no sequences")
    if form == "msf" and re.search(r"(MSF|Len|Length):\s*+\d{8}", body):
        raise InputError("not valid MSF: it claims 10,000,000 columns or more")
    if form == "stockholm":
        if not body.endswith("//\n"):
            raise InputError("the Stockholm file does not end with '//', so it may be cut short")
        # Annotations are of no use here either, and Biopython is strict about them.
        body = "# STOCKHOLM 1.0\n" + re.sub(r"\n#(?! STOCKHOLM).*", "", body[body.index("\n") :])
    try:
        with parsing(form):
            families = [
                [Record(record.id, record.description, str(record.seq)) for record in alignment]
                for alignment in AlignIO.parse(io.StringIO(body), form)
            ]
    except InputError:
        _check_blocks(body.partition("//")[2] if form == "msf" else body.partition("\n")[2])
        raise
    if not families:
        raise InputError(f"the {TITLES[form]} file holds no sequences")
    yield from families


def _check_blocks(text: str) -> None:
    """Name a ragged record among lines of "name letters", which Biopython's errors do not."""
    for family in text.split("\n//"):
        rows: dict[str, list[str]] = {}
        for name, letters in re.findall(r"(?m)^ *+([^#\s]\S*+)[ \t]++([A-Za-z.~* -]+)", family):
            rows.setdefault(name, []).append(letters.replace(" ", ""))
        if len(rows) > 1:
            Reference(tuple(map("".join, rows.values())), tuple(rows))
