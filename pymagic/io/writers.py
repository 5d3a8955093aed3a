"""Write pairwise results in any format. Biopython writes most, given what each writer needs."""

import io
import warnings
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, TextIO
lazy from shutil import copyfileobj
lazy from tempfile import TemporaryFile

from Bio import Align
from Bio.Seq import Seq
from Bio.SeqRecord import SeqRecord

from pymagic.core.errors import InputError, InputWarning
from pymagic.io._rows import gapped_rows, table_row, text_blocks
from pymagic.io.fasta import Record
from pymagic.io.pairwise import Result, Targets, legal_name
lazy from pymagic.io import sam

TSV_COLUMNS = (
    *("first", "second", "score", "identity", "cigar", "confidence", "strand"),
    *("first_start", "first_end", "second_start", "second_end", "first_aligned", "second_aligned"),
)
ROW_FORMATS = ("fasta", "a2m", "clustal", "stockholm", "nexus", "phylip", "mauve")
"""These hold gapped rows, as the file of a multiple alignment does."""
_BINARY = ("bigbed", "bigpsl", "bigmaf")
PLACING_FORMATS = ("maf", "sam", "psl", "bed", "chain", "exonerate", *_BINARY)
"""These place a query on a target, and have their own mark for the reverse strand."""
FORMATS = ("text", "tsv", *ROW_FORMATS, *PLACING_FORMATS)

_NAME_WIDTHS = {"phylip": 10, "clustal": 30}
_U_AS_T = str.maketrans("Uu", "Tt")
_UNKNOWN_BASES = str.maketrans("?IPXipx", "NNNNnnn")
_UNKNOWN_RESIDUES = str.maketrans("?", "X")
_UNKNOWN_IN_NEXUS = str.maketrans("?JOUjou", "XXXXxxx")


def write(
    batches: Iterable[list[Result]],
    stream: TextIO,
    form: str,
    first_is_query: bool,
    targets: Iterable[Record] = (),
    by_column: bool = False,
) -> None:
    """Write the batches as they come. SAM's header lists `targets`, whether or not they are hit."""
    results = chain.from_iterable(batches)
    if as_text := {"text": text_blocks, "fasta": _fasta, "tsv": table_row}.get(form):
        columns = (*TSV_COLUMNS, "column_confidence") if by_column else TSV_COLUMNS
        header = "\t".join(columns) + "\n" if form == "tsv" else ""
        if by_column:
            as_text = _text_by_column if form == "text" else _table_row_by_column
        for batch in batches:
            stream.write(header + "".join(map(as_text, batch)))
            header = ""
    elif form == "sam":
        sam.write(results, stream, first_is_query, targets)
    elif form in ROW_FORMATS:
        stream.writelines(_rows(result, form) for result in results)
    else:
        _write_placed(results, stream, form, first_is_query)


def _text_by_column(result: Result) -> str:
    """Put a line of each column's confidence under each block's second row."""
    title, _, body = text_blocks(result).partition("\n")
    blocks, done = [], 0
    for block in body.split("\n\n")[:-1]:
        label, row, _ = block.rpartition("\n")[2].rsplit(" ", 2)
        digits = result.column_confidence[done : (done := done + len(row))]
        blocks.append(f"{block}\n{'PP':{len(label)}} {digits}\n\n")
    return f"{title}\n{''.join(blocks)}"


def _table_row_by_column(result: Result) -> str:
    return f"{table_row(result)[:-1]}\t{result.column_confidence}\n"


def _fasta(result: Result) -> str:
    first, second, alignment = result[:3]
    a, b = alignment.sequences
    top, bottom, _, _, aligned = gapped_rows(a, b, alignment.coordinates, False)
    note = " (reverse complement)" if result.flipped else ""
    one, two = first.header or first.name, second.header or second.name
    if len(top) + aligned < len(a) + len(b):
        spans = result.spans()
        one = one.replace(first.name, first.name + spans[0], 1)
        two = two.replace(second.name, second.name + spans[1], 1)
    return f">{one}{note}\n{top}\n>{two}\n{bottom}\n"


def _leave_out(result: Result, form: str) -> None:
    pair = f"{result.first.name} and {result.second.name}"
    warnings.warn(f"left out {pair}: {form} cannot hold their empty alignment", InputWarning, 2)


class _Rna(Seq):  # type: ignore[misc]
    """A sequence that stays RNA when a writer takes its other strand."""

    def reverse_complement(self, inplace: bool = False) -> Any:
        return self.reverse_complement_rna(inplace)


def _records(names: list[str], texts: list[str], nucleic: bool, form: str) -> list[SeqRecord]:
    """Give the writer two sequences of one molecule type, in letters that its readers know."""
    letters = "".join(texts).upper() if nucleic else ""
    molecule = "protein" if not nucleic else "DNA"
    # PSL has no letters, only counts of matches; its writer, like Nexus, needs T and U to agree.
    if "U" in letters and ("psl" in form or (form == "nexus" and "T" in letters)):
        texts = [text.translate(_U_AS_T) for text in texts]
    elif "U" in letters:
        molecule = "RNA"
    unknown = _UNKNOWN_IN_NEXUS if form == "nexus" else _UNKNOWN_RESIDUES
    texts = [text.translate(_UNKNOWN_BASES if nucleic else unknown) for text in texts]
    records = []
    for name, text in zip(names, texts, strict=True):
        kind = _Rna if molecule == "RNA" and "T" not in text.upper() else Seq
        records.append(SeqRecord(kind(text), name, "", ""))
        # In bigPsl, a protein query would mean that the target is translated DNA.
        if form in ("nexus", "exonerate") or (form == "bigpsl" and nucleic):
            records[-1].annotations["molecule_type"] = molecule
    return records


def _rows(result: Result, form: str) -> str:
    """Return a whole file for one alignment, since most of these formats hold only one."""
    if result.alignment.coordinates.shape[1] < 2:
        _leave_out(result, form)
        return ""
    names = [legal_name(record.name, form) for record in result[:2]]
    spans = ["", ""] if form in ("phylip", "mauve") else result.spans()
    room = _NAME_WIDTHS.get(form, 10**9) - max(map(len, spans))
    if names[0][:room] == names[1][:room]:  # a reader would join the two rows
        names = [f"{names[0][: room - 2]}_{number}" for number in (1, 2)]
    names = [name[:room] + span for name, span in zip(names, spans, strict=True)]
    records = _records(names, result.alignment.sequences, result.nucleic, form)
    alignment = Align.Alignment(records, result.alignment.coordinates)
    alignment.column_annotations = {"state": "D" * alignment.length} if form == "a2m" else {}
    if result.column_confidence:
        alignment.column_annotations["consensus posterior probability"] = result.column_confidence
    # Mauve's records are numbers, which its header maps to names.
    options = {"metadata": {}, "identifiers": names} if form == "mauve" else {}
    headed: Any = _Stream([alignment], {"Program": "CLUSTAL", "Version": "format"})
    Align.write(headed if form == "clustal" else alignment, text := io.StringIO(), form, **options)
    return text.getvalue()


def _placed(
    results: Iterable[Result], form: str, first_is_query: bool, targets: Targets
) -> Iterator[Align.Alignment]:
    for result in results:
        target, query, coordinates, reverse = result.placement(first_is_query)
        if not coordinates.size:
            _leave_out(result, form)
            continue
        names = [legal_name(target.name, form), legal_name(query.name, "")]
        if form in _BINARY:
            targets.add(names[0], target.sequence)
        records = _records(names, [target.sequence, query.sequence], result.nucleic, form)
        alignment = Align.Alignment(records, coordinates.copy())
        if reverse:
            alignment.coordinates[1] = len(query.sequence) - coordinates[1]
        alignment.annotations, alignment.nucleic = {}, result.nucleic
        alignment.score = result.alignment.score if "maf" in form else round(result.alignment.score)
        if form in ("bed", "bigbed", "bigpsl"):
            alignment.score = min(max(alignment.score, 0), 1000)
        yield alignment


class _Stream:
    """Alignments one by one, with the metadata that writers ask for."""

    def __init__(self, alignments: Iterable[Align.Alignment], metadata: dict[str, str]) -> None:
        self.alignments, self.metadata = alignments, metadata

    def __iter__(self) -> Iterator[Align.Alignment]:
        return iter(self.alignments)


def _write_placed(
    results: Iterable[Result], stream: TextIO, form: str, first_is_query: bool
) -> None:
    rest = _placed(results, form, first_is_query, targets := Targets())
    first = next(rest, None)
    metadata = {"MAF Version": "1", "Program": "pymagic"}
    alignments: Any = _Stream(chain([] if first is None else [first], rest), metadata)
    protein = first is not None and not first.nucleic
    options = {"wildcard": "X"} if protein and "psl" in form else {}
    if form not in _BINARY:
        Align.write(alignments, stream, form, **options)
        return
    # UCSC's indexed formats are sorted by target, so all their alignments are held.
    held = Align.Alignments(sorted(alignments, key=lambda x: (x.target.id, x.coordinates[0, 0])))
    lengths = targets.lengths
    if not held:
        raise InputError(f"there are no alignments to write, and {form} needs one")
    if form == "bigmaf" and (len(lengths) > 1 or "." not in next(iter(lengths))):
        raise InputError("bigmaf takes one target, named ASSEMBLY.CHROMOSOME")
    held.targets = [SeqRecord(Seq(None, lengths[name]), name) for name in sorted(lengths)]
    with TemporaryFile() as packed:  # the writer seeks
        try:
            Align.write(held, packed, form, **options)
        except (ValueError, OverflowError) as error:
            raise InputError(f"cannot write the alignments as {form}: {error}") from None
        packed.seek(0)
        copyfileobj(packed, stream.buffer)
