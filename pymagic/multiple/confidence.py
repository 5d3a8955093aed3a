"""Calibrated probabilities for the residues and the columns of a multiple alignment.

The mean pairwise posterior of a residue with the others in its column errs low, since a whole
family knows more than any pair. A logistic map corrects it (Platt scaling). In nested groups, a
residue is right only if each group placed it rightly, so their confidences multiply.
"""

import numpy as np

from pymagic.dp._multiple import Library
from pymagic.multiple.block import Block, Columns, Singles

PROTEIN, NUCLEOTIDE = (0.13, 0.94), (0.2, 1.03)
"""The intercept and the slope on the log odds; `python -m benchmarks.msa fit` finds them."""


def position_confidence(
    library: Library, pairwise: Singles, column: Columns, depth: Singles, rows: int, nucleic: bool
) -> Singles:
    """Return the probability that each position is right with another residue of its column.

    `pairwise` has the library's probabilities from before the consistency transformation.
    `depth` is how many of the group's `rows` have a residue at a position. Those count as right
    with each other. A residue that is alone gets its probability of no partner in another row.
    """
    inside, total = library.support(pairwise, column, depth)
    others = np.bincount(column, depth)[column] - depth
    mean = np.minimum(inside / np.maximum(others, 1), 1)
    intercept, slope = NUCLEOTIDE if nucleic else PROTEIN
    odds = np.exp(intercept) * mean**slope
    right, pairs = others * odds / (odds + (1 - mean) ** slope) + depth - 1, others + depth - 1
    confidence = np.where(pairs > 0, right / np.maximum(pairs, 1), 1 - total / (rows - 1))
    return np.asarray(confidence.clip(0, 1), np.float32)


def column_confidence(block: Block) -> Singles:
    """Return the mean confidence of the residues in each column."""
    sums = np.bincount(block.columns, block.confidence, block.width)
    return np.asarray(sums / np.bincount(block.columns, minlength=block.width).clip(1), np.float32)
