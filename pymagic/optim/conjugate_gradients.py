"""Preconditioned conjugate gradients. SciPy's has no state that a checkpoint could keep."""

import numpy as np

from pymagic.core.space import Floats
from pymagic.optim.preconditioners import LinearMap
from pymagic.optim.progress import Report, State


def solve(
    matrix: LinearMap,
    inverse: LinearMap,
    target: Floats,
    report: Report,
    limit: int,
    tolerance: float,
) -> tuple[Floats, bool, int]:
    """Solve matrix(θ) = target, given a rough `inverse`; also return convergence and the steps."""
    state = State(theta=np.zeros(len(target)), residual=target, direction=0.0, size=np.inf)
    if not target.any():
        return state.theta, True, 0
    for _ in report.steps(state, limit):
        scaled = inverse(state.residual).astype(np.float64)
        size = state.residual @ scaled
        state.direction, state.size = state.direction * (size / state.size) + scaled, size
        image = matrix(state.direction)
        length = size / (state.direction @ image)
        state.theta += length * state.direction
        state.residual = state.residual - length * image
        state.done = bool(np.linalg.norm(state.residual) <= tolerance * np.linalg.norm(target))
        report("conjugate gradients")
    return state.theta, state.done, state.steps
