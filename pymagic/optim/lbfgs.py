"""SciPy's L-BFGS, preconditioned by an estimate of the Hessian."""

import numpy as np
from scipy import linalg, optimize

from pymagic.core.space import Floats, Objective
from pymagic.optim.progress import Report


def minimize(
    objective: Objective,
    start: Floats,
    hessian: Floats,
    report: Report,
    limit: int,
    tolerance: float,
) -> tuple[Floats, bool, int]:
    """Return θ, whether the relative gain fell below `tolerance` in `limit` steps, and the steps.

    With `hessian` ≈ RᵀR, a matrix or a diagonal, the search runs on z = R (θ − start), scaled so
    that its first trial, of length 1, is the Newton step.
    """
    root = linalg.cholesky(hessian) if hessian.ndim == 2 else np.sqrt(hessian)

    def solve(vector: Floats, transposed: bool = False) -> Floats:
        if root.ndim == 1:
            return np.asarray(vector / root)
        return np.asarray(linalg.solve_triangular(root, vector, trans=int(transposed)))

    objective = report.replaying(objective)
    first = objective(start)
    length = float(np.linalg.norm(solve(first[1], transposed=True)))
    if not length:
        return start, True, 0
    if hessian.ndim == 1:  # a diagonal says little about the length of a good step
        length = min(length, float(np.sqrt(hessian.mean())))

    def transformed(z: Floats) -> tuple[float, Floats]:
        value, gradient = objective(start + length * solve(z)) if z.any() else first
        return value, length * solve(gradient, transposed=True)

    def step_done(intermediate_result: optimize.OptimizeResult) -> None:
        report(f"objective {intermediate_result.fun:.6g}")

    result = optimize.minimize(
        transformed,
        np.zeros(len(start)),
        jac=True,
        method="L-BFGS-B",
        callback=step_done,
        options={"maxiter": limit, "ftol": tolerance, "gtol": 0, "maxls": 12},
    )
    # A line search also fails at the minimum, where rounding hides what a Newton step would gain.
    newton_gain = float(result.jac @ result.jac) / length**2 / 2
    at_minimum = result.status == 2 and newton_gain <= max(tolerance, 1e-4) * max(result.fun, 1)
    return start + length * solve(result.x), bool(result.success or at_minimum), int(result.nit)
