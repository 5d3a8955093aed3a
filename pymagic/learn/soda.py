"""SODA, which minimises a bound on the share of outputs that outscore each reference.

As printed it is (Σ(Cᵢ + bᵢbᵢᵀ) + λI) θ = Σbᵢ, which asks the same margin of every example. Real
margins vary widely, so by default each example has its own scale sᵢ in the bound
sᵢ²θᵀCᵢθ + (sᵢθ·bᵢ − 1)². The best scales for the Z-score solution are found first, and then θ.
"""

import numpy as np

from pymagic.core.space import Space
from pymagic.learn import Fit, Report
from pymagic.learn._moments import MomentSystem
from pymagic.learn._references import labelled_examples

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
    space = labelled_examples(space, "soda")
    system = MomentSystem(space, report, l2, iterations, tolerance, samples, seed)
    scale = np.ones(len(space))
    if scaled:
        theta = system.solve(scale, 0 * scale, scale).weights
        margin = system.margins @ theta
        ahead = margin > 0
        if ahead.any():
            variances = system.variances(theta)
            scale = np.divide(margin, variances + margin**2, out=0 * scale, where=ahead)
            # Keep the summed variance, so that the ridge means the same in the second solve.
            scale /= np.sqrt(np.average(scale**2, weights=np.maximum(variances, 1e-300)))
    theta, converged, steps, settings = system.solve(scale**2, scale**2, scale)[:4]
    return Fit(theta, converged, steps, {**settings, "scaled": bool(scaled)})
