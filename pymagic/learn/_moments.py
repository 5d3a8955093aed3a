"""The linear system that the paper's learners share, on uniform moments."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import linalg
from scipy.sparse.linalg import aslinearoperator

from pymagic.core.space import Floats, Rows, Space, SupportsVariances, dense_covariance
from pymagic.learn import Report, State
from pymagic.learn._descent import thinned
from pymagic.learn._draws import Draws
from pymagic.learn._references import completing
from pymagic.learn._scaling import scaling

RIDGES = 10.0 ** np.arange(-3, 2.1, 0.5)
"""The ridges to try, as multiples of the matrix's mean diagonal."""
JUDGING_EXAMPLES = 1000

type Linear = Callable[[Floats], Floats]


class Solution(NamedTuple):
    weights: Floats
    converged: bool
    steps: int
    settings: dict[str, float]
    multiply: Linear
    """Applies the matrix that was solved, with its ridge."""
    divide: Linear
    """Applies its inverse, perhaps roughly."""


def training_loss(space: Space, theta: Floats) -> float:
    """Return the summed loss of the best outputs, on a part of a large batch."""
    judges = thinned(space, JUDGING_EXAMPLES)
    return float(judges.sample_weight @ judges.best(theta).loss)


class MomentSystem:
    """Solves (Σ cᵢ Cᵢ + Σ oᵢ bᵢbᵢᵀ + ridge) θ = Σ rᵢ bᵢ.

    Cᵢ is the covariance of φ over all outputs of example i, and bᵢ is φ of its reference less
    the mean; with `samples`, both are estimated from that many outputs. Rankings do not depend on
    the scale of θ, so the ridge penalises the distance from θ to the nearest multiple of the
    prior; with a zero prior it is the paper's λI.

    Uniform moments are far from those near a good output, so the ridge matters even with many
    examples. Unless it is given, a dense system takes the one with the least training loss.
    """

    def __init__(
        self,
        space: Space,
        report: Report,
        l2: float | None,
        iterations: int,
        tolerance: float,
        samples: int | None = None,
        seed: int = 0,
    ) -> None:
        self.space, self.report, self.l2 = space, report, l2
        self.iterations, self.tolerance = iterations, tolerance
        self.uniform = np.zeros(space.dimension)
        self.draws = None if samples is None else Draws(space, samples, seed)
        self.settings = {} if samples is None else {"samples": samples, "seed": seed}
        mean = self.draws.mean if self.draws else aslinearoperator(space.expect(self.uniform).mean)
        self.completing = completing(space, report)
        self.margins: Rows = aslinearoperator(space.features(self.completing)) - mean
        # The ridge is λ (I − free freeᵀ). It stops just short of singular.
        self.free = space.prior * np.sqrt(0.999 / (space.prior @ space.prior or 1.0))

    def variances(self, theta: Floats) -> Floats:
        """Return θᵀCᵢθ for each example."""
        if self.draws:
            return self.draws.variances(theta)
        return np.asarray(self.space.covariance_times(self.uniform, theta).covariance @ theta)

    def solve(
        self, spread: Floats, outer: Floats, right: Floats, shift: Floats | float = 0.0
    ) -> Solution:
        """Solve for the coefficients c, o and r, each multiplied by the example's sample_weight.

        `shift` is added to the right-hand side.
        """
        sample_weight = self.space.sample_weight
        solver = self._directly if self.space.defaults.full_covariance else self._iteratively
        target = self.margins.T @ (right * sample_weight) + shift
        return solver(spread * sample_weight, outer * sample_weight, target)

    def _spread(self, vector: Floats, scale: Floats) -> Floats:
        if self.draws:
            return self.draws.multiply(vector, scale)
        return np.asarray(self.space.covariance_times(self.uniform, vector).covariance.T @ scale)

    def _directly(self, spread: Floats, outer: Floats, target: Floats) -> Solution:
        space, identity = self.space, np.eye(self.space.dimension)
        matrix = np.zeros_like(identity)
        if outer.any():
            margins = self.margins @ identity
            matrix = margins.T * outer @ margins
        if self.draws:
            matrix += [self.draws.multiply(unit, spread) for unit in identity]
        else:
            parts = np.array_split(np.arange(len(space)), -(-len(space) // 256))
            state = State(matrix=matrix)
            for part in map(parts.__getitem__, self.report.steps(state, len(parts))):
                state.matrix += dense_covariance(space.take(part), self.uniform, spread[part])
                self.report(f"moments of {part[-1] + 1:,} of {len(space):,} examples")
            matrix = state.matrix

        def solution(ridge: float) -> Solution:
            whole = matrix + ridge * (identity - np.outer(self.free, self.free))
            inverse, settings = linalg.pinvh(whole), {"l2": float(ridge), **self.settings}
            return Solution(inverse @ target, True, 1, settings, whole.dot, inverse.dot)

        if self.l2 is not None:
            return solution(self.l2)
        candidates = map(solution, RIDGES[::-1] * np.trace(matrix) / space.dimension)
        return min(candidates, key=lambda x: training_loss(space, x.weights))

    def _iteratively(self, spread: Floats, outer: Floats, target: Floats) -> Solution:
        space, margins = self.space, self.margins
        ridge = np.maximum(space.defaults.ridge if self.l2 is None else self.l2, 1e-9)
        slack = ridge * space.prior  # as `free`, for a ridge that varies by weight
        slack *= np.sqrt(0.999 / (slack @ space.prior or 1.0))

        def multiply(vector: Floats) -> Floats:
            result = self._spread(vector, spread)
            if outer.any():
                result = result + margins.T @ (outer * (margins @ vector))
            return np.asarray(result + ridge * vector - slack * (slack @ vector))

        if space.defaults.block_size:
            inverse = scaling(space, self.uniform, ridge)
        else:
            variances = (
                space.variances(self.uniform) if isinstance(space, SupportsVariances) else None
            )
            inverse = partial(np.multiply, 1.0 if variances is None else 1 / (variances + ridge))
        settings = {"l2": float(ridge.min()), **self.settings}
        found = self._conjugate_gradients(multiply, inverse, target)
        return Solution(found.theta, found.done, found.steps, settings, multiply, inverse)

    def _conjugate_gradients(self, multiply: Linear, divide: Linear, target: Floats) -> State:
        """SciPy's has no state that a checkpoint could keep."""
        state = State(theta=np.zeros(len(target)), rest=target, direction=0.0, size=np.inf)
        if not target.any():
            return State(theta=state.theta, done=True, steps=0)
        enough = self.tolerance * np.linalg.norm(target)
        for _ in self.report.steps(state, self.iterations):
            scaled = divide(state.rest).astype(np.float64)
            size = state.rest @ scaled
            state.direction, state.size = state.direction * (size / state.size) + scaled, size
            image = multiply(state.direction)
            length = size / (state.direction @ image)
            state.theta += length * state.direction
            state.rest = state.rest - length * image
            state.done = bool(np.linalg.norm(state.rest) <= enough)
            self.report("conjugate gradients")
        return state
