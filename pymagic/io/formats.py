"""Recognise a file's format by its signature, and turn Biopython's errors into ours."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import TextIO

from pymagic.core.errors import InputError
from pymagic.core.text import MAX_WHOLE, chunks

ALIGNMENT_FORMATS = {
    "stockholm": "Stockholm",
    "clustal": "Clustal",
    "msf": "MSF",
    "rsf": "RSF",
    "phylip": "PHYLIP",
    "nexus": "NEXUS",
    "xml": "BAliBASE XML",
}
TITLES = ALIGNMENT_FORMATS | {"genbank": "GenBank", "swiss": "UniProt text"}
TITLES |= {form: form.upper() for form in ("fasta", "fastq", "embl", "pir")}

_HEAD = 20_000
_SIGNATURE = re.compile(
    r"^[ \t]*+(?:"
    r"(?P<pir>>(?:P1|F1|DL|DC|RL|RC|N1|N3|XX);[^=\n]*+\n++(?![A-Z]{20}|>).*+\n[^>*]*+(?:\*|\Z))"
    r'|(?P<fasta>"?>)'
    r"|(?P<fastq>@.*+\n(?:(?:[A-Za-z.*-]*+[ \t]*+\n)++\+|\s*+[A-Za-z]{50}[A-Za-z\s]{9999,}+\Z))"
    r"|(?P<genbank>LOCUS(?: {2}.*+\n\s*+[A-Z]{5}|\s.{0,200} (?:bp|aa)\b))"
    r"|(?P<swiss>ID {3}\S++ ++(?:Reviewed|Unreviewed|STANDARD|PRELIMINARY);)"
    r"|(?P<embl>ID {3}.{0,200} (?:BP|AA)\.)"
    r"|(?P<stockholm>(?i:# ?STOCKHOLM))"
    r"|(?P<nexus>(?i:#NEXUS)[ \t]*+$)"
    r"|(?P<rsf>!!RICH_SEQUENCE)"
    r"|(?P<xml><(?:!DOCTYPE )?macsim|<\?xml(?=(?s:.){0,500}<macsim))"
    r"|(?P<msf>.{0,200}\bMSF:[ \t]++\d)"
    r"|(?P<phylip>(?!10 {5,}20\s)\d++[ \t]++\d++(?: +[IS])?[ \t]*+\n"
    r"\s*+\S.{0,100}\n?[A-Za-z?-]{4})"
    r"|(?P<clustal>CLUSTAL\b|(?:PROBCONS|MUSCLE|MSAPROBS|Kalign|Biopython)\b"
    r".{0,200}(?:[Aa]lign|format|\d)))",
    re.MULTILINE,
)
_END_OF_RECORD = re.compile(r"^(//|\+.*|[A-Za-z -]++\*)[ \t]*$", re.MULTILINE)


def detect(stream: TextIO) -> tuple[str | None, str, Iterator[str]]:
    """Return the format or None, the start of the text, and all of the text in pieces.

    A title above a signature is left out. FASTA keeps it, since it may be a sequence that lost
    its header.
    """
    pieces = chunks(stream)
    head = next(pieces, "")
    found = _SIGNATURE.search(head[:_HEAD].replace("\xa0", " "))
    form = found.lastgroup if found else "fasta" if "\n>" in head else None
    if not found or form in (None, "fasta"):
        return form, head, chain([head], pieces)
    title = head[: found.start()]
    if form == "phylip" and title.strip().count("\n") > 1:  # any text can hold two numbers
        return None, head, chain([head], pieces)
    if _END_OF_RECORD.search(title):
        raise InputError(f"not valid {TITLES[form]}: the first line of its first record is damaged")
    head = head[found.start() :].lstrip()
    return form, head, (piece.replace("\xa0", " ") for piece in chain([head], pieces))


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
