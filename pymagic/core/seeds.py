"""The `seed` argument of all that draws at random."""

import numpy as np

from pymagic.core.errors import check_count

type Seed = int | np.random.Generator | None


def generator(seed: Seed) -> np.random.Generator:
    """Check a `seed` argument."""
    if not isinstance(seed, np.random.Generator | None):
        seed = check_count("seed", seed, least=0)
    return np.random.default_rng(seed)
