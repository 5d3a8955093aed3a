"""Score multiple alignments against references."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from pymagic.align.alphabet import GAPS


def placements(reference: Sequence[str], rows: Iterable[str]) -> NDArray[np.intp]:
    """Return, by row and column of a reference, the column that `rows` give a trusted residue.

    It is -1 for a gap and for a residue in lower case.
    """
    placed = np.full((len(reference), len(reference[0])), -1)
    for out, known, row in zip(placed, reference, rows, strict=True):
        letters, found = (np.frombuffer(x.encode(), "S1") for x in (known, row))
        gaps = np.frombuffer(GAPS.encode(), "S1")
        out[~np.isin(letters, gaps)] = np.flatnonzero(~np.isin(found, gaps))
        out[np.char.islower(letters)] = -1
    return placed


def sp_and_tc(placed: NDArray[np.intp]) -> tuple[float, float]:
    """Return the percentages of the trusted pairs, and of the whole trusted columns, recovered."""
    trusted = placed >= 0
    depth = trusted.sum(axis=0)
    pairs = depth * (depth - 1)
    cells, together = np.unique(
        (placed * len(depth) + np.arange(len(depth)))[trusted], return_counts=True
    )
    right = np.bincount(cells % len(depth), together * (together - 1), len(depth))
    return 100 * right.sum() / pairs.sum(), 100 * np.mean((right == pairs)[pairs > 0])
