"""Where to draw each base of an RNA: helices as ladders, and loops as circles."""

import cmath
import math
from collections.abc import Iterable
from functools import lru_cache
from itertools import accumulate

import numpy as np
lazy from scipy.spatial import KDTree

from pymagic.core.space import Floats

PAIR_WIDTH = 1.5
"""The distance between paired bases, in units of an unstretched backbone step."""

_LONGEST_STEP = 3.0
_SEARCH_BUDGET = 150_000
"""Divided by the length, this is the most attempts at moving colliding arms apart."""


def positions(length: int, pairs: Iterable[tuple[int, int]]) -> Floats:
    """Return x and y for each base, given pairs that do not cross.

    While arms collide, the backbone of some loop between them is stretched, and the stretch is
    kept if fewer bases then collide. Long molecules may keep some overlap.
    """
    partner = {i + 1: j + 1 for i, j in pairs}
    rng, steps = np.random.default_rng(0), [1.0] * (length + 1)

    def layout(steps: list[float]) -> tuple[Floats, Floats]:
        points = _place(length, partner, steps)
        close = KDTree(points).query_pairs(1.2, output_type="ndarray")
        return points, close[close[:, 1] - close[:, 0] > 2] + 1

    points, clashes = layout(steps)
    for _ in range(min(_SEARCH_BUDGET // length, 400)):
        if not len(clashes):
            break
        between = _loop_steps(partner, *clashes[rng.integers(len(clashes))].tolist())
        start, wider = rng.integers(len(between) or 1), list(steps)
        for place in between[start : start + rng.integers(1, 6)]:
            wider[place] = min(wider[place] + rng.uniform(0.3, 1.5), _LONGEST_STEP)
        moved, fewer = layout(wider)
        if len(fewer) < len(clashes):
            steps, points, clashes = wider, moved, fewer
    return points


def _loop_steps(partner: dict[int, int], start: int, end: int) -> list[int]:
    """List the steps of the backbone, outside stacks, on the short way from one base to another."""
    opener = {j: i for i, j in partner.items()}
    found, place = [], start
    while place < end:
        if partner.get(place, end + 1) <= end:
            place = partner[place]
            continue
        mates = [partner.get(k) or opener.get(k, -9) for k in (place, place + 1)]
        if mates[0] != mates[1] + 1:
            found.append(place)
        place += 1
    return found


def _place(length: int, partner: dict[int, int], steps: list[float]) -> Floats:
    """Put the bases of each loop on one circle, which passes through its closing pair.

    Bases count from 1, and steps[k] is the distance from base k to the next. The exterior loop is
    closed by a pair that is not drawn. A stack is the loop with four corners.
    """
    points = [0j] * (length + 1) + [0.5 + 0j]
    waiting = [(0, length + 1)]
    while waiting:
        first, last = waiting.pop()
        corners, sides, place = [], [], first + 1
        while place < last:
            corners.append(place)
            sides.append(steps[place - 1])
            if place in partner:
                waiting.append((place, partner[place]))
                place = partner[place]
                corners.append(place)
                sides.append(PAIR_WIDTH)
            place += 1
        shape = _on_circle((*sides, steps[last - 1]), PAIR_WIDTH if first else 0.5)
        for corner, point in zip(corners, shape, strict=True):
            points[corner] = points[first] + point * (points[last] - points[first])
    return np.array(points[1:-1]).view(float).reshape(-1, 2)


@lru_cache(maxsize=4096)
def _on_circle(sides: tuple[float, ...], base: float) -> list[complex]:
    """Return the corners of a path with these sides, clockwise from 0 to 1, in units of `base`."""
    chords = np.array([*sides, base]) / base
    low, high = chords.max() / 2, chords.sum()
    for _ in range(30):  # the radius at which the chords go round once
        radius = (low + high) / 2
        if np.arcsin(chords / 2 / radius).sum() > math.pi:
            low = radius
        else:
            high = radius
    centre = 0.5 + 1j * math.sqrt(radius**2 - 0.25)
    turns = accumulate(2 * math.asin(chord / 2 / radius) for chord in chords[:-2])
    return [centre - centre * cmath.exp(-1j * turn) for turn in turns]
