"""Chance, as unrelated sequences of the same length and composition."""

import numpy as np

from pymagic.core.space import Floats


def shuffled(letters: str, count: int, seed: int) -> list[str]:
    rows = np.tile(np.frombuffer(letters.encode(), np.uint8), (count, 1))
    return [row.tobytes().decode() for row in np.random.default_rng(seed).permuted(rows, axis=1)]


def z_among(score: float, scores: Floats) -> float:
    """Return a Z-score; 0 if all score alike, as the shuffles of one repeated letter do."""
    deviation = scores.std(ddof=1)
    return float((score - scores.mean()) / deviation) if deviation > 1e-9 * abs(score) else 0.0
