"""From pair probabilities to a structure, and to the arrays that users see."""

from functools import cache
from typing import Any

import numpy as np

from pymagic.core.space import Floats
from pymagic.rna import engine
from pymagic.rna._brackets import pairs_of as pairs_of
from pymagic.rna.engine import UNPAIRED, Strand, Weighed
from pymagic.rna.kinds import Kind, compiled
from pymagic.rna.program import Ints


@cache
def _any_structure() -> Weighed:
    return engine.weigh(compiled("S -> a S : 0 | a S a' S : 0 | empty : 0", 0), np.zeros(0))


def most_accurate(kind: Kind, strand: Strand, probabilities: Floats, gamma: float) -> Ints:
    """Return the partners that maximise Σ (p - 1 / (1 + gamma)) over their pairs.

    That maximises the expectation of gamma · (true pairs) - (false pairs). The result is a
    structure of the kind that meets the strand's demands. `probabilities` is overwritten.
    """
    threshold = 1 / (1 + gamma)
    # A pair below the threshold can be wanted only where something forces a base to pair.
    free = kind.exhaustive and (strand.demands is None or strand.demands.min() >= UNPAIRED)
    np.putmask(probabilities, probabilities <= (min(threshold, 0.99) if free else 0), -np.inf)
    probabilities -= threshold
    gains = Strand(strand.codes, strand.span, strand.demands, pair_scores=probabilities)
    parse = engine.best(_any_structure() if kind.exhaustive else kind.uniform, gains)
    assert parse is not None  # the likeliest parse has pairs that are all possible
    return np.asarray(parse.partners[0])


def listed(strand: Strand, probabilities: Floats) -> tuple[Any, Any, Floats]:
    """Return i, j and p of the possible pairs, without the rounding that lifts a base above 1."""
    n = len(strand.codes)
    i, j = np.nonzero(probabilities)
    p = probabilities[i, j]
    if strand.span < n:
        j = i + j
    sums = np.maximum((np.bincount(i, p, n) + np.bincount(j, p, n)) * (1 + 1e-12), 1)
    p /= np.maximum(sums[i], sums[j])
    if strand.demands is not None:
        p[strand.demands[i] == j] = 1
    return i, j, p
