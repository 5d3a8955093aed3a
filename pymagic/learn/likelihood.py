"""Maximum conditional likelihood of the references, which may be partial.

It minimises Σ importance · (log Z − log Z of the agreeing outputs) + l2 ‖θ − prior‖².
"""

from functools import partial

from pymagic.learn import Fit, Report
from pymagic.learn._descent import Objective, curvature, minimize, thinned
from pymagic.learn._stochastic import descend
from pymagic.space import Floats, Space

DECODER = "posterior"

WARM_UP_EXAMPLES = 300


def objective(space: Space, l2: float) -> Objective:
    def evaluate(theta: Floats) -> tuple[float, Floats]:
        every, agreeing = space.expect(theta), space.expect(theta, agree=True)
        pull = l2 * space.tuning.stiffness * (theta - space.prior)
        value = space.importance @ (every.log_partition - agreeing.log_partition)
        gradient = every.mean.T @ space.importance - agreeing.mean.T @ space.importance
        return float(value + pull @ (theta - space.prior)), gradient + 2 * pull

    return evaluate


def learn(
    space: Space,
    report: Report,
    *,
    l2: float | None = None,
    iterations: int | None = None,
    tolerance: float | None = None,
    epochs: int | None = None,
) -> Fit:
    tuning = space.tuning
    l2 = tuning.l2 if l2 is None else l2
    iterations = tuning.iterations if iterations is None else iterations
    tolerance = tuning.tolerance if tolerance is None else tolerance
    epochs = tuning.epochs if epochs is None else epochs
    settings = {"l2": l2, "tolerance": tolerance, "epochs": epochs}

    theta = descend(partial(objective, l2=l2), space, space.prior, report, epochs)
    if not iterations:
        return Fit(theta, True, epochs, settings)
    # The curvature changes on the way from the prior. Where it is cheap, travel on a part of
    # the batch first, so that the whole batch gets the curvature of the destination.
    stages = [(thinned(space, WARM_UP_EXAMPLES), min(5, iterations))] if tuning.dense else []
    for batch, limit in [*stages, (space, iterations)]:
        hessian = curvature(batch, theta, 2 * l2 * tuning.stiffness)
        theta, converged, steps = minimize(
            objective(batch, l2), theta, hessian, report, iterations=limit, tolerance=tolerance
        )
    return Fit(theta, converged, steps, settings)
