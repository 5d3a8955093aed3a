"""A structured support vector machine: a reference should beat each output by that output's loss.

It minimises Σ sample_weight · max over y of (loss(y) + θ·φ(y) − θ·φ(reference)) + l2 ‖θ − prior‖².
A small problem with complete references is solved by cutting planes. Any other takes minibatch
descent, in which the best agreeing output under the current weights stands for the reference.
"""

import copy
from functools import partial

import numpy as np

from pymagic.core.space import Floats, Objective, Space
from pymagic.learn import Fit, Report, require_linear
from pymagic.learn._moments import complete
from pymagic.learn.likelihood import penalised
from pymagic.optim import adam
from pymagic.optim.cutting_planes import MAX_FULL_BASIS, CuttingPlanes

DECODER = "best"

_MAX_EXAMPLES_FOR_PLANES = 200
_MIN_STEPS, _MIN_EPOCHS = 600, 5


def objective(space: Space, l2: float) -> Objective:
    def hinge(theta: Floats) -> tuple[float, Floats]:
        violators, sample_weight = space.best(theta, 1.0), space.sample_weight
        gradient = violators.features.T @ sample_weight - space.features(theta).T @ sample_weight
        return float(gradient @ theta + sample_weight @ violators.loss), gradient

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
        space, factors = copy.copy(space), 1 / np.maximum(space.sizes(), 1)
        space.sample_weight = space.sample_weight * factors / factors.mean()
    small = space.dimension <= MAX_FULL_BASIS and len(space) <= _MAX_EXAMPLES_FOR_PLANES
    if epochs is None and small and l2 and complete(space):
        scale, prior = 2 * l2 * space.defaults.penalty_scale, space.prior
        solver = CuttingPlanes(space, lambda v: scale * v, lambda v: v / scale, prior, 1.0, prior)
        theta, converged = solver.minimize(1.0, report, iterations, tolerance)
        settings = {"l2": l2, "constraints": solver.state.added}
        return Fit(theta, converged, solver.state.rounds, settings)
    if epochs is None:
        epochs = max(_MIN_STEPS // -(-len(space) // adam.BATCH_SIZE), _MIN_EPOCHS)
    theta = adam.minimize(partial(objective, l2=l2), space, space.prior, report, epochs)
    return Fit(theta, True, epochs, {"l2": l2, "epochs": epochs})
