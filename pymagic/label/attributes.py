"""What a kind of model supplies: the attributes of each position, and which have weights."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from pymagic.core.space import Floats, Hyperparameters
from pymagic.dp._chain import Inputs
from pymagic.label.examples import BadSequence, Labeled
from pymagic.label.states import Codes, States

type Kept = Sequence[tuple[str, int]]
"""Attributes that must have a weight for a label, since a prior names them."""


class Emissions(NamedTuple):
    """The emission weights, an entry each, in order of attribute."""

    attributes: NDArray[np.int32]
    labels: NDArray[np.int32]
    dense_rows: int
    """The attributes below this get a whole row in the kernels."""
    phases: NDArray[np.int32] | None = None
    """The one phase that each weight is for, or -1 for all of them."""
    penalty_scale: Floats | float = 1.0


class Kind(ABC):
    """Made from a user's options, and completed from the training set by `learn`."""

    defaults: ClassVar[Hyperparameters]
    weighs_start: ClassVar[bool] = True
    weighs_end: ClassVar[bool] = True
    generative: ClassVar[bool] = False
    """Whether its weights can be the logarithms of a hidden Markov model's probabilities."""

    phases = 1
    columns: int | None = None
    """How many columns of a file it takes, if it minds."""

    @property
    def takes_words(self) -> bool:
        """Whether a string is split at blanks, and not read as residues."""
        return False

    @abstractmethod
    def plain(self, sequence: Any) -> Any:
        """Return a sequence in the form that `encode` takes, with a `len`; or raise ValueError."""

    @abstractmethod
    def learn(
        self, sequences: list[Any], codes: Codes, label_count: int, kept: Kept
    ) -> tuple[Self, Inputs]:
        """Return a copy that has its attributes, and the sequences encoded by it."""

    @abstractmethod
    def encode(self, sequences: list[Any]) -> Inputs: ...

    @abstractmethod
    def emissions(self, states: States) -> Emissions: ...

    @abstractmethod
    def attribute_names(self) -> Sequence[str]: ...

    @abstractmethod
    def state(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        """Return all that `learn` fixed, so that later defaults cannot change a saved model."""

    @abstractmethod
    def restore(self, settings: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> None:
        """Take what `state` gave, and raise ValueError on anything unsafe for the kernels."""

    def plain_all(self, sequences: Iterable[Any]) -> list[Any]:
        done: list[Any] = []
        try:
            for sequence in sequences:
                done.append(self.plain(sequence[0] if type(sequence) is Labeled else sequence))
        except ValueError as error:
            raise BadSequence(len(done), None, str(error)) from None
        return done
