"""Many pairs at once, spread over threads."""

from itertools import product
from typing import Any

import numpy as np
from Bio.Align import Alignment

from pymagic.align import _kernels
from pymagic.align.limits import check_cells
from pymagic.align.space import pair_chunks
from pymagic.errors import InputError
from pymagic.parallel import chunks, spread
from pymagic.space import Floats

MAX_SCORES = 1_000_000_000
_TARGET_GROUP = 32  # the most lanes in any vector
_SCORE_CHUNK_CELLS = 2e8


def _lengths(sequences: list[bytes]) -> Floats:
    return np.fromiter(map(len, sequences), float, len(sequences))


def align_pairs(
    scoring: _kernels.Scoring,
    encoded: tuple[list[bytes], list[bytes]],
    originals: tuple[list[Any], list[Any]],
    decoder: str,
    threads: int | None,
) -> list[Alignment]:
    firsts, seconds = encoded
    cells = _lengths(firsts) * _lengths(seconds)
    if len(cells):
        worst = int(cells.argmax())
        check_cells(len(firsts[worst]), len(seconds[worst]), decoder, f"pair {worst + 1}")

    def work(chunk: slice) -> list[Alignment]:
        paths = _kernels.Paths(scoring, _kernels.Problems(firsts[chunk], seconds[chunk]), decoder)
        return paths.alignments(originals[0][chunk], originals[1][chunk])

    return [one for some in spread(work, pair_chunks(cells), threads) for one in some]


def score_all(
    scoring: _kernels.Scoring, queries: list[bytes], targets: list[bytes], threads: int | None
) -> Floats:
    """Return the best score of every query against every target.

    Targets of like length share a vector, so both lists are sorted and then cut into tiles.
    """
    if len(queries) * len(targets) > MAX_SCORES:
        raise InputError(f"a score matrix is limited to {MAX_SCORES:,} entries")
    out = np.empty((len(queries), len(targets)))
    if not out.size:
        return out
    heights, widths = _lengths(queries), _lengths(targets)
    check_cells(int(heights.max()), int(widths.max()), "best")
    rows, columns = np.argsort(-heights, kind="stable"), np.argsort(-widths, kind="stable")
    group_cells = widths[columns[::_TARGET_GROUP]] * _TARGET_GROUP
    row_chunks = chunks(heights[rows], _SCORE_CHUNK_CELLS / group_cells.mean())
    column_chunks = chunks(group_cells, _SCORE_CHUNK_CELLS * len(row_chunks) / heights.sum())

    def work(tile: tuple[slice, slice]) -> None:
        down, groups = tile
        across = columns[groups.start * _TARGET_GROUP : groups.stop * _TARGET_GROUP]
        _kernels.fill_scores(scoring, queries, rows[down], targets, across, out)

    spread(work, list(product(row_chunks, column_chunks)), threads)
    return out
