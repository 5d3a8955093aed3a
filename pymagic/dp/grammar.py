"""Compile a grammar's rules for the kernels. `csrc/grammar/grammar.h` defines the kinds of rule.

A rule adds to a table of spans, and is scored by numbered parts. Part 0 scores nothing.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pymagic.core.errors import InputError

EMPTY, STEP, PAIR, SPLIT, LOOP = range(5)
UNBOUNDED = 1 << 30

type Ints = NDArray[np.int32]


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
    """Its line in the grammar's text, for messages."""

    @property
    def sources(self) -> list[str]:
        return [name for name in (self.source, self.second) if name]


def make_rule(kind: int, target: str, *sources: str, **settings: Any) -> Rule:
    """Return a rule with the settings that its kind implies."""
    implied = {EMPTY: {"most": 0}, PAIR: {"left": 1, "right": 1}}.get(kind, {})
    return Rule(kind, target, *sources)._replace(**implied, **settings)  # type: ignore[arg-type]


@dataclass(frozen=True, eq=False)
class Grammar:
    """The fields of the kernels' `pm_grammar`."""

    rules: Ints
    factors: Ints
    tables: Ints
    longest_skip: int
    min_hairpin: int
    pairable: int
    banded: bool
    """Whether a limit on the span of pairs also limits every table but those of suffixes."""


def compile_grammar(
    given: list[Rule],
    start: str,
    min_hairpin: int,
    pairable: int,
    factor_rows: Sequence[Sequence[int]] = (),
    by_cell: bool = False,
) -> Grammar:
    """Order the rules and number the tables. `by_cell` avoids the vector code, for tests."""
    shortest = _shortest(given)
    _same_span_order(given, shortest)
    suffixes = _suffix_rules(given, start)
    banded = suffixes is not None
    if suffixes is None:
        suffixes = [Rule(STEP, _suffix(start), start)]
    shortest = _shortest(given + suffixes)
    reads = _closure(given + suffixes, lambda rule: rule.sources)[_suffix(start)]
    bands = [rule for rule in given if rule.target in reads]
    rank = _same_span_order(bands + suffixes, shortest)

    stages = [(bands, True)] if by_cell else _stages(bands, shortest)
    ordered: list[tuple[Rule, int]] = []
    for rules, grouped in [*stages, (suffixes, True)]:
        if grouped:
            rules = sorted(rules, key=lambda rule: rank[rule.target])
        ordered += [(r, grouped * (-1 if k else len(rules))) for k, r in enumerate(rules)]

    names = dict.fromkeys([_suffix(start), *(rule.target for rule, _ in ordered)])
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
    suffix_names = {rule.target for rule in suffixes}
    return Grammar(
        rules=np.array(rows, np.int32),
        factors=np.array(factor_rows, np.int32).reshape(-1, 10),
        tables=np.array([(name in suffix_names, depths[name]) for name in names], np.int32),
        longest_skip=max(max(r.left + r.lefts, r.right + r.rights) - 1 for r, _ in ordered),
        min_hairpin=min_hairpin,
        pairable=pairable,
        banded=banded,
    )


def _suffix(name: str) -> str:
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


def _suffix_rules(rules: list[Rule], start: str) -> list[Rule] | None:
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
    suffixes = []
    for rule in rules:
        if rule.target != start and rule.target not in outer[start]:
            continue
        if rule.kind == SPLIT and units[rule.source] <= 1:
            rule = rule._replace(second=_suffix(rule.second))
        elif rule.kind == STEP and not rule.right:
            rule = rule._replace(source=_suffix(rule.source))
        elif rule.kind not in (EMPTY, PAIR):
            return None
        suffixes.append(rule._replace(target=_suffix(rule.target)))
    return suffixes
