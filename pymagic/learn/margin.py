"""A structured support vector machine: each reference should beat every rival by the rival's loss.

It minimises Σ sample_weight · max over y of (loss(y) + θ·φ(y) − θ·φ(reference)) + l2 ‖θ − prior‖².
A small problem with complete references is solved by cutting planes. Any other takes minibatch
descent, in which the best agreeing output under the current weights stands for the reference.
"""

import copy
from functools import partial

import numpy as np

from pymagic.core.space import Floats, Objective, Space
from pymagic.learn import Fit, Report, require_linear
from pymagic.learn._planes import SMALL, Planes
from pymagic.learn._references import complete
from pymagic.learn._stochastic import BATCH, descend
from pymagic.learn.likelihood import penalised

DECODER = "best"

_MOST_EXAMPLES_FOR_PLANES = 200
_LEAST_STEPS, _LEAST_EPOCHS = 600, 5


def objective(space: Space, l2: float) -> Objective:
    def hinge(theta: Floats) -> tuple[float, Floats]:
        rivals, sample_weight = space.best(theta, 1.0), space.sample_weight
        gradient = rivals.features.T @ sample_weight - space.features(theta).T @ sample_weight
        return float(gradient @ theta + sample_weight @ rivals.loss), gradient

    return penalised(hinge, space, l2)


def learn(
    space: Space,
    report: Report,
    *,
    l2: float | None = None,
    epochs: int | None = None,
    iterations: int = 500,
    tolerance: float = 0.01,
) -> Fit:
    require_linear(space, "margin")
    l2 = space.defaults.l2 if l2 is None else l2
    if space.defaults.normalise_loss:
        space, shares = copy.copy(space), 1 / np.maximum(space.sizes(), 1)
        space.sample_weight = space.sample_weight * shares / shares.mean()
    small = space.dimension <= SMALL and len(space) <= _MOST_EXAMPLES_FOR_PLANES
    if epochs is None and small and l2 and complete(space):
        penalty_scale = 2 * l2 * space.defaults.penalty_scale
        planes = Planes(
            space, lambda v: penalty_scale * v, lambda v: v / penalty_scale, space.prior, 1.0
        )
        theta, converged = planes.minimize(1.0, report, iterations, tolerance)
        return Fit(
            theta, converged, planes.state.rounds, {"l2": l2, "constraints": planes.state.added}
        )
    if epochs is None:
        epochs = max(_LEAST_STEPS // -(-len(space) // BATCH), _LEAST_EPOCHS)
    theta = descend(partial(objective, l2=l2), space, space.prior, report, epochs)
    return Fit(theta, True, epochs, {"l2": l2, "epochs": epochs})
