"""Which members of a family of DNA or RNA lie on the other strand."""

import numpy as np
from numpy.typing import NDArray

from pymagic.dp.alignment_batches import Sequences, score_all
from pymagic.multiple.guide import local_scoring

ANCHORS = 32
"""Every sequence is compared, on both strands, with this many, the first and the longest."""

_COMPLEMENT = bytes.maketrans(b"\0\1\2\3", b"\3\2\1\0")  # the codes of ACGT


def on_other_strand(codes: list[bytes], fixed: int, threads: int | None) -> NDArray[np.bool_]:
    """Return which sequences to turn. The first `fixed` stay as they are, and set the direction.

    The anchors are settled one by one, the clearest first. Each other sequence then follows the
    anchor that tells its two strands apart best.
    """
    lengths = np.fromiter(map(len, codes), int)
    longer_half = np.flatnonzero(lengths >= np.median(lengths) * (len(codes) > ANCHORS))
    spread = np.linspace(0, len(longer_half) - 1, ANCHORS).round().astype(int)
    anchors = np.unique([0, lengths.argmax(), *longer_half[spread]])
    forward = [codes[k] for k in anchors]
    both = Sequences(forward + [x[::-1].translate(_COMPLEMENT) for x in forward], None)
    scores = score_all(local_scoring("dna")[0], both, Sequences(codes, None), threads)
    margins = scores[: len(anchors)] - scores[len(anchors) :]
    signs = np.where(anchors < fixed, 1, 0)
    while not signs.all():
        open_ones = np.flatnonzero(signs == 0)
        votes = _clearest(signs[:, None] * margins[:, anchors[open_ones]])
        best = np.abs(votes).argmax()
        signs[open_ones[best]] = -1 if votes[best] < 0 else 1
    turned = _clearest(signs[:, None] * margins) < 0
    turned[:fixed] = False
    return turned


def _clearest(votes: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.take_along_axis(votes, np.abs(votes).argmax(axis=0)[None], 0).ravel()
