"""Alignments of many encoded sequences, on several threads."""

from collections.abc import Callable
from itertools import chain, product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pymagic.core.parallel import chunks, thread_map
from pymagic.core.space import Floats
from pymagic.dp._alignment import Problems, Scoring, fill_scores
from pymagic.dp.alignment_scoring import Residues

CHUNK_CELLS = 4e6
_TARGET_GROUP = 32  # the most lanes in any vector
_SCORE_CHUNK_CELLS = 3e8
_CHUNK_LETTERS = 8000


class Sequences(NamedTuple):
    """Encoded sequences. With embeddings, `embed` gives those of a slice of them, on any thread."""

    codes: list[bytes]
    embed: Callable[[slice], list[Residues]] | None

    def residues(self, threads: int | None) -> list[Residues] | None:
        if self.embed is None:
            return None
        slices = chunks(lengths(self.codes), _CHUNK_LETTERS)
        return list(chain.from_iterable(thread_map(self.embed, slices, threads)))


def lengths(codes: list[bytes]) -> Floats:
    return np.fromiter(map(len, codes), float, len(codes))


def pair_chunks(cells: Floats, budget: float = CHUNK_CELLS) -> list[slice]:
    """Cut a batch of pairs for the threads. Every pair has a fixed cost beside its cells."""
    return chunks(cells + 4000, budget)


def map_pairs[Result](
    work: Callable[[Problems, slice], Result],
    sequences: Sequences,
    threads: int | None,
    references: list[NDArray[np.int32]] | None = None,
) -> list[Result]:
    """Run `work` on chunks of the pairs. `sequences` holds the two of each pair in turn."""
    firsts, seconds, embed = sequences.codes[::2], sequences.codes[1::2], sequences.embed

    def run(chunk: slice) -> Result:
        residues = embed and embed(slice(2 * chunk.start, 2 * chunk.stop))
        known = references and references[chunk]
        return work(Problems(firsts[chunk], seconds[chunk], known, residues), chunk)

    n, m = lengths(firsts), lengths(seconds)
    return thread_map(run, pair_chunks(4 * n * m + 400 * (n + m) if embed else n * m), threads)


def score_all(
    scoring: Scoring, queries: Sequences, targets: Sequences, threads: int | None
) -> Floats:
    """Return the best score of every query against every target.

    Targets of like length share a vector, so both lists are sorted and then cut into tiles.
    """
    heights, widths = lengths(queries.codes), lengths(targets.codes)
    out = np.empty((len(heights), len(widths)))
    rows, columns = np.argsort(-heights, kind="stable"), np.argsort(-widths, kind="stable")
    budget = _SCORE_CHUNK_CELLS / (8 if queries.embed else 1)
    group_cells = widths[columns[::_TARGET_GROUP]] * _TARGET_GROUP
    row_chunks = chunks(heights[rows], budget / group_cells.mean())
    column_chunks = chunks(group_cells, budget * len(row_chunks) / heights.sum())
    down, across = ((x.codes, x.residues(threads)) for x in (queries, targets))

    def work(tile: tuple[slice, slice]) -> None:
        chosen = columns[tile[1].start * _TARGET_GROUP : tile[1].stop * _TARGET_GROUP]
        fill_scores(scoring, *down, rows[tile[0]], *across, chosen, out)

    thread_map(work, list(product(row_chunks, column_chunks)), threads)
    return out
