"""Many pairs at once, spread over threads."""

from collections.abc import Callable
from itertools import product
from typing import NamedTuple

import numpy as np

from pymagic.align import _kernels
from pymagic.align.encoders import TraitsOf
from pymagic.align.space import pair_chunks
from pymagic.core.parallel import chunks, thread_map
from pymagic.core.space import Floats

_TARGET_GROUP = 32  # the most lanes in any vector
_SCORE_CHUNK_CELLS = 3e8


class Sequences(NamedTuple):
    """Encoded sequences, with the source of their traits if the model has any."""

    codes: list[bytes]
    traits: TraitsOf | None


def lengths(codes: list[bytes]) -> Floats:
    return np.fromiter(map(len, codes), float, len(codes))


def map_pairs[Result](
    work: Callable[[_kernels.Problems, slice], Result],
    sequences: Sequences,
    threads: int | None,
    marks: list[np.typing.NDArray[np.int32]] | None = None,
) -> list[Result]:
    """Run `work` on chunks of the pairs. `sequences` holds the two of each pair in turn."""
    firsts, seconds = sequences.codes[::2], sequences.codes[1::2]

    def run(chunk: slice) -> Result:
        traits = sequences.traits and sequences.traits(slice(2 * chunk.start, 2 * chunk.stop))
        return work(
            _kernels.Problems(firsts[chunk], seconds[chunk], marks and marks[chunk], traits), chunk
        )

    n, m = lengths(firsts), lengths(seconds)
    cells = 12 * n * m + 1000 * (n + m) if sequences.traits else n * m
    return thread_map(run, pair_chunks(cells), threads)


def score_all(
    scoring: _kernels.Scoring, queries: Sequences, targets: Sequences, threads: int | None
) -> Floats:
    """Return the best score of every query against every target.

    Targets of like length share a vector, so both lists are sorted and then cut into tiles.
    """
    heights, widths = lengths(queries.codes), lengths(targets.codes)
    out = np.empty((len(heights), len(widths)))
    rows, columns = np.argsort(-heights, kind="stable"), np.argsort(-widths, kind="stable")
    budget = _SCORE_CHUNK_CELLS / (20 if queries.traits else 1)
    group_cells = widths[columns[::_TARGET_GROUP]] * _TARGET_GROUP
    row_chunks = chunks(heights[rows], budget / group_cells.mean())
    column_chunks = chunks(group_cells, budget * len(row_chunks) / heights.sum())
    down, across = ((x.codes, x.traits and x.traits(slice(None))) for x in (queries, targets))

    def work(tile: tuple[slice, slice]) -> None:
        chosen = columns[tile[1].start * _TARGET_GROUP : tile[1].stop * _TARGET_GROUP]
        _kernels.fill_scores(scoring, *down, rows[tile[0]], *across, chosen, out)

    thread_map(work, list(product(row_chunks, column_chunks)), threads)
    return out
