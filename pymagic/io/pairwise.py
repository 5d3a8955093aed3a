"""Pairwise alignments as text."""

from collections.abc import Iterable
from typing import NamedTuple, TextIO

from Bio.Align import Alignment

from pymagic.io._rows import spell, table_row, text_blocks
from pymagic.io.fasta import Record
lazy from pymagic.io import writers

TSV_COLUMNS = (
    *("first", "second", "score", "identity", "cigar", "confidence", "strand"),
    *("first_start", "first_end", "second_start", "second_end", "first_aligned", "second_aligned"),
)
FORMATS = (
    *("text", "tsv", "fasta", "a2m", "clustal", "stockholm", "nexus", "phylip", "maf", "mauve"),
    *("sam", "psl", "bed", "chain", "exonerate", "bigbed", "bigpsl", "bigmaf"),
)


class Result(NamedTuple):
    first: Record
    second: Record
    alignment: Alignment
    flipped: bool = False
    """Whether the first record's sequence is the reverse complement of the one that was read."""

    def spans(self) -> list[str]:
        """Return "/start-end" for both names, as Pfam writes it, if the alignment leaves any out.

        Positions count from 1 on the strand that was given, so the other strand runs backward.
        """
        top, bottom = self.alignment.coordinates.tolist()
        n, m = len(self.first.sequence), len(self.second.sequence)
        if (top[-1] - top[0], bottom[-1] - bottom[0]) in ((n, m), (0, 0)):
            return ["", ""]
        start, end = (n - top[0], n + 1 - top[-1]) if self.flipped else (top[0] + 1, top[-1])
        return [f"/{start}-{end}", f"/{bottom[0] + 1}-{bottom[-1]}"]


def write(batches: Iterable[list[Result]], stream: TextIO, form: str, queries: bool) -> None:
    """Write the batches as they come. `queries` says that each second record is a target."""
    spelled = {"text": text_blocks, "fasta": _fasta, "tsv": table_row}.get(form)
    if spelled is None:
        writers.write((x for batch in batches for x in batch), stream, form, queries)
        return
    lead = "\t".join(TSV_COLUMNS) + "\n" if form == "tsv" else ""
    for batch in batches:
        stream.write(lead + "".join(map(spelled, batch)))
        lead = ""
    stream.write(lead)


def _fasta(result: Result) -> str:
    first, second, alignment, flipped = result
    top, bottom, _, _, aligned = spell(first.sequence, second.sequence, alignment.coordinates)
    note = " (reverse complement)" if flipped else ""
    one, two = first.header or first.name, second.header or second.name
    if len(top) + aligned < len(first.sequence) + len(second.sequence):
        spans = result.spans()
        one = one.replace(first.name, first.name + spans[0], 1)
        two = two.replace(second.name, second.name + spans[1], 1)
    return f">{one}{note}\n{top}\n>{two}\n{bottom}\n"
