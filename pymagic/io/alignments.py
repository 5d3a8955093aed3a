"""Reference alignments from aligned FASTA, Stockholm, Clustal and MSF."""

import io
import re
import warnings
from collections.abc import Iterable, Iterator

from Bio import AlignIO

from pymagic.align.references import Reference, settle_case
from pymagic.errors import InputError
from pymagic.io.fasta import Record, in_pairs, parse_fasta
from pymagic.io.text import Source, list_files, reading, source_name

# The first line that shows a format; whatever stands above it is a title.
_SIGNATURE = re.compile(
    r"^[ \t]*(?:(?P<pir>>[PFDRN][1LC];)|(?P<fasta>>)|(?P<stockholm># STOCKHOLM)|(?P<msf>.*\bMSF: +\d)"
    r"|(?P<clustal>(?:CLUSTAL|PROBCONS|MUSCLE|MSAPROBS|Kalign|Biopython)\b"
    r".*(?:[Aa]lign|format|\d)))",
    re.MULTILINE,
)
_TITLES = {"stockholm": "Stockholm", "clustal": "Clustal", "msf": "MSF"}


def read_alignments(
    sources: Source | Iterable[Source], *, pairs: bool = False, encoding: str | None = None
) -> list[Reference]:
    """Read reference alignments, for `Aligner.fit` and `Aligner.evaluate`.

    The format is told from the content. In a file that mixes cases, only pairs of upper-case
    letters are trusted; in any other file, all aligned pairs are.

    Parameters
    ----------
    sources
        A file, a folder, "-" for standard input, or a list of those.
    pairs
        Whether each two consecutive records are a reference of their own.
    encoding
        UTF-8 by default.
    """
    references = []
    for source in list_files(sources):
        with reading(source, encoding) as stream:
            families: Iterable[Iterable[Record]] = _families(stream.read())
            if pairs:
                families = (pair for family in families for pair in in_pairs(family))
            references += settle_case([_reference(x, source_name(source), pairs) for x in families])
    return references


def _reference(family: Iterable[Record], source: str, pairs: bool) -> Reference:
    records = list(family)
    rows = tuple(record.sequence for record in records)
    try:
        return Reference(rows, tuple(record.name for record in records), source)
    except InputError as error:
        lengths = [len(row) for row in rows]
        if not pairs and len(rows) > 2 and lengths[::2] == lengths[1::2]:
            raise InputError(f"{error}. If it holds pairs, pass --pairs (pairs=True)") from None
        raise


def _families(text: str) -> Iterator[Iterable[Record]]:
    found = _SIGNATURE.search(text)
    if not text.strip():
        raise InputError("the file is empty")
    if not found or found.lastgroup is None or found.lastgroup == "pir":
        raise InputError("not an alignment in FASTA, Stockholm, Clustal or MSF format")
    if found.lastgroup == "fasta":
        yield parse_fasta(io.StringIO(text))
        return
    form, body = found.lastgroup, text[found.start() :].strip() + "\n"
    if form == "msf":  # Biopython wants one of a few titles
        body = f"PileUp\n\n {body}\n"
    if form == "clustal":  # editors trim the consensus lines, which are of no use here
        body = re.sub(r"(?m)^[ \t]+[*:. ]*$", "", body)
    if form == "stockholm" and not body.endswith("//\n"):
        raise InputError("the Stockholm file does not end with '//', so it may be cut short")
    try:
        with warnings.catch_warnings(action="ignore"):  # of the padding that MSF allows
            alignments = list(AlignIO.parse(io.StringIO(body), form))
    except (ValueError, LookupError, AssertionError, NotImplementedError) as error:
        _check_blocks(body.partition("//")[2] if form == "msf" else body.partition("\n")[2])
        cause = str(error) or "its blocks do not list the same records in the same columns"
        raise InputError(f"not valid {_TITLES[form]}: {cause}") from None
    if not alignments:
        raise InputError(f"the {_TITLES[form]} file holds no sequences")
    for alignment in alignments:
        yield [Record(record.id, record.description, str(record.seq)) for record in alignment]


def _check_blocks(text: str) -> None:
    """Name a ragged record among lines of "name letters", which Biopython's errors do not."""
    for family in text.split("\n//"):
        rows: dict[str, str] = {}
        for name, letters in re.findall(r"(?m)^ *([^#\s]\S*)[ \t]+([A-Za-z.~* -]+)", family):
            rows[name] = rows.get(name, "") + letters.replace(" ", "")
        if len(rows) > 1:
            Reference(tuple(rows.values()), tuple(rows))
