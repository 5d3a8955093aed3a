"""Smoothed counts: each probability is (count + smoothing) / the sum of that over its group."""

import numpy as np

from pymagic.core.errors import InputError
from pymagic.core.space import IMPOSSIBLE, Floats, Indices, Space, SupportsCounts
from pymagic.learn import Fit, Report, require_linear

DECODER = "best"
NORMALISES = "groups"


def require_groups(space: Space, method: str) -> Indices:
    if space.groups is None:
        raise InputError(f"{method} needs a kind of model whose weights can be log-probabilities")
    return space.groups


def log_frequencies(counts: Floats, groups: Indices, previous: Floats) -> Floats:
    """Return the logarithm of each count's relative frequency within its group.

    What is impossible in `previous` stays so, and a group without counts keeps its probabilities.
    """
    member, group = (groups >= 0) & (previous > IMPOSSIBLE), np.maximum(groups, 0)
    counts = np.where(member, counts, 0)
    empty = np.bincount(group, counts)[group] == 0
    counts = np.where(member & empty, np.exp(np.minimum(previous, 0)), counts)
    totals, result = np.bincount(group, counts)[group], np.full(len(counts), IMPOSSIBLE)
    result[counts > 0] = np.log(counts[counts > 0]) - np.log(totals[counts > 0])
    return result


def learn(space: Space, report: Report, *, smoothing: float = 0.1) -> Fit:
    require_linear(space, "generative")
    counts = space.known_counts() + smoothing
    if isinstance(space, SupportsCounts):
        theta = space.weights_from_counts(counts)
    else:
        theta = log_frequencies(counts, require_groups(space, "generative"), space.prior)
    report("counted")
    return Fit(theta, True, 1, {"smoothing": smoothing})
