"""The paper's PAC and Rademacher bounds on generalisation."""

import copy
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from pymagic.core.errors import InputError, check_count
from pymagic.core.model import BaseModel
from pymagic.core.space import Floats, Space, dense_covariance
from pymagic.learn import require_linear
lazy from pymagic.learn._sampling import draw

MAX_BOUND_WEIGHTS = 2_000


class Bounds(NamedTuple):
    """What the training examples guarantee about further ones from the same source."""

    empirical: float
    """The mean over the examples of the bound on the reference's relative rank."""
    rademacher: float
    """A bound on its expectation. Above 1 it says nothing."""
    pac: float | None
    """A bound on the chance of a wrong output; None unless every example is predicted right."""


class BoundsMixin(BaseModel):
    def bounds(
        self,
        examples: Iterable[Any],
        *,
        confidence: float = 0.95,
        samples: int = 100,
        seed: int = 0,
        threads: int | None = None,
    ) -> Bounds:
        """Return the paper's PAC and Rademacher bounds, given the model's training examples.

        They hold with probability `confidence`, and use `samples` uniform outputs per example.
        """
        theta, twin = self._fitted(), copy.copy(self)
        if not (isinstance(confidence, float) and 0 < confidence < 1):
            raise InputError(f"confidence must lie between 0 and 1, not {confidence!r}")
        space = twin._space_of("bounds", examples, threads)
        require_linear(space, "a bound")
        if not len(space) or list(twin._names()) != list(self._names()):
            raise InputError("bounds takes the examples that the model was trained on")
        rng = np.random.default_rng(check_count("seed", seed, least=0))
        return bounds_of(space, theta, 1 - confidence, check_count("samples", samples), rng)


def pac_bound(weights: int, limit: float, examples: int, delta: float) -> float:
    """Bound the risk of weights with no training error, on more than 2 features in 0..`limit`."""
    log_hypotheses = weights**2 * np.log(2 * limit) - (weights - 2) * np.log(weights - 2) + weights
    return float((log_hypotheses - np.log(delta)) / examples)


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
    statistics, integral = [], True
    for index in range(count):
        part = space.take(np.array([index]))
        reference = part.features(theta).T @ one
        b = reference - part.expect(uniform).mean.T @ one
        second = dense_covariance(part, uniform, one) + np.outer(b, b)
        drawn = np.concatenate([rows @ identity for rows in draw(part, samples, rng)])
        if min(drawn.min(), reference.min()) < 0:
            raise InputError("the bounds are for features that are never negative")
        integral &= np.array_equal(drawn, drawn.round())
        v = reference - drawn
        lengths, margins = (v**2).sum(axis=1), v @ theta
        exact = theta @ b, theta @ second @ theta, b @ b, (second**2).sum()
        statistics.append([*exact, *(x.mean() for x in (margins, margins**2, lengths, lengths**2))])
    *columns, v2, v4 = np.transpose(statistics)
    margin, square, b2, frobenius, drawn_margin, drawn_square = (x.mean() for x in columns)
    scale = max(margin, 0) / square if square else 0.0
    c = scale**2 * (theta @ theta)
    r1 = 2 / np.sqrt(samples) * (c * np.sqrt(v4) + 2 * np.sqrt(c * v2) + 1)
    r2 = 2 / np.sqrt(count) * (c * np.sqrt(frobenius) + 2 * np.sqrt(c * b2) + 1)
    chance = np.sqrt(np.log([2 * count / delta, 2 / delta]) / [2 * samples, 2 * count]).sum()
    sampled = scale**2 * drawn_square - 2 * scale * drawn_margin + 1
    total = sampled + r1.mean() + r2 + 3 * (limit * np.sqrt(d * c) + 1) ** 2 * chance
    applies = integral and d > 2 and limit >= 1 and not space.best(theta).loss.any()
    pac = pac_bound(d, limit, count, delta) if applies else None
    return Bounds(float(1 - scale * margin), float(total), pac)
