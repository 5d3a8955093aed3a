"""L-BFGS for very many weights, with an optional L1 penalty (OWL-QN of Andrew and Gao, 2007).

SciPy's has neither that penalty nor a way to update the preconditioner, and its own work at
a million weights outweighs the objective's.
"""

import numpy as np

from pymagic.core.parallel import map_slices
from pymagic.core.space import Floats, Objective, Space
from pymagic.optim.history import add_step, newton_step, start_history
from pymagic.optim.preconditioners import block_inverse
from pymagic.optim.progress import Report, State

PRECONDITION_AT = (0, 3, 8, 16, 32, 80, 200)
SMALL_BLOCK = 180
"""With a block this small, steps are so cheap that the preconditioner is updated half as often."""
PATIENCE = 4
"""The stopping test averages the decrease of the objective over this many steps."""


def minimize(
    objective: Objective,
    space: Space,
    report: Report,
    l2: float,
    l1: float,
    limit: int,
    tolerance: float,
) -> tuple[Floats, bool, int]:
    """Minimise objective + l1 ‖θ − prior‖₁; return θ, whether it converged, and the steps taken.

    The objective includes the penalty `l2`, and is preconditioned as the space's likelihood.
    """
    start = space.prior
    value, gradient = objective(start)
    state = State(theta=start, gradient=gradient, values=[value], max_step=1.0, accepted=0)
    start_history(state, len(start))
    state.preconditioned_at, inverse = None, None

    def line_search(theta: Floats, subgradient: Floats, direction: Floats) -> bool:
        """Make a backtracking line search; return whether it found a lower point."""
        if l1:
            orthant = np.where(theta == start, -subgradient, theta - start)
            direction *= (direction * subgradient < 0) | (theta != start)
        descent, longest = _derivative(direction, subgradient, space.threads)
        if not descent < 0:
            return False
        # Far from the optimum a Newton step overshoots, so steps may only grow by degrees.
        size, before = min(1.0, state.max_step / longest), state.values[-1]
        for _ in range(30):
            trial = _add_scaled(theta, size, direction, space.threads)
            if l1:
                trial = np.where((trial - start) * orthant > 0, trial, start)
            value, gradient = objective(trial)
            if l1:
                value += l1 * float(np.abs(trial - start).sum())
            if value <= before + 1e-4 * size * descent:
                break
            # Go to the minimum of the interpolating parabola.
            excess = (value - before) / size - descent
            size *= min(0.5, max(0.1, -descent / (2 * excess)))
        else:
            return False
        add_step(state, (trial, theta), (gradient, state.gradient), space.threads)
        state.theta, state.gradient, state.max_step = trial, gradient, max(2 * size * longest, 1.0)
        state.values = [*state.values[-PATIENCE:], value]
        return True

    for step in report.steps(state, limit):
        theta, gradient = state.theta, state.gradient
        if step in PRECONDITION_AT[:: 1 if space.defaults.block_size > SMALL_BLOCK else 2]:
            state.preconditioned_at, inverse = (
                (theta, theta != start if l1 else gradient != 0),
                None,
            )
        if inverse is None:
            centre, free = state.preconditioned_at
            inverse = block_inverse(space, centre, 2 * l2 * space.defaults.penalty_scale, free)
        subgradient = _pseudo_gradient(gradient, theta - start, l1) if l1 else gradient
        direction = newton_step(state, subgradient, inverse, space.threads)
        if not line_search(theta, subgradient, direction):
            state.done = True
            continue
        state.accepted += 1
        value, gain = state.values[-1], state.values[0] - state.values[-1]
        report(f"objective {value:.6g}")
        state.done = bool(step >= PATIENCE and gain <= PATIENCE * tolerance * max(abs(value), 1))
    return state.theta, state.done, state.accepted


def _derivative(direction: Floats, subgradient: Floats, threads: int) -> tuple[float, float]:
    """Return the directional derivative, and the direction's largest absolute entry."""

    def work(part: slice) -> tuple[float, float]:
        some = direction[part]
        return float(np.dot(some, subgradient[part])), float(max(some.max(), -some.min()))

    derivatives, magnitudes = zip(*map_slices(work, len(subgradient), threads), strict=True)
    return sum(derivatives), max(magnitudes)


def _add_scaled(theta: Floats, size: float, direction: Floats, threads: int) -> Floats:
    out = np.empty(len(theta))
    map_slices(lambda x: np.add(theta[x], size * direction[x], out=out[x]), len(theta), threads)
    return out


def _pseudo_gradient(gradient: Floats, offset: Floats, l1: float) -> Floats:
    """Return the smallest subgradient of the penalised objective."""
    at_zero = gradient - np.clip(gradient, -l1, l1)
    return np.where(offset == 0, at_zero, gradient + l1 * np.sign(offset))
