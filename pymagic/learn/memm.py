"""A maximum-entropy Markov model: each label depends on the input and the label before."""

from collections.abc import Callable
from functools import partial

from pymagic.core.errors import InputError
from pymagic.core.space import Space, SupportsLocalNormalisation
from pymagic.learn import Fit, Report
from pymagic.learn.likelihood import penalised
from pymagic.optim import owlqn

DECODER = "best"
NORMALISES = "step"


def learner(memory: bool) -> Callable[..., Fit]:
    """Return a method's `learn`. With `memory`, each label is conditioned on the one before."""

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
            raise InputError("memm and maxent are for labelling: only chains normalise locally")
        defaults = space.defaults
        l2 = defaults.l2 if l2 is None else l2
        tolerance = defaults.tolerance if tolerance is None else tolerance
        objective = penalised(partial(space.locally_normalised, memory=memory), space, l2)
        iterations = iterations or defaults.iterations
        result = owlqn.minimize(objective, space, report, l2, l1, iterations, tolerance)
        return Fit(*result, {"l2": l2, "l1": l1, "tolerance": tolerance})

    return learn


learn = learner(memory=True)
