"""The aligner that a command takes when it is given no --model."""

import sys
from collections.abc import Iterable

from pymagic.core.molecules import looks_nucleic
from pymagic.io.fasta import Record

HELP = "[default: nucleotide for DNA and RNA, else protein]"


def default_aligner(records: Iterable[Record]) -> str:
    """Name the shipped model for some records, and say so if it is that for nucleotides.

    It is if most of the letters are in DNA or RNA. Sequences too short or too repetitive to tell,
    such as primers and microsatellites, are judged together.
    """
    sequences = [record.sequence for record in records]
    letters = "".join(sequences).upper()
    mostly = 2 * sum(map(len, filter(looks_nucleic, sequences))) > len(letters)
    if not (mostly or looks_nucleic(letters) or (letters and not letters.strip("ACGTUN"))):
        return "protein"
    print("pymagic: the input is DNA or RNA, so the model is nucleotide", file=sys.stderr)
    return "nucleotide"
