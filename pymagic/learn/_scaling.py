"""An approximate inverse of Σ Cov[φ] + ridge for very many weights, to precondition with.

Frequent features have large variances and are nearly dependent: the features of one template add
up to a constant. Dividing by the variances alone stalls along those flat directions. So the
weights with the largest variances get a whole block of the covariance, and the others get the
geometric mean of their own variance and the largest among them.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import linalg

from pymagic.core.space import (
    Floats,
    Space,
    SupportsCovarianceBlock,
    SupportsVariances,
    dense_covariance,
)

type Scaling = Callable[[Any], Any]
"""Multiplies a vector by the approximate inverse."""

OVERLAP = 2.5
"""Rare features come several at a time, so together they curve more than their variances say."""


def scaling(space: Space, theta: Floats, ridge: Floats | float, free: Any = True) -> Scaling:
    """Return the scaling at θ. Only the weights marked in `free` may enter the block."""
    variances = space.variances(theta) if isinstance(space, SupportsVariances) else None
    if variances is None:
        return lambda vector: vector.copy()
    ridge = np.broadcast_to(np.maximum(ridge, 0.1), space.dimension)
    excess = 1 + variances / ridge
    ranks, size = excess * free, min(space.defaults.block_size, space.dimension - 1)
    top = np.sort(np.argpartition(-ranks, size)[: size + 1])
    spare = np.sqrt(max(ranks[top].min(), 1)) if size + 1 < space.dimension else 1.0
    top = top[ranks[top] > 1]
    inverse = (1 / (OVERLAP * ridge * np.sqrt(excess) * spare)).astype(np.float32)
    if not len(top):
        return lambda vector: vector * inverse

    if isinstance(space, SupportsCovarianceBlock):
        block = space.covariance_block(theta, top)
    else:
        block = dense_covariance(space, theta, space.sample_weight)[np.ix_(top, top)]
    # The estimate may have missed a feature, and may be rounded to single precision.
    diagonal = np.where(np.diag(block) > 0, np.diag(block) * (1 + 3e-5), variances[top])
    np.fill_diagonal(block, diagonal + ridge[top] * spare)
    root = np.sqrt(np.diag(block))
    factor = linalg.cholesky(block / root / root[:, None], check_finite=False).astype(np.float32)

    def apply(vector: Any) -> Any:
        result, part = vector * inverse, (vector[top] / root).astype(np.float32)
        part = linalg.blas.strsv(factor, linalg.blas.strsv(factor, part, trans=1))
        result[top] = part / root
        return result

    return apply
