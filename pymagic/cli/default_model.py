"""The aligner that a command takes when it is given no --model."""

import sys
from collections.abc import Iterable

from pymagic.core.molecules import mostly_nucleic
from pymagic.io.fasta import Record

HELP = "[default: protein; for DNA and RNA nucleotide, or NUC.4.4 to place reads]"


def default_aligner(records: Iterable[Record], placing: bool = False) -> str:
    """Name the shipped model for some records, and say so if it is one for nucleotides.

    For `placing` queries on targets that is NUC.4.4, which does better on noisy and spliced reads.
    """
    if not mostly_nucleic([record.sequence for record in records]):
        return "protein"
    name = "NUC.4.4" if placing else "nucleotide"
    print(f"pymagic: the input is DNA or RNA, so the model is {name}", file=sys.stderr)
    return name
