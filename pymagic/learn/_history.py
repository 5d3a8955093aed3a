"""The latest steps of L-BFGS, in single precision, and the direction that they imply.

With moves sᵢ and changes of the gradient yᵢ, the two loops of L-BFGS are the triangular systems

    R α = S g        r = H₀ (g − Yᵀ α)        Rᵀ γ = D α − Y r        direction = −(r + Sᵀ γ)

where R holds sᵢ·yⱼ for i no later than j, and D is its diagonal. That leaves four products with
a tall matrix, which threads share.
"""

from typing import Any

import numpy as np
from scipy.linalg.blas import dtrsv

from pymagic.core.parallel import map_slices, thread_map
from pymagic.core.space import Floats
from pymagic.learn import State
from pymagic.learn._scaling import Scaling

HISTORY = 10
_LONG = 100_000  # weights, from which a second thread pays
_BLOCK = 512


def start_history(state: State, size: int) -> None:
    """`order` lists the rows in use, the oldest first. One row is always spare."""
    state.moved, state.changed = np.zeros((2, HISTORY + 1, size), np.float32)
    state.crossed, state.order = np.zeros((HISTORY + 1,) * 2), []


def remember(
    state: State, weights: tuple[Floats, Floats], gradients: tuple[Floats, Floats], threads: int
) -> None:
    """Add a step, given as (after, before), if the objective curves upward along it."""
    row = min(set(range(HISTORY + 1)).difference(state.order))
    used = max([row, *state.order]) + 1

    def subtract(part: slice) -> None:
        for rows, (after, before) in ((state.moved, weights), (state.changed, gradients)):
            np.subtract(after[part], before[part], out=rows[row, part])

    map_slices(subtract, len(weights[0]), threads)
    state.crossed[:used, row] = _products(state.moved[:used], state.changed[row], threads)
    if state.crossed[row, row] > 1e-30:
        state.order = [*state.order, row][-HISTORY:]


def _products(rows: Any, vector: Any, threads: int) -> Any:
    """Return rows @ vector, summed in blocks: NumPy drops the GIL only for a long result."""
    if len(vector) <= _LONG:
        return rows @ vector
    end = len(vector) // _BLOCK * _BLOCK
    blocks, pieces = rows[:, :end].reshape(len(rows), -1, _BLOCK), vector[:end].reshape(-1, _BLOCK)
    sums = np.empty(blocks.shape[:2], np.float32)

    def work(part: slice) -> None:
        x = slice((part.start or 0) // _BLOCK, (part.stop or end) // _BLOCK)
        np.vecdot(blocks[:, x], pieces[x], out=sums[:, x])

    map_slices(work, end, threads)
    return sums.sum(axis=1) + rows[:, end:] @ vector[end:]


def newton_step(state: State, slope: Floats, inverse: Scaling, threads: int) -> Floats:
    """Multiply by minus the inverse Hessian; H₀ is `inverse`, scaled to suit the latest step."""
    order, size = state.order, len(slope)
    if not order:
        return np.asarray(-inverse(slope.astype(np.float32)), np.float64)
    moved, changed = state.moved[: max(order) + 1], state.changed[: max(order) + 1]
    crossed = state.crossed.take(order, 0).take(order, 1)  # R is its upper triangle
    vector, direction = np.empty(size, np.float32), np.empty(size)
    shares = np.zeros(len(moved), np.float32)

    def reduce(part: slice) -> None:
        vector[part] -= shares @ changed[:, part]

    def finish(part: slice) -> None:
        direction[part] = shares @ moved[:, part] - stretch * scaled[part]

    map_slices(lambda part: np.copyto(vector[part], slope[part]), size, threads)
    shares[order] = alphas = dtrsv(crossed, _products(moved, vector, threads)[order])
    map_slices(reduce, size, threads)
    latest = changed[order[-1]]
    scaled, scaled_latest = thread_map(inverse, [vector, latest], threads if size > _LONG else 1)
    stretch = np.float32(crossed[-1, -1] / max(latest @ scaled_latest, 1e-30))
    products = stretch * _products(changed, scaled, threads)
    shares[order] = dtrsv(crossed, products[order] - crossed.diagonal() * alphas, trans=1)
    map_slices(finish, size, threads)
    return direction
