"""Expectation-maximisation, which on a chain is Baum-Welch.

Each step counts the features expected under the outputs that agree with the references, which may
say nothing, and turns the smoothed counts into probabilities. It starts from the prior, if that is
not zero. Otherwise it starts from the known counts, with noise to break ties between states.
"""

import numpy as np

from pymagic.core.errors import InputError
from pymagic.core.space import IMPOSSIBLE, Space
from pymagic.learn import Fit, Report, State
from pymagic.learn.generative import log_frequencies, require_groups

DECODER = "best"
NORMALISES = "groups"


def learn(
    space: Space,
    report: Report,
    *,
    smoothing: float = 0.1,
    iterations: int = 1000,
    tolerance: float = 1e-7,
    seed: int = 0,
) -> Fit:
    groups, theta = require_groups(space, "em"), space.prior
    if not theta.any():
        noise = np.random.default_rng(seed).uniform(0.2, 1, space.dimension)
        theta = log_frequencies(space.known_counts() + noise, groups, theta)
    settings = {"smoothing": smoothing, "tolerance": tolerance, "seed": seed}
    state = State(theta=theta, objective=-np.inf)
    for step in report.steps(state, iterations):
        theta = state.theta
        log_partition, mean = space.expect(theta, agree=True)
        if log_partition.min() < IMPOSSIBLE / 2:
            raise InputError(f"example {log_partition.argmin() + 1} is impossible under the prior")
        likelihood = float(space.sample_weight @ log_partition)
        report(f"log-likelihood {likelihood:.8g}")
        # Smoothing is a Dirichlet prior, so it is the log-posterior that each step raises.
        now = likelihood + smoothing * float(theta[(theta > IMPOSSIBLE) & (groups >= 0)].sum())
        state.theta = log_frequencies(mean.T @ space.sample_weight + smoothing, groups, theta)
        state.done = step > 1 and now - state.objective <= tolerance * abs(now)
        state.objective = now
    return Fit(state.theta, state.done, state.steps, settings)
