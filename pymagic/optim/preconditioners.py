"""Estimates of Σ sample_weight · Cov[φ] + ridge, the Hessian of the likelihood."""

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

type LinearMap = Callable[[Any], Any]

HESSIAN_EXAMPLES = 96
RARE_FEATURE_FACTOR = 2.5
"""Rare features occur together, so their joint curvature exceeds their variances."""


def subsample(space: Space, count: int) -> Space:
    """Return at most `count` evenly spaced examples, weighted to stand for the whole batch."""
    if len(space) <= count:
        return space
    part = space.take(np.linspace(0, len(space) - 1, count).astype(np.intp))
    part.sample_weight = part.sample_weight * (space.sample_weight.sum() / part.sample_weight.sum())
    return part


def hessian(space: Space, theta: Floats, ridge: Floats | float) -> Floats:
    """Return the matrix if that is cheap, and otherwise its diagonal."""
    diagonal = ridge * np.ones(space.dimension)
    if space.defaults.full_covariance:
        part = subsample(space, HESSIAN_EXAMPLES)
        matrix = dense_covariance(part, theta, part.sample_weight)
        # A rare feature may be missing from the subsample, and a covariance is singular anyway.
        floor = 1e-4 * np.median(np.diag(matrix)) + 1e-8 * np.trace(matrix) + 1e-12
        return np.asarray(matrix + np.diag(diagonal + floor))
    if not isinstance(space, SupportsVariances) or (variances := space.variances(theta)) is None:
        return np.ones(space.dimension)
    return np.asarray(variances + diagonal + 1e-12)


def block_inverse(
    space: Space, theta: Floats, ridge: Floats | float, free: Any = True
) -> LinearMap:
    """Return an approximate inverse for very many weights. Only those in `free` enter its block.

    Frequent features have large variances and are nearly collinear: those of one template add up
    to a constant. A diagonal preconditioner stalls along such flat directions. So the weights with
    the largest variances get a whole block of the covariance, and each other weight gets the
    geometric mean of its own variance and the largest outside the block.
    """
    if not isinstance(space, SupportsVariances) or (variances := space.variances(theta)) is None:
        return lambda vector: vector.copy()
    ridge = np.broadcast_to(np.maximum(ridge, 0.1), space.dimension)
    ratio = 1 + variances / ridge
    ranks, size = ratio * free, min(space.defaults.block_size, space.dimension - 1)
    top = np.sort(np.argpartition(-ranks, size)[: size + 1])
    cutoff = np.sqrt(max(ranks[top].min(), 1)) if size + 1 < space.dimension else 1.0
    top = top[ranks[top] > 1]
    inverse = (1 / (RARE_FEATURE_FACTOR * ridge * np.sqrt(ratio) * cutoff)).astype(np.float32)
    if not (len(top) and isinstance(space, SupportsCovarianceBlock)):
        return lambda vector: vector * inverse

    block = space.covariance_block(theta, top)
    # The estimate may have missed a feature, and may be rounded to single precision.
    diagonal = np.where(np.diag(block) > 0, np.diag(block) * (1 + 3e-5), variances[top])
    np.fill_diagonal(block, diagonal + ridge[top] * cutoff)
    root = np.sqrt(np.diag(block))
    factor = linalg.cholesky(block / root / root[:, None], check_finite=False).astype(np.float32)

    def apply(vector: Any) -> Any:
        result, part = vector * inverse, (vector[top] / root).astype(np.float32)
        part = linalg.blas.strsv(factor, linalg.blas.strsv(factor, part, trans=1))
        result[top] = part / root
        return result

    return apply
