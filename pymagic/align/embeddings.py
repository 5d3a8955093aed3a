"""Per-letter vectors from the user or from a language model, for the `embedding` kind."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pymagic.core.errors import InputError
from pymagic.core.parallel import chunks

type Embedder = Callable[[list[str]], Iterable[ArrayLike]] | Mapping[str, ArrayLike]
"""Gives an array with a row per letter for each of a list of sequences, or maps each to one."""

MAX_WIDTH = 16_384
BATCH_LETTERS = 20_000


def embed(
    embedder: Embedder | None, texts: list[str], width: int | None
) -> Iterator[tuple[str, NDArray[Any]]]:
    """Yield each sequence with its vectors, checked. They are asked for a few at a time."""
    if embedder is None:
        raise InputError(
            "this model needs vectors: set its `embedder`, or pass --embeddings or --esm"
        )
    texts = sorted(texts, key=len)
    for chunk in chunks([len(text) for text in texts], BATCH_LETTERS):
        batch = texts[chunk]
        given = map(embedder.get, batch) if isinstance(embedder, Mapping) else embedder(batch)
        found = list(given) if isinstance(given, Iterable) else []
        if len(found) != len(batch):
            raise InputError(f"the embedder gave {len(found)} arrays for {len(batch)} sequences")
        for text, vectors in zip(batch, found, strict=True):
            array = _checked(text, vectors, width)
            width = array.shape[1]
            yield text, array


def _checked(text: str, vectors: Any, width: int | None) -> NDArray[Any]:
    place = f"the sequence {text[:20]}{'...' * (len(text) > 20)}"
    if vectors is None:
        raise InputError(f"there are no vectors for {place}; the keys are upper-case sequences")
    try:
        array = np.asarray(vectors)
    except ValueError:
        raise InputError(f"the vectors of {place} are not all of one length") from None
    if array.ndim != 2 or len(array) != len(text) or array.shape[1] != (width or array.shape[1]):
        raise InputError(
            f"the vectors of {place} have shape {array.shape}, and should have "
            f"({len(text)}, {width or 'any width'}): a row per letter, as in training"
        )
    if not 0 < array.shape[1] <= MAX_WIDTH:
        raise InputError(f"the vectors of {place} must have 1 to {MAX_WIDTH:,} numbers each")
    if array.dtype.kind not in "biuf" or not (np.abs(array.astype(np.float32)) < 1e15).all():
        raise InputError(f"the vectors of {place} must be finite numbers within ±1e15")
    return array


def standardisation(arrays: Iterable[NDArray[Any]]) -> NDArray[np.float32]:
    """Return the mean of each dimension, and the factor that gives it unit variance."""
    count, sums = 0, np.zeros(1)
    for array in arrays:
        wide = array.astype(np.float64)
        count, sums = count + len(wide), sums + np.array([wide.sum(0), (wide**2).sum(0)])
    mean, square = sums / count
    deviation = np.sqrt(np.maximum(square - mean**2, 0))
    varies = deviation > 1e-6 * np.abs(mean) + 1e-30
    return np.array([mean, varies / np.where(varies, deviation, 1)], np.float32)
