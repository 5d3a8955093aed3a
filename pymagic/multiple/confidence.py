"""Calibrated probabilities for the residues and the columns of a multiple alignment."""

import numpy as np

from pymagic.multiple.block import Block, Singles


def calibrated(block: Block, nucleic: bool) -> tuple[Singles, Singles]:
    """Return the confidence of each residue, and of each column."""
    depth = np.bincount(block.columns, minlength=block.width)
    by_column = np.bincount(block.columns, block.support, block.width) / depth.clip(1)
    return block.support, by_column.astype(np.float32)
