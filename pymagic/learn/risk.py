"""Maximum expected accuracy under a sharpened distribution, for best-path decoding.

Under p(y) ∝ exp(sharpness · θ·φ), the expected accuracy tends to that of the best output as the
sharpness grows, and its gradient is Cov[φ, accuracy]. Training starts from the likelihood weights
and shrinks toward them, first at half the sharpness, where the objective is smoother.
"""

from pymagic.errors import InputError
from pymagic.learn import Fit, Report, likelihood
from pymagic.learn._descent import Objective, curvature, minimize
from pymagic.space import Floats, Space

DECODER = "best"


def objective(space: Space, centre: Floats, l2: float, sharpness: float) -> Objective:
    def evaluate(theta: Floats) -> tuple[float, Floats]:
        accuracy, covariance = space.product(sharpness * theta, "accuracy")
        pull = l2 * space.tuning.stiffness * (theta - centre)
        value = space.importance @ (1 - accuracy) + pull @ (theta - centre)
        return float(value), 2 * pull - sharpness * (covariance.T @ space.importance)

    return evaluate


def learn(
    space: Space,
    report: Report,
    *,
    l2: float = 1.0,
    sharpness: float = 4.0,
    iterations: int = 100,
    tolerance: float = 2e-4,
) -> Fit:
    if not sharpness:
        raise InputError("sharpness must be above zero")
    centre = theta = likelihood.learn(space, report).weights
    # Accuracy lies between 0 and 1, so it curves far less than a log-likelihood does.
    hessian = curvature(space, centre, 200 * l2 * space.tuning.stiffness) / 100
    for stage in (sharpness / 2, sharpness):
        goal = objective(space, centre, l2, stage)
        theta, converged, steps = minimize(
            goal, theta, hessian, report, iterations=iterations, tolerance=tolerance
        )
    return Fit(theta, converged, steps, {"l2": l2, "sharpness": sharpness, "tolerance": tolerance})
