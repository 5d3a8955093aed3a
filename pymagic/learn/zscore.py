"""The paper's Z-score learner: (ΣCᵢ + λI) θ = Σbᵢ.

It maximises how many standard deviations the references score above the mean of all outputs.
"""

from pymagic.core.space import Space
from pymagic.learn import Fit, Report
from pymagic.learn._moments import MomentSystem

DECODER = "best"


def learn(
    space: Space,
    report: Report,
    *,
    l2: float | None = None,
    samples: int | None = None,
    seed: int = 0,
    iterations: int = 1000,
    tolerance: float = 1e-3,
) -> Fit:
    system = MomentSystem("zscore", space, report, l2, iterations, tolerance, samples, seed)
    return system.solve(1, 0, 1).fit
