"""The nearest-neighbour model, written as a grammar.

Over spans [i, j), with `.` an unpaired base and ( ) a pair:

    exterior   = empty | . exterior | branch exterior
    helix 1    = ( loop )                        helices by their length so far
    helix k    = ( helix k-1 )                   and the last also ( itself )
    stem       = helix 1 | helix 2 | ...         a whole helix, seen from the loop outside it
    branch     = stem                            with its dangles
    loop       = run                             a hairpin; run = empty | . run
               | .{l} stem .{r}                  bulges, 1 x n loops and 2 x 2 loops
               | interior | several
    interior   = .{l} mismatched .{r}            2 <= l, r <= SIDE; mismatched = stem
               | .{SIDE + 1} one                 a long left side
               | .{l} trailing .{SIDE + 1}       a long right side, with l <= SIDE
    trailing   = branch | trailing .
    one        = trailing | . one                exactly one branch
    several    = branch some | . several         two or more
    some       = one | several

Every secondary structure has exactly one parse, whatever the size of its loops. A side longer
than SIDE scores like a multiloop's, by the base.

Saved models name their weights, but not these rules: a change to them needs a new kind.
"""

import re
from collections.abc import Callable, Sequence
from functools import cache
from itertools import pairwise

from pymagic.dp.grammar import EMPTY, LOOP, PAIR, SPLIT, STEP
from pymagic.rna.program import Builder, Terms

SIDE = 12
HELICES = 4

_HAIRPIN_KNOTS = (0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 15, 20, 30, 45, 70, 120)
_LOOP_KNOTS = (1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 24)
_ASYMMETRY_KNOTS = (0, 1, 2, 3, 4, 6, 8, 12)
_SPAN_KNOTS = (5, 12, 20, 30, 45, 70, 100, 150, 250, 400)


def _ramps(name: str, knots: Sequence[int], size: int) -> dict[str, float]:
    """Return a piecewise-linear score of a size: each weight is its rise between two knots."""
    steps = _steps(name, knots)
    return {x: (size - a) / (b - a) if size < b else 1 for x, a, b in steps if size > a}


@cache
def _steps(name: str, knots: Sequence[int]) -> list[tuple[str, int, int]]:
    return [(f"{name}[{a}-{b}]", a, b) for a, b in pairwise(knots)]


def _mismatch(loop: str, pair: str, after: str, before: str) -> list[str]:
    """Score a pair and its neighbours in a loop, read from 5' to 3' around that loop.

    General weights add to the specific ones, so that rare cases borrow from common ones.
    """
    return [
        f"mismatch[{pair},{after}{before}]",
        f"{loop}.end[{pair}]",
        f"{loop}.dangle3[{pair},{after}]",
        f"{loop}.dangle5[{pair},{before}]",
        f"{loop}.bases[{after}{before}]",
        f"{loop}.mismatch[{pair},{after}{before}]",
    ]


def _stack(name: str, a: str, c: str, d: str, b: str) -> list[str]:
    """Score the pair ab on the pair cd inside it, which is the same stack as dc on ba."""
    return [f"{name}[{min(f'{a}{b},{c}{d}', f'{d}{c},{b}{a}')}]"]


def _sizes(left: int, right: int) -> Terms | None:
    """Score the sides of a bulge or an interior loop, unless it has a rule of its own."""
    short, long = sorted((left, right))
    if short and long <= 2:
        return None
    if not short:
        return {"bulge": 1, **_ramps("bulge.length", _LOOP_KNOTS, long)}
    return {
        "interior": 1,
        f"interior.side[{min(short, 4)}]": 1,
        **({f"interior.size[{left}x{right}]": 1} if long <= 5 else {}),
        **_ramps("interior.length", _LOOP_KNOTS[3:], short + long),
        **_ramps("interior.asymmetry", _ASYMMETRY_KNOTS, long - short),
    }


class _Loops(Builder):
    def step(self, target: str, source: str, *names: str, **settings: object) -> None:
        self.add(STEP, target, source, part=self.part(*names), **settings)

    def sides(
        self,
        target: str,
        source: str,
        lefts: range,
        rights: range,
        terms: Callable[[int, int], Terms | None] = _sizes,
    ) -> None:
        part = self.parts(terms(left, right) for left in lefts for right in rights)
        shape = {"left": lefts[0], "right": rights[0], "lefts": len(lefts), "rights": len(rights)}
        self.add(LOOP, target, source, part=part, **shape)

    def closing(self, loop: str) -> int:
        """The mismatch of the pair just outside the span."""
        return self.by_bases(
            (-1, 0), (-1, 0), lambda a, x, y, b: _mismatch(loop, a + b, x, y), [(0, 3)]
        )

    def enclosed(self, loop: str, left: int = 0, right: int = 0) -> int:
        """The mismatch of the pair that lies `left` and `right` bases inside the span."""
        return self.by_bases(
            (left - 1, left),
            (-right - 1, -right),
            lambda y, b, a, x: _mismatch(loop, a + b, x, y),
            [(1, 2)],
        )

    def unpaired(self, loop: str, left: Sequence[int] = (), right: Sequence[int] = ()) -> int:
        return self.by_bases(left, right, lambda x: [f"{loop}.unpaired", f"{loop}.unpaired[{x}]"])

    def helices(self) -> None:
        def pair(a: str, b: str) -> list[str]:
            return [f"pair[{min(a + b, b + a)}]"]

        def stacked(a: str, c: str, d: str, b: str) -> list[str]:
            return [*pair(a, b), *_stack("stack", a, c, d, b), f"stack.directed[{a}{b},{c}{d}]"]

        def end(a: str, b: str) -> list[str]:
            return [f"helix.end[{a}{b}]"]

        first = self.by_bases((0,), (-1,), lambda a, b: pair(a, b) + end(a, b), [(0, 1)])
        last = self.by_bases((0,), (-1,), lambda b, a: end(a, b), [(0, 1)])
        stack = self.by_bases((0, 1), (-2, -1), stacked, [(0, 3), (1, 2)])
        self.add(PAIR, "helix1", "loop", factors=(first,))
        for k in range(1, HELICES + 1):
            longer = f"helix{min(k + 1, HELICES)}"
            self.add(PAIR, longer, f"helix{k}", factors=(stack,), part=self.part("pair"))
            self.step("stem", f"helix{k}", "helix", f"helix.length[{k}]", factors=(last,))

    def hairpins(self) -> None:
        def triloop(a: str, b: str, c: str) -> list[str]:
            motifs = (f"{a}{b}.", f".{b}{c}", f"{a}{b}{c}")
            return ["hairpin.length[3]", *(f"triloop[{motif}]" for motif in motifs)]

        def tetraloop(a: str, b: str, c: str, d: str) -> list[str]:
            motifs = (f"{a}{b}..", f"..{c}{d}", f"{a}..{d}", f"{a}.{c}{d}", f"{a}{b}{c}{d}")
            return ["hairpin.length[4]", *(f"tetraloop[{motif}]" for motif in motifs)]

        closing = self.closing("hairpin")
        length = self.by_length(
            _HAIRPIN_KNOTS[-1] + 1, lambda size: _ramps("hairpin.length", _HAIRPIN_KNOTS, size)
        )
        three = self.closing("triloop"), self.by_bases((0, 1), (-1,), triloop)
        four = closing, self.by_bases((0, 1), (-2, -1), tetraloop)
        self.add(EMPTY, "run")
        self.step("run", "run", left=1, factors=(self.unpaired("hairpin", left=(0,)),))
        self.step("loop", "run", "hairpin", most=2, factors=(closing, length))
        self.step("loop", "run", "hairpin", least=3, most=3, factors=three)
        self.step("loop", "run", "hairpin", least=4, most=4, factors=four)
        self.step("loop", "run", "hairpin", least=5, factors=(closing, length))

    def small_loops(self) -> None:
        def bulged(x: str, y: str, z: str) -> list[str]:
            return [f"bulge.base[{y}]", f"bulge.base[{x}{y}.]", f"bulge.base[.{y}{z}]"]

        def across(a: str, c: str, d: str, b: str) -> list[str]:
            return _stack("bulge.stack", a, c, d, b)

        pairs = [(0, 3), (1, 2)]
        on_left = (
            self.by_bases((-1, 1), (-1, 0), across, pairs),
            self.by_bases((-1, 0, 1), (), bulged),
        )
        on_right = (
            self.by_bases((-1, 0), (-2, 0), across, pairs),
            self.by_bases((), (-2, -1, 0), bulged),
        )
        self.step("loop", "stem", "bulge", "bulge.size[1x0]", left=1, factors=on_left)
        self.step("loop", "stem", "bulge", "bulge.size[0x1]", right=1, factors=on_right)
        for left, right in ((1, 1), (1, 2), (2, 1), (2, 2)):
            factors = self.closing(f"{left}x{right}"), self.enclosed(f"{right}x{left}", left, right)
            names = "interior", f"interior.size[{left}x{right}]"
            self.step("loop", "stem", *names, left=left, right=right, factors=factors)

    def interior_loops(self) -> None:
        narrow, wide = range(2), range(2, SIDE + 1)
        self.sides("loop", "stem", narrow, wide)
        self.sides("loop", "stem", wide, narrow)
        self.step("mismatched", "stem", factors=(self.enclosed("interior"),))
        self.sides("interior", "mismatched", wide, wide)
        self.step("interior", "one", "interior.long", left=SIDE + 1)
        self.sides(
            "interior",
            "trailing",
            range(SIDE + 1),
            range(SIDE + 1, SIDE + 2),
            lambda left, _: {"interior.long": 1, "multi.unpaired": left},
        )
        self.step("loop", "interior", factors=(self.closing("interior"),))

    def branches(self) -> None:
        span = self.by_length(_SPAN_KNOTS[-1] + 1, lambda size: _ramps("span", _SPAN_KNOTS, size))
        before = (self.unpaired("multi", left=(0,)),)
        self.step("branch", "stem", factors=(self.enclosed("branch"), span))
        self.step("trailing", "branch", "multi.branch")
        self.step("trailing", "trailing", "multi.unpaired", right=1)
        self.step("one", "trailing")
        self.step("one", "one", left=1, factors=before)
        self.add(SPLIT, "several", "branch", "some", part=self.part("multi.branch"))
        self.step("several", "several", left=1, factors=before)
        self.step("some", "one")
        self.step("some", "several")
        self.step("loop", "several", "multi", factors=(self.closing("multi"),))
        self.add(EMPTY, "exterior")
        self.step("exterior", "exterior", left=1, factors=(self.unpaired("exterior", left=(0,)),))
        self.add(SPLIT, "exterior", "branch", "exterior", part=self.part("exterior.branch"))


START = "exterior"


def rules() -> Builder:
    model = _Loops()
    model.helices()
    model.hairpins()
    model.small_loops()
    model.interior_loops()
    model.branches()
    return model


def penalty_scale(names: Sequence[str]) -> list[float]:
    """Penalise the most specific weights hardest, so that general ones explain what they can."""
    fine = re.compile(r"mismatch\[|loop\[[ACGU]{3}|directed")
    return [5.0 if fine.search(name) else 1.0 for name in names]
