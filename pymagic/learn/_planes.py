"""Cutting planes: ask each reference to beat its rivals, and add the rivals as they win.

The examples are dealt into blocks, and a block's violated constraints are added as one, their sum.
That has the same optimum as a slack for each example, and bounds the size of the programme.
"""

import numpy as np
from scipy import sparse
lazy import clarabel

from pymagic.core.space import Floats, Space
from pymagic.learn import Report, State
from pymagic.learn._moments import Linear

SMALL = 300
"""With no more weights than this, the programme is solved over all of them."""
_BLOCKS, _WIDE_BLOCKS = 32, 4
_IDLE_ROUNDS = 6
"""A constraint that has not been tight for this many rounds is dropped."""


class Planes:
    """Minimises ½ δᵀAδ + cost · Σ sample_weightᵢ ξᵢ over θ = centre + δ, where for every output y

        θ·φ(referenceᵢ) − θ·φ(y) ≥ margin · loss(y) − ξᵢ,

    and, if `level` is given, δ·level ≥ 1. `multiply` applies A. With many weights δ is sought in
    a subspace, which grows each round by `divide`, a rough inverse of A, of the violations
    and of what the solution so far leaves unbalanced. Partial references are completed under the
    weights `completing`, or else the prior.
    """

    def __init__(
        self,
        space: Space,
        multiply: Linear,
        divide: Linear,
        centre: Floats,
        margin: float,
        level: Floats | None = None,
        completing: Floats | None = None,
    ) -> None:
        self.multiply, self.divide, self.centre = multiply, divide, centre
        self.margin, self.level, self.small = margin, level, space.dimension <= SMALL
        count = min(len(space), _BLOCKS if self.small else _WIDE_BLOCKS)
        self.blocks = [space.take(np.arange(k, len(space), count)) for k in range(count)]
        completing = space.prior if completing is None else completing
        self.wanted = [x.features(completing).T @ x.sample_weight for x in self.blocks]
        self.state = state = State(added=0, rounds=0, basis=[])
        # A row for each constraint: its normal, also in the basis, and its block, bound and age.
        state.normals = sparse.csr_array((0, space.dimension))
        state.projected, state.facts = np.zeros((0, 0)), np.zeros((0, 3))
        if self.small:
            values, vectors = np.linalg.eigh([multiply(unit) for unit in np.eye(space.dimension)])
            kept = values > 1e-12 * values.max()
            state.basis = list((vectors[:, kept] / np.sqrt(values[kept])).T)
            state.projected = np.zeros((0, len(state.basis)))

    def extend(self, vector: Floats) -> bool:
        """Add a direction to the basis, which stays orthonormal under A, if it is new."""
        if self.small:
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
        """Return the best θ found, and whether it is within `tolerance` of the least objective.

        The constraints stay, so a second call with another cost starts from them.
        """
        state = self.state
        state.best, state.least = self.centre, np.inf
        for _ in report.steps(state, iterations):
            z, slacks, pull = self._solve(cost)
            theta = self.centre + sum(x * member for x, member in zip(z, state.basis, strict=True))
            floor = float(z @ z / 2 + cost * slacks.sum())
            if not self.small and self.extend(
                self.divide(pull - self.multiply(theta - self.centre))
            ):
                floor -= float(pull @ state.basis[-1]) ** 2 / 2
            value = float(z @ z) / 2 + cost * self._separate(theta, slacks)
            if value < state.least:
                state.best, state.least = theta, value
            state.rounds += 1
            report(f"{state.added:,} constraints, objective {state.least:.6g}")
            state.done = bool(state.least - floor <= tolerance * state.least)
        return state.best, state.done

    def _separate(self, theta: Floats, slacks: Floats) -> float:
        """Add the constraints that θ violates by more than their slack; return the slack needed."""
        state, needed, normals, facts = self.state, 0.0, [], []
        for number, (block, wanted) in enumerate(zip(self.blocks, self.wanted, strict=True)):
            rivals = block.best(theta, self.margin)
            normal = wanted - rivals.features.T @ block.sample_weight
            bound = self.margin * (block.sample_weight @ rivals.loss)
            violation = bound - normal @ theta
            needed += max(violation, 0)
            if violation > slacks[number] + 1e-9 * (np.abs(normal) @ np.abs(theta)):
                normals.append(normal)
                facts.append((number, bound - normal @ self.centre, 0))
        if normals:
            self.extend(self.divide(np.sum(normals, axis=0)))
            new = sparse.csr_array(np.array(normals))
            projected = np.array([new @ member for member in state.basis]).reshape(-1, len(facts))
            state.normals = sparse.vstack([state.normals, new], format="csr")
            state.projected = np.r_[state.projected, projected.T]
            state.facts = np.r_[state.facts, facts]
            state.added += len(facts)
        return needed

    def _solve(self, cost: float) -> tuple[Floats, Floats, Floats]:
        """Solve the programme so far for δ in the basis, and for the slack of each block.

        Also return the normals times their multipliers, which sum to Aδ at the true optimum.
        """
        state = self.state
        size, count = len(state.basis), len(self.blocks)
        owners, bounds, ages = state.facts.T
        rows = np.c_[state.projected, np.eye(count)[owners.astype(int)]]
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
        multipliers = np.array(solution.z[: len(ages)])
        pull = state.normals.T @ multipliers
        if self.level is not None:
            pull += solution.z[-1] * self.level
        ages[:] = np.where(multipliers > 1e-6 * cost, 0, ages + 1)
        kept = np.flatnonzero(ages < _IDLE_ROUNDS)
        state.normals, state.projected = state.normals[kept], state.projected[kept]
        state.facts = state.facts[kept]
        return np.array(solution.x[:size]), np.maximum(solution.x[size:], 0), pull
