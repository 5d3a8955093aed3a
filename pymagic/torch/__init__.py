"""`pymagic.dp` on PyTorch's tensors, differentiable in every score. It needs the extra `torch`.

The functions take the arguments of their namesakes in `pymagic.dp`, as tensors or as numbers. The
kernels run on the processor in double precision, and results have the first argument's type and
device.
"""

from typing import Any

from pymagic import dp
from pymagic.dp.alignment import gap_sides
from pymagic.torch.distribution import Batch, Distribution, differentiable

__all__ = ["Batch", "Distribution", "alignment", "chain", "pairing"]


def alignment(
    match: Any,
    gap_open: Any = -3.0,
    gap_extend: Any = -0.5,
    mode: str = "global",
    threads: int | None = None,
) -> Any:
    """Return the distribution over alignments, as `pymagic.dp.alignment` does."""
    gaps = *gap_sides("gap_open", gap_open), *gap_sides("gap_extend", gap_extend)
    return differentiable(
        lambda match, *gaps: dp.alignment(match, gaps[:2], gaps[2:], mode), match, gaps, threads
    )


def pairing(scores: Any, min_hairpin: int = 3, threads: int | None = None) -> Any:
    """Return the distribution over nested structures, as `pymagic.dp.pairing` does."""
    return differentiable(lambda scores: dp.pairing(scores, min_hairpin), scores, (), threads)


def chain(
    emissions: Any, transitions: Any, start: Any = None, end: Any = None, threads: int | None = None
) -> Any:
    """Return the distribution over labellings, as `pymagic.dp.chain` does."""
    return differentiable(dp.chain, emissions, (transitions, start, end), threads)
