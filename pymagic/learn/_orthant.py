"""L-BFGS for very many weights, with an optional L1 penalty (OWL-QN of Andrew and Gao, 2007).

SciPy's has neither that penalty nor a way to rescale as the curvature changes, and its own work at
a million weights outweighs the objective's. The history here is kept in single precision.
"""

from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.linalg.blas import saxpy, sdot

from pymagic.learn import Report
from pymagic.space import Floats, Objective

HISTORY = 8
PATIENCE = 4
"""The gain of one step is erratic, so it is averaged over this many."""


def descend_orthants(
    objective: Objective,
    start: Floats,
    diagonal: Callable[[Floats], Floats],
    report: Report,
    *,
    iterations: int,
    tolerance: float,
    l1: float = 0.0,
) -> tuple[Floats, bool, int]:
    """Minimise objective + l1 ‖θ − start‖₁; return θ, whether it converged, and the steps taken.

    `diagonal` estimates the Hessian's at a point. It is asked less and less often.
    """
    theta = start
    value, gradient = objective(theta)
    values = deque([value], PATIENCE + 1)
    history: deque[tuple[Any, Any, float]] = deque(maxlen=HISTORY)
    next_rescaling = 0
    for step in range(iterations):
        if step == next_rescaling:
            inverse = (1 / diagonal(theta)).astype(np.float32)
            next_rescaling += max(2, step)
        slope = _steepest(gradient, theta - start, l1) if l1 else gradient
        direction = _newton_step(slope.astype(np.float32), history, inverse).astype(np.float64)
        if l1:
            orthant = np.where(theta == start, -slope, theta - start)
            direction *= (direction * slope < 0) | (theta != start)
        if not (descent := float(direction @ slope)) < 0:
            return theta, True, step

        size = 1.0 if history else min(1.0, 1 / np.abs(direction).max())
        for _ in range(30):
            trial = theta + (direction if size == 1 else size * direction)
            if l1:
                trial = np.where((trial - start) * orthant > 0, trial, start)
            trial_value, trial_gradient = objective(trial)
            if l1:
                trial_value += l1 * float(np.abs(trial - start).sum())
            if trial_value <= value + 1e-4 * size * descent:
                break
            # The lowest point of the parabola through what is known.
            excess = (trial_value - value) / size - descent
            size *= min(0.5, max(0.1, -descent / (2 * excess)))
        else:  # rounding hides any gain
            return theta, True, step

        moved = np.subtract(trial, theta, out=np.empty_like(inverse))
        changed = np.subtract(trial_gradient, gradient, out=np.empty_like(inverse))
        if (curvature := sdot(moved, changed)) > 1e-30:
            history.append((moved, changed, curvature))
        theta, value, gradient = trial, trial_value, trial_gradient
        report(f"objective {value:.6g}")
        values.append(value)
        if step >= PATIENCE and values[0] - value <= PATIENCE * tolerance * max(abs(value), 1):
            return theta, True, step + 1
    return theta, False, iterations


def _steepest(gradient: Floats, offset: Floats, l1: float) -> Floats:
    """Return the smallest subgradient of the penalised objective."""
    at_zero = gradient - np.clip(gradient, -l1, l1)
    return np.where(offset == 0, at_zero, gradient + l1 * np.sign(offset))


def _newton_step(vector: Any, history: deque[tuple[Any, Any, float]], inverse: Any) -> Any:
    """Multiply by minus the inverse Hessian that the history implies, in place."""
    shares = []
    for moved, changed, curvature in reversed(history):
        shares.append(sdot(moved, vector) / curvature)
        vector = saxpy(changed, vector, a=-shares[-1])
    vector *= inverse
    if history:
        _, changed, curvature = history[-1]
        vector *= curvature / max(sdot(changed, changed * inverse), 1e-30)
    for moved, changed, curvature in history:
        vector = saxpy(moved, vector, a=shares.pop() - sdot(changed, vector) / curvature)
    return np.negative(vector, out=vector)
