"""Q, the share of trusted residue pairs that an alignment recovers."""

from typing import Any

import numpy as np
lazy from scipy.cluster.hierarchy import DisjointSet

from pymagic.align.references import Pair
from pymagic.core.bootstrap import Ratio, interval
from pymagic.core.space import Floats, Indices

BANDS = {"under 15": 0, "15 to 20": 15, "20 to 30": 20, "30 to 50": 30, "50 and over": 50}


def summarise(pairs: list[Pair], q: Floats, baseline: Floats | None) -> dict[str, Any]:
    """Average Q over all pairs and within bands of identity, with 95% intervals."""
    sample_weight = np.array([pair.sample_weight for pair in pairs])
    groups = _groups(pairs)

    def summary(chosen: Indices) -> dict[str, Any]:
        weights, members = sample_weight[chosen], groups[chosen]
        result = {
            "pairs": len(chosen),
            "q": float(np.average(q[chosen], weights=weights)),
            "interval": interval(members, (weights * q[chosen], weights)),
        }
        if baseline is not None:
            result["blosum62"] = float(np.average(baseline[chosen], weights=weights))
            result["gain_interval"] = interval(members, (weights * (q - baseline)[chosen], weights))
        return result

    band = np.digitize([_identity(pair) for pair in pairs], list(BANDS.values())) - 1
    by_identity = {
        name: summary(np.flatnonzero(band == k)) for k, name in enumerate(BANDS) if k in band
    }
    return {**summary(np.arange(len(pairs))), "by_identity": by_identity}


def by_reference(pairs: list[Pair], q: Floats, references: int) -> Ratio:
    """Return each reference's weighted sum of Q, and the sum of its pairs' weights."""
    weights, family = np.array([x.sample_weight for x in pairs]), [x.family for x in pairs]
    return np.bincount(family, weights * q, references), np.bincount(family, weights, references)


def _identity(pair: Pair) -> float:
    """Return the percentage of the trusted pairs whose two letters are equal."""
    a, b = np.frombuffer(pair.a, np.uint8), np.frombuffer(pair.b, np.uint8)
    rows = np.flatnonzero(pair.partners)
    return 100 * np.count_nonzero(a[rows] == b[pair.partners[rows] - 1]) / len(rows)


def _groups(pairs: list[Pair]) -> Indices:
    """Join the pairs that share a reference or a sequence, since they are not independent."""
    sets = DisjointSet(key for pair in pairs for key in (pair.family, pair.a, pair.b))
    for pair in pairs:
        sets.merge(pair.family, pair.a)
        sets.merge(pair.family, pair.b)
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(sets[pair.family], len(numbers)) for pair in pairs])
