"""The averaged perceptron of Collins (2002).

After each wrong output y, θ gains rate · (φ(reference) − φ(y)), and the result is the mean of θ
over all steps. From a zero prior the rate only scales the result. A partial reference is the best
agreeing output under the current weights.
"""

import numpy as np

from pymagic.core.space import Floats, Indices, PerceptronPass, Space, SupportsPerceptron
from pymagic.learn import Fit, Report, State, require_linear

DECODER = "best"

_WEIGHTS_PER_EXAMPLE = 20_000
"""An update costs a pass over all weights, so a large model updates after several examples."""


def generic_pass(space: Space, theta: Floats, order: Indices, rate: float) -> PerceptronPass:
    """Make one pass, as `perceptron_pass` does, through the common operations."""
    size = min(-(-space.dimension // _WEIGHTS_PER_EXAMPLE), -(-len(space) // 50))
    theta, total, mistakes = theta.copy(), np.zeros(len(theta)), 0
    for start in range(0, len(order), size):
        part = space.take(order[start : start + size])
        found = part.best(theta)
        if found.loss.any():
            steps = rate * part.sample_weight * (found.loss > 0)
            theta += part.features(theta).T @ steps - found.features.T @ steps
            mistakes += int(np.count_nonzero(found.loss))
        total += len(part) * theta
    return PerceptronPass(theta, total / len(order), mistakes)


def learn(
    space: Space,
    report: Report,
    *,
    epochs: int | None = None,
    rate: float | None = None,
    seed: int = 0,
) -> Fit:
    require_linear(space, "perceptron")
    if epochs is None:
        epochs = min(max(3000 // len(space), 10), 100)
    if rate is None:  # steps that are small beside the prior
        rate = 0.002 * float(np.abs(space.prior).mean()) or 1.0
    state = State(rng=np.random.default_rng(seed), theta=space.prior, mean=space.prior, updates=0)
    for epoch in report.steps(state, epochs):
        order = state.rng.permutation(len(space))
        done = None
        if isinstance(space, SupportsPerceptron):
            done = space.perceptron_pass(state.theta, order, rate)
        done = done or generic_pass(space, state.theta, order, rate)
        state.theta, state.mean = done.weights, state.mean + (done.mean - state.mean) / (epoch + 1)
        state.updates += done.mistakes
        report(f"pass {epoch + 1} of {epochs}, {done.mistakes:,} mistakes")
    settings = {"epochs": epochs, "rate": rate, "seed": seed, "updates": state.updates}
    return Fit(state.mean, True, epochs, settings)
