"""Sequences with their labels, and errors that name the sequence at fault."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from pymagic.core.errors import InputError

UNKNOWN = "?"
"""The label of a position about which nothing is known; so is None."""


class _Pair(NamedTuple):
    sequence: Any
    labels: Sequence[str | None]


class Labeled(_Pair):
    """A sequence and its labels, as `read_labels` returns them. It unpacks as that pair.

    Attributes
    ----------
    sequence : str or list
        Residues as a string, or tokens: strings, or tuples of a word and its further columns.
    labels : str or list of str
        A label for each position.
    name : str
        The record's header, or the sentence's number.
    origin : str
        The file and line that it came from.
    """

    name: str = ""
    origin: str = ""


class BadSequence(Exception):
    """An error in one sequence of a batch. The caller has the records, and so names it."""

    def __init__(self, index: int, position: int | None, cause: str) -> None:
        self.index, self.position, self.cause = index, position, cause

    @classmethod
    def at(cls, place: Any, starts: Any, cause: str) -> BadSequence:
        """Locate a position that is counted through the whole batch."""
        index = int(np.searchsorted(starts, place, side="right")) - 1
        return cls(index, int(place - starts[index]), cause)

    def describe(self, records: Sequence[Any], first: int = 0) -> str:
        """Return the message, where `first` sequences of the whole batch come before `records`."""
        record = records[self.index]
        where = f"sequence {first + self.index + 1}"
        named = record[0] if is_pair(record) else record
        if isinstance(record, Labeled) and record.origin:
            where = record.origin
        elif name := getattr(named, "id", None) or getattr(named, "name", None):
            where += f" ({name})"
        if self.position is not None:
            where += f", position {self.position + 1}"
        return f"{where}: {self.cause}"


@contextmanager
def locating_errors(records: Sequence[Any], first: int = 0) -> Iterator[None]:
    """Turn a `BadSequence` among the records into an `InputError`."""
    try:
        yield
    except BadSequence as error:
        raise InputError(error.describe(records, first)) from None


def is_pair(value: Any) -> bool:
    return isinstance(value, tuple | list) and len(value) == 2


def as_letters(sequence: Any) -> str | None:
    """Return a str, bytes, Seq, SeqRecord or Record as a string, and None for anything else."""
    if isinstance(sequence, str):
        return sequence
    if isinstance(sequence, bytes):
        return sequence.decode("latin-1")
    sequence = getattr(sequence, "seq", getattr(sequence, "sequence", sequence))
    return str(sequence) if hasattr(sequence, "translate") else None


def split_example(example: Any) -> tuple[Any, Sequence[str | None] | None]:
    """Return the sequence and the labels. A bare sequence of residues has no labels."""
    if not is_pair(example):
        if isinstance(example, np.ndarray) or as_letters(example) is not None:
            return example, None
        raise ValueError(f"an example is a pair (sequence, labels), not {example!r:.60}")
    sequence, labels = (example, example.labels) if isinstance(example, Labeled) else example
    if labels is None or isinstance(labels, str | list | tuple):
        return sequence, labels
    if isinstance(labels, np.ndarray) and labels.ndim == 1:
        return sequence, labels.tolist()
    if (letters := as_letters(labels)) is None:
        raise ValueError(f"labels are a string or a list of strings, not {labels!r:.60}")
    return sequence, letters
