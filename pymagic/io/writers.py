"""Pairwise alignments in the formats that Biopython writes, each given what its writer needs."""

import io
import shutil
import tempfile
import warnings
from collections.abc import Iterable, Iterator
from typing import Any, TextIO

import numpy as np
from Bio import Align
from Bio.Seq import Seq, reverse_complement
from Bio.SeqRecord import SeqRecord

from pymagic.core.errors import InputError, InputWarning
from pymagic.io.fasta import Record
from pymagic.io.pairwise import Result

_BINARY = ("bigbed", "bigpsl", "bigmaf")
_MAPPINGS = ("sam", "psl", "bed", "chain", "exonerate", "maf", *_BINARY)
"""These place a query on a target, and have their own mark for the reverse strand."""
_ONE_TO_A_FILE = ("a2m", "clustal", "nexus", "phylip", "mauve")
_SPANS_IN_NAMES = ("a2m", "clustal", "nexus", "stockholm")


def write(results: Iterator[Result], stream: TextIO, form: str, queries: bool) -> None:
    last: list[Result] = []

    def alignments() -> Iterator[Align.Alignment]:
        for result in results:
            runs = np.diff(result.alignment.coordinates)
            if not (runs.all(axis=0).any() if form in _MAPPINGS else runs.size):
                pair = f"{result.first.name} and {result.second.name}"
                message = f"left out {pair}: {form} cannot hold their empty alignment"
                warnings.warn(message, InputWarning, 2)
                continue
            last[:] = [result]
            yield _prepared(result, form, queries)
            last.clear()

    try:
        if form in _BINARY:
            _write_binary(list(alignments()), stream, form)
        elif form == "sam":
            _write_sam(alignments(), stream)
        elif form in _ONE_TO_A_FILE:
            stream.writelines(_alone(alignment, form) for alignment in alignments())
        else:
            headed: Any = _Stream(alignments())
            Align.write(headed, stream, form)
    except InputError:
        raise
    except (ValueError, OverflowError) as error:
        pair = f"{last[0].first.name} and {last[0].second.name}" if last else "the alignments"
        raise InputError(f"cannot write {pair} as {form}: {error}") from None


class _Stream:
    """Alignments one by one, with the metadata that writers ask for."""

    def __init__(self, alignments: Iterator[Align.Alignment]) -> None:
        self.alignments = alignments
        self.metadata = {"MAF Version": "1", "Program": "pymagic"}

    def __iter__(self) -> Iterator[Align.Alignment]:
        return self.alignments


def _prepared(result: Result, form: str, queries: bool) -> Align.Alignment:
    first, second, corners = result.first, result.second, result.alignment.coordinates.copy()
    if form in _MAPPINGS and result.flipped:
        first = first._replace(sequence=reverse_complement(first.sequence))
        corners[0] = len(first.sequence) - corners[0]
    records = [_record(first), _record(second)]
    width = 10 if form == "phylip" else 30 if form == "clustal" else 10**9
    spans = result.spans() if form in _SPANS_IN_NAMES else ["", ""]
    if form not in _MAPPINGS:
        room = width - max(map(len, spans))
        alike = first.name[:room] == second.name[:room]  # a reader would join the two rows
        for number, (record, span) in enumerate(zip(records, spans, strict=True), 1):
            name = f"{record.id[: room - 2]}_{number}" if alike else record.id[:room]
            record.id = name + span
    if form in _MAPPINGS and (queries or result.flipped):
        records, corners = records[::-1], corners[::-1]
    alignment = Align.Alignment(records, corners)
    alignment.annotations, alignment.column_annotations = {}, {}
    if form == "a2m":
        alignment.column_annotations["state"] = "D" * alignment.length
    if form == "nexus":
        letters = set((first.sequence + second.sequence).upper())
        kind = "DNA" if letters <= set("ACGTN") else "RNA" if letters <= set("ACGUN") else "protein"
        for record in records:
            record.annotations["molecule_type"] = kind
    score = result.alignment.score
    if form in ("bed", "bigbed", "bigpsl"):
        alignment.score = min(max(round(score), 0), 1000)
    else:
        alignment.score = round(score) if form in ("sam", "chain", "exonerate") else score
    return alignment


def _record(record: Record) -> SeqRecord:
    return SeqRecord(Seq(record.sequence), record.name, description="")


def _alone(alignment: Align.Alignment, form: str) -> str:
    options = {}
    if form == "mauve":  # its records are numbers, which the header maps to names
        options = {"metadata": {}, "identifiers": [record.id for record in alignment.sequences]}
    text = io.StringIO()
    Align.write(alignment, text, form, **options)
    return text.getvalue()


def _note_target(lengths: dict[str, int], alignment: Align.Alignment) -> None:
    target = alignment.target
    if lengths.setdefault(target.id, len(target)) != len(target):
        raise ValueError(f"the format needs distinct names, and two targets are called {target.id}")


def _write_sam(alignments: Iterable[Align.Alignment], stream: TextIO) -> None:
    """The header lists every target, so the lines wait on disk until the last is known."""
    lengths: dict[str, int] = {}
    with tempfile.TemporaryFile("w+", encoding="utf-8") as body:
        for alignment in alignments:
            _note_target(lengths, alignment)
            body.write(alignment.format("sam"))
        stream.write("@HD\tVN:1.6\n")
        stream.writelines(f"@SQ\tSN:{name}\tLN:{length}\n" for name, length in lengths.items())
        body.seek(0)
        shutil.copyfileobj(body, stream)


def _write_binary(found: list[Align.Alignment], stream: TextIO, form: str) -> None:
    """UCSC's indexed formats are sorted by target, so all their alignments are held."""
    lengths: dict[str, int] = {}
    for alignment in found:
        _note_target(lengths, alignment)
    if not found:
        raise ValueError("there are none")
    if form == "bigmaf" and (len(lengths) > 1 or "." not in next(iter(lengths))):
        raise ValueError("the format takes one target, named ASSEMBLY.CHROMOSOME")
    alignments = Align.Alignments(sorted(found, key=lambda x: (x.target.id, x.coordinates[0, 0])))
    alignments.targets = [SeqRecord(Seq(None, lengths[name]), name) for name in sorted(lengths)]
    with tempfile.TemporaryFile() as packed:  # the writer seeks
        Align.write(alignments, packed, form)
        packed.seek(0)
        shutil.copyfileobj(packed, stream.buffer)
