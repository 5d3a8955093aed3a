"""The latest steps of L-BFGS, in single precision, and the direction that they imply.

With steps sᵢ and changes of the gradient yᵢ, the two loops of L-BFGS are the triangular systems

    R α = S g        r = H₀ (g − Yᵀ α)        Rᵀ γ = D α − Y r        direction = −(r + Sᵀ γ)

where R holds sᵢ·yⱼ for i no later than j, and D is its diagonal. That leaves four products with
a tall matrix, which threads share.
"""

from typing import Any

import numpy as np
from scipy.linalg.blas import dtrsv

from pymagic.core.parallel import map_slices, thread_map
from pymagic.core.space import Floats
from pymagic.optim.preconditioners import LinearMap
from pymagic.optim.progress import State

HISTORY = 10
_LONG = 100_000  # the number of weights from which a second thread helps
_BLOCK = 512


def start_history(state: State, size: int) -> None:
    """`order` lists the rows in use, the oldest first. One row is always spare."""
    state.s, state.y = np.zeros((2, HISTORY + 1, size), np.float32)
    state.sy, state.order = np.zeros((HISTORY + 1,) * 2), []


def add_step(
    state: State, weights: tuple[Floats, Floats], gradients: tuple[Floats, Floats], threads: int
) -> None:
    """Add a step, given as (after, before), if its curvature s·y is positive."""
    row = min(set(range(HISTORY + 1)).difference(state.order))
    used = max([row, *state.order]) + 1

    def subtract(part: slice) -> None:
        for rows, (after, before) in ((state.s, weights), (state.y, gradients)):
            np.subtract(after[part], before[part], out=rows[row, part])

    map_slices(subtract, len(weights[0]), threads)
    state.sy[:used, row] = _products(state.s[:used], state.y[row], threads)
    if state.sy[row, row] > 1e-30:
        state.order = [*state.order, row][-HISTORY:]


def _products(rows: Any, vector: Any, threads: int) -> Any:
    """Return rows @ vector, summed in blocks: NumPy drops the GIL only for a long result."""
    if len(vector) <= _LONG:
        return rows @ vector
    end = len(vector) // _BLOCK * _BLOCK
    blocks = rows[:, :end].reshape(len(rows), -1, _BLOCK)
    segments = vector[:end].reshape(-1, _BLOCK)
    sums = np.empty(blocks.shape[:2], np.float32)

    def work(part: slice) -> None:
        x = slice((part.start or 0) // _BLOCK, (part.stop or end) // _BLOCK)
        np.vecdot(blocks[:, x], segments[x], out=sums[:, x])

    map_slices(work, end, threads)
    return sums.sum(axis=1) + rows[:, end:] @ vector[end:]


def newton_step(state: State, gradient: Floats, inverse: LinearMap, threads: int) -> Floats:
    """Multiply by minus the inverse Hessian; H₀ is `inverse`, scaled to suit the latest step."""
    order, size = state.order, len(gradient)
    if not order:
        return np.asarray(-inverse(gradient.astype(np.float32)), np.float64)
    s, y = state.s[: max(order) + 1], state.y[: max(order) + 1]
    sy = state.sy.take(order, 0).take(order, 1)  # R is its upper triangle
    vector, direction = np.empty(size, np.float32), np.empty(size)
    coefficients = np.zeros(len(s), np.float32)

    def reduce(part: slice) -> None:
        vector[part] -= coefficients @ y[:, part]

    def finish(part: slice) -> None:
        direction[part] = coefficients @ s[:, part] - scale * scaled[part]

    map_slices(lambda part: np.copyto(vector[part], gradient[part]), size, threads)
    coefficients[order] = alphas = dtrsv(sy, _products(s, vector, threads)[order])
    map_slices(reduce, size, threads)
    latest = y[order[-1]]
    scaled, scaled_latest = thread_map(inverse, [vector, latest], threads if size > _LONG else 1)
    scale = np.float32(sy[-1, -1] / max(latest @ scaled_latest, 1e-30))
    products = scale * _products(y, scaled, threads)
    coefficients[order] = dtrsv(sy, products[order] - sy.diagonal() * alphas, trans=1)
    map_slices(finish, size, threads)
    return direction
