"""Posterior decoding, and the pair probabilities that `Folder.posterior` returns."""

from typing import Any

import numpy as np

from pymagic.core.space import Floats
from pymagic.dp import parsing
from pymagic.dp.grammar import Ints
from pymagic.dp.pairing import nested_structures
from pymagic.dp.parsing import UNPAIRED, Problem
from pymagic.rna._brackets import pairs_of as pairs_of
from pymagic.rna.kinds import Kind


def most_accurate(kind: Kind, problem: Problem, probabilities: Floats, gamma: float) -> Ints:
    """Return the partners that maximise Σ (p - 1 / (1 + gamma)) over their pairs.

    That maximises the expectation of gamma · (true pairs) - (false pairs). The result is a
    structure of the kind that meets the problem's constraints. `probabilities` is overwritten.
    """
    threshold = 1 / (1 + gamma)
    # A pair below the threshold can be wanted only where something forces a base to pair.
    forced = problem.constraints is not None and problem.constraints.min() < UNPAIRED
    free = kind.exhaustive and not forced
    np.putmask(probabilities, probabilities <= (min(threshold, 0.99) if free else 0), -np.inf)
    probabilities -= threshold
    gains = Problem(problem.codes, problem.span, problem.constraints, pair_scores=probabilities)
    parse = parsing.trace(nested_structures(0) if kind.exhaustive else kind.uniform, gains)
    assert parse is not None  # the likeliest parse has pairs that are all possible
    return np.asarray(parse.partners[0])


def nonzero_pairs(problem: Problem, probabilities: Floats) -> tuple[Any, Any, Floats]:
    """Return i, j and p of the possible pairs, scaled so that no base's sum exceeds 1."""
    n = len(problem.codes)
    i, j = np.nonzero(probabilities)
    p = probabilities[i, j]
    if problem.span < n:
        j = i + j
    sums = np.maximum((np.bincount(i, p, n) + np.bincount(j, p, n)) * (1 + 1e-12), 1)
    p /= np.maximum(sums[i], sums[j])
    if problem.constraints is not None:
        p[problem.constraints[i] == j] = 1
    return i, j, p
