"""Generalised expectation: likelihood, plus target frequencies of features in unlabelled data.

A feature's share is its expected count in the unlabelled examples over the most that their
outputs can hold. Each stated share costs its Kullback-Leibler divergence from the model's, whose
gradient is a product with Cov[φ].
"""

from functools import partial

import numpy as np
from scipy.special import rel_entr

from pymagic.core.errors import InputError
from pymagic.core.space import Floats, Objective, Space
from pymagic.learn import Fit, Report
from pymagic.learn._unlabelled import learn_with

DECODER = "posterior"

_EPSILON = 1e-9


def objective(space: Space, expectations: Floats) -> Objective:
    """Return the summed divergence. `expectations` is NaN for a feature that is left free."""
    places = np.flatnonzero(~np.isnan(expectations))
    target, units = expectations[places], (np.eye(1, space.dimension, int(k))[0] for k in places)
    most = np.array([space.sample_weight @ (space.best(unit).features @ unit) for unit in units])
    if not (most > 0).all():
        raise InputError(
            f"{np.count_nonzero(most <= 0):,} of the {len(most):,} expectations name a feature "
            "that no unlabelled example can have"
        )

    def evaluate(theta: Floats) -> tuple[float, Floats]:
        counts = (space.expect(theta).mean.T @ space.sample_weight)[places]
        share, direction = np.clip(counts / most, _EPSILON, 1 - _EPSILON), np.zeros(len(theta))
        direction[places] = ((1 - target) / (1 - share) - target / share) / most
        value = rel_entr(target, share).sum() + rel_entr(1 - target, 1 - share).sum()
        covariance = space.covariance_times(theta, direction).covariance
        return float(value), covariance.T @ space.sample_weight

    return evaluate


def learn(
    space: Space,
    report: Report,
    *,
    expectations: Floats | None = None,
    l2: float | None = None,
    strength: float = 10.0,
    iterations: int = 500,
    tolerance: float = 1e-4,
) -> Fit:
    if expectations is None or np.isnan(expectations).all():
        raise InputError("expectation needs `expectations`: a share for some features, by name")
    if (expectations < 0).any() or (expectations > 1).any():
        raise InputError("an expectation is a share, from 0 to 1")
    penalty = partial(objective, expectations=expectations)
    return learn_with("expectation", penalty, space, report, l2, strength, iterations, tolerance)
