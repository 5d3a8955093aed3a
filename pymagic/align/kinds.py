"""The kinds of alignment model: which weight scores each part of a path."""

from itertools import product

import numpy as np
from numpy.typing import NDArray

from pymagic.align.alphabet import AMINO_ACIDS, Alphabet
from pymagic.errors import check_choice
from pymagic.space import Floats

KINDS = ("simple", "affine", "substitution", "substitution-affine", "asymmetric")
END_GAPS = ("internal", "learned", "free")

GAP_PARTS = list(
    product(("open", "extend"), ("deletion", "insertion"), ("left", "internal", "right"))
)
"""The gap parts, in the kernels' order and in Biopython's words."""

HALF_BIT = np.log(2) / 2
_GAP_PRIOR = {"gap": -4.0, "open": -11.0, "extend": -1.0}


class Layout:
    """The weights of a kind, and the one that scores each part.

    The parts are the ordered pairs of codes, wildcard included, and then `GAP_PARTS`.

    Attributes
    ----------
    names : list of str
        The weights; the first `pair_weights` score pairs of letters, and the rest gaps.
    weight_of : array
        For each part, the index of its weight, or -1 where the part scores 0.
    """

    def __init__(self, kind: str, alphabet: Alphabet, end_gaps: str) -> None:
        self.kind = check_choice("kind", kind, KINDS)
        self.end_gaps = check_choice("end_gaps", end_gaps, END_GAPS)
        self.alphabet = alphabet
        self.codes = len(alphabet.letters) + 1
        pairs = [self._pair_name(*pair) for pair in product(range(self.codes), repeat=2)]
        gaps = [self._gap_name(*part) for part in GAP_PARTS]
        internal = [name for name, part in zip(gaps, GAP_PARTS, strict=True) if "internal" in part]
        self.names = [name for name in dict.fromkeys(pairs + internal + gaps) if name]
        self.pair_weights = len(set(pairs) - {""})
        index = {name: place for place, name in enumerate(self.names)}
        self.weight_of: NDArray[np.int32] = np.array(
            [index.get(name, -1) for name in pairs + gaps], np.int32
        )

    def _pair_name(self, first: int, second: int) -> str:
        letters = self.alphabet.letters
        if len(letters) in (first, second):
            return ""
        if self.kind in ("simple", "affine"):
            return "match" if first == second else "mismatch"
        if self.kind != "asymmetric" and first > second:
            first, second = second, first
        return letters[first] + letters[second]

    def _gap_name(self, cost: str, step: str, place: str) -> str:
        if place != "internal" and self.end_gaps == "free":
            return ""
        own = place != "internal" and self.end_gaps == "learned"
        if self.kind == "asymmetric":
            return f"{place}_{step}_{cost}" if own else f"{step}_{cost}"
        name = cost if self.kind.endswith("affine") else "gap"
        return f"end_{name}" if own else name

    def scores(self, theta: Floats) -> Floats:
        """Return the score of each part."""
        return np.append(theta, 0.0)[self.weight_of]

    def features(self, counts: Floats) -> Floats:
        """Add up rows of counts by part into rows of counts by weight."""
        order = np.argsort(self.weight_of, kind="stable")
        starts = np.searchsorted(self.weight_of[order], np.arange(len(self.names)))
        return np.add.reduceat(counts[:, order], starts, axis=1)

    def prior(self) -> Floats:
        """Return BLOSUM62 and its usual gaps, in nats, for a protein matrix; otherwise zeros."""
        prior = np.zeros(len(self.names))
        if self.alphabet.is_protein and self.kind not in ("simple", "affine"):
            from Bio.Align import substitution_matrices

            blosum = substitution_matrices.load("BLOSUM62")
            for place, name in enumerate(self.names):
                if place >= self.pair_weights:
                    prior[place] = _GAP_PRIOR[name.rpartition("_")[2]]
                elif set(name) <= set(AMINO_ACIDS):
                    prior[place] = blosum[name[0], name[1]]
        return np.asarray(prior * HALF_BIT)
