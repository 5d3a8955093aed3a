"""A pairwise result, and what every output format needs to know of it."""

import re
from typing import NamedTuple

import numpy as np
from Bio.Align import Alignment
from Bio.Seq import reverse_complement, reverse_complement_rna
from numpy.typing import NDArray

from pymagic.core.errors import InputError
from pymagic.core.space import Indices
from pymagic.io.fasta import Record

_ILLEGAL_IN_NAMES = {
    "stockholm": r"^#|^/(?=/)",
    "phylip": r"[][(),:;]",
    "bed": r"^#|^(?=track$|browser$)",
    "sam query": r"[^!-?A-~]",
    "sam target": r"^[*=]|[^0-9A-Za-z!#$%&*+./:;=?@^_|~-]",
}


def legal_name(name: str, form: str) -> str:
    """Put an underscore for each character that a format forbids in a name, or would misread."""
    return re.sub(r"[\s\0-\x1f]|" + _ILLEGAL_IN_NAMES.get(form, r"\s"), "_", name)


def probability_digits(probabilities: NDArray[np.floating]) -> NDArray[np.uint8]:
    """Return HMMER's code for each probability: the nearest tenth as a digit, and * from 0.95."""
    tenths = (probabilities * 10 + 0.5).astype(np.uint8)
    return np.asarray(np.frombuffer(b"0123456789*", np.uint8)[tenths])


def other_strand(sequence: str, partner: str = "") -> str:
    """Return the reverse complement. With neither T nor U, it is the molecule that `partner` is."""
    letters = sequence.upper()
    rna = "U" in letters or ("T" not in letters and "U" in partner.upper())
    return str(reverse_complement_rna(sequence) if rna else reverse_complement(sequence))


class Placement(NamedTuple):
    """A query on a target, from its first aligned pair to its last."""

    target: Record
    query: Record
    coordinates: Indices
    """A row for the target, and one for the aligned strand of the query. Empty with no pair."""
    reverse: bool


class Result(NamedTuple):
    """Two records as they were read, and their alignment."""

    first: Record
    second: Record
    alignment: Alignment
    flipped: bool = False
    """Whether the alignment has the reverse complement of the first record."""
    nucleic: bool = False
    significant: bool = True
    """False if unrelated sequences would score as high."""
    column_confidence: str = ""
    """If asked for, the `probability_digits` of the columns."""

    def spans(self) -> list[str]:
        """Return "/start-end" for both names, as Pfam writes it, if the alignment leaves any out.

        Positions count from 1 on the strand that was given, so the other strand runs backward.
        """
        top, bottom = self.alignment.coordinates.tolist()
        n, m = len(self.first.sequence), len(self.second.sequence)
        if (top[-1] - top[0], bottom[-1] - bottom[0]) in ((n, m), (0, 0)):
            return ["", ""]
        start, end = (n - top[0], n + 1 - top[-1]) if self.flipped else (top[0] + 1, top[-1])
        return [f"/{start}-{end}", f"/{bottom[0] + 1}-{bottom[-1]}"]

    def placement(self, first_is_query: bool) -> Placement:
        """Trim the end gaps, and turn the alignment so that the target runs forward."""
        coordinates = self.alignment.coordinates
        blocks = np.flatnonzero(np.diff(coordinates).all(axis=0))
        coordinates = coordinates[:, slice(blocks[0], blocks[-1] + 2) if len(blocks) else slice(0)]
        if first_is_query:
            return Placement(self.second, self.first, coordinates[::-1], self.flipped)
        if self.flipped:
            lengths = [[len(self.first.sequence)], [len(self.second.sequence)]]
            coordinates = (lengths - coordinates)[:, ::-1]
        return Placement(self.first, self.second, coordinates, self.flipped)


class Targets:
    """The names and lengths for a header, in which a name must mean one sequence."""

    def __init__(self) -> None:
        self.lengths: dict[str, int] = {}
        self._hashes: dict[str, int] = {}

    def add(self, name: str, sequence: str) -> str:
        if self._hashes.setdefault(name, hash(sequence)) != hash(sequence):
            raise InputError(f"the format needs distinct names, and two targets are called {name}")
        self.lengths[name] = len(sequence)
        return name
