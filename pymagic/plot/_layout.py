"""Where to draw each base of an RNA: helices as ladders, and loops as circles."""

import math
from collections.abc import Iterable

import numpy as np

from pymagic.space import Floats

PAIR_WIDTH = 1.5
"""The distance between paired bases, where that between neighbours is 1."""


def positions(length: int, pairs: Iterable[tuple[int, int]]) -> Floats:
    """Return x and y for each base, given pairs that do not cross.

    The bases of a loop lie on one circle, which passes through its closing pair. The exterior
    loop is closed by a pair that is not drawn. A stack is the loop with four corners.
    """
    partner = {i + 1: j + 1 for i, j in pairs}
    points = np.zeros(length + 2, complex)
    points[-1] = 0.5
    waiting = [(0, length + 1)]
    while waiting:
        first, last = waiting.pop()
        corners, sides, place = [], [], first + 1
        while place < last:
            corners.append(place)
            sides.append(1.0)
            if place in partner:
                waiting.append((place, partner[place]))
                place = partner[place]
                corners.append(place)
                sides.append(PAIR_WIDTH)
            place += 1
        if corners:
            points[corners] = _on_circle(points[first], points[last], [*sides, 1.0])
    return np.column_stack([points.real, points.imag])[1:-1]


def _on_circle(start: complex, end: complex, sides: list[float]) -> Floats:
    """Return the corners of a path with these sides, clockwise from `start` to `end`."""
    chords = np.array([*sides, abs(end - start)])
    low, high = chords.max() / 2, chords.sum()
    for _ in range(40):  # the radius at which the chords go round once
        radius = (low + high) / 2
        low, high = (
            (radius, high) if np.arcsin(chords / 2 / radius).sum() > math.pi else (low, radius)
        )
    height = math.sqrt(max(radius**2 - chords[-1] ** 2 / 4, 0))
    centre = (start + end) / 2 + 1j * height * (end - start) / chords[-1]
    turns = np.cumsum(2 * np.arcsin(chords[:-2] / 2 / radius))
    return np.asarray(centre + (start - centre) * np.exp(-1j * turns))
