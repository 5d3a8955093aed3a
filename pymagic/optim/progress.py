"""Progress messages, and loops that can be resumed from a checkpoint.

A learner is deterministic, so a resumed fit simply runs it again from the top. Each loop that it
enters gets back the state that the same loop was saved in, and goes on from there or is skipped.
"""

import copy
import math
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from types import SimpleNamespace
from typing import Any

import numpy as np

from pymagic.core.space import Floats, Objective
lazy from pymagic.core.progress import tqdm
lazy from pymagic.optim.checkpoint import Checkpoint


class State(SimpleNamespace):
    """The variables of a loop: numbers, arrays, sparse arrays, random generators, or lists."""

    steps: int
    done: bool
    """Set by the loop to end after the current step."""


class Report:
    """Call it with a progress message after each step of training."""

    def __init__(self, bar: Any = None, checkpoint: Checkpoint | None = None) -> None:
        self._bar, self._checkpoint = bar, checkpoint

    def __call__(self, message: str) -> None:
        if self._bar is not None:
            self._bar.set_postfix_str(message, refresh=False)
            self._bar.update()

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
        state, counter = State(calls=[]), count()
        checkpoint.enter(vars(state))

        def evaluate(theta: Floats) -> tuple[float, Floats]:
            call, length = next(counter), float(np.linalg.norm(theta))
            # Another processor rounds differently, and may lead the optimiser elsewhere.
            if call == len(state.calls) or not math.isclose(state.calls[call][0], length):
                state.calls[call:] = [(length, *objective(theta))]
                checkpoint.advance()
            _, value, gradient = state.calls[call]
            return value, gradient

        return evaluate


@contextmanager
def reporting(name: str, show: bool | None, checkpoint: Checkpoint | None) -> Iterator[Report]:
    """Show progress if asked, or by default in a terminal or a notebook; save at the end."""
    if show is None:
        show = sys.stderr.isatty() or "ipykernel" in sys.modules
    layout = "{desc}: step {n} [{elapsed}{postfix}]"
    with tqdm(desc=name, bar_format=layout, disable=not show) as bar:
        yield Report(bar, checkpoint)
    if checkpoint:
        checkpoint.save()
