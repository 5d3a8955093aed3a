"""Tell a file's format from its first lines, and turn Biopython's complaints into ours."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import TextIO

from pymagic.core.errors import InputError
from pymagic.core.text import MAX_WHOLE, chunks

TITLES = {
    "fasta": "FASTA",
    "fastq": "FASTQ",
    "genbank": "GenBank",
    "embl": "EMBL",
    "swiss": "UniProt text",
    "pir": "PIR",
    "stockholm": "Stockholm",
    "clustal": "Clustal",
    "msf": "MSF",
    "rsf": "RSF",
    "xml": "BAliBASE XML",
}

_SIGNATURE = re.compile(
    r"^[ \t\ufeff]*+(?:"
    r"(?P<pir>>(?:P1|F1|DL|DC|RL|RC|N1|N3|XX);)"
    r'|(?P<fasta>"?>)'
    r"|(?P<fastq>@.*+\n(?:(?:[A-Za-z.*-]*+[ \t]*+\n)++\+"
    r"|\s*+[A-Za-z]{50}[A-Za-z.*\s-]{100000,}+\Z))"  # a read that outlasts the start of the text
    r"|(?P<genbank>LOCUS {2}.{0,200} (?:bp|aa)\b)"
    r"|(?P<swiss>ID {3}.{0,200} AA\.)"
    r"|(?P<embl>ID {3}.{0,200} BP\.)"
    r"|(?P<stockholm># ?STOCKHOLM)"
    r"|(?P<rsf>!!RICH_SEQUENCE)"
    r"|(?P<xml><\?xml|<!DOCTYPE macsim|<macsim)"
    r"|(?P<msf>.{0,200}\bMSF:[ \t]++\d)"
    r"|(?P<clustal>(?:CLUSTAL|PROBCONS|MUSCLE|MSAPROBS|Kalign|Biopython)\b"
    r".{0,200}(?:[Aa]lign|format|\d)))",
    re.MULTILINE,
)
_END_OF_RECORD = re.compile(r"^(//|\+.*|[A-Za-z -]++\*)[ \t]*$", re.MULTILINE)


def recognise(head: str) -> tuple[str | None, int]:
    """Return the format that the start of a text shows, and the place where it begins."""
    found = _SIGNATURE.search(head)
    if not found or not found.lastgroup:
        return None, 0
    form, title = found.lastgroup, head[: found.start()]
    if form != "fasta" and _END_OF_RECORD.search(title):
        raise InputError(f"not valid {TITLES[form]}: the first line of its first record is damaged")
    return form, found.start(form)


def sniff(stream: TextIO) -> tuple[str | None, Iterator[str]]:
    """Return the format, or None, and the text in pieces.

    Whatever stands above the first line of a format is a title, and is left out. FASTA keeps
    it, since that may be a sequence that lost its header.
    """
    pieces = (chunk.replace("\xa0", " ") for chunk in chunks(stream))  # as pasted from a web page
    head = next(pieces, "")
    if not head.strip():
        raise InputError("the file is empty")
    form, start = recognise(head)
    return form, chain([head if form == "fasta" else head[start:]], pieces)


def check_padded(columns: int, rows: int) -> None:
    """Refuse an alignment that is small only because its format leaves gaps out."""
    if columns * rows > MAX_WHOLE:
        raise InputError(
            f"{rows:,} rows of {columns:,} columns are past the limit of {MAX_WHOLE:,} characters"
        )


@contextmanager
def parsing(form: str) -> Iterator[None]:
    """Run a library's parser, which on bad text may fail with nearly any exception."""
    try:
        with warnings.catch_warnings(action="ignore"):  # of padding and annotations
            yield
    except UnicodeEncodeError as error:
        letters = error.object[error.start : error.end]
        raise InputError(f"not valid {TITLES[form]}: a sequence has {letters!r:.30}") from None
    except InputError, UnicodeError, MemoryError:
        raise
    except Exception as error:
        plain = isinstance(error, ValueError | SyntaxError) and str(error)
        cause = " ".join(str(plain or "its lines are not laid out as the format asks").split())
        raise InputError(f"not valid {TITLES[form]}: {cause:.200}") from None
