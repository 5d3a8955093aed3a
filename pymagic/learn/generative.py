"""Smoothed counts: each probability is (count + smoothing) / the sum of that over its group."""

from pymagic.learn import Fit, Report
from pymagic.learn._counts import log_shares, require_groups
from pymagic.space import Space

DECODER = "best"
NORMALISES = "groups"


def learn(space: Space, report: Report, *, smoothing: float = 0.1) -> Fit:
    groups = require_groups(space, "generative")
    theta = log_shares(space.known_counts() + smoothing, groups, space.prior)
    report("counted")
    return Fit(theta, True, 1, {"smoothing": smoothing})
