"""Examples of any task, read for `pymagic split` and written again without loss."""

import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

from pymagic.core.errors import InputError
from pymagic.core.text import Source, reading, source_name
from pymagic.io.alignments import is_a3m, read_alignments
from pymagic.io.fasta import sections
from pymagic.io.formats import ALIGNMENT_FORMATS
from pymagic.io.label_lines import labelled
from pymagic.io.labels import is_fasta, read_labels
from pymagic.io.pairtables import has_rows
from pymagic.io.sequences import open_as_fasta, read_sequences
from pymagic.io.structures import read_structures
from pymagic.io.threeline import three_lines


class Content(NamedTuple):
    read: Callable[..., Iterable[Any]]
    text_of: Callable[[Any], str]
    suffix: str


def _labelled(example: Any) -> str:
    if not isinstance(example.sequence, str):
        raise InputError(f"{example.origin}: only proteins and nucleotides have homologues")
    return three_lines(example, example.labels, any(len(label) > 1 for label in example.labels))


def _aligned_fasta(reference: Any) -> str:
    return "".join(f">{x}\n{row}\n" for x, row in zip(reference.names, reference.rows, strict=True))


def _stockholm(reference: Any) -> str:
    """Stockholm holds many families in a file, but joins rows of one name."""
    names = reference.names
    if len(set(names)) < len(names) or any(name.startswith(("#", "//")) for name in names):
        names = [f"{number}_{name}" for number, name in enumerate(names, 1)]
    rows = "".join(f"{x} {row}\n" for x, row in zip(names, reference.rows, strict=True))
    return f"# STOCKHOLM 1.0\n{rows}//\n"


CONTENTS = {
    "sequences": Content(read_sequences, ">{0.header}\n{0.sequence}\n".format, "fa"),
    "labels": Content(read_labels, _labelled, "3line"),
    "structures": Content(read_structures, "{}\n".format, "dbn"),
    "alignments": Content(read_alignments, _stockholm, "sto"),
    "pairs": Content(partial(read_alignments, pairs=True), _aligned_fasta, "fa"),
}


def guess_content(source: Source, encoding: str | None) -> str:
    """Tell from the start of a file which of `CONTENTS` it holds."""
    with reading(source, encoding) as stream:
        form, head, _ = open_as_fasta(stream, shortest=20, allowed=ALIGNMENT_FORMATS)
    if form == "stockholm":
        nucleic = re.search(r"(?m)^[^#\s]\S*+[ \t]++(?i:[ACGTUN._~-]{10,}+)\s", head)
        return "structures" if nucleic and re.search(r"\sSS(_cons)?\s", head) else "alignments"
    if form in ALIGNMENT_FORMATS:
        return "alignments"
    if has_rows(head) or re.search(r"(?m)^[ \t]*+\.*+[(<\[][][(){}<>.]{4}", head):
        return "structures"
    if not is_fasta(head):
        return "labels" if _has_columns(head) else "sequences"
    records = [section.lines for section in sections(head)]
    if 2 * sum(labelled(records)) > len(records):
        return "labels"
    rows = ["".join(lines) for lines in records]
    lengths = list(map(len, rows))[: max(len(rows) // 2 - 1, 1) * 2]  # the last may be cut
    if any(re.search(r"[-~]|\..", row) for row in rows):  # a final "." is a stop
        return "pairs" if len(set(lengths)) > 1 and lengths[::2] == lengths[1::2] else "alignments"
    whole = tuple(rows[: max(len(rows) - 1, 2)])
    has_inserts = len(whole) > 1 and not all(map(str.isupper, whole))
    return "alignments" if has_inserts and is_a3m(whole, source_name(source)) else "sequences"


def _has_columns(head: str) -> bool:
    """Whether lines end in one of a few labels, as those of CoNLL do."""
    rows = [line.split() for line in head.split("\n")[:-1]]
    labels = [row[-1] for row in rows if len(row) > 1]
    return len(labels) >= max(10, 0.9 * sum(map(bool, rows)), 3 * len(set(labels)))
