"""Cutting planes for the structured SVM: add the most violated constraints, and solve again.

The examples are divided into blocks, and a block's violated constraints are added as their sum.
That has the same optimum as a slack for each example, and bounds the size of the programme.
"""

import numpy as np
from scipy import sparse
lazy import clarabel

from pymagic.core.errors import InputError
from pymagic.core.space import Floats, Space
from pymagic.optim.preconditioners import LinearMap
from pymagic.optim.progress import Report, State

MAX_FULL_BASIS = 300
"""With no more weights than this, the programme is solved over all of them."""
_BLOCKS, _SUBSPACE_BLOCKS = 32, 4
_MAX_INACTIVE_ROUNDS = 6
"""A constraint that has not been tight for this many rounds is dropped."""


class CuttingPlanes:
    """Minimises ½ δᵀAδ + cost · Σ sample_weightᵢ ξᵢ over θ = centre + δ, where for every output y

        θ·φ(referenceᵢ) − θ·φ(y) ≥ margin · loss(y) − ξᵢ,

    and, if `level` is given, δ·level ≥ 1. `multiply` applies A. With many weights δ is sought in
    a subspace. Each round extends it by `inverse`, a rough inverse of A, applied to the violated
    constraints and to the residual. Partial references are completed under `completion_weights`.
    """

    def __init__(
        self,
        space: Space,
        multiply: LinearMap,
        inverse: LinearMap,
        centre: Floats,
        margin: float,
        completion_weights: Floats,
        level: Floats | None = None,
    ) -> None:
        self.multiply, self.inverse, self.centre = multiply, inverse, centre
        self.margin, self.level, self.full_basis = margin, level, space.dimension <= MAX_FULL_BASIS
        count = min(len(space), _BLOCKS if self.full_basis else _SUBSPACE_BLOCKS)
        self.blocks = [space.take(np.arange(k, len(space), count)) for k in range(count)]
        self.reference = [x.features(completion_weights).T @ x.sample_weight for x in self.blocks]
        self.state = state = State(added=0, rounds=0, basis=[])
        # A row for each constraint: its normal, also in the basis, and its block, bound and age.
        state.normals = sparse.csr_array((0, space.dimension))
        state.projected, state.constraints = np.zeros((0, 0)), np.zeros((0, 3))
        if self.full_basis:
            values, vectors = np.linalg.eigh([multiply(unit) for unit in np.eye(space.dimension)])
            kept = values > 1e-12 * values.max()
            state.basis = list((vectors[:, kept] / np.sqrt(values[kept])).T)
            state.projected = np.zeros((0, len(state.basis)))

    def extend(self, vector: Floats) -> bool:
        """Add a direction to the basis, which stays orthonormal under A, if it is new."""
        if self.full_basis:
            return False
        state, vector = self.state, vector.astype(np.float64)
        image = self.multiply(vector)
        whole = float(vector @ image)
        for member in state.basis:
            vector -= (member @ image) * member
        if (rest := float(vector @ image)) <= 1e-6 * whole:
            return False
        state.basis.append(vector / np.sqrt(rest))
        state.projected = np.c_[state.projected, state.normals @ state.basis[-1]]
        return True

    def minimize(
        self, cost: float, report: Report, iterations: int, tolerance: float
    ) -> tuple[Floats, bool]:
        """Return the best θ found, and whether it is within `tolerance` of the minimum.

        The constraints stay, so a second call with another cost starts from them.
        """
        state = self.state
        state.best, state.lowest = self.centre, np.inf
        for _ in report.steps(state, iterations):
            z, slacks, dual_sum = self._solve(cost)
            theta = self.centre + sum(x * member for x, member in zip(z, state.basis, strict=True))
            lower_bound = float(z @ z / 2 + cost * slacks.sum())
            residual = None if self.full_basis else dual_sum - self.multiply(theta - self.centre)
            if residual is not None and self.extend(self.inverse(residual)):
                lower_bound -= float(dual_sum @ state.basis[-1]) ** 2 / 2
            value = float(z @ z) / 2 + cost * self._separate(theta, slacks)
            if value < state.lowest:
                state.best, state.lowest = theta, value
            state.rounds += 1
            report(f"{state.added:,} constraints, objective {state.lowest:.6g}")
            state.done = bool(state.lowest - lower_bound <= tolerance * state.lowest)
        return state.best, state.done

    def _separate(self, theta: Floats, slacks: Floats) -> float:
        """Add the constraints that θ violates by more than their slack; return the slack needed."""
        state, needed, normals, constraints = self.state, 0.0, [], []
        for number, (block, reference) in enumerate(zip(self.blocks, self.reference, strict=True)):
            violators = block.best(theta, self.margin)
            normal = reference - violators.features.T @ block.sample_weight
            bound = self.margin * (block.sample_weight @ violators.loss)
            violation = bound - normal @ theta
            needed += max(violation, 0)
            if violation > slacks[number] + 1e-9 * (np.abs(normal) @ np.abs(theta)):
                normals.append(normal)
                constraints.append((number, bound - normal @ self.centre, 0))
        if normals:
            self.extend(self.inverse(np.sum(normals, axis=0)))
            new = sparse.csr_array(np.array(normals))
            projected = np.array([new @ member for member in state.basis]).reshape(-1, len(normals))
            state.normals = sparse.vstack([state.normals, new], format="csr")
            state.projected = np.r_[state.projected, projected.T]
            state.constraints = np.r_[state.constraints, constraints]
            state.added += len(constraints)
        return needed

    def _solve(self, cost: float) -> tuple[Floats, Floats, Floats]:
        """Solve the programme so far for δ in the basis, and for the slack of each block.

        Also return the normals times their multipliers, which sum to Aδ at the true optimum.
        """
        state = self.state
        size, count = len(state.basis), len(self.blocks)
        blocks, bounds, ages = state.constraints.T
        rows = np.c_[state.projected, np.eye(count)[blocks.astype(int)]]
        rows, limits = np.r_[rows, np.eye(count, size + count, size)], np.r_[bounds, [0] * count]
        if self.level is not None:
            level = [member @ self.level for member in state.basis]
            rows, limits = np.r_[rows, [np.r_[level, [0] * count]]], np.r_[limits, 1]
        settings = clarabel.DefaultSettings()
        settings.verbose, settings.max_threads = False, 1
        solution = clarabel.DefaultSolver(
            sparse.csc_matrix(sparse.diags(np.r_[np.ones(size), np.zeros(count)])),
            np.r_[np.zeros(size), np.full(count, cost)],
            sparse.csc_matrix(-rows),
            -limits,
            [clarabel.NonnegativeConeT(len(limits))],
            settings,
        ).solve()
        if str(solution.status) not in ("Solved", "AlmostSolved"):
            raise InputError(
                f"Clarabel could not solve the quadratic programme ({solution.status}); "
                "lower `cost` or raise `l2`"
            )
        multipliers = np.array(solution.z[: len(ages)])
        dual_sum = state.normals.T @ multipliers
        if self.level is not None:
            dual_sum += solution.z[-1] * self.level
        ages[:] = np.where(multipliers > 1e-6 * cost, 0, ages + 1)
        kept = np.flatnonzero(ages < _MAX_INACTIVE_ROUNDS)
        state.normals, state.projected = state.normals[kept], state.projected[kept]
        state.constraints = state.constraints[kept]
        return np.array(solution.x[:size]), np.maximum(solution.x[size:], 0), dual_sum
