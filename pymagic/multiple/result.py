"""A finished multiple alignment."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np
from Bio.Align import Alignment
from Bio.Seq import Seq
from Bio.SeqRecord import SeqRecord
from numpy.typing import NDArray

from pymagic.align.alphabet import text_of
from pymagic.multiple.block import Columns, Singles

_GAP = ord("-")


class MultipleAlignment(Alignment):
    """A `Bio.Align.Alignment` with confidence, as `align_multiple` returns it.

    Biopython goes through all rows to make one. Here a row takes time only for itself.

    Attributes
    ----------
    residue_confidence : list of arrays
        For each residue of each sequence, the probability that it is rightly aligned to another
        residue of its column, taken at random. If there is none, that it has no partner.
    column_confidence : array
        The mean of those in each column.
    confidence : float
        Their mean over all residues.
    tree : str
        The guide tree, as Newick.
    reversed : list of int
        The rows that hold the reverse complement of what was given.
    """

    residue_confidence: list[Singles]
    column_confidence: Singles
    confidence: float
    tree: str
    reversed: list[int]
    _measured: tuple[Any, Any] = (None, None)

    def _step_widths(self) -> NDArray[np.intp] | None:
        """Return the columns of each step of the coordinates, or None if a row runs backward."""
        if self._measured[0] is not self.coordinates:
            widths = np.zeros(self.coordinates.shape[1] - 1, np.intp)
            backward = False
            for steps in map(np.diff, self.coordinates):
                np.maximum(widths, steps, out=widths)
                backward |= steps.min(initial=0) < 0
            self._measured = self.coordinates, None if backward else widths
        return self._measured[1]  # type: ignore[no-any-return]

    def __getitem__(self, key: Any) -> Any:
        if not isinstance(key, int | np.integer) or (widths := self._step_widths()) is None:
            return super().__getitem__(key)
        places = self.coordinates[key]
        letters = text_of(self.sequences[key], "a row")[places[0] : places[-1]]
        row = np.full(widths.sum(), _GAP, np.uint8)
        row[(np.diff(places) > 0).repeat(widths)] = np.frombuffer(
            letters.encode("ascii", "replace"), np.uint8
        )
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

    def rows(self, letters: NDArray[np.uint8] | None = None, gap: int = _GAP) -> Iterator[str]:
        """Yield the gapped rows, or rows with other `letters` in the places of the residues."""
        letters = self.letters if letters is None else letters
        for span in self.spans():
            row = np.full(self.width, gap, np.uint8)
            row[self.columns[span]] = letters[span]
            yield row.tobytes().decode()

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

    def as_biopython(self, given: list[Any], tree: str) -> MultipleAlignment:
        """Return an `Alignment` of the `given` sequences, or copies where letters changed."""
        sequences, turns = [], np.zeros(self.width + 1, bool)
        for sequence, span in zip(given, self.spans(), strict=True):
            sequences.append(_with_letters(sequence, self.letters[span].tobytes()))
            present = np.zeros(self.width + 2, bool)
            present[self.columns[span] + 1] = True
            turns |= present[1:] != present[:-1]
        turns[[0, -1]] = True
        corners = np.flatnonzero(turns)
        coordinates = np.empty((len(given), len(corners)), np.intp)
        for row, span in zip(coordinates, self.spans(), strict=True):
            row[:] = np.searchsorted(self.columns[span], corners)
        alignment = MultipleAlignment(sequences, coordinates)
        alignment.residue_confidence = [self.confidence[span] for span in self.spans()]
        alignment.column_confidence = self.column_confidence
        alignment.confidence = float(self.confidence.mean())
        alignment.tree, alignment.reversed = tree, self.reversed
        return alignment


def _with_letters(sequence: Any, letters: bytes) -> Any:
    if isinstance(sequence, str):
        return letters.decode()
    if not isinstance(sequence, SeqRecord):
        return Seq(letters)
    if sequence.seq == letters:
        return sequence
    return SeqRecord(Seq(letters), sequence.id, sequence.name, sequence.description)
