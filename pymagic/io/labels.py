"""Labelled sequences in files: FASTA with a line of labels, or a token a line in columns."""

import re
from collections.abc import Collection, Iterable, Iterator
from itertools import islice, pairwise

from pymagic.core.text import Source, blocks, gathered, list_files, reading, source_name, whole
from pymagic.io.columns import Columns
from pymagic.io.fasta import MAX_RECORD, content_lines
from pymagic.io.sequences import open_as_fasta
from pymagic.io.threeline import ThreeLine
from pymagic.label.examples import Labeled

PART = 4_000_000
"""The least characters in a part of a FASTA file, which is enough to show its layout."""


def read_labels(
    sources: Source | Iterable[Source], *, encoding: str | None = None
) -> list[Labeled]:
    """Read labelled sequences, to fit or evaluate a `Labeler`.

    Parameters
    ----------
    sources
        Files, folders, or "-" for standard input. Each is three-line FASTA (header, residues,
        labels) or CoNLL columns (the label last, a blank line after each sentence).
    encoding
        UTF-8 by default.

    Returns
    -------
    list of Labeled
        Pairs (sequence, labels), each with a `name`. The label "?" is unknown.
    """
    return [x for source in list_files(sources) for x in read_records(source, encoding)]


def read_records(
    source: Source,
    encoding: str | None,
    labels: Collection[str] | None = None,
    columns: int | None = None,
) -> list[Labeled]:
    """Return the records of all that `read_documents` yields."""
    return [x for part in read_documents(source, encoding, labels, columns) for x in part.records]


def read_documents(
    source: Source,
    encoding: str | None,
    labels: Collection[str] | None = None,
    columns: int | None = None,
) -> Iterator[Columns | ThreeLine]:
    """Read one file, which by default must have labels: FASTA in parts, and columns whole.

    FASTA need not if a model's `labels` are given. Columns need not if `columns` says how many of
    them the model takes; 0 is the first of any number.
    """
    # A second column may hold peptides, unless it could be a model's input or its labels.
    short_labels = labels and max(map(len, labels)) < 5
    shortest = 5 if short_labels and columns in (0, 1) else 20
    with reading(source, encoding) as stream:
        (_, head, pieces), name = open_as_fasta(stream, shortest), source_name(source)
        if not is_fasta(head):
            yield Columns(whole(pieces), name, columns, labels or ())
            return
        line = 1
        for text in gathered(blocks(pieces, ">", MAX_RECORD, "record"), PART):
            yield ThreeLine(text, name, labels, line)
            line += text.count("\n")


def is_fasta(head: str) -> bool:
    """Whether a header comes early, rather than a token such as ">" among columns."""
    lines = list(islice(content_lines(head), 20))
    return bool(lines and re.match(r">[^\s,;>=]", lines[0])) or any(
        line.startswith(">") and after.isalnum() and (len(line) > 1 or len(after) > 30)
        for line, after in pairwise(lines)
    )
