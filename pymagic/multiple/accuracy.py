"""Score multiple alignments against references."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pymagic.align.alphabet import GAPS
from pymagic.align.model import Aligner
from pymagic.align.references import Reference, as_references
from pymagic.core.bootstrap import interval
from pymagic.core.errors import InputError, check_list
from pymagic.multiple.family import align_multiple
from pymagic.multiple.inputs import Row, as_rows, check_aligned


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


def rows_for(reference: Reference, alignment: Any) -> list[str]:
    """Find a reference's sequences among the rows of an alignment: by letters, and then by name."""
    by_letters: dict[str, list[Row]] = {}
    for row in (rows := as_rows(alignment, "alignments", "row")):
        by_letters.setdefault(row.text.upper(), []).append(row)
    check_aligned(rows)
    found = []
    for name, text in zip(reference.names, reference.sequences, strict=True):
        if not (same := by_letters.get(text.upper())):
            raise InputError(f"{reference.source}: its alignment lacks the sequence of {name}")
        found.append(next((row for row in same if row.name == name), same[0]).gapped)
    return found


def evaluate_multiple(
    references: Iterable[Any],
    alignments: Iterable[Any] | None = None,
    *,
    model: Aligner | str | None = None,
    threads: int | None = None,
) -> dict[str, Any]:
    """Measure multiple alignments against references, in which upper case is trusted.

    Parameters
    ----------
    alignments
        One for each reference, from any program; it may have further sequences. By default,
        `align_multiple` aligns each reference's sequences, with `model`.

    Returns
    -------
    dict
        The number of "families"; "sp" and "tc", the percentages of trusted pairs and of whole
        trusted columns that are recovered, averaged over families; and their 95% "sp_interval" and
        "tc_interval".
    """
    known = as_references(references)
    if alignments is None:
        found: Iterable[Any] = (align_multiple(x, model, threads) for x in known)
    elif model is not None:
        raise InputError("give either the alignments or a model to make them")
    elif len(found := check_list("evaluate_multiple", "alignments", alignments)) != len(known):
        raise InputError(f"there are {len(found):,} alignments for {len(known):,} references")
    scores = []
    for reference, alignment in zip(known, found, strict=True):
        placed = placements(reference.rows, rows_for(reference, alignment))
        if (placed >= 0).sum(axis=0).max() < 2:
            raise InputError(f"{reference.source}: no upper-case letters are aligned")
        scores.append(sp_and_tc(placed))
    if not scores:
        raise InputError("there are no references to evaluate on")
    result: dict[str, Any] = {"families": len(scores)}
    for name, values in zip(("sp", "tc"), np.transpose(scores), strict=True):
        ends = interval(np.arange(len(values)), (values, np.ones(len(values))))
        result |= {name: float(values.mean()), f"{name}_interval": ends}
    return result
