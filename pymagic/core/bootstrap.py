"""Confidence intervals by resampling groups of related examples."""

import numpy as np

from pymagic.core.space import Floats, Indices

RESAMPLES = 2000
LEAST_GROUPS = 5

type Ratio = tuple[Floats, Floats]
"""A numerator and a denominator for each example. The measure is the ratio of their sums."""


def interval(groups: Indices, ratio: Ratio, baseline: Ratio | None = None) -> list[float] | None:
    """Return the 95% percentile interval of a measure, or of its paired difference from another.

    Whole groups are drawn with replacement. With fewer than five there is no interval.
    """
    numbers = np.unique(groups, return_inverse=True)[1]
    totals = np.array([np.bincount(numbers, values) for values in (*ratio, *(baseline or ()))])
    count, rng = totals.shape[1], np.random.default_rng(0)
    if count < LEAST_GROUPS:
        return None
    sums = np.array([totals[:, rng.integers(count, size=count)].sum(1) for _ in range(RESAMPLES)])
    measures = sums[:, ::2] / np.maximum(sums[:, 1::2], np.finfo(float).tiny)
    draws = measures[:, 0] - measures[:, 1:].sum(axis=1)
    return [float(end) for end in np.quantile(draws, [0.025, 0.975])]
