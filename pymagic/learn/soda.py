"""SODA, which minimises a bound on the share of outputs that outscore each reference.

As printed it is (Σ(Cᵢ + bᵢbᵢᵀ) + λI) θ = Σbᵢ, which asks the same margin of every example. Real
margins vary widely, so by default each example has its own scale sᵢ in the bound
sᵢ²θᵀCᵢθ + (sᵢθ·bᵢ − 1)². The best scales for the Z-score solution are found first, and then θ.
"""

import numpy as np

from pymagic.core.space import Space
from pymagic.learn import Fit, Report
from pymagic.learn._moments import MomentSystem

DECODER = "best"


def learn(
    space: Space,
    report: Report,
    *,
    l2: float | None = None,
    scaled: bool = True,
    samples: int | None = None,
    seed: int = 0,
    iterations: int = 1000,
    tolerance: float = 1e-3,
) -> Fit:
    system = MomentSystem("soda", space, report, l2, iterations, tolerance, samples, seed)
    scale = np.ones(len(system.space))
    if scaled:
        theta = system.solve(1, 0, 1).fit.weights
        margin = system.margins @ theta
        if (ahead := margin > 0).any():
            variances = system.variances(theta)
            scale = np.divide(margin, variances + margin**2, out=0 * scale, where=ahead)
            # Keep the summed variance, so that the ridge means the same in the second solve.
            scale /= np.sqrt(np.average(scale**2, weights=np.maximum(variances, 1e-300)))
    theta, converged, steps, settings = system.solve(scale**2, scale**2, scale).fit
    return Fit(theta, converged, steps, {**settings, "scaled": bool(scaled)})
