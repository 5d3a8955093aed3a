"""What every model shares: weights by name, moments and saving."""

import os
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from itertools import compress, filterfalse, islice
from operator import length_hint
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from pymagic.core import modelfile
from pymagic.core.errors import InputError, InputWarning, check_choice, check_list
from pymagic.core.parallel import thread_count
from pymagic.core.space import Floats, Space, dense_covariance

DECODERS = ("posterior", "best")

MAX_DENSE_WEIGHTS = 10_000
"""The most weights whose covariance is formed as a matrix, which then takes 800 MB."""
MAX_WEIGHT = 1e12


class Moments(NamedTuple):
    """The exact moments of the feature counts over all outputs of one input."""

    names: list[str]
    log_partition: float
    """The log of the sum of exp(score); in the uniform case, of the number of outputs."""
    mean: Floats
    covariance: Floats

    @classmethod
    def of(cls, space: Space, theta: Floats, names: Iterable[str]) -> Self:
        """Compute them for a space of one example, whose weights come first in `names` and θ."""
        theta, one = theta[: check_dense(space.dimension)], np.ones(1)
        log_partition, mean = space.expect(theta)
        own = list(islice(names, space.dimension))
        return cls(own, float(log_partition[0]), mean.T @ one, dense_covariance(space, theta, one))


def check_dense(count: int) -> int:
    """Return a number of weights, unless their covariance matrix would be too large."""
    if count > MAX_DENSE_WEIGHTS:
        limit = f"a covariance matrix is limited to {MAX_DENSE_WEIGHTS:,} weights"
        raise InputError(f"{limit}, and this one involves {count:,}")
    return count


def rough_length(item: Any) -> int:
    """Guess the length of a sequence or a reference that has not been checked."""
    return length_hint(getattr(item, "sequence", item))


class Weights(dict[str, float]):
    """A read-only copy of a model's weights."""

    def __setitem__(self, *_: Any, **__: Any) -> None:
        raise TypeError("this is a copy; assign to the model, as in model.weights = {name: value}")

    update = __setitem__

    def __reduce__(self) -> tuple[type, tuple[dict[str, float]]]:
        return dict, (dict(self),)


class BaseModel(ABC):
    """A model without `fit`, `significance` and `bounds`, which `pymagic.model.Model` adds."""

    task: ClassVar[str]
    _arity: ClassVar[int] = 1
    """How many sequences make one input."""
    _decoders: ClassVar[Sequence[str]] = DECODERS

    def __init__(self, kind: str) -> None:
        self.kind = kind
        self.decoder = "best"
        self.training: dict[str, Any] = {}
        self._theta: Floats | None = None

    # ---- What a task supplies ----

    @abstractmethod
    def _names(self) -> Sequence[str]:
        """Name the weights, in order."""

    @abstractmethod
    def _training_space(self, examples: list[Any], threads: int) -> Space:
        """Check the examples, and fix whatever the kind takes from them, such as a vocabulary.

        It runs on a shallow copy of the model: replace attributes, do not change them in place.
        """

    @abstractmethod
    def _input_space(self, *inputs: Any) -> Space:
        """Return the space of one input with nothing known of its output, in double precision."""

    @abstractmethod
    def _state(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        """Return the JSON settings and the arrays, weights aside, that rebuild the model."""

    @classmethod
    @abstractmethod
    def _restore(cls, settings: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> Self:
        """Build an unfitted model from what `_state` gave."""

    @abstractmethod
    def evaluate(self, examples: Iterable[Any], *, threads: int | None = None) -> dict[str, Any]:
        """Measure the predictions against references, in percent."""

    def _moment_space(self, inputs: tuple[Any, ...], weighted: bool) -> Space:
        return self._input_space(*inputs)

    def _weight_count(self) -> int:
        """Count the weights. Override it if there are many names to build."""
        return len(self._names())

    def _adopt(self, theta: Floats) -> None:
        """Take new weights, and drop the `_predictor` that a task caches for the old ones."""
        if not (np.abs(theta) <= MAX_WEIGHT).all():
            raise InputError(f"every weight must be a number within ±{MAX_WEIGHT:g}")
        self._theta = theta
        self.__dict__.pop("_predictor", None)

    def _unsaved_attributes(self) -> dict[str, Any]:
        """Return the attributes that a pickle keeps and a model file cannot, such as functions."""
        return {}

    # ---- What every task gets ----

    @property
    def weights(self) -> Mapping[str, float]:
        """The weights by name. Assign a mapping to change those that it names."""
        return Weights(zip(self._names(), self._fitted().tolist(), strict=True))

    @weights.setter
    def weights(self, values: Mapping[str, float]) -> None:
        base = np.zeros(self._weight_count()) if self._theta is None else self._theta
        self._adopt(self._vector(values, base))
        if self.training:
            self.training = {**self.training, "edited": True}

    def moments(self, *inputs: Any, weighted: bool = False) -> Moments:
        """Return the mean and covariance of the feature counts over all outputs of an input.

        They are uniform over the outputs, which needs no fit, or under the model if `weighted`.
        A network's weights have no feature counts, and are left out.
        """
        space = self._moment_space(self._one_input("moments", inputs), weighted)
        return Moments.of(space, self._fitted() if weighted else 0 * space.prior, self._names())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file, at exactly `path`; `pymagic.load` reads it."""
        self._fitted()
        modelfile.write(path, self.__getstate__())

    def describe(self) -> dict[str, Any]:
        """Return what `pymagic info` prints of the model."""
        return {
            "task": self.task,
            "kind": self.kind,
            "weights": len(self._fitted()),
            "decoder": self.decoder,
            "training": self.training,
        }

    def __getstate__(self) -> modelfile.Contents:
        settings, arrays = self._state()
        return modelfile.Contents(
            self.task, self.decoder, self.training, settings, arrays, self._theta
        )

    @classmethod
    def _from_contents(cls, contents: modelfile.Contents, unsaved: dict[str, Any]) -> Self:
        model = cls._restore(contents.settings, contents.arrays)
        model.decoder = check_choice("decoder", contents.decoder, cls._decoders)
        model.training = dict(contents.training)
        if contents.weights is not None:
            if contents.weights.shape != (model._weight_count(),):
                raise InputError("the number of weights does not fit the kind of model")
            model._adopt(contents.weights.astype(np.float64))
        for name, value in unsaved.items():
            setattr(model, name, value)
        return model

    def __reduce__(self) -> tuple[Any, ...]:
        return self._from_contents, (self.__getstate__(), self._unsaved_attributes())

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__)
        return twin

    def __repr__(self) -> str:
        state = "not fitted" if self._theta is None else f"{len(self._theta):,} weights"
        return f"<{type(self).__name__} {self.kind!r}, {state}>"

    def _space_of(self, call: str, examples: Iterable[Any], threads: int | None) -> Space:
        """Check the arguments of a user's call, and return `_training_space`."""
        return self._training_space(check_list(call, "examples", examples), thread_count(threads))

    def _one_input(self, call: str, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
        if len(inputs) != self._arity:
            wanted = "one sequence" if self._arity == 1 else "two sequences"
            raise InputError(f"{call} takes {wanted}, not {len(inputs)}")
        return inputs

    def _fitted(self) -> Floats:
        if self._theta is None:
            raise InputError("this model has no weights yet: fit it, or use pymagic.load")
        return self._theta

    def _decoder(self, decoder: str | None) -> str:
        """Check a `decoder` argument; None means the model's own."""
        return self.decoder if decoder is None else check_choice("decoder", decoder, self._decoders)

    def _vector(self, values: Mapping[str, float], base: Floats, partly: bool = False) -> Floats:
        """Return `base` with the named entries replaced; if `partly`, unknown names only warn."""
        if not isinstance(values, Mapping):
            raise InputError("weights are given as a mapping from name to number")
        names, vector = list(self._names()), base.copy()
        given = np.fromiter(map(values.__contains__, names), bool, len(names))
        if unknown := len(values) - np.count_nonzero(given):
            first = next(filterfalse(set(names).__contains__, values))
            message = f"the {self.kind} model has no weight named {first!r}"
            if not partly or unknown == len(values):
                raise InputError(message)
            share = f"{unknown:,} of the prior's {len(values):,} weights"
            warnings.warn(f"{share} are left out: {message}", InputWarning, 3)
        names = list(compress(names, given))
        numbers = [*map(values.__getitem__, names)]
        for name, value in zip(names, numbers, strict=True):
            if not (hasattr(value, "__float__") and abs(value) <= MAX_WEIGHT):
                raise InputError(
                    f"weight {name!r} must be a number within ±{MAX_WEIGHT:g}, not {value!r}"
                )
        vector[given] = numbers
        return vector
