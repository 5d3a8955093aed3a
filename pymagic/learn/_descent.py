"""Minimise a smooth objective by L-BFGS, in coordinates that even out its curvature."""

from typing import NamedTuple

import numpy as np
from scipy import linalg, optimize

from pymagic.core.space import Floats, Objective, Space, SupportsVariances, dense_covariance
from pymagic.learn import Report

CURVATURE_EXAMPLES = 96


class Minimum(NamedTuple):
    weights: Floats
    converged: bool
    steps: int


def thinned(space: Space, count: int) -> Space:
    """Return at most `count` evenly spaced examples, which stand for the whole batch."""
    if len(space) <= count:
        return space
    part = space.take(np.linspace(0, len(space) - 1, count).astype(np.intp))
    part.sample_weight = part.sample_weight * (space.sample_weight.sum() / part.sample_weight.sum())
    return part


def curvature(space: Space, theta: Floats, ridge: Floats | float) -> Floats:
    """Estimate Σ sample_weight · Cov[φ] + ridge: a matrix if that is cheap, else its diagonal."""
    diagonal = ridge * np.ones(space.dimension)
    if space.defaults.full_covariance:
        part = thinned(space, CURVATURE_EXAMPLES)
        matrix = dense_covariance(part, theta, part.sample_weight)
        # A rare feature may be missing from the part, and a covariance is singular anyway.
        floor = 1e-4 * np.median(np.diag(matrix)) + 1e-8 * np.trace(matrix) + 1e-12
        return np.asarray(matrix + np.diag(diagonal + floor))
    variances = space.variances(theta) if isinstance(space, SupportsVariances) else None
    return (
        np.ones(space.dimension) if variances is None else np.asarray(variances + diagonal + 1e-12)
    )


def minimize(
    objective: Objective,
    start: Floats,
    hessian: Floats,
    report: Report,
    *,
    iterations: int,
    tolerance: float,
) -> Minimum:
    """Descend until a step improves the objective by less than `tolerance` of its value.

    With `hessian` ≈ RᵀR, a matrix or a diagonal, the search runs on z = R (θ − start), scaled so
    that its first trial, of length 1, is the Newton step.
    """
    root = linalg.cholesky(hessian) if hessian.ndim == 2 else np.sqrt(hessian)

    def divide(vector: Floats, transposed: bool = False) -> Floats:
        if root.ndim == 1:
            return np.asarray(vector / root)
        return np.asarray(linalg.solve_triangular(root, vector, trans=int(transposed)))

    objective = report.replaying(objective)
    first = objective(start)
    length = float(np.linalg.norm(divide(first[1], transposed=True)))
    if not length:
        return Minimum(start, True, 0)
    if hessian.ndim == 1:  # a diagonal says little about the length of a good step
        length = min(length, float(np.sqrt(hessian.mean())))

    def transformed(z: Floats) -> tuple[float, Floats]:
        value, gradient = objective(start + length * divide(z)) if z.any() else first
        return value, length * divide(gradient, transposed=True)

    def step_done(intermediate_result: optimize.OptimizeResult) -> None:
        report(f"objective {intermediate_result.fun:.6g}")

    result = optimize.minimize(
        transformed,
        np.zeros(len(start)),
        jac=True,
        method="L-BFGS-B",
        callback=step_done,
        options={"maxiter": iterations, "ftol": tolerance, "gtol": 0, "maxls": 12},
    )
    # A line search also fails at the minimum, where rounding hides what a Newton step would gain.
    promised = float(result.jac @ result.jac) / length**2 / 2
    stalled_near = result.status == 2 and promised <= max(tolerance, 1e-4) * max(result.fun, 1)
    return Minimum(
        start + length * divide(result.x), bool(result.success or stalled_near), int(result.nit)
    )
