"""References for the learners that need one fixed, whole output for each example."""

import numpy as np

from pymagic.core.errors import InputError
from pymagic.core.space import Floats, Space
from pymagic.learn import Report, likelihood, require_linear


def labelled_examples(space: Space, method: str) -> Space:
    """Return the examples of a linear space whose output is at least partly known."""
    require_linear(space, method)
    known = np.flatnonzero(space.sizes() > 0)
    if not len(known):
        raise InputError(f"{method} needs references, and nothing is known of any output")
    return space if len(known) == len(space) else space.take(known)


def complete(space: Space) -> bool:
    """Whether all the outputs that agree with a reference have the same features."""
    probe = np.random.default_rng(0).normal(size=space.dimension)
    return np.allclose(space.features(probe) @ probe, space.features(-probe) @ probe)


def completion_weights(space: Space, report: Report) -> Floats:
    """Return the weights whose best agreeing outputs complete the partial references.

    Under a zero prior all agreeing outputs tie, so a likelihood fit chooses among them.
    """
    if space.prior.any() or complete(space):
        return space.prior
    return likelihood.learn(space, report).weights
