"""Labelled sequences in files: FASTA with a line of labels, or a token a line in columns."""

from collections.abc import Collection, Iterable

from pymagic.errors import InputError
from pymagic.io.columns import Columns
from pymagic.io.text import Source, list_files, reading, source_name
from pymagic.io.threeline import ThreeLine, is_fasta
from pymagic.label.examples import Labeled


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
    return [x for source in list_files(sources) for x in read_document(source, encoding).records]


def read_document(
    source: Source,
    encoding: str | None,
    labels: Collection[str] | None = None,
    columns: int | None = None,
) -> Columns | ThreeLine:
    """Read one file, which by default must have labels.

    FASTA need not if a model's `labels` are given. Columns need not if `columns` says how many of
    them the model takes; 0 is the first of any number.
    """
    with reading(source, encoding) as stream:
        text = stream.read()
        if "\0" in text:
            raise UnicodeError
        lines, name = text.split("\n"), source_name(source)
        document = (
            ThreeLine(lines, name, labels) if is_fasta(lines) else Columns(lines, name, columns)
        )
        if not document.records:
            raise InputError("the file holds no sequences")
    return document
