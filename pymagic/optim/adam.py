"""Minibatch descent by Adam (Kingma and Ba, 2015)."""

from collections.abc import Callable

import numpy as np

from pymagic.core.parallel import map_slices
from pymagic.core.space import Floats, Objective, Space, SupportsDropout
from pymagic.optim.progress import Report, State

BATCH_SIZE = 32
LEARNING_RATE = 0.03


def adam_state(start: Floats) -> State:
    return State(theta=start.copy(), mean=np.zeros(len(start)), square=np.zeros(len(start)))


def adam_step(
    state: State, gradient: Floats, step: int, rate: Floats | float, threads: int = 1
) -> None:
    """Update `state.theta`; steps count from 1."""
    rates = np.broadcast_to(rate, len(gradient))

    def update(part: slice) -> None:
        mean, square = state.mean[part], state.square[part]
        mean += (gradient[part] - mean) * 0.1
        square += (gradient[part] ** 2 - square) * 0.001
        size = np.sqrt(square / (1 - 0.999**step)) + 1e-12
        state.theta[part] -= rates[part] * mean / (1 - 0.9**step) / size

    map_slices(update, len(gradient), threads)


def minimize(
    objective_of: Callable[[Space], Objective],
    space: Space,
    start: Floats,
    report: Report,
    epochs: int,
    rate: float = LEARNING_RATE,
) -> Floats:
    """Run over shuffled minibatches, with a learning rate that falls linearly to zero."""
    batches, rates = -(-len(space) // BATCH_SIZE), rate * space.defaults.learning_rate_scale
    places = np.array_split(np.arange(len(space)), batches)
    state = adam_state(start)
    state.rng, state.order, state.total = np.random.default_rng(0), None, 0.0
    for step in report.steps(state, epochs * batches):
        epoch, index = divmod(step, batches)
        if not index:
            state.order, state.total = state.rng.permutation(len(space)), 0.0
        batch = space.take(state.order[places[index]])
        batch.sample_weight = batch.sample_weight * batches
        if isinstance(batch, SupportsDropout):
            batch = batch.with_dropout(state.rng)
        value, gradient = objective_of(batch)(state.theta)
        state.total += value
        adam_step(state, gradient, step + 1, rates * (1 - step / (epochs * batches)), space.threads)
        report(f"pass {epoch + 1} of {epochs}, objective {state.total / (index + 1):.6g}")
    return np.asarray(state.theta)
