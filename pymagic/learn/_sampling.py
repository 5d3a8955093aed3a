"""Uniform moments estimated from sampled outputs, in place of the exact ones."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator

from pymagic.core.errors import InputError
from pymagic.core.space import Floats, Rows, Space

MAX_DRAWS = 20_000_000
_CHUNK_DRAWS = 20_000
_CHUNK_ENTRIES = 4_000_000


def draw(space: Space, count: int, rng: np.random.Generator) -> list[Rows]:
    """Return φ of `count` uniform outputs of each example in turn, in chunks of rows."""
    if len(space) * count > MAX_DRAWS:
        raise InputError(f"at most {MAX_DRAWS:,} outputs can be drawn in all; lower `samples`")
    examples, uniform = np.repeat(np.arange(len(space)), count), np.zeros(space.dimension)
    chunks: list[Rows] = []
    start, size = 0, max(_CHUNK_ENTRIES // space.dimension, 1)
    while start < len(examples):
        rows = space.take(examples[start : start + size]).sample(uniform, rng).features
        start += size
        if isinstance(rows, np.ndarray):
            rows = sparse.csr_array(rows)
        else:  # rows that are never stored cost no more for being wide
            size = _CHUNK_DRAWS
        chunks.append(rows)
    return chunks


class SampledMoments:
    """The sample mean and the unbiased sample covariance of φ, for each example."""

    def __init__(self, space: Space, count: int, seed: int) -> None:
        if count < 2:
            raise InputError("a covariance needs at least 2 samples")
        self.count, self.chunks = count, draw(space, count, np.random.default_rng(seed))
        self.cuts = np.cumsum([rows.shape[0] for rows in self.chunks])[:-1]
        self.mean = LinearOperator(
            (len(space), space.dimension),
            matvec=lambda vector: self._values(vector.ravel()).mean(axis=1),
            rmatvec=lambda scale: self._gather(np.repeat(scale.ravel() / count, count)),
            dtype=np.float64,
        )

    def variances(self, vector: Floats) -> Floats:
        """Return vᵀCᵢv for each example."""
        return np.asarray(self._values(vector).var(axis=1, ddof=1))

    def multiply(self, vector: Floats, scale: Floats) -> Floats:
        """Return Σ scaleᵢ Cᵢ v."""
        values = self._values(vector)
        values -= values.mean(axis=1, keepdims=True)
        return self._gather((values * scale[:, None] / (self.count - 1)).ravel())

    def _values(self, vector: Floats) -> Floats:
        return np.concatenate([rows @ vector for rows in self.chunks]).reshape(-1, self.count)

    def _gather(self, coefficients: Floats) -> Floats:
        pairs = zip(self.chunks, np.split(coefficients, self.cuts), strict=True)
        return np.asarray(sum(rows.T @ part for rows, part in pairs))
