"""Semi-supervised training, for `entropy` and `expectation`."""

from collections.abc import Callable

import numpy as np

from pymagic.core.errors import InputError
from pymagic.core.space import Floats, Objective, Space
from pymagic.learn import Fit, Report, likelihood, require_linear
from pymagic.optim import owlqn


def learn_with(
    method: str,
    penalty_of: Callable[[Space], Objective],
    space: Space,
    report: Report,
    l2: float | None,
    strength: float,
    iterations: int,
    tolerance: float,
) -> Fit:
    """Minimise the likelihood's objective plus `strength` times a penalty on unlabelled examples.

    The sum is not convex, so it starts from the optimum of the labelled examples alone.
    """
    require_linear(space, method)
    known = space.sizes() > 0
    if known.all():
        raise InputError(f"{method} needs examples without any label, and there are none")
    labelled = space.take(np.flatnonzero(known))
    penalty = penalty_of(space.take(np.flatnonzero(~known)))
    l2 = space.defaults.l2 if l2 is None else l2
    supervised = likelihood.objective(labelled, l2)

    def objective(theta: Floats) -> tuple[float, Floats]:
        (value, gradient), (extra, extra_gradient) = supervised(theta), penalty(theta)
        return value + strength * extra, gradient + strength * extra_gradient

    origin = labelled.take(np.arange(len(labelled)))
    origin.prior = likelihood.learn(labelled, report, l2=l2).weights
    result = owlqn.minimize(objective, origin, report, l2, 0.0, iterations, tolerance)
    return Fit(*result, {"l2": l2, "strength": strength, "unlabelled": int((~known).sum())})
