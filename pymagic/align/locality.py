"""What a global model's scores need, to serve in local mode."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pymagic.align.alphabet import AMINO_ACIDS
from pymagic.align.kinds import Layout
from pymagic.core.space import Floats

FLANK_SHARE = 0.5
CHANCE_COLUMNS = 40
"""The longest mean local alignment allowed between random sequences of 400 letters."""
_PERCENT = (8, 1, 5, 7, 4, 7, 2, 6, 6, 10, 2, 4, 5, 4, 6, 7, 5, 7, 1, 3)  # of each amino acid


def local_offset(layout: Layout, theta: Floats, with_offset: Callable[[float], Any]) -> float:
    """Return the score to add for each aligned letter; `with_offset` builds the local model.

    Global training fixes scores only relative to what a letter of an end gap costs, and a local
    alignment skips its flanks for free. So each aligned letter gains part of that cost. With too
    much, alignments run on through unrelated sequences, which random ones can show.
    """
    extends = layout.scores(theta)[layout.codes**2 :].reshape(2, -1, 3)[1]
    high = -FLANK_SHARE * float(extends[:, ::2].max())
    if layout.kind == "embedding":  # which has no vectors for random sequences
        return high
    letters = list(layout.alphabet.letters)
    if layout.alphabet.is_protein:
        letters = np.repeat(list(AMINO_ACIDS), _PERCENT).tolist()
    rng = np.random.default_rng(0)
    pairs = [["".join(rng.choice(letters, 400)) for _ in range(2)] for _ in range(8)]

    def stays_local(offset: float) -> bool:
        found = with_offset(offset).align_many(pairs, threads=1)
        return bool(np.mean([np.ptp(x.coordinates[0]) for x in found]) <= CHANCE_COLUMNS)

    low = high - float(np.abs(theta[: layout.pair_weights]).max()) - abs(high)
    if stays_local(high):
        return high
    for _ in range(12):
        middle = (low + high) / 2
        low, high = (middle, high) if stays_local(middle) else (low, middle)
    return low
