"""The paper's constrained Z-score: the highest Z-score at which no output beats a reference.

It minimises θᵀ(ΣCᵢ + λI)θ at a fixed θ·Σbᵢ, with a slack variable for each example. Both terms
are relative to the plain Z-score solution, so `cost` does not depend on the data's scale.
Unless it is given, the cost rises for as long as the training loss falls.
"""

from pymagic.core.space import Space
from pymagic.learn import Fit, Report
from pymagic.learn._moments import MomentSystem, training_loss
from pymagic.optim.cutting_planes import CuttingPlanes

DECODER = "best"

COSTS = (1.0, 10.0, 100.0, 1000.0)
_MAX_BASIS_ENTRIES = 60_000_000


def learn(
    space: Space,
    report: Report,
    *,
    l2: float | None = None,
    cost: float | None = None,
    iterations: int = 100,
    tolerance: float = 0.02,
) -> Fit:
    system = MomentSystem("constrained", space, report, l2, 1000, 1e-3)
    space, (plain, multiply, inverse) = system.space, system.solve(1, 0, 1)
    total = system.margins.T @ space.sample_weight
    scale = float(total @ plain.weights)
    if not scale > 0:  # no output differs from its reference
        return Fit(plain.weights, True, 0, plain.settings)
    # In these units the plain solution, divided by `scale`, has θᵀAθ = θ·total = 1.
    matrix = (lambda v: scale * multiply(v)), inverse
    solver = CuttingPlanes(space, *matrix, 0 * total, 0.0, system.completion_weights, total)
    solver.extend(plain.weights)
    fits: list[tuple[float, Fit]] = []
    for candidate in COSTS if cost is None else (cost,):
        rounds = max((_MAX_BASIS_ENTRIES // space.dimension - len(solver.state.basis)) // 2, 1)
        theta, converged = solver.minimize(candidate, report, min(iterations, rounds), tolerance)
        loss = training_loss(space, scale * theta)
        if fits and not (converged and loss <= fits[-1][0]):
            break
        settings = {**plain.settings, "cost": candidate, "constraints": solver.state.added}
        fits.append((loss, Fit(scale * theta, converged, solver.state.rounds, settings)))
        if not loss:
            break
    return fits[-1][1]
