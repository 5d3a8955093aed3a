"""The kinds of alignment model: which weight scores each part of a path."""

from functools import lru_cache
from itertools import product

import numpy as np
from numpy.typing import NDArray
lazy from Bio.Align import substitution_matrices

from pymagic.align.alphabet import AMINO_ACIDS, Alphabet
from pymagic.core.errors import InputError, check_choice
from pymagic.core.space import Floats
from pymagic.dp._alignment import Scoring
from pymagic.dp.alignment import MODES as MODES
from pymagic.dp.alignment_scoring import lookup_scoring

LINEAR_KINDS = ("simple", "affine", "substitution", "substitution-affine", "asymmetric")
KINDS = (*LINEAR_KINDS, "context", "embedding")
END_GAPS = ("internal", "learned", "free")

HALF_BIT = np.log(2) / 2
_BLOSUM_GAPS = {"gap": -4 * HALF_BIT, "open": -11 * HALF_BIT, "extend": -HALF_BIT}
_SHORT_AND_LONG_GAPS = {
    "open": -5.0,
    "extend": -0.6,
    "long_open": -6.5,
    "long_extend": -0.2,
    "end_open": -1.5,
    "end_extend": -0.3,
    "end_long_open": -4.0,
    "end_long_extend": -0.1,
}


def gap_parts(classes: int = 1) -> list[tuple[str, str, str, str]]:
    """List the gap parts in the kernels' order, and in Biopython's words."""
    costs, steps = ("open", "extend"), ("deletion", "insertion")
    return list(product(costs, ("", "long_")[:classes], steps, ("left", "internal", "right")))


@lru_cache(16)
def _pair_names(kind: str, letters: str) -> list[str]:
    """Name the weight of each pair of codes; a pair with the wildcard has none."""

    def name(first: int, second: int) -> str:
        if len(letters) in (first, second):
            return ""
        if kind in ("simple", "affine"):
            return "match" if first == second else "mismatch"
        if kind != "asymmetric" and first > second:
            first, second = second, first
        return letters[first] + letters[second]

    return [name(*pair) for pair in product(range(len(letters) + 1), repeat=2)]


class Layout:
    """The weights that score parts directly, and the one that scores each part.

    The parts are the ordered pairs of codes, wildcard included, and then the `gap_parts`. The
    kinds that are not linear have short and long gaps, and a network's weights after these.

    Attributes
    ----------
    names : list of str
        The weights; the first `pair_weights` score pairs of letters, and the rest gaps.
    weight_of : array
        For each part, the index of its weight, or -1 where the part scores 0.
    """

    def __init__(
        self, kind: str, alphabet: Alphabet, end_gaps: str | None = None, mode: str = "global"
    ) -> None:
        self.kind = check_choice("kind", kind, KINDS)
        self.mode = check_choice("mode", mode, MODES)
        self.linear = kind in LINEAR_KINDS
        if end_gaps is None:
            end_gaps = "internal" if self.linear or mode == "local" else "learned"
        self.end_gaps = check_choice("end_gaps", end_gaps, END_GAPS)
        if mode == "local" and end_gaps != "internal":
            raise InputError(f"a local alignment has no end gaps, so they cannot be {end_gaps}")
        self.alphabet = alphabet
        self.codes = len(alphabet.letters) + 1
        parts = gap_parts(1 if self.linear else 2)
        pairs = _pair_names(kind, alphabet.letters)
        gaps = [self._gap_name(*part) for part in parts]
        internal = [name for name, part in zip(gaps, parts, strict=True) if "internal" in part]
        self.names = [name for name in dict.fromkeys(pairs + internal + gaps) if name]
        self.pair_weights = len(set(pairs) - {""})
        index = {name: place for place, name in enumerate(self.names)}
        self.weight_of: NDArray[np.int32] = np.array(
            [index.get(name, -1) for name in pairs + gaps], np.int32
        )

    def _gap_name(self, cost: str, gap_class: str, step: str, place: str) -> str:
        if place != "internal" and self.end_gaps == "free":
            return ""
        own = place != "internal" and self.end_gaps == "learned"
        if self.kind == "asymmetric":
            return f"{place}_{step}_{cost}" if own else f"{step}_{cost}"
        name = "gap" if self.kind in ("simple", "substitution") else gap_class + cost
        return f"end_{name}" if own else name

    def scores(self, theta: Floats) -> Floats:
        """Return the score of each part."""
        return np.asarray(np.append(theta[: len(self.names)], 0.0)[self.weight_of])

    def scoring(
        self, theta: Floats, rank: int = 0, direction: Floats | None = None, **reference: float
    ) -> Scoring:
        """Lay out the weights for the kernels; `lookup_scoring` describes the options."""
        if direction is not None:
            direction = self.scores(direction)
        local = self.mode == "local"
        return lookup_scoring(
            self.scores(theta), self.codes, local, rank, direction=direction, **reference
        )

    def features(self, counts: Floats) -> Floats:
        """Add up rows of counts by part into rows of counts by weight."""
        order = np.argsort(self.weight_of, kind="stable")
        starts = np.searchsorted(self.weight_of[order], np.arange(len(self.names)))
        return np.add.reduceat(counts[:, order], starts, axis=1)

    def letters_used(self) -> Floats:
        """Return how many letters a step under each weight uses up."""
        return np.where(np.arange(len(self.names)) < self.pair_weights, 2.0, 1.0)

    def prior(self) -> Floats:
        """Return BLOSUM62 and its usual gaps, in nats, for a protein matrix; otherwise zeros.

        Short and long gaps always start apart, since equal ones would stay equal.
        """
        pairs, gaps = self.names[: self.pair_weights], self.names[self.pair_weights :]
        prior = dict.fromkeys(self.names, 0.0)
        if self.alphabet.is_protein and self.pair_weights > 2:
            blosum = substitution_matrices.load("BLOSUM62") * HALF_BIT
            prior |= {x: blosum[x[0], x[1]] for x in pairs if set(x) <= set(AMINO_ACIDS)}
            prior |= {name: _BLOSUM_GAPS[name.rpartition("_")[2]] for name in gaps}
        if not self.linear:
            prior |= {name: _SHORT_AND_LONG_GAPS[name] for name in gaps}
        return np.array(list(prior.values()))
