"""The aligner that a command takes when it is given no --model."""

import sys
from collections.abc import Iterable

from pymagic.core.molecules import mostly_nucleic
from pymagic.io.fasta import Record

HELP = "[default: nucleotide for DNA and RNA, else protein]"


def default_aligner(records: Iterable[Record]) -> str:
    """Name the shipped model for some records, and say so if it is that for nucleotides."""
    if not mostly_nucleic([record.sequence for record in records]):
        return "protein"
    print("pymagic: the input is DNA or RNA, so the model is nucleotide", file=sys.stderr)
    return "nucleotide"
