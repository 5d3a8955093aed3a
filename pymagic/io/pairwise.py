"""Pairwise alignments as text."""

import io
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from Bio import Align
from Bio.Seq import Seq
from Bio.SeqRecord import SeqRecord

from pymagic.errors import InputError
from pymagic.io.fasta import Record

TSV_COLUMNS = ("first", "second", "score", "identity", "cigar", "first_aligned", "second_aligned")
FORMATS = ("text", "fasta", "tsv", "clustal", "stockholm")


class Result(NamedTuple):
    first: Record
    second: Record
    alignment: Align.Alignment


def header(form: str) -> str:
    return "\t".join(TSV_COLUMNS) + "\n" if form == "tsv" else ""


def format_results(results: Sequence[Result], form: str) -> str:
    write = {"text": _text, "fasta": _fasta, "tsv": _tsv}.get(form)
    return "".join(write(x) if write else _through_biopython(x, form) for x in results)


def _runs(result: Result) -> Iterator[tuple[str, str]]:
    """Yield the letters of each sequence in each run of matches or gaps."""
    a, b = result.first.sequence, result.second.sequence
    rows, columns = result.alignment.coordinates.tolist()
    for k in range(1, len(rows)):
        yield a[rows[k - 1] : rows[k]], b[columns[k - 1] : columns[k]]


def _rows(runs: list[tuple[str, str]]) -> tuple[str, str]:
    return (
        "".join([x or "-" * len(y) for x, y in runs]),
        "".join([y or "-" * len(x) for x, y in runs]),
    )


def _identity(runs: list[tuple[str, str]], top: str, bottom: str) -> float:
    """Return the percentage of the aligned pairs whose letters are equal."""
    aligned = sum([len(x) for x, y in runs if y])
    differences = int.from_bytes(top.upper().encode()) ^ int.from_bytes(bottom.upper().encode())
    return 100 * differences.to_bytes(len(top)).count(0) / max(aligned, 1)


def _fasta(result: Result) -> str:
    top, bottom = _rows(list(_runs(result)))
    return f">{result.first.header}\n{top}\n>{result.second.header}\n{bottom}\n"


def _cell(name: str) -> str:
    """Keep a spreadsheet from reading a name as a formula or as the start of a quotation."""
    return f"'{name}" if name[0] in '=+-@"' else name


def _tsv(result: Result) -> str:
    runs = list(_runs(result))
    top, bottom = _rows(runs)
    cigar = "".join([f"{len(x or y)}{'M' if x and y else 'D' if x else 'I'}" for x, y in runs])
    return (
        f"{_cell(result.first.name)}\t{_cell(result.second.name)}\t{result.alignment.score:.10g}\t"
        f"{_identity(runs, top, bottom):.1f}\t{cigar}\t{top}\t{bottom}\n"
    )


def _text(result: Result) -> str:
    runs = list(_runs(result))
    top, bottom = _rows(runs)
    names = result.first.name, result.second.name
    lines = [
        f"# {names[0]} and {names[1]}: score {result.alignment.score:.2f}, "
        f"identity {_identity(runs, top, bottom):.1f}%"
    ]
    width, done = min(max(map(len, names)), 30), [0, 0]
    for start in range(0, len(top), 60):
        blocks = top[start : start + 60], bottom[start : start + 60]
        pairs = zip(blocks[0].upper(), blocks[1].upper(), strict=True)
        marks = "".join([" " if "-" in (x, y) else "|" if x == y else "." for x, y in pairs])
        shown = []
        for k, block in enumerate(blocks):
            letters = len(block) - block.count("-")
            first, done[k] = done[k] + bool(letters), done[k] + letters
            shown.append(f"{names[k]:<{width}.{width}} {first:>7} {block} {done[k]}")
        lines += [shown[0], f"{'':<{width + 8}} {marks}".rstrip(), shown[1], ""]
    return "\n".join(lines) + "\n"


def _through_biopython(result: Result, form: str) -> str:
    records = [SeqRecord(Seq(x.sequence), x.name, description="") for x in result[:2]]
    text = io.StringIO()
    alignment = Align.Alignment(records, result.alignment.coordinates)
    alignment.column_annotations = {}  # the Stockholm writer needs it
    try:
        Align.write(alignment, text, form)
    except ValueError as error:
        raise InputError(f"{records[0].id} and {records[1].id} as {form}: {error}") from None
    return text.getvalue()
