"""Minibatch descent, for objectives whose whole-batch steps cost too much."""

from collections.abc import Callable
from typing import Protocol, runtime_checkable

import numpy as np

from pymagic.learn import Report
from pymagic.learn._descent import Objective
from pymagic.space import Floats, Space

BATCH = 32
RATE = 0.03


@runtime_checkable
class Steered(Protocol):
    """A space that has its own advice for descent, as one with a neural network does."""

    rates: Floats
    """The length of each weight's steps, relative to the usual."""

    def perturbed(self, rng: np.random.Generator) -> Space:
        """Return the batch as one step should see it, such as with dropout."""


def descend(
    objective_of: Callable[[Space], Objective],
    space: Space,
    start: Floats,
    report: Report,
    epochs: int,
    pace: float = 1.0,
) -> Floats:
    """Run Adam over shuffled batches, with a rate that falls linearly to zero."""
    rng = np.random.default_rng(0)
    batches = -(-len(space) // BATCH)
    theta, mean, square = start.copy(), np.zeros(len(start)), np.zeros(len(start))
    rates = pace * (RATE * space.rates if isinstance(space, Steered) else RATE)
    for epoch in range(epochs):
        total = 0.0
        for index, members in enumerate(np.array_split(rng.permutation(len(space)), batches)):
            batch = space.take(members)
            batch.importance = batch.importance * batches
            if isinstance(batch, Steered):
                batch = batch.perturbed(rng)
            value, gradient = objective_of(batch)(theta)
            total += value
            step = epoch * batches + index + 1
            mean += (gradient - mean) * 0.1
            square += (gradient**2 - square) * 0.001
            size = np.sqrt(square / (1 - 0.999**step)) + 1e-12
            rate = rates * (1 - (step - 1) / (epochs * batches))
            theta -= rate * mean / (1 - 0.9**step) / size
            report(f"pass {epoch + 1} of {epochs}, objective {total / (index + 1):.6g}")
    return theta
