"""A maximum-entropy Markov model: each step is predicted from the input and the step before."""

from pymagic.learn import Fit, Report
from pymagic.learn._stepwise import learn_steps
from pymagic.space import Space

DECODER = "best"
NORMALISES = "step"


def learn(
    space: Space,
    report: Report,
    *,
    l2: float | None = None,
    l1: float = 0.0,
    iterations: int | None = None,
    tolerance: float | None = None,
) -> Fit:
    return learn_steps(space, report, True, l2, l1, iterations, tolerance)
