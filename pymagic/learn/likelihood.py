"""Maximum conditional likelihood of the references, which may be partial.

It minimises Σ sample_weight · (log Z − log Z of the agreeing outputs) + l2 ‖θ − prior‖²
+ l1 ‖θ − prior‖₁.
"""

from functools import partial

import numpy as np

from pymagic.core.parallel import map_slices
from pymagic.core.space import Floats, Objective, Space
from pymagic.learn import Fit, Report
from pymagic.optim import adam, lbfgs, owlqn
from pymagic.optim.preconditioners import hessian, subsample

DECODER = "posterior"

WARM_UP_EXAMPLES = 300


def penalised(loss: Objective, space: Space, l2: float) -> Objective:
    penalty_scale = np.broadcast_to(2 * l2 * space.defaults.penalty_scale, space.dimension)

    def evaluate(theta: Floats) -> tuple[float, Floats]:
        (value, gradient), total = loss(theta), np.empty(len(theta))

        def add_penalty(part: slice) -> float:
            offset = theta[part] - space.prior[part]
            penalty_gradient = penalty_scale[part] * offset
            np.add(gradient[part], penalty_gradient, out=total[part])
            return float(np.dot(penalty_gradient, offset)) / 2

        return value + sum(map_slices(add_penalty, len(theta), space.threads)), total

    return evaluate


def objective(space: Space, l2: float) -> Objective:
    return penalised(space.negative_log_likelihood, space, l2)


def learn(
    space: Space,
    report: Report,
    *,
    l2: float | None = None,
    l1: float = 0.0,
    iterations: int | None = None,
    tolerance: float | None = None,
    epochs: int | None = None,
) -> Fit:
    defaults = space.defaults
    l2 = defaults.l2 if l2 is None else l2
    iterations = defaults.iterations if iterations is None else iterations
    tolerance = defaults.tolerance if tolerance is None else tolerance
    epochs = defaults.epochs if epochs is None else epochs
    settings = {"l2": l2, "tolerance": tolerance, "epochs": epochs}
    if l1 or (defaults.block_size and not epochs):
        goal, limit = objective(space, l2), iterations or 500
        result = owlqn.minimize(goal, space, report, l2, l1, limit, tolerance)
        return Fit(*result, settings | {"l1": l1, "epochs": 0})

    theta = adam.minimize(partial(objective, l2=l2), space, space.prior, report, epochs)
    if not iterations:
        return Fit(theta, True, epochs, settings)
    stages, scale = [(space, iterations)], defaults.penalty_scale
    if defaults.full_covariance:  # a few steps on a subsample give a Hessian nearer the optimum
        stages.insert(0, (subsample(space, WARM_UP_EXAMPLES), min(5, iterations)))
    for batch, limit in stages:
        goal, curvature = objective(batch, l2), hessian(batch, theta, 2 * l2 * scale)
        theta, converged, steps = lbfgs.minimize(goal, theta, curvature, report, limit, tolerance)
    return Fit(theta, converged, steps, settings)
