"""Score the parts of an RNA grammar with named weights.

The score of a part is a sum of weights, each times a coefficient, which is how weights are tied.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product, starmap
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy from scipy.sparse import csr_array

from pymagic.core.space import Floats
from pymagic.dp.grammar import Grammar, Rule, compile_grammar, make_rule
from pymagic.dp.parsing import ScoredGrammar, with_scores

BASES = "ACGU"
PAIRS = ("AU", "CG", "GC", "GU", "UA", "UG")

type Terms = Sequence[str] | dict[str, float]
"""The weights that a part adds up: by name, with coefficients unless they are all 1."""
type Entries = tuple[NDArray[np.intp], NDArray[np.intp], Floats]
"""Parts, weights and coefficients."""


@dataclass(frozen=True, eq=False)
class Program:
    """A compiled grammar, and the linear map from its named weights to the scores of its parts."""

    grammar: Grammar
    names: list[str]
    offsets: Floats
    """For each part, -inf if no parse may use it, else 0."""
    entries: Entries

    @property
    def part_count(self) -> int:
        return len(self.offsets)

    def part_values(self, vector: Floats) -> Floats:
        """Return the value of each part, given one for each weight."""
        parts, weights, coefficients = self.entries
        values = np.bincount(parts, vector[weights] * coefficients, self.part_count)
        return values.astype(np.float64, copy=False)

    def scored(self, weights: Floats) -> ScoredGrammar:
        return with_scores(self.grammar, self.part_values(weights) + self.offsets)

    def features(self, counts: Floats) -> Floats:
        """Return the count of each weight, given one for each part."""
        return np.asarray(self._weights_by_parts @ counts)

    @cached_property
    def _weights_by_parts(self) -> Any:
        parts, weights, coefficients = self.entries
        return csr_array((coefficients, (weights, parts)), (len(self.names), self.part_count))


class Builder:
    """Collects parts, factors and rules. Part 0 scores nothing."""

    def __init__(self) -> None:
        self.names: dict[str, int] = {}
        self.rules: list[Rule] = []
        self._factors: list[list[int]] = []
        self._blocks = [self._entries([], [])]
        self._forbidden: list[int] = []
        self._part_count = 1

    def _entries(self, parts: Sequence[int], each: Sequence[Terms]) -> Entries:
        """Weights are numbered as they first occur."""
        known, factors = self.names, list[float]()
        weights = [known.setdefault(name, len(known)) for terms in each for name in terms]
        for terms in each:
            factors += terms.values() if isinstance(terms, dict) else [1.0] * len(terms)
        owners = np.array(parts, np.intp).repeat(list(map(len, each)))
        return owners, np.array(weights, np.intp), np.array(factors, np.float64)

    def parts(self, each: Iterable[Terms | None]) -> int:
        """Add parts in a row and return the first. None is a part that no parse may use."""
        listed = list(each)
        parts = range(self._part_count, self._part_count + len(listed))
        self._forbidden += [k for k, terms in enumerate(listed, parts.start) if terms is None]
        self._blocks.append(self._entries(parts, [terms or () for terms in listed]))
        self._part_count = parts.stop
        return parts.start

    def part(self, *names: str) -> int:
        return self.parts([names])

    def by_length(self, count: int, terms: Callable[[int], Terms]) -> int:
        """Add a factor chosen by the span's length; longer spans use the last of `count`."""
        self._factors.append([self.parts(map(terms, range(count))), count, *[0] * 8])
        return len(self._factors) - 1

    def by_bases(
        self,
        left: Sequence[int],
        right: Sequence[int],
        terms: Callable[..., Terms],
        paired: Sequence[tuple[int, int]] = (),
    ) -> int:
        """Add a factor chosen by the bases at i + `left` and j + `right` of the span [i, j).

        `terms` takes those bases. The places in `paired` score only when they can pair; at any
        other place an unknown base takes the mean of the four.
        """
        first, size = self._part_count, len(left) + len(right)
        words = _words(size, tuple(paired))
        parts, weights, factors = self._entries(list(words), list(starmap(terms, words.values())))
        for place in set(range(size)).difference(*paired):
            unit = 5 ** (size - 1 - place)
            parts = np.concatenate([parts, parts + (4 - parts // unit % 5) * unit])
            weights, factors = np.tile(weights, 2), np.concatenate([factors, factors / 4])
        self._blocks.append((first + parts, weights, factors))
        self._part_count += 5**size
        offsets = [*left, 0, 0, 0][:3] + [*right, 0, 0, 0][:3]
        self._factors.append([first, 0, len(left), len(right), *offsets])
        return len(self._factors) - 1

    def add(self, kind: int, target: str, *sources: str, **settings: Any) -> None:
        self.rules.append(make_rule(kind, target, *sources, **settings))

    def compile(self, start: str, min_hairpin: int, by_cell: bool = False) -> Program:
        pairable = sum(1 << 5 * BASES.index(pair[0]) + BASES.index(pair[1]) for pair in PAIRS)
        grammar = compile_grammar(self.rules, start, min_hairpin, pairable, self._factors, by_cell)
        offsets = np.zeros(self._part_count)
        offsets[self._forbidden] = -np.inf
        parts, weights, coefficients = map(np.concatenate, zip(*self._blocks, strict=True))
        return Program(grammar, list(self.names), offsets, (parts, weights, coefficients))


@cache
def _words(size: int, paired: tuple[tuple[int, int], ...]) -> dict[int, tuple[str, ...]]:
    """Return the runs of bases that can pair at the places given, by their numbers in base 5."""
    words = list(product(BASES, repeat=size))
    for a, b in paired:
        words = [word for word in words if word[a] + word[b] in PAIRS]
    digits = str.maketrans(BASES, "0123")
    return {int("".join(word).translate(digits) or "0", 5): word for word in words}
