"""How far an output stands above all others, and the paper's bounds on generalisation."""

from numbers import Real
from typing import NamedTuple

import numpy as np

from pymagic.core.errors import InputError
from pymagic.core.space import IMPOSSIBLE, Floats, Space
from pymagic.learn._draws import draw

MAX_BOUND_WEIGHTS = 2_000


class Significance(NamedTuple):
    """Where one output stands among all outputs of the same input, each counted once."""

    score: float
    mean: float
    deviation: float
    """The exact mean and standard deviation of the scores of all outputs."""
    z: float
    """(score − mean) / deviation; 0 if all outputs score alike."""
    bound: float
    """At most this share of the outputs score as high: 1 / (1 + z²), or 1 unless z > 0."""
    rank: float
    """That share as sampled: (1 + the draws that score as high) / (1 + the draws)."""
    shuffled_z: float | None = None
    """For an alignment: the Z-score of `score` among the best scores of shuffled sequences."""


class ScoreDistribution(NamedTuple):
    """The scores of all outputs of one input."""

    best: float
    mean: float
    variance: float
    draws: Floats
    matched: bool = True
    """Whether the draws are scored as the moments are, and so have that mean and variance."""


class Bounds(NamedTuple):
    """What the training examples guarantee about further ones from the same source."""

    empirical: float
    """The mean over the examples of the bound on the reference's relative rank."""
    rademacher: float
    """A bound on its expectation. Above 1 it says nothing."""
    pac: float | None
    """A bound on the chance of a wrong output; None unless every example is predicted right."""


def score_distribution(
    space: Space, theta: Floats, samples: int, rng: np.random.Generator
) -> ScoreDistribution:
    """Return the scores of the one input of a linear space."""
    mean, covariance = space.covariance_times(np.zeros(len(theta)), theta)
    draws = np.concatenate([rows @ theta for rows in draw(space, samples, rng)])
    best = space.best(theta).features @ theta
    return ScoreDistribution(float(best[0]), float(mean[0]), float((covariance @ theta)[0]), draws)


def summarise(spread: ScoreDistribution, score: float | None) -> Significance:
    """Place a score, or else the best one. The bound is Cantelli's inequality."""
    if score is None:
        score = spread.best
    elif not (isinstance(score, Real) and np.isfinite(float(score))):
        raise InputError(f"score must be a finite number, not {score!r:.60}")
    possible = spread.draws[spread.draws > IMPOSSIBLE / 2]
    rounding = 1e-6 * max(abs(score), float(np.abs(possible).sum()) / max(len(possible), 1))
    deviation = float(np.sqrt(max(spread.variance, 0)))
    z = (score - spread.mean) / deviation if deviation > rounding else 0.0
    rank = (1 + int(np.count_nonzero(spread.draws >= score - rounding))) / (1 + len(spread.draws))
    return Significance(float(score), spread.mean, deviation, z, 1 / (1 + max(z, 0) ** 2), rank)


def pac_bound(weights: int, limit: float, examples: int, delta: float) -> float:
    """Bound the risk of weights with no training error, on more than 2 features in 0..`limit`."""
    d = weights
    return float(
        (d**2 * np.log(2 * limit) - (d - 2) * np.log(d - 2) + d - np.log(delta)) / examples
    )


def bounds_of(
    space: Space, theta: Floats, delta: float, samples: int, rng: np.random.Generator
) -> Bounds:
    """Return the bounds that hold with probability 1 − `delta`.

    With θ at the scale that minimises the empirical bound, c = ‖θ‖², v = φ(reference) − φ(y) for
    n uniform draws y of each of ℓ examples, features in [0, K], and M = (K √(dc) + 1)²:

        E (θ·v − 1)² ≤ mean (θ·v − 1)² + mean R₁ + R₂ + 3M √(ln(2ℓ/δ) / 2n) + 3M √(ln(2/δ) / 2ℓ)
        R₁ = 2/√n (c √(mean ‖v‖⁴) + 2 √(c mean ‖v‖²) + 1)
        R₂ = 2/√ℓ (c √(mean ‖C + bbᵀ‖²) + 2 √(c mean ‖b‖²) + 1)
    """
    d, count = space.dimension, len(space)
    if d > MAX_BOUND_WEIGHTS:
        raise InputError(f"bounds take at most {MAX_BOUND_WEIGHTS:,} weights; this model has {d:,}")
    identity, uniform, one = np.eye(d), np.zeros(d), np.ones(1)
    limit = max((space.best(unit).features @ unit).max() for unit in identity)
    facts, counted = [], True
    for index in range(count):
        part = space.take(np.array([index]))
        reference = part.features(theta).T @ one
        b = reference - part.expect(uniform).mean.T @ one
        second = part.covariance(uniform, one) + np.outer(b, b)
        drawn = np.concatenate([rows @ identity for rows in draw(part, samples, rng)])
        if min(drawn.min(), reference.min()) < 0:
            raise InputError("the bounds are for features that are never negative")
        counted &= np.array_equal(drawn, drawn.round())
        v = reference - drawn
        lengths, margins = (v**2).sum(axis=1), v @ theta
        exact = theta @ b, theta @ second @ theta, b @ b, (second**2).sum()
        facts.append([*exact, *(x.mean() for x in (margins, margins**2, lengths, lengths**2))])
    columns = np.transpose(facts)
    margin, square, b2, frobenius, drawn_margin, drawn_square = columns[:6].mean(axis=1)
    scale = max(margin, 0) / square if square else 0.0
    c = scale**2 * (theta @ theta)
    r1 = 2 / np.sqrt(samples) * (c * np.sqrt(columns[7]) + 2 * np.sqrt(c * columns[6]) + 1)
    r2 = 2 / np.sqrt(count) * (c * np.sqrt(frobenius) + 2 * np.sqrt(c * b2) + 1)
    chance = np.sqrt(np.log([2 * count / delta, 2 / delta]) / [2 * samples, 2 * count]).sum()
    sampled = scale**2 * drawn_square - 2 * scale * drawn_margin + 1
    total = sampled + r1.mean() + r2 + 3 * (limit * np.sqrt(d * c) + 1) ** 2 * chance
    applies = counted and d > 2 and limit >= 1 and not space.best(theta).loss.any()
    pac = pac_bound(d, limit, count, delta) if applies else None
    return Bounds(float(1 - scale * margin), float(total), pac)
