"""Progress messages, and loops that can be resumed from a checkpoint.

A learner is deterministic, so a resumed fit simply runs it again from the top. Each loop that it
enters gets back the state that the same loop was saved in, and goes on from there or is skipped.
"""

import copy
import math
from collections.abc import Callable, Iterator
from itertools import count
from types import SimpleNamespace

import numpy as np

from pymagic.core.space import Floats, Objective
lazy from pymagic.optim.checkpoint import Checkpoint


class State(SimpleNamespace):
    """The variables of a loop: numbers, arrays, sparse arrays, random generators, or lists."""

    steps: int
    done: bool
    """Set by the loop to end after the current step."""


class Report:
    """Call it with a progress message after each step of training."""

    def __init__(
        self, show: Callable[[str], None] | None = None, checkpoint: Checkpoint | None = None
    ) -> None:
        self._show, self._checkpoint = show, checkpoint

    def __call__(self, message: str) -> None:
        if self._show:
            self._show(message)

    def steps(self, state: State, limit: int) -> Iterator[int]:
        """Count from 0 until `limit` or `state.done`, saving the state between steps.

        Such loops do not nest, and are not left by `break` or `return`.
        """
        state.steps, state.done = 0, False
        if checkpoint := self._checkpoint:
            place = checkpoint.enter(vars(state))
        while state.steps < limit and not state.done:
            yield state.steps
            state.steps += 1
            if checkpoint:
                checkpoint.advance()
        if checkpoint:  # the learner may go on to change what the loop left
            checkpoint.loops[place] = copy.deepcopy(vars(state))

    def replaying(self, objective: Objective) -> Objective:
        """Record an objective's values, to resume an optimiser whose state cannot be saved."""
        if not (checkpoint := self._checkpoint):
            return objective
        state, calls = State(evaluations=[]), count()
        checkpoint.enter(vars(state))

        def evaluate(theta: Floats) -> tuple[float, Floats]:
            call, length = next(calls), float(np.linalg.norm(theta))
            # Another processor rounds differently, and may lead the optimiser elsewhere.
            if call == len(state.evaluations) or not math.isclose(
                state.evaluations[call][0], length, rel_tol=1e-9
            ):
                state.evaluations[call:] = [(length, *objective(theta))]
                checkpoint.advance()
            _, value, gradient = state.evaluations[call]
            return value, gradient

        return evaluate
