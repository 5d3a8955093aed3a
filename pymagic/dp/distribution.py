"""What `alignment`, `pairing` and `chain` return, and the checks that they share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy.sparse import coo_array

from pymagic.core.errors import InputError, check_count
from pymagic.core.parallel import thread_count, thread_map
from pymagic.core.seeds import Seed, generator
from pymagic.core.space import Floats

MAX_SCORE = 1e9
"""The largest magnitude of a finite score."""


def as_scores(name: str, values: ArrayLike, shape: tuple[int | None, ...]) -> Floats:
    """Return a checked copy of an array of scores. None in `shape` allows any positive length."""
    if hasattr(values, "mask") and np.ma.is_masked(values):
        raise InputError(f"{name} has masked entries; fill them, with -inf to forbid a part")
    try:
        array = np.asarray(values).astype(np.float64, order="C", casting="same_kind")
    except TypeError, ValueError:
        given = getattr(values, "dtype", f"{values!r:.60}")
        raise InputError(f"{name} must be an array of real numbers, not {given}") from None
    if array.ndim != len(shape) or not all(
        size == wanted if wanted is not None else size > 0
        for size, wanted in zip(array.shape, shape, strict=True)
    ):
        wanted = ", ".join("1 or more" if size is None else str(size) for size in shape)
        raise InputError(f"{name} has shape {array.shape}, and should have ({wanted})")
    if not (usable := (np.abs(array) <= MAX_SCORE) | (array == -np.inf)).all():
        place = np.argwhere(~usable)[0].tolist()
        raise InputError(
            f"{name}{place or ''} is {array[*place]}; a score is a number within "
            f"±{MAX_SCORE:g}, or -inf to forbid a part"
        )
    return array


def _read_only(array: Floats) -> Floats:
    """A result is kept for the next caller, so no caller may change it."""
    array.flags.writeable = False
    return array


class Distribution[Output](ABC):
    """The outputs y of one problem, with p(y) ∝ exp(the sum of the scores of y's parts).

    Each result is computed when it is first asked for, without the GIL.

    Attributes
    ----------
    scores : tuple of arrays
        The arrays of scores, in the order of the arguments that gave them.
    """

    scores: tuple[Floats, ...]

    @abstractmethod
    def _sums(self, directions: Sequence[Floats] | None) -> tuple[float, tuple[Floats, ...]]:
        """Return log Z, and its gradient in each of `scores`, or its Hessian times `directions`."""

    @abstractmethod
    def _best(self) -> Output: ...

    @abstractmethod
    def _sample(self, count: int, seed: int) -> list[Output]: ...

    @staticmethod
    def _as_marginals(gradient: Any) -> Any:
        """Arrange the gradient in the first argument, an array or a tensor, like `marginals`."""
        return gradient

    @cached_property
    def _first_order(self) -> tuple[float, tuple[Floats, ...]]:
        log_partition, gradients = self._sums(None)
        return log_partition, tuple(map(_read_only, gradients))

    def __repr__(self) -> str:
        return f"<{type(self).__name__} over scores of shape {self.scores[0].shape}>"

    @property
    def log_partition(self) -> float:
        """log Z: the log of the sum of exp(score) over all outputs."""
        return self._first_order[0]

    @property
    def gradients(self) -> tuple[Floats, ...]:
        """The gradient of log Z in each array of `scores`: the expected count of each part."""
        return self._first_order[1]

    @cached_property
    def marginals(self) -> Floats:
        """The probability of each part, in the shape of the first argument."""
        return _read_only(self._as_marginals(self.gradients[0]))

    def sparse_marginals(self, threshold: float = 0.01) -> coo_array:
        """Return the marginals above `threshold`, as a SciPy sparse array."""
        if not (isinstance(threshold, Real) and 0 <= threshold <= 1):
            raise InputError(f"threshold must be a probability, from 0 to 1, not {threshold!r}")
        kept = np.nonzero(self.marginals > threshold)
        return coo_array((self.marginals[kept], kept), self.marginals.shape)

    def best(self) -> Output:
        """Return the output with the highest score."""
        return self._best()

    def sample(self, count: int = 1, seed: Seed = None) -> list[Output]:
        """Draw `count` outputs, each with probability proportional to exp(score)."""
        return self._sample(check_count("count", count), int(generator(seed).integers(2**63)))

    def covariance_times(self, direction: ArrayLike) -> Floats:
        """Return the covariance of each part with the sum of `direction` over an output's parts.

        That is the derivative of `marginals` as the first argument moves along `direction`.
        """
        first, *others = self.scores
        direction = as_scores("direction", direction, first.shape)
        if np.isinf(direction).any():
            raise InputError("direction must be finite")
        products = self._sums([direction, *map(np.zeros_like, others)])[1]
        return np.asarray(self._as_marginals(products[0]))


class Batch[Output](Sequence[Distribution[Output]]):
    """Several distributions, computed on `threads` threads. Each result has an entry for each."""

    def __init__(self, items: Iterable[Distribution[Output]], threads: int | None = None) -> None:
        self._items, self._threads = list(items), thread_count(threads)
        if not all(isinstance(item, Distribution) for item in self._items):
            raise InputError("a batch holds results of alignment, pairing or chain")

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, index: Any) -> Any:
        return self._items[index]

    def _map[Result](self, work: Callable[..., Result], *arguments: Iterable[Any]) -> list[Result]:
        jobs = list(zip(self._items, *arguments, strict=True))
        return thread_map(lambda job: work(*job), jobs, self._threads)

    @property
    def log_partition(self) -> Floats:
        return np.array(self._map(lambda item: item.log_partition))

    @property
    def gradients(self) -> list[tuple[Floats, ...]]:
        return self._map(lambda item: item.gradients)

    @property
    def marginals(self) -> list[Floats]:
        return self._map(lambda item: item.marginals)

    def sparse_marginals(self, threshold: float = 0.01) -> list[coo_array]:
        return self._map(lambda item: item.sparse_marginals(threshold))

    def best(self) -> list[Output]:
        return self._map(lambda item: item.best())

    def sample(self, count: int = 1, seed: Seed = None) -> list[list[Output]]:
        generators = generator(seed).spawn(len(self))
        return self._map(lambda item, own: item.sample(count, own), generators)

    def covariance_times(self, directions: Iterable[ArrayLike]) -> list[Floats]:
        if len(directions := list(directions)) != len(self):
            raise InputError(f"{len(directions)} directions were given for {len(self)} problems")
        return self._map(lambda item, direction: item.covariance_times(direction), directions)


def is_batch(tables: Any) -> bool:
    """Whether a first argument holds several tables: it has three axes, or is a list of tables."""
    if isinstance(tables, list | tuple) and tables:
        row = tables[0][0] if isinstance(tables[0], list | tuple) and tables[0] else None
        return getattr(tables[0], "ndim", 0) == 2 or isinstance(row, list | tuple | np.ndarray)
    return getattr(tables, "ndim", 0) == 3


def one_or_batch[Output](
    make: Callable[[Any], Distribution[Output]], tables: Any, threads: int | None
) -> Any:
    """Return the distribution of one table, or the `Batch` of several."""
    if not is_batch(tables):
        return make(tables)
    items: list[Distribution[Output]] = []
    try:
        items.extend(map(make, tables))
    except InputError as error:
        raise InputError(f"problem {len(items) + 1}: {error}") from None
    return Batch(items, threads)
