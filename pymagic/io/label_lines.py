"""Tell the labels or structure that follow a FASTA sequence from more lines of residues."""

from collections.abc import Sequence
from itertools import groupby

from pymagic.io.residues import WRAP_WIDTHS

type Division = tuple[str, Sequence[str]]
"""Residues, and a label for each."""


def divisions(lines: list[str]) -> dict[str, Division]:
    """Divide a record's lines in each way that gives as many labels as residues.

    Wrapped labels come "after" all the residues, or "alternate" with them.
    """
    if len(lines) == 1 or (
        len(lines) > 2 and len(lines[-1]) < len(lines[0]) and _is_wrapped(lines)
    ):
        return {}
    rows = ["".join(line.split()) for line in lines]
    half = len(rows) // 2
    layouts = {"after": (rows[:half], rows[half:]), "alternate": (rows[::2], rows[1::2])}
    found: dict[str, Division] = {
        layout: ("".join(residues), "".join(labels))
        for layout, (residues, labels) in layouts.items()
        if list(map(len, residues)) == list(map(len, labels))
    }
    if not found and rows:
        residues = "".join(rows[:-1])
        for labels in (rows[-1], lines[-1].split()):
            if len(labels) == len(residues):
                return dict.fromkeys(layouts, (residues, labels))
    return found


def _look_like_labels(residues: str, labels: Sequence[str]) -> bool:
    """Whether the labels have other letters than the residues, or half their letters or runs."""
    few_runs = 2 * len(list(groupby(labels))) < len(list(groupby(residues)))
    few_letters = 2 * len(set(labels)) <= len(set(residues))
    other_letters = set(residues.upper()).isdisjoint(map(str.upper, labels))
    return len(residues) > 10 and (few_runs or few_letters or other_letters)


def _is_wrapped(lines: list[str]) -> bool:
    return len(set(map(len, lines[:-1]))) == 1 and len(lines[-1]) <= len(lines[0])


def labelled(records: list[list[str]]) -> list[bool]:
    """Say for the lines of each record whether they hold labels that wrapping cannot explain."""
    found = [any(_look_like_labels(*x) for x in divisions(lines).values()) for lines in records]
    if len(found) > 2 and all(found) and any(len(set(lines[-1])) > 1 for lines in records):
        return found  # windows of one length
    others = (lines for lines, has_labels in zip(records, found, strict=True) if not has_labels)
    widths = {*WRAP_WIDTHS, *(len(x[0]) for x in others if x and len(x[-1]) < len(x[0]))}
    return [
        has_labels and not (_is_wrapped(lines) and len(lines[0]) in widths)
        for lines, has_labels in zip(records, found, strict=True)
    ]
