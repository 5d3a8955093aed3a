"""Dynamic programming on plain arrays: scores for parts in, marginals out."""

from pymagic.dp.alignment import alignment
from pymagic.dp.chain import chain
from pymagic.dp.distribution import Batch, Distribution
from pymagic.dp.pairing import pairing

__all__ = ["Batch", "Distribution", "alignment", "chain", "pairing"]
