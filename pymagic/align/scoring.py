"""The scores of the parts, laid out once in each number type that the kernels run on."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from pymagic.align._kernels import Scoring
from pymagic.align.kinds import Layout
from pymagic.core.space import Floats

# Scaled odds are tried only while a few rows of the largest score stay well within the type.
_LARGEST_FOR = {np.float32: 12.0, np.float64: 80.0}


def prepare(
    layout: Layout,
    theta: Floats,
    rank: int = 0,
    *,
    bonus: float = 0.0,
    direction: Floats | None = None,
    bonus_slope: float = 0.0,
) -> Scoring:
    """Lay out the weights for the kernels; `rank` is that of the letters' traits, if any.

    A marked cell gains `bonus`. With a `direction` in the weights, sums also carry their
    derivative along it, and along `bonus_slope` in the bonus.
    """
    parts = layout.scores(theta)
    pairs, gaps = np.split(parts, [layout.codes**2])
    scores = _extended(layout, theta, bonus)
    slopes = None if direction is None else _extended(layout, direction, bonus_slope)
    largest = float(np.abs(parts).max()) + abs(bonus)
    unit = _common_unit(scores)

    tables: list[NDArray[Any] | None] = []
    for integer in (np.int16, np.int32):
        fits = unit and np.abs(scores).max() / unit < np.iinfo(integer).max
        tables.append(_table([np.rint(scores / unit)], integer) if fits else None)
    tables.append(_table([scores], np.float64))
    for real, limit in _LARGEST_FOR.items():
        tables.append(_table(_odds(scores, slopes), real) if largest <= limit else None)
    bits = scores / np.log(2)
    exponents = np.floor(bits)
    tables.append(_table([*_odds((bits - exponents) * np.log(2), slopes), exponents], np.float64))

    return Scoring(
        layout.codes,
        scores,
        tables,
        local=layout.mode == "local",
        rank=rank,
        tangent=slopes is not None,
        unit=unit or 1.0,
        largest=largest,
        largest_extend=np.abs(gaps[len(gaps) // 2 :]).max(),
        best_pair=pairs.max() + max(bonus, 0.0),
        best_gap=max(gaps.max(), 0.0),
    )


def rounded(theta: Floats) -> Floats:
    """Round learned weights to 18 bits of the largest, so that best paths run on integers."""
    unit = np.ldexp(1.0, np.frexp(np.abs(theta).max())[1] - 18)
    return np.asarray(np.rint(theta / unit) * unit)


def _extended(layout: Layout, theta: Floats, bonus: float) -> Floats:
    """Return the scores of the parts, then each extend less its open, and then the bonus."""
    parts = layout.scores(theta)
    opens, extends = parts[layout.codes**2 :].reshape(2, -1)
    return np.concatenate([parts, extends - opens, [bonus]])


def _common_unit(scores: Floats) -> float:
    """Return the largest unit of which every score is a binary or decimal multiple, or 0."""
    exponent = int(np.frexp(np.abs(scores).max())[1])
    for step, slack in ((2.0 ** max(exponent - 30, -1000), 0.0), (1e-4, 1e-14)):
        multiples = scores / step
        whole = np.rint(multiples)
        if np.allclose(multiples, whole, rtol=slack, atol=0) and np.abs(whole).max() <= 2**30:
            return step * (int(np.gcd.reduce(whole.astype(np.int64))) or 1 / step)
    return 0.0


def _odds(scores: Floats, slopes: Floats | None) -> list[Floats]:
    odds = np.exp(scores)
    return [odds] if slopes is None else [odds, odds * slopes]


def _table(columns: list[Floats], dtype: DTypeLike) -> NDArray[Any]:
    """Interleave the pieces of each number, and leave room for a vector load past the end."""
    table = np.zeros((len(columns[0]) + 8, len(columns)), dtype)
    table[:-8] = np.column_stack(columns)
    return table
