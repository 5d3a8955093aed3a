"""Smoothed counts: each probability is (count + smoothing) / the sum of that over its group."""

from pymagic.core.space import Space, SupportsCounts
from pymagic.learn import Fit, Report, require_linear
from pymagic.learn._counts import log_frequencies, require_groups

DECODER = "best"
NORMALISES = "groups"


def learn(space: Space, report: Report, *, smoothing: float = 0.1) -> Fit:
    require_linear(space, "generative")
    counts = space.known_counts() + smoothing
    if isinstance(space, SupportsCounts):
        theta = space.weights_from_counts(counts)
    else:
        theta = log_frequencies(counts, require_groups(space, "generative"), space.prior)
    report("counted")
    return Fit(theta, True, 1, {"smoothing": smoothing})
