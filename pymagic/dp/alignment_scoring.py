"""Scores for alignments of encoded sequences: a lookup by letter, and perhaps embeddings.

csrc/align/align.h describes these forms and the order of their parts. The kernels compute each
match score as they go, which is faster than filling a table for `dp.alignment`.
"""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from pymagic.core.space import Floats
from pymagic.dp._alignment import Scoring

type Residues = NDArray[np.float32]
"""A row per residue: its embedding, its bias, a gap-open score for each gap class, and padding."""

RESIDUE_EXTRAS = 4
MAX_RANK = 256

# Scaled odds are tried only while a few rows of the largest score stay well within the type.
_LARGEST_FOR = {np.float32: 12.0, np.float64: 80.0}
# With embeddings, best paths round each score to 19 bits of the largest, if that is below this.
_LARGEST_ROUNDED = 32.0


def lookup_scoring(
    parts: Floats,
    letters: int,
    local: bool,
    rank: int = 0,
    *,
    reference_score: float = 0.0,
    direction: Floats | None = None,
    reference_direction: float = 0.0,
) -> Scoring:
    """Lay out the scores of the parts in every number type; `rank` is the embeddings' length.

    Each match that the reference has gains `reference_score`. With a `direction` over the parts,
    sums also carry their derivative along it.
    """

    def with_ratios(values: Floats, of_reference: float) -> Floats:
        opens, extends = values[letters**2 :].reshape(2, -1)
        return np.concatenate([values, extends - opens, [of_reference]])

    pairs, gaps = np.split(parts, [letters**2])
    scores = with_ratios(parts, reference_score)
    if direction is not None:
        direction = with_ratios(direction, reference_direction)
    largest = float(np.abs(parts).max()) + abs(reference_score)
    unit = grid_unit(parts, 19) * (largest < _LARGEST_ROUNDED) if rank else _common_unit(scores)

    tables: list[NDArray[Any] | None] = []
    for integer in (np.int16, np.int32):
        fits = unit and np.abs(scores).max() < unit * np.iinfo(integer).max
        fits = fits and (integer is np.int32 or not rank)
        tables.append(_table([np.rint(scores / unit)], integer) if fits else None)
    tables.append(_table([scores], np.float64))
    for real, limit in _LARGEST_FOR.items():
        tables.append(_table(_odds(scores, direction), real) if largest <= limit else None)
    bits = scores / np.log(2)
    exponents = np.floor(bits)
    mantissas = _odds((bits - exponents) * np.log(2), direction)
    tables.append(_table([*mantissas, exponents], np.float64))

    return Scoring(
        scores,
        tables=tables,
        letters=letters,
        local=local,
        rank=rank,
        direction=direction,
        unit=unit or 1.0,
        largest=largest,
        largest_extend=np.abs(gaps[len(gaps) // 2 :]).max(),
        best_pair=pairs.max() + max(reference_score, 0.0),
        best_gap=max(gaps.max(), 0.0),
    )


def grid_unit(scores: Floats, bits: int = 18) -> float:
    """Return the power of two whose multiples hold the largest score to so many bits."""
    return float(np.ldexp(1.0, max(int(np.frexp(np.abs(scores).max())[1]), -60) - bits))


def rounded(scores: Floats) -> Floats:
    """Round scores to 18 bits of the largest, so that best paths run on integers."""
    unit = grid_unit(scores)
    return np.asarray(np.rint(scores / unit) * unit)


def _common_unit(scores: Floats) -> float:
    """Return the largest unit of which every score is a binary or decimal multiple, or 0."""
    exponent = int(np.frexp(np.abs(scores).max())[1])
    for step, slack in ((2.0 ** max(exponent - 30, -1000), 0.0), (1e-4, 1e-14)):
        multiples = scores / step
        whole = np.rint(multiples)
        if np.allclose(multiples, whole, rtol=slack, atol=0) and np.abs(whole).max() <= 2**30:
            return step * (int(np.gcd.reduce(whole.astype(np.int64))) or 1 / step)
    return 0.0


def _odds(scores: Floats, direction: Floats | None) -> list[Floats]:
    odds = np.exp(scores)
    return [odds] if direction is None else [odds, odds * direction]


def _table(columns: list[Floats], dtype: DTypeLike) -> NDArray[Any]:
    """Interleave the components of each number, and leave room for a vector load past the end."""
    table = np.zeros((len(columns[0]) + 8, len(columns)), dtype)
    table[:-8] = np.column_stack(columns)
    return table
