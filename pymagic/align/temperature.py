"""The scores of all paths under a model with a network, whose score is not a sum of counts.

With every score multiplied by an inverse temperature β, log Z(β) generates the cumulants of
the score over uniform paths, so its first two differences at β = 0 are the mean and the
variance. At a tiny β, paths are drawn uniformly, and each still carries β times its score.
Powers of two keep all this unrounded.
"""

import math

import numpy as np

from pymagic.align.kinds import Layout
from pymagic.core.space import Floats
from pymagic.dp._alignment import Paths, Problems, Scoring, sums
from pymagic.dp.alignment_scoring import Residues
from pymagic.selection.significance import ScoreDistribution

_TINY = 2.0**-30


def score_distribution(
    layout: Layout,
    theta: Floats,
    rank: int,
    pair: tuple[bytes, bytes, list[Residues]],
    samples: int,
    rng: np.random.Generator,
) -> ScoreDistribution:
    a, b, (first, second) = pair

    def scaled(beta: float) -> tuple[Scoring, Problems]:
        other = second.copy()
        other[:, rank:] *= beta  # the two vectors multiply, so only one of them is scaled
        residues = [first * np.float32(beta), other]
        return layout.scoring(beta * theta, rank), Problems([a], [b], None, residues)

    def scores(paths: Paths) -> Floats:
        return np.array([score for _, score, _ in paths.results()])

    seeds = rng.integers(2**64, size=1, dtype=np.uint64)
    draws = scores(Paths(*scaled(_TINY), "sample", 0, seeds, samples)) / _TINY
    step = 2.0 ** math.floor(
        np.log2(0.05 / np.sqrt(len(a) + len(b) + 1) / (np.abs(theta).max() or 1))
    )
    low, middle, high = (float(sums(*scaled(k * step), False, True)[0][0, 0]) for k in (-1, 0, 1))
    best = float(scores(Paths(*scaled(1.0), "best"))[0])
    mean, variance = (high - low) / (2 * step), (high - 2 * middle + low) / step**2
    return ScoreDistribution(
        best, mean, variance, draws, matched=False
    )  # a draw gets the cheaper gap class
