"""L-BFGS for very many weights, with an optional L1 penalty (OWL-QN of Andrew and Gao, 2007).

SciPy's has neither that penalty nor a way to rescale as the curvature changes, and its own work at
a million weights outweighs the objective's.
"""

import numpy as np

from pymagic.core.parallel import map_slices
from pymagic.core.space import Floats, Objective, Space
from pymagic.learn import Report, State
from pymagic.learn._history import newton_step, remember, start_history
from pymagic.learn._scaling import scaling

RESCALE_AT = (0, 3, 8, 16, 32, 80, 200)
SMALL_BLOCK = 180
"""A batch with a block this small has such cheap steps that it rescales half as often."""
PATIENCE = 4
"""The gain of one step is erratic, so it is averaged over this many."""


def descend_orthants(
    objective: Objective,
    space: Space,
    report: Report,
    *,
    l2: float,
    l1: float,
    iterations: int,
    tolerance: float,
) -> tuple[Floats, bool, int]:
    """Minimise objective + l1 ‖θ − prior‖₁; return θ, whether it converged, and the steps taken.

    The objective curves as the space's likelihood does, and includes the penalty `l2`.
    """
    start = space.prior
    value, gradient = objective(start)
    state = State(theta=start, gradient=gradient, values=[value], reach=1.0, moves=0)
    start_history(state, len(start))
    state.scaled_at, inverse = None, None

    def search(theta: Floats, slope: Floats, direction: Floats) -> bool:
        """Move along the direction, unless it does not descend or rounding hides any gain."""
        if l1:
            orthant = np.where(theta == start, -slope, theta - start)
            direction *= (direction * slope < 0) | (theta != start)
        descent, longest = _survey(direction, slope, space.threads)
        if not descent < 0:
            return False
        # Far from the optimum a Newton step overshoots, so steps may only grow by degrees.
        size, before = min(1.0, state.reach / longest), state.values[-1]
        for _ in range(30):
            trial = _moved(theta, size, direction, space.threads)
            if l1:
                trial = np.where((trial - start) * orthant > 0, trial, start)
            value, gradient = objective(trial)
            if l1:
                value += l1 * float(np.abs(trial - start).sum())
            if value <= before + 1e-4 * size * descent:
                break
            # The lowest point of the parabola through what is known.
            excess = (value - before) / size - descent
            size *= min(0.5, max(0.1, -descent / (2 * excess)))
        else:
            return False
        remember(state, (trial, theta), (gradient, state.gradient), space.threads)
        state.theta, state.gradient, state.reach = trial, gradient, max(2 * size * longest, 1.0)
        state.values = [*state.values[-PATIENCE:], value]
        return True

    for step in report.steps(state, iterations):
        theta, gradient = state.theta, state.gradient
        if step in RESCALE_AT[:: 1 if space.defaults.block_size > SMALL_BLOCK else 2]:
            state.scaled_at, inverse = (theta, theta != start if l1 else gradient != 0), None
        if inverse is None:
            centre, free = state.scaled_at
            inverse = scaling(space, centre, 2 * l2 * space.defaults.penalty_scale, free)
        slope = _steepest(gradient, theta - start, l1) if l1 else gradient
        if not search(theta, slope, newton_step(state, slope, inverse, space.threads)):
            state.done = True
            continue
        state.moves += 1
        value, gain = state.values[-1], state.values[0] - state.values[-1]
        report(f"objective {value:.6g}")
        state.done = bool(step >= PATIENCE and gain <= PATIENCE * tolerance * max(abs(value), 1))
    return state.theta, state.done, state.moves


def _survey(direction: Floats, slope: Floats, threads: int) -> tuple[float, float]:
    """Return the slope along a direction, and its largest magnitude."""

    def work(part: slice) -> tuple[float, float]:
        some = direction[part]
        return float(np.dot(some, slope[part])), float(max(some.max(), -some.min()))

    slopes, magnitudes = zip(*map_slices(work, len(slope), threads), strict=True)
    return sum(slopes), max(magnitudes)


def _moved(theta: Floats, size: float, direction: Floats, threads: int) -> Floats:
    out = np.empty(len(theta))
    map_slices(lambda x: np.add(theta[x], size * direction[x], out=out[x]), len(theta), threads)
    return out


def _steepest(gradient: Floats, offset: Floats, l1: float) -> Floats:
    """Return the smallest subgradient of the penalised objective."""
    at_zero = gradient - np.clip(gradient, -l1, l1)
    return np.where(offset == 0, at_zero, gradient + l1 * np.sign(offset))
