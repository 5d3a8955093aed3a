"""The paper's Hamming variant: a reference should lead each output y by the loss δ(y).

The paper gives no equation. This minimises Σ E[(θ·φ(reference) − θ·φ(y) − δ(y))²] over uniform y:

    (Σ(Cᵢ + bᵢbᵢᵀ) + λI) θ = Σ(E[δ] bᵢ − Cov[φ, δ])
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
    iterations: int = 1000,
    tolerance: float = 1e-3,
) -> Fit:
    system = MomentSystem("hamming", space, report, l2, iterations, tolerance)
    space, sizes = system.space, system.space.sizes()
    accuracy, covariance = space.covariance_times(system.uniform, "accuracy")
    shift = covariance.T @ (sizes * space.sample_weight)  # δ = size · (1 − accuracy)
    return system.solve(1, 1, sizes * (1 - accuracy), shift).fit
