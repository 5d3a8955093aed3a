"""The linear system that the paper's learners share, on uniform moments."""

from typing import NamedTuple

import numpy as np
from scipy import linalg
from scipy.sparse.linalg import LinearOperator, aslinearoperator, cg

from pymagic.learn import Report
from pymagic.space import Floats, Rows, Space


class Solution(NamedTuple):
    weights: Floats
    converged: bool
    steps: int


class MomentSystem:
    """Solves (Σ cᵢ Cᵢ + Σ oᵢ bᵢbᵢᵀ + ridge) θ = Σ rᵢ bᵢ.

    Cᵢ is the covariance of φ over all outputs of example i, and bᵢ is φ of its reference less
    the mean. Rankings do not depend on the scale of θ, so the ridge penalises the distance from
    θ to the nearest multiple of the prior; with a zero prior it is the paper's λI.
    """

    def __init__(
        self, space: Space, report: Report, l2: float, iterations: int, tolerance: float
    ) -> None:
        self.space, self.report = space, report
        self.iterations, self.tolerance = iterations, tolerance
        self.uniform = np.zeros(space.dimension)
        mean = aslinearoperator(space.expect(self.uniform).mean)
        self.margins: Rows = aslinearoperator(space.features(space.prior)) - mean
        self.ridge = max(l2, 1e-9) * space.tuning.stiffness * np.ones(space.dimension)
        # The multiples of the prior are freed by taking `slack slackᵀ` from the ridge.
        self.slack = self.ridge * space.prior
        if space.prior.any():
            self.slack *= np.sqrt(0.999 / (self.slack @ space.prior))

    def variances(self, theta: Floats) -> Floats:
        """Return θᵀCᵢθ for each example."""
        return np.asarray(self.space.product(self.uniform, theta).covariance @ theta)

    def solve(self, spread: Floats, outer: Floats, right: Floats) -> Solution:
        """Solve for the coefficients c, o and r, each multiplied by the example's importance."""
        space, margins = self.space, self.margins
        spread, outer = spread * space.importance, outer * space.importance
        target = margins.T @ (right * space.importance)

        def others(vector: Floats) -> Floats:
            result = self.ridge * vector - self.slack * (self.slack @ vector)
            return np.asarray(
                result + margins.T @ (outer * (margins @ vector)) if outer.any() else result
            )

        if space.tuning.dense:
            matrix = np.array([others(unit) for unit in np.eye(space.dimension)])
            for part in np.array_split(np.arange(len(space)), -(-len(space) // 256)):
                matrix += space.take(part).covariance(self.uniform, spread[part])
                self.report(f"moments of {part[-1] + 1:,} of {len(space):,} examples")
            return Solution(linalg.lstsq(matrix, target)[0], True, 1)

        def multiply(vector: Floats) -> Floats:
            covariance = space.product(self.uniform, vector).covariance
            return np.asarray(covariance.T @ spread + others(vector))

        steps = 0

        def step_done(_: Floats) -> None:
            nonlocal steps
            steps += 1
            self.report("conjugate gradients")

        shape = (space.dimension, space.dimension)
        variances = space.variances(self.uniform)
        diagonal = 1.0 if variances is None else variances + self.ridge
        theta, status = cg(
            LinearOperator(shape, multiply, dtype=np.float64),
            target,
            M=LinearOperator(shape, lambda vector: vector / diagonal, dtype=np.float64),
            rtol=self.tolerance,
            maxiter=self.iterations,
            callback=step_done,
        )
        return Solution(theta, status == 0, steps)
