"""A finished multiple alignment."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from pymagic.multiple.block import Columns, Singles


def gapped(letters: NDArray[np.uint8], columns: NDArray[Any], width: int, gap: str = "-") -> str:
    row = np.full(width, ord(gap), np.uint8)
    row[columns] = letters
    return row.tobytes().decode()


@dataclass(frozen=True)
class Family:
    """The aligned sequences in input order. Memory goes with the residues, and not with the gaps.

    Attributes
    ----------
    letters, columns, confidence
        For the residues of all rows, end to end.
    starts
        Where each row's residues start, and then the number of them all.
    newick
        The guide tree, in which a leaf is its row's number in braces.
    reversed
        The rows that hold the reverse complement of what was given.
    """

    names: list[str]
    headers: list[str]
    letters: NDArray[np.uint8]
    columns: Columns
    confidence: Singles
    starts: NDArray[np.int64]
    column_confidence: Singles
    newick: str
    nucleic: bool
    reversed: list[int]

    @property
    def width(self) -> int:
        return len(self.column_confidence)

    def spans(self) -> Iterator[slice]:
        return (slice(*ends) for ends in pairwise(self.starts.tolist()))

    def rows(self, letters: NDArray[np.uint8] | None = None, gap: str = "-") -> Iterator[str]:
        """Yield the gapped rows, or rows with other `letters` in the places of the residues."""
        letters = self.letters if letters is None else letters
        return (gapped(letters[x], self.columns[x], self.width, gap) for x in self.spans())

    def only(self, kept: NDArray[np.bool_]) -> Self:
        """Return the alignment of some columns, without the residues of the others."""
        stays = kept[self.columns]
        counts = np.add.reduceat(np.append(stays, False), self.starts[:-1], dtype=np.int64)
        return replace(
            self,
            letters=self.letters[stays],
            columns=(kept.cumsum(dtype=np.int32) - 1)[self.columns[stays]],
            confidence=self.confidence[stays],
            starts=np.append(0, (counts * (np.diff(self.starts) > 0)).cumsum()),
            column_confidence=self.column_confidence[kept],
        )
