"""The linear system that the paper's learners share, on uniform moments."""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import linalg
from scipy.sparse.linalg import aslinearoperator

from pymagic.core.errors import InputError
from pymagic.core.space import Floats, Rows, Space, dense_covariance
from pymagic.learn import Fit, likelihood, require_linear
from pymagic.learn._sampling import SampledMoments
from pymagic.optim import conjugate_gradients
from pymagic.optim.preconditioners import LinearMap, block_inverse, hessian, subsample
from pymagic.optim.progress import Report, State

RIDGES = 10.0 ** np.arange(-3, 2.1, 0.5)
"""The ridges to try, as multiples of the matrix's mean diagonal."""
LOSS_EXAMPLES = 1000

type Factor = Floats | float


class Solution(NamedTuple):
    fit: Fit
    multiply: LinearMap
    inverse: LinearMap
    """The matrix that was solved, with its ridge, and its inverse, which may be approximate."""


def training_loss(space: Space, theta: Floats) -> float:
    """Return the summed loss of the best outputs, on a subsample of a large batch."""
    part = subsample(space, LOSS_EXAMPLES)
    return float(part.sample_weight @ part.best(theta).loss)


def complete(space: Space) -> bool:
    """Whether all the outputs that agree with a reference have the same features."""
    probe = np.random.default_rng(0).normal(size=space.dimension)
    return np.allclose(space.features(probe) @ probe, space.features(-probe) @ probe)


class MomentSystem:
    """Solves (Σ cᵢ Cᵢ + Σ oᵢ bᵢbᵢᵀ + ridge) θ = Σ rᵢ bᵢ.

    Cᵢ is the covariance of φ over all outputs of example i, and bᵢ is φ of its reference less
    the mean; with `samples`, both are estimated from that many outputs. Rankings do not depend on
    the scale of θ, so the ridge penalises the distance from θ to the nearest multiple of the
    prior; with a zero prior it is the paper's λI.

    Uniform moments are far from those near a good output, so the ridge matters even with many
    examples. Unless it is given, a dense system takes the one with the least training loss.

    `space` keeps only the examples whose output is at least partly known.
    """

    def __init__(
        self,
        method: str,
        space: Space,
        report: Report,
        l2: float | None,
        iterations: int,
        tolerance: float,
        samples: int | None = None,
        seed: int = 0,
    ) -> None:
        require_linear(space, method)
        if not len(known := np.flatnonzero(space.sizes() > 0)):
            raise InputError(f"{method} needs references, and nothing is known of any output")
        space = space if len(known) == len(space) else space.take(known)
        self.space, self.report, self.l2 = space, report, l2
        self.stopping = iterations, tolerance
        self.uniform = np.zeros(space.dimension)
        self.sampled = None if samples is None else SampledMoments(space, samples, seed)
        self.settings = {} if samples is None else {"samples": samples, "seed": seed}
        mean = aslinearoperator((self.sampled or space.expect(self.uniform)).mean)
        # A partial reference stands for its best completion. Under a zero prior all of those tie.
        tied = not (space.prior.any() or complete(space))
        self.completion_weights = likelihood.learn(space, report).weights if tied else space.prior
        self.margins: Rows = aslinearoperator(space.features(self.completion_weights)) - mean
        # The ridge is λ (I − u uᵀ), with u along the prior and just short of unit length.
        self.u = space.prior * np.sqrt(0.999 / (space.prior @ space.prior or 1.0))

    def variances(self, theta: Floats) -> Floats:
        """Return θᵀCᵢθ for each example."""
        if self.sampled:
            return self.sampled.variances(theta)
        return np.asarray(self.space.covariance_times(self.uniform, theta).covariance @ theta)

    def solve(self, c: Factor, o: Factor, r: Factor, shift: Floats | float = 0.0) -> Solution:
        """Solve with c, o and r times the sample weights, and `shift` added on the right."""
        sample_weight = self.space.sample_weight
        solver = self._directly if self.space.defaults.full_covariance else self._iteratively
        target = self.margins.T @ (r * sample_weight) + shift
        return solver(c * sample_weight, o * sample_weight, target)

    def _directly(self, c: Floats, o: Floats, target: Floats) -> Solution:
        space, identity = self.space, np.eye(self.space.dimension)
        matrix = np.zeros_like(identity)
        if o.any():
            margins = self.margins @ identity
            matrix = margins.T * o @ margins
        if self.sampled:
            matrix += [self.sampled.multiply(unit, c) for unit in identity]
        else:
            parts = np.array_split(np.arange(len(space)), -(-len(space) // 256))
            state = State(matrix=matrix)
            for part in map(parts.__getitem__, self.report.steps(state, len(parts))):
                state.matrix += dense_covariance(space.take(part), self.uniform, c[part])
                self.report(f"moments of {part[-1] + 1:,} of {len(space):,} examples")
            matrix = state.matrix

        def solution(ridge: float) -> Solution:
            whole = matrix + ridge * (identity - np.outer(self.u, self.u))
            inverse, settings = linalg.pinvh(whole), {"l2": float(ridge), **self.settings}
            return Solution(Fit(inverse @ target, True, 1, settings), whole.dot, inverse.dot)

        if self.l2 is not None:
            return solution(self.l2)
        candidates = map(solution, RIDGES[::-1] * np.trace(matrix) / space.dimension)
        return min(candidates, key=lambda x: training_loss(space, x.fit.weights))

    def _iteratively(self, c: Floats, o: Floats, target: Floats) -> Solution:
        space, margins = self.space, self.margins
        ridge = np.maximum(space.defaults.ridge if self.l2 is None else self.l2, 1e-9)
        u = ridge * space.prior  # as `self.u`, for a ridge that varies by weight
        u *= np.sqrt(0.999 / (u @ space.prior or 1.0))

        def multiply(vector: Floats) -> Floats:
            if self.sampled:
                result = self.sampled.multiply(vector, c)
            else:
                result = space.covariance_times(self.uniform, vector).covariance.T @ c
            if o.any():
                result = result + margins.T @ (o * (margins @ vector))
            return np.asarray(result + ridge * vector - u * (u @ vector))

        if space.defaults.block_size:
            inverse = block_inverse(space, self.uniform, ridge)
        else:
            inverse = partial(np.multiply, 1 / hessian(space, self.uniform, ridge))
        found = conjugate_gradients.solve(multiply, inverse, target, self.report, *self.stopping)
        return Solution(Fit(*found, {"l2": float(ridge.min()), **self.settings}), multiply, inverse)
