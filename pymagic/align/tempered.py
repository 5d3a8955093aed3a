"""The scores of all paths under a model with traits, whose score is not a sum of counts.

With every score multiplied by β, log Z(β) generates the cumulants of the score over uniform
paths, so its first two differences at β = 0 are the mean and the variance. At a tiny β, paths are
drawn uniformly, and each still carries β times its score. Powers of two keep all this unrounded.
"""

import math

import numpy as np

from pymagic.align import _kernels
from pymagic.align.kinds import Layout
from pymagic.align.network import Traits
from pymagic.align.scoring import prepare
from pymagic.core.space import Floats
from pymagic.selection.significance import ScoreDistribution

_TINY = 2.0**-30


def score_distribution(
    layout: Layout,
    theta: Floats,
    rank: int,
    pair: tuple[bytes, bytes, list[Traits]],
    samples: int,
    rng: np.random.Generator,
) -> ScoreDistribution:
    a, b, (first, second) = pair

    def tempered(beta: float) -> tuple[_kernels.Scoring, _kernels.Problems]:
        other = second.copy()
        other[:, rank:] *= beta  # the two vectors multiply, so only one of them is scaled
        traits = [first * np.float32(beta), other]
        return prepare(layout, beta * theta, rank), _kernels.Problems([a], [b], None, traits)

    def scores(paths: _kernels.Paths) -> Floats:
        return np.array([x.score for x in paths.alignments([a], [b])])

    seeds = rng.integers(2**64, size=1, dtype=np.uint64)
    draws = scores(_kernels.Paths(*tempered(_TINY), "sample", 0, seeds, samples)) / _TINY
    step = 2.0 ** math.floor(
        np.log2(0.05 / np.sqrt(len(a) + len(b) + 1) / (np.abs(theta).max() or 1))
    )
    low, middle, high = (
        float(_kernels.sums(*tempered(k * step), False, True)[0][0, 0]) for k in (-1, 0, 1)
    )
    best = float(scores(_kernels.Paths(*tempered(1.0), "best"))[0])
    mean, variance = (high - low) / (2 * step), (high - 2 * middle + low) / step**2
    return ScoreDistribution(
        best, mean, variance, draws, matched=False
    )  # a draw takes its best gap pieces
