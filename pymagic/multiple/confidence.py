"""Calibrated probabilities for the residues and the columns of a multiple alignment.

A residue's support is its mean pairwise posterior with the others in its column. That errs low,
since a whole family knows more than any pair. A logistic map corrects it (Platt scaling).
"""

import numpy as np

from pymagic.multiple.block import Block, Singles

PROTEIN, NUCLEOTIDE = (1.24, 0.91), (1.24, 0.91)
"""The intercept and the slope on the log odds; `python -m benchmarks.msa fit` finds them."""


def calibrated(block: Block, nucleic: bool) -> tuple[Singles, Singles]:
    """Return the confidence of each residue, and its mean in each column.

    A residue that has a column to itself keeps its support: the probability that it has no partner.
    """
    intercept, slope = NUCLEOTIDE if nucleic else PROTEIN
    depth = np.bincount(block.columns, minlength=block.width)
    confidence = block.support**slope * np.float32(np.exp(intercept))
    confidence /= confidence + (1 - block.support) ** slope
    np.copyto(confidence, block.support, where=(depth == 1)[block.columns])
    by_column = np.bincount(block.columns, confidence, block.width) / depth.clip(1)
    return confidence, by_column.astype(np.float32)
