"""The training that the learners which normalise each step by itself share."""

from collections.abc import Callable
from functools import partial

from pymagic.core.errors import InputError
from pymagic.core.space import Space, SupportsLocalNormalisation
from pymagic.learn import Fit, Report
from pymagic.learn._orthant import descend_orthants
from pymagic.learn.likelihood import penalised


def learner(memory: bool) -> Callable[..., Fit]:
    """Return a method's `learn`. With `memory`, a step also sees the one before it."""

    def learn(
        space: Space,
        report: Report,
        *,
        l2: float | None = None,
        l1: float = 0.0,
        iterations: int | None = None,
        tolerance: float | None = None,
    ) -> Fit:
        if not isinstance(space, SupportsLocalNormalisation):
            raise InputError("this method needs a task that makes its output one step at a time")
        defaults = space.defaults
        l2 = defaults.l2 if l2 is None else l2
        tolerance = defaults.tolerance if tolerance is None else tolerance
        result = descend_orthants(
            penalised(partial(space.locally_normalised, memory=memory), space, l2),
            space,
            report,
            l2=l2,
            iterations=iterations or defaults.iterations,
            tolerance=tolerance,
            l1=l1,
        )
        return Fit(*result, {"l2": l2, "l1": l1, "tolerance": tolerance})

    return learn
