"""Maximum expected accuracy, by the task's own measure or with `hamming` by parts right.

Under p(y) ∝ exp(sharpness · θ·φ), the expected accuracy tends to that of the best output as the
sharpness grows, and its gradient is Cov[φ, accuracy]. Training starts from the likelihood weights
and shrinks toward them. The objective has many shallow optima, which minibatch descent passes
over where whole-batch steps would stop. For posterior decoding p is left as it is.
"""

from functools import partial

from pymagic.core.errors import InputError
from pymagic.core.space import Floats, Objective, Space
from pymagic.learn import Fit, Report, likelihood
from pymagic.learn._stochastic import descend

DECODER = "best"
OTHER_DECODERS = {"posterior": {"sharpness": 1.0}}


def objective(
    space: Space, centre: Floats, l2: float, sharpness: float, hamming: bool = False
) -> Objective:
    expected_loss = partial(Space.expected_loss, space) if hamming else space.expected_loss

    def evaluate(theta: Floats) -> tuple[float, Floats]:
        value, gradient = expected_loss(sharpness * theta)
        pull = l2 * space.defaults.penalty_scale * (theta - centre)
        return value + float(pull @ (theta - centre)), 2 * pull + sharpness * gradient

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
    centre, converged = likelihood.learn(space, report)[:2]
    goal = partial(objective, centre=centre, l2=l2, sharpness=sharpness, hamming=hamming)
    theta = descend(goal, space, centre, report, epochs, pace=1 / 3)
    settings = {"l2": l2, "sharpness": sharpness, "epochs": epochs, "hamming": bool(hamming)}
    return Fit(theta, converged, epochs, settings)
