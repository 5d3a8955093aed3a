"""A multiple alignment as Biopython's users expect it."""

from collections import defaultdict, deque
from functools import cached_property
from typing import Any, Self

import numpy as np
from Bio.Align import Alignment
from Bio.Seq import Seq
from Bio.SeqRecord import SeqRecord
from numpy.typing import NDArray

from pymagic.align.alphabet import text_of
from pymagic.multiple.block import Columns, Singles
from pymagic.multiple.formats import newick
from pymagic.multiple.result import Family, gapped


class MultipleAlignment(Alignment):  # type: ignore[misc]
    """A `Bio.Align.Alignment` with confidence, as `align_multiple` returns it.

    Biopython keeps a table of all rows by nearly all columns, `coordinates`, and goes through it
    to make any one row. Here that table is made when first used, and a row does not need it.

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
    _columns: list[Columns]
    _measured: tuple[Any, Any] = (None, None)

    @classmethod
    def of(cls, family: Family, given: list[Any]) -> Self:
        """Hold the `given` sequences, or copies of them where their letters have changed."""
        if not (used := np.bincount(family.columns, minlength=family.width) > 0).all():
            family = family.only(used)  # coordinates cannot express a column of gaps alone
        self, spans = cls.__new__(cls), list(family.spans())
        self.sequences = [
            _with_letters(sequence, family.letters[span].tobytes())
            for sequence, span in zip(given, spans, strict=True)
        ]
        self._columns = [family.columns[span] for span in spans]
        self.residue_confidence = [family.confidence[span] for span in spans]
        self.column_confidence = family.column_confidence
        self.confidence = float(family.confidence.mean())
        self.tree, self.reversed = newick(family), family.reversed
        return self

    @cached_property
    def coordinates(self) -> NDArray[np.intp]:
        turns = np.zeros(len(self.column_confidence) + 1, bool)
        for columns in self._columns:
            turns[np.setxor1d(columns, columns + 1, assume_unique=True)] = True
        corners = np.flatnonzero(turns)
        table = np.empty((len(self._columns), len(corners)), np.intp)
        for row, columns in zip(table, self._columns, strict=True):
            row[:] = np.searchsorted(columns, corners)
        return table

    @property
    def length(self) -> Any:
        """The number of columns."""
        return super().length if "coordinates" in vars(self) else len(self.column_confidence)

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and of columns."""
        return len(self), self.length

    def __getitem__(self, key: Any) -> Any:
        if not isinstance(key, int | np.integer):
            return super().__getitem__(key)
        text = text_of(self.sequences[key], "a row")
        letters = np.frombuffer(text.encode("ascii", "replace"), np.uint8)
        if "coordinates" not in vars(self):
            return gapped(letters, self._columns[key], self.length)
        if (widths := self._step_widths()) is None:
            return super().__getitem__(key)
        places = self.coordinates[key]
        present = (np.diff(places) > 0).repeat(widths)
        return gapped(letters[places[0] : places[-1]], present, len(present))

    def sort(self, key: Any = None, reverse: bool = False) -> None:
        """Sort the rows as Biopython does, and their confidence with them."""
        places = defaultdict[int, deque[int]](deque)
        for row, sequence in enumerate(self.sequences):
            places[id(sequence)].append(row)
        super().sort(key, reverse)
        order = [places[id(sequence)].popleft() for sequence in self.sequences]
        self.residue_confidence = [self.residue_confidence[row] for row in order]
        self.reversed = np.flatnonzero(np.isin(order, self.reversed)).tolist()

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


def _with_letters(sequence: Any, letters: bytes) -> Any:
    if isinstance(sequence, str):
        return letters.decode()
    if not isinstance(sequence, SeqRecord):
        return Seq(letters)
    if sequence.seq == letters:
        return sequence
    return SeqRecord(Seq(letters), sequence.id, sequence.name, sequence.description)
