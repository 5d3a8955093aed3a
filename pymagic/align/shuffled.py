"""The null model of homology: shuffled sequences, which keep their length and composition."""

import numpy as np

from pymagic.core.space import Floats


def shuffled(letters: str, count: int, seed: int, window: int | None = None) -> list[str]:
    """Return `count` shuffles. With a `window`, each stretch of that length is shuffled alone."""
    codes = np.frombuffer(letters.encode(), np.uint8)
    keys = np.random.default_rng(seed).random((count, len(codes)))
    keys += np.arange(len(codes)) // (window or len(codes))
    return [row.tobytes().decode() for row in codes[keys.argsort(axis=1)]]


def z_among(score: float, scores: Floats) -> float:
    """Return a Z-score; 0 if all score alike, as the shuffles of one repeated letter do."""
    deviation = scores.std(ddof=1)
    return float((score - scores.mean()) / deviation) if deviation > 1e-9 * abs(score) else 0.0
