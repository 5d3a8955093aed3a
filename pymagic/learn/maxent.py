"""A maximum-entropy classifier: each step of the output is predicted from the input alone."""

from pymagic.learn import Fit, Report
from pymagic.learn._stepwise import learn_steps
from pymagic.space import Space

DECODER = "posterior"
NORMALISES = "position"


def learn(
    space: Space,
    report: Report,
    *,
    l2: float | None = None,
    l1: float = 0.0,
    iterations: int | None = None,
    tolerance: float | None = None,
) -> Fit:
    return learn_steps(space, report, False, l2, l1, iterations, tolerance)
