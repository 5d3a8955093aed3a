"""Minimum risk training, by the task's own measure or, with `hamming`, per part.

Under p(y) ∝ exp(sharpness · θ·φ), the expected accuracy tends to that of the best output as the
sharpness grows, and its gradient is Cov[φ, accuracy]. Training starts from the likelihood weights
and shrinks toward them. The objective has many shallow optima, which minibatch descent escapes
and full-batch steps do not. For posterior decoding p is left as it is.
"""

from functools import partial

from pymagic.core.errors import InputError
from pymagic.core.space import Floats, Objective, Space
from pymagic.learn import Fit, Report, likelihood
from pymagic.optim import adam

DECODER = "best"
OTHER_DECODERS = {"posterior": {"sharpness": 1.0}}


def objective(
    space: Space, start: Floats, l2: float, sharpness: float, hamming: bool = False
) -> Objective:
    expected_loss = partial(Space.expected_loss, space) if hamming else space.expected_loss

    def evaluate(theta: Floats) -> tuple[float, Floats]:
        value, gradient = expected_loss(sharpness * theta)
        shrinkage = l2 * space.defaults.penalty_scale * (theta - start)
        return value + float(shrinkage @ (theta - start)), 2 * shrinkage + sharpness * gradient

    return evaluate


def learn(
    space: Space,
    report: Report,
    *,
    l2: float = 0.3,
    sharpness: float = 3.0,
    epochs: int | None = None,
    hamming: bool = False,
) -> Fit:
    if not sharpness:
        raise InputError("sharpness must be above zero")
    if epochs is None:  # a small set needs more passes to make as many steps
        epochs = min(max(20_000 // len(space), 4), 60)
    start, converged = likelihood.learn(space, report)[:2]
    goal = partial(objective, start=start, l2=l2, sharpness=sharpness, hamming=hamming)
    theta = adam.minimize(goal, space, start, report, epochs, adam.LEARNING_RATE / 3)
    settings = {"l2": l2, "sharpness": sharpness, "epochs": epochs, "hamming": bool(hamming)}
    return Fit(theta, converged, epochs, settings)
