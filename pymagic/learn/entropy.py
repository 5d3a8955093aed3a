"""Entropy regularisation: likelihood, and confident outputs where nothing is labelled.

The entropy of an example is log Z − E[θ·φ], and its gradient is −Cov[φ] θ. By default the
unlabelled examples together count a tenth as much as the labelled ones.
"""

from pymagic.core.space import Floats, Objective, Space
from pymagic.learn import Fit, Report
from pymagic.learn._unlabelled import learn_with

DECODER = "posterior"


def objective(space: Space) -> Objective:
    def evaluate(theta: Floats) -> tuple[float, Floats]:
        expected, covariance = space.covariance_times(theta, theta)
        entropies = space.expect(theta).log_partition - expected
        return float(space.sample_weight @ entropies), -(covariance.T @ space.sample_weight)

    return evaluate


def learn(
    space: Space,
    report: Report,
    *,
    l2: float | None = None,
    strength: float | None = None,
    iterations: int = 500,
    tolerance: float = 1e-4,
) -> Fit:
    if strength is None:
        labelled = int((space.sizes() > 0).sum())
        strength = 0.1 * labelled / max(len(space) - labelled, 1)
    return learn_with("entropy", objective, space, report, l2, strength, iterations, tolerance)
