"""Maximum expected accuracy under a sharpened distribution, for best-path decoding.

Under p(y) ∝ exp(sharpness · θ·φ), the expected accuracy tends to that of the best output as the
sharpness grows, and its gradient is Cov[φ, accuracy]. Training starts from the likelihood weights
and shrinks toward them. The objective has many shallow optima, which minibatch descent passes
over where whole-batch steps would stop.
"""

from functools import partial

from pymagic.errors import InputError
from pymagic.learn import Fit, Report, likelihood
from pymagic.learn._descent import Objective
from pymagic.learn._stochastic import descend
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
    l2: float = 0.3,
    sharpness: float = 3.0,
    epochs: int | None = None,
) -> Fit:
    if not sharpness:
        raise InputError("sharpness must be above zero")
    if epochs is None:  # a small set needs more passes to make as many steps
        epochs = min(max(20_000 // len(space), 4), 60)
    centre = likelihood.learn(space, report).weights
    goal = partial(objective, centre=centre, l2=l2, sharpness=sharpness)
    theta = descend(goal, space, centre, report, epochs, pace=1 / 3)
    return Fit(theta, True, epochs, {"l2": l2, "sharpness": sharpness, "epochs": epochs})
