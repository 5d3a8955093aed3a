"""Turn rules over named weights into the program that the kernels run.

`csrc/grammar/grammar.h` defines the five kinds of rule. The kernels see only parts; the score of
a part is a sum of weights, each times a coefficient, and that is how weights are tied.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product, starmap
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
lazy from scipy.sparse import csr_array

from pymagic.core.errors import InputError
from pymagic.core.space import Floats

BASES = "ACGU"
PAIRS = ("AU", "CG", "GC", "GU", "UA", "UG")

EMPTY, STEP, PAIR, SPLIT, LOOP = range(5)
UNBOUNDED = 1 << 30

type Ints = NDArray[np.int32]
type Terms = Sequence[str] | dict[str, float]
"""The weights that a part adds up: by name, with coefficients unless they are all 1."""
type Entries = tuple[NDArray[np.intp], NDArray[np.intp], Floats]
"""Parts, weights and coefficients."""


class Rule(NamedTuple):
    kind: int
    target: str
    source: str = ""
    second: str = ""
    left: int = 0
    right: int = 0
    lefts: int = 1
    rights: int = 1
    least: int = 0
    most: int = UNBOUNDED
    part: int = 0
    factors: tuple[int, ...] = ()
    line: int = 0
    """Of the grammar's text, for messages."""

    @property
    def sources(self) -> list[str]:
        return [name for name in (self.source, self.second) if name]


@dataclass(frozen=True, eq=False)
class Program:
    rules: Ints
    factors: Ints
    tables: Ints
    longest_skip: int
    min_hairpin: int
    banded: bool
    """Whether a limit on the span of pairs also limits every table but the tails."""
    names: list[str]
    barred: Floats
    """For each part, -inf if no parse may use it, else 0."""
    entries: Entries

    @property
    def part_count(self) -> int:
        return len(self.barred)

    def part_values(self, vector: Floats) -> Floats:
        """Return the value of each part, given one for each weight."""
        parts, weights, coefficients = self.entries
        values = np.bincount(parts, vector[weights] * coefficients, self.part_count)
        return values.astype(np.float64, copy=False)

    def features(self, counts: Floats) -> Floats:
        """Return the count of each weight, given one for each part."""
        return np.asarray(self._pull @ counts)

    @cached_property
    def _pull(self) -> Any:
        parts, weights, coefficients = self.entries
        return csr_array((coefficients, (weights, parts)), (len(self.names), self.part_count))


class Builder:
    """Collects parts, factors and rules. Part 0 scores nothing."""

    def __init__(self) -> None:
        self.names: dict[str, int] = {}
        self.rules: list[Rule] = []
        self._factors: list[list[int]] = []
        self._blocks = [self._entries([], [])]
        self._barred: list[int] = []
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
        self._barred += [part for part, terms in zip(parts, listed, strict=True) if terms is None]
        self._blocks.append(self._entries(parts, [terms or () for terms in listed]))
        self._part_count = parts.stop
        return parts.start

    def part(self, *names: str) -> int:
        return self.parts([names])

    def by_length(self, count: int, terms: Callable[[int], Terms]) -> int:
        """Add a factor chosen by the length of the span; the last of `count` serves the rest."""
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
        shape = {EMPTY: {"most": 0}, PAIR: {"left": 1, "right": 1}}.get(kind, {})
        self.rules.append(Rule(kind, target, *sources)._replace(**shape, **settings))  # type: ignore[arg-type]

    def compile(self, start: str, min_hairpin: int, by_cell: bool = False) -> Program:
        """Order the rules and number the tables. `by_cell` avoids the vector code, for tests."""
        shortest = _shortest(self.rules)
        _same_span_order(self.rules, shortest)
        tails = _tail_rules(self.rules, start)
        banded = tails is not None
        if tails is None:
            tails = [Rule(STEP, _tail(start), start)]
        shortest = _shortest(self.rules + tails)
        reads = _closure(self.rules + tails, lambda rule: rule.sources)[_tail(start)]
        bands = [rule for rule in self.rules if rule.target in reads]
        rank = _same_span_order(bands + tails, shortest)

        stages = [(bands, True)] if by_cell else _stages(bands, shortest)
        ordered: list[tuple[Rule, int]] = []
        for rules, grouped in [*stages, (tails, True)]:
            if grouped:
                rules = sorted(rules, key=lambda rule: rank[rule.target])
            ordered += [(r, grouped * (-1 if k else len(rules))) for k, r in enumerate(rules)]

        names = dict.fromkeys([_tail(start), *(rule.target for rule, _ in ordered)])
        number = {"": -1, **{name: index for index, name in enumerate(names)}}
        rows = []
        for rule, group in ordered:
            least = rule.left + rule.right + sum(shortest[name] for name in rule.sources)
            tables = [number[name] for name in rule[1:4]]
            factors = [*rule.factors, -1, -1][:2]
            spans = [max(least, rule.least), rule.most]
            rows.append([rule.kind, *tables, *rule[4:8], *spans, rule.part, *factors, group])
        depths = dict.fromkeys(names, 0)
        for rule, _ in ordered:
            if rule.source:
                depths[rule.source] = max(depths[rule.source], rule.left + rule.lefts - 1)
        depths.update((rule.second, -1) for rule, _ in ordered if rule.second)
        tail_names = {rule.target for rule in tails}

        barred = np.zeros(self._part_count)
        barred[self._barred] = -np.inf
        parts, weights, coefficients = map(np.concatenate, zip(*self._blocks, strict=True))
        return Program(
            rules=np.array(rows, np.int32),
            factors=np.array(self._factors, np.int32).reshape(-1, 10),
            tables=np.array([(name in tail_names, depths[name]) for name in names], np.int32),
            longest_skip=max(max(r.left + r.lefts, r.right + r.rights) - 1 for r, _ in ordered),
            min_hairpin=min_hairpin,
            banded=banded,
            names=list(self.names),
            barred=barred,
            entries=(parts, weights, coefficients),
        )


@cache
def _words(size: int, paired: tuple[tuple[int, int], ...]) -> dict[int, tuple[str, ...]]:
    """Return the runs of bases that can pair at the places given, by their numbers in base 5."""
    words = list(product(BASES, repeat=size))
    for a, b in paired:
        words = [word for word in words if word[a] + word[b] in PAIRS]
    digits = str.maketrans(BASES, "0123")
    return {int("".join(word).translate(digits) or "0", 5): word for word in words}


def _tail(name: str) -> str:
    return f"{name} to the end"


def _closure(rules: list[Rule], reads: Callable[[Rule], list[str]]) -> dict[str, set[str]]:
    """Return the tables that each table reads, directly or not."""
    found: dict[str, set[str]] = {rule.target: set() for rule in rules}
    for rule in rules:
        found[rule.target].update(reads(rule))
    for middle, further in found.items():
        for read in found.values():
            if middle in read:
                read |= further
    return found


def _shortest(rules: list[Rule]) -> dict[str, int]:
    """Return the length of the shortest span of each table, and refuse a table that has none."""
    lengths = {rule.target: UNBOUNDED for rule in rules}
    changed = True
    while changed:
        changed = False
        for rule in rules:
            length = rule.left + rule.right + sum(lengths[name] for name in rule.sources)
            if length < lengths[rule.target]:
                lengths[rule.target], changed = length, True
    for rule in reversed(rules):
        if lengths[rule.target] == UNBOUNDED and rule.target.isidentifier():
            raise InputError(f"line {rule.line}: {rule.target} never ends in a sequence of bases")
    return lengths


def _same_span_order(rules: list[Rule], shortest: dict[str, int]) -> dict[str, tuple[int, str]]:
    """Rank each table after those that it reads at the same span, and refuse a cycle."""

    def reads(rule: Rule) -> list[str]:
        if rule.kind != SPLIT:
            return [] if rule.left or rule.right else rule.sources
        sides = [(rule.source, rule.second), (rule.second, rule.source)]
        return [name for name, other in sides if not shortest[other]]

    found = _closure(rules, reads)
    for rule in rules:
        cyclic = any(name == rule.target or rule.target in found[name] for name in reads(rule))
        if cyclic and rule.target.isidentifier():
            raise InputError(
                f"line {rule.line}: the grammar is cyclic: "
                f"{rule.target} can become itself without giving a base"
            )
    return {name: (len(read), name) for name, read in found.items()}


def _stages(rules: list[Rule], shortest: dict[str, int]) -> list[tuple[list[Rule], bool]]:
    """Order the rules of a row, and mark those that must go cell by cell: left recursions."""

    def reads(rule: Rule) -> list[str]:
        if rule.kind == SPLIT:
            return [rule.source] if shortest[rule.source] else rule.sources
        return [] if rule.left else rule.sources

    found = _closure(rules, reads)
    stages: dict[frozenset[str], list[Rule]] = {}
    for rule in rules:
        stages.setdefault(frozenset({rule.target, *found[rule.target]}), []).append(rule)
    ordered = []
    for _, stage in sorted(stages.items(), key=lambda item: len(item[0])):
        targets = {rule.target for rule in stage}
        recursive = [rule for rule in stage if targets & set(reads(rule))]
        # The kernels run one rule such as A -> A a by themselves, if it comes last.
        scan = len(targets) == 1 and [(rule.kind, rule.right) for rule in recursive] == [(STEP, 1)]
        stage.sort(key=lambda rule: rule in recursive)
        ordered.append((stage, bool(recursive) and not scan))
    return ordered


def _tail_rules(rules: list[Rule], start: str) -> list[Rule] | None:
    """Copy the rules that lie outside every pair, for the spans that run to the end.

    Return None if the grammar needs other long spans too, as when it grows to the right.
    """
    units = {rule.target: 0 for rule in rules}  # bases and outermost pairs, counted up to 2
    before = None
    while units != before:
        before = units.copy()
        for rule in rules:
            inner = rule.left + rule.right + sum(units[name] for name in rule.sources)
            units[rule.target] = max(units[rule.target], 1 if rule.kind == PAIR else min(inner, 2))
    outer = _closure(rules, lambda rule: [] if rule.kind == PAIR else rule.sources[-1:])
    tails = []
    for rule in rules:
        if rule.target != start and rule.target not in outer[start]:
            continue
        if rule.kind == SPLIT and units[rule.source] <= 1:
            rule = rule._replace(second=_tail(rule.second))
        elif rule.kind == STEP and not rule.right:
            rule = rule._replace(source=_tail(rule.source))
        elif rule.kind not in (EMPTY, PAIR):
            return None
        tails.append(rule._replace(target=_tail(rule.target)))
    return tails
