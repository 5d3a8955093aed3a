"""FASTA records, with the checks that Biopython's parser leaves to its caller."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from Bio.SeqIO.FastaIO import SimpleFastaParser

from pymagic.errors import InputError

_SEQUENCE_LINE = re.compile(r"[A-Za-z*.~-]{10,}|[A-Z*.~-]+")


class Record(NamedTuple):
    name: str
    """The first word of the header; without one, the record's number."""
    header: str
    sequence: str


def parse_fasta(lines: Iterable[str]) -> Iterator[Record]:
    """Yield the records. A title above the first header, comments and white space are skipped."""
    # Files joined with `cat` may have a byte-order mark before any header.
    content = (
        line for raw in lines if (line := raw.strip().lstrip("\ufeff")) and line[0] not in ";#"
    )
    above = None
    for first in content:
        if first.startswith(">"):
            break
        above = above or first
        if _SEQUENCE_LINE.fullmatch(first):
            raise InputError(f"{first[:30]!r} has no header above it; FASTA headers start with '>'")
    else:
        raise InputError("not FASTA: no line starts with '>'" if above else "the file is empty")
    for number, (header, sequence) in enumerate(SimpleFastaParser(chain([first], content)), 1):
        header = header.strip()
        yield Record(
            header.split()[0] if header else str(number), header, "".join(sequence.split())
        )


def in_pairs(records: Iterable[Record]) -> Iterator[tuple[Record, Record]]:
    """Yield consecutive records two by two."""
    records = iter(records)
    for first in records:
        second = next(records, None)
        if second is None:
            raise InputError(f"the last record, {first.name}, has no partner: the count is odd")
        yield first, second
