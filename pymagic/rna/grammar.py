"""Read a grammar's text into rules for the kernels. docs/rna-grammars.md describes the form."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pymagic.core.errors import InputError
from pymagic.dp.grammar import EMPTY, PAIR, SPLIT, STEP
from pymagic.rna.program import Builder

MAX_ALTERNATIVES = 200
MAX_SYMBOLS = 12
_MAX_PER_SIDE = 3

_NONTERMINAL = re.compile(r"[A-Z][A-Za-z0-9_]*")
_BASE = re.compile(r"[a-z]'?")
_WEIGHT = re.compile(r"([\w.-]+)\s*(?:\[([^\[\]]*)\])?")
_AROUND = ("^", "^'")  # the bases just outside the rule's span


class Weight(NamedTuple):
    """One weight, or one for each way to fill in `letters`."""

    name: str
    letters: tuple[str, ...]


class Alternative(NamedTuple):
    line: int
    target: str
    symbols: list[str]
    weights: list[Weight]


def read(text: str) -> tuple[Builder, str]:
    """Return the rules of a grammar, and its start symbol."""
    alternatives = list(_alternatives(text))
    if not alternatives:
        raise InputError("line 1: the grammar is empty; a rule reads like S -> a S a' | a")
    if len(alternatives) > MAX_ALTERNATIVES:
        line = alternatives[MAX_ALTERNATIVES].line
        raise InputError(f"line {line}: a grammar may have {MAX_ALTERNATIVES} alternatives")
    start = alternatives[0].target
    defined, used = {each.target for each in alternatives}, {start}
    for _ in defined:
        used.update(*(each.symbols for each in alternatives if each.target in used))
    rules = _Binarizer()
    for each in alternatives:
        try:
            for symbol in filter(_NONTERMINAL.fullmatch, each.symbols):
                if symbol not in defined:
                    raise InputError(f"{symbol} has no rule")
            rules.line = each.line
            rules.build(each.target, each.symbols, each.weights)
        except InputError as error:
            raise InputError(f"line {each.line}: {error}") from None
    for each in alternatives:
        if each.target not in used:
            raise InputError(f"line {each.line}: {start}, the start, never leads to {each.target}")
    if not any(rule.kind == PAIR for rule in rules.rules):
        raise InputError(f"line {alternatives[-1].line}: no rule makes a pair, such as a S a'")
    return rules, start


def _alternatives(text: str) -> Iterator[Alternative]:
    target = ""
    text = text.translate({ord("→"): "->", ord("′"): "'", ord("’"): "'", ord("ε"): "empty"})
    for number, line in enumerate(text.splitlines(), 1):
        line = line.partition("#")[0].strip()
        if not line:
            continue
        head, arrow, body = line.partition("->")
        try:
            if arrow and _NONTERMINAL.fullmatch(head.strip()):
                target = head.strip()
            elif line.startswith("|") and target and not arrow:
                body = line[1:]
            else:
                raise InputError(f"expected a rule such as S -> a S a' | a, not {line!r:.60}")
            for alternative in body.split("|"):
                written, colon, tied = alternative.partition(":")
                symbols = _symbols(written)
                weights = _tied(tied, symbols) if colon else _own(target, symbols)
                yield Alternative(number, target, symbols, weights)
        except InputError as error:
            raise InputError(f"line {number}: {error}") from None


def _symbols(text: str) -> list[str]:
    words = text.split()
    if words == ["empty"]:
        return []
    if not words:
        raise InputError("an alternative is blank; write empty for one that gives no bases")
    if len(words) > MAX_SYMBOLS:
        raise InputError(f"an alternative may have {MAX_SYMBOLS} symbols")
    opened: list[str] = []
    for place, word in enumerate(words):
        if _NONTERMINAL.fullmatch(word):
            continue
        if not _BASE.fullmatch(word):
            raise InputError(
                f"{word!r} is neither a nonterminal such as S nor a base such as a or a'; "
                "put spaces between symbols"
            )
        if word in words[:place]:
            raise InputError(f"{word} stands twice; give each base or pair its own letter")
        if f"{word}'" in words[place:]:
            opened.append(word)
        elif word.endswith("'") and (not opened or opened.pop() != word[0]):
            raise InputError(f"{word} must close the nearest open pair; pairs cannot cross")
    return words


def _own(target: str, symbols: list[str]) -> list[Weight]:
    """Without ties, an alternative has a table for each base or pair, or else one weight."""
    rule = f"{target} -> {' '.join(symbols) or 'empty'}"
    units = [
        (s, f"{s}'") if f"{s}'" in symbols else (s,) for s in symbols if s.islower() and len(s) == 1
    ]
    if len(units) > 1:
        return [Weight(f"{rule} : {unit[0]}", unit) for unit in units]
    return [Weight(f"{rule} ", units[0])] if units else [Weight(rule, ())]


def _tied(text: str, symbols: list[str]) -> list[Weight]:
    weights = []
    for written in text.split("+") if text.strip() != "0" else []:
        match = _WEIGHT.fullmatch(written.strip())
        if not match:
            raise InputError(
                f"expected a weight such as open or pair[a a'], not {written.strip()!r}"
            )
        letters = tuple((match[2] or "").replace(",", " ").replace("^", " ^ ^' ").split())
        for letter in letters:
            if letter not in _AROUND and not (letter in symbols and _BASE.fullmatch(letter)):
                raise InputError(f"{match[1]} names {letter}, which is no base of this alternative")
        if len(set(letters)) < len(letters):
            raise InputError(f"{match[1]} names a base twice")
        weights.append(Weight(match[1], letters))
    return weights


class _Binarizer(Builder):
    """Rewrites alternatives as the kernels' binary rules, with nonterminals of its own."""

    line = 0

    def build(self, target: str, symbols: list[str], weights: list[Weight]) -> None:
        def unpaired(symbol: str) -> bool:
            return symbol.islower() and len(symbol) == 1 and f"{symbol}'" not in symbols

        left, right = _places(symbols)
        constants = [weight.name for weight in weights if not weight.letters]
        near = [w for w in weights if w.letters and set(w.letters) <= {*left, *right}]
        deeper = [weight for weight in weights if weight.letters and weight not in near]
        factors = tuple(self._factor(weight, left, right) for weight in near[:2])
        shared = {"part": self.part(*constants), "factors": factors, "line": self.line}
        before = next((k for k, s in enumerate(symbols) if not unpaired(s)), len(symbols))
        after = next((k for k, s in enumerate(reversed(symbols)) if not unpaired(s)), 0)
        opens_pair = bool(symbols) and f"{symbols[0]}'" in symbols
        first = symbols.index(f"{symbols[0]}'") + 1 if opens_pair else 1

        if len(near) > 2 or (near and not (before or after) and first != len(symbols)):
            self.add(STEP, target, self._table(symbols, near[2:] + deeper, _AROUND), **shared)
        elif not symbols:
            self.add(EMPTY, target, **shared)
        elif before or after or len(symbols) == 1:
            inner = self._table(symbols[before : len(symbols) - after], deeper)
            self.add(STEP, target, inner, left=before, right=after, **shared)
        elif first == len(symbols):
            self.add(PAIR, target, self._table(symbols[1:-1], deeper), **shared)
        else:
            ahead = [weight for weight in deeper if set(weight.letters) <= set(symbols[:first])]
            behind = [weight for weight in deeper if weight not in ahead]
            halves = self._table(symbols[:first], ahead), self._table(symbols[first:], behind)
            self.add(SPLIT, target, *halves, **shared)

    def _table(
        self, symbols: list[str], weights: list[Weight], around: tuple[str, ...] = ()
    ) -> str:
        """Return a table for a part of an alternative, which can also see the bases `around`."""
        for weight in weights:
            if not set(weight.letters) <= {*symbols, *around}:
                raise InputError(
                    f"the bases of {weight.name} are too far apart: a weight can join bases that "
                    "are neighbours, or that lie next to the two sides of one pair"
                )
        if len(symbols) == 1 and _NONTERMINAL.fullmatch(symbols[0]) and not weights:
            return symbols[0]
        name = f"({len(self.rules)} {self._part_count})" if symbols or weights else "(empty)"
        if not any(rule.target == name for rule in self.rules):
            self.build(name, symbols, weights)
        return name

    def _factor(self, weight: Weight, left: dict[str, int], right: dict[str, int]) -> int:
        on_left = [letter for letter in weight.letters if letter in left]
        on_right = [letter for letter in weight.letters if letter not in left]
        if len(weight.letters) > 4 or max(len(on_left), len(on_right)) > _MAX_PER_SIDE:
            raise InputError(f"{weight.name} may name 4 bases, and {_MAX_PER_SIDE} on one side")
        order = on_left + on_right
        paired = [(k, order.index(f"{s}'")) for k, s in enumerate(order) if f"{s}'" in order]

        def name(*bases: str) -> list[str]:
            return [f"{weight.name}[{''.join(bases[order.index(s)] for s in weight.letters)}]"]

        return self.by_bases([left[s] for s in on_left], [right[s] for s in on_right], name, paired)


def _places(symbols: list[str]) -> tuple[dict[str, int], dict[str, int]]:
    """Return the offsets from i, and from j, of the bases that have one in the span [i, j)."""
    inner = [k for k, symbol in enumerate(symbols) if _NONTERMINAL.fullmatch(symbol)]
    start, stop = (inner[0], inner[-1] + 1) if inner else ((len(symbols) + 1) // 2,) * 2
    left = {symbol: k for k, symbol in enumerate(symbols[:start])}
    right = {symbol: k - len(symbols) for k, symbol in enumerate(symbols) if k >= stop}
    return {"^": -1, **left}, {"^'": 0, **right}
