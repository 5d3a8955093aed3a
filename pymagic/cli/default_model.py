"""The aligner that a command takes when it is given no --model."""

import sys
from collections.abc import Iterable

from pymagic.core.molecules import looks_nucleic
from pymagic.io.fasta import Record

HELP = "[default: nucleotide for DNA and RNA, else protein]"


def default_aligner(records: Iterable[Record]) -> str:
    """Name the shipped model for some records, and say so if it is that for nucleotides.

    It is if most of the letters are in DNA or RNA. Sequences too short to tell count as such only
    if all of them consist of the bases, and use at least three.
    """
    sequences = [record.sequence for record in records]
    nucleic, letters = sum(map(len, filter(looks_nucleic, sequences))), "".join(sequences).upper()
    if 2 * nucleic <= len(letters) and (letters.strip("ACGTU") or len(set(letters)) < 3):
        return "protein"
    print("pymagic: the input is DNA or RNA, so the model is nucleotide", file=sys.stderr)
    return "nucleotide"
