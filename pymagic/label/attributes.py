"""The base class of the kinds of labeller.

As in CRFsuite, an attribute is a fact about a position, and has a weight for some of the labels.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from pymagic.core.space import Floats, Hyperparameters
from pymagic.dp._chain import Inputs
from pymagic.label.examples import BadSequence
from pymagic.label.states import Codes, States
lazy from pymagic.nn.network import Network

type Required = Sequence[tuple[str, int]]
"""Pairs of an attribute and a label that must have a weight, since a prior names them."""


class EmissionWeights(NamedTuple):
    """The attribute and the label of each emission weight, sorted by attribute."""

    attributes: NDArray[np.int32]
    labels: NDArray[np.int32]
    dense_rows: int
    """The attributes below this are stored densely, with a slot for every label."""
    phases: NDArray[np.int32] | None = None
    """The one phase that each weight is for, or -1 for all of them."""
    penalty_scale: Floats | float = 1.0


class Kind(ABC):
    """Turns sequences into attributes. It is made from the user's options; `learn` completes it."""

    defaults: ClassVar[Hyperparameters]
    has_start: ClassVar[bool] = True
    has_end: ClassVar[bool] = True
    generative: ClassVar[bool] = False
    """Whether its weights can be the logarithms of a hidden Markov model's probabilities."""

    network: Network | None = None
    """If there is one, it computes the emissions."""
    phases = 1
    columns: int | None = None
    """How many columns of a file it takes for each token, if that is fixed."""
    takes_words = False
    """Whether a string is split at blanks, and not read as residues."""

    @abstractmethod
    def parse(self, sequence: Any) -> Any:
        """Return a sequence in the form that `encode` takes, with a `len`; or raise ValueError."""

    @abstractmethod
    def learn(
        self, sequences: list[Any], codes: Codes, label_count: int, required: Required
    ) -> tuple[Self, Inputs]:
        """Return a copy that has its attributes, and the sequences encoded by it."""

    @abstractmethod
    def encode(self, sequences: list[Any]) -> Inputs: ...

    @abstractmethod
    def emission_weights(self, states: States) -> EmissionWeights: ...

    @abstractmethod
    def attribute_names(self) -> Sequence[str]: ...

    @abstractmethod
    def state(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        """Return all that `learn` fixed, so that later defaults cannot change a saved model."""

    @abstractmethod
    def restore(self, settings: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> None:
        """Take what `state` gave, and raise ValueError on anything unsafe for the kernels."""

    def check_record(self, sequence: Any) -> None:
        """Raise ValueError if a sequence that a reader gave is of the wrong sort for this kind."""
        if self.takes_words and isinstance(sequence, str) and " " not in sequence:
            raise ValueError("this model takes columns of tokens, not FASTA")

    def parse_all(self, records: Sequence[Any]) -> list[Any]:
        """Parse sequences, or the records that `read_sequences` and `read_labels` return."""
        done: list[Any] = []
        try:
            for record in records:
                if (sequence := getattr(record, "sequence", record)) is not record:
                    self.check_record(sequence)
                done.append(self.parse(sequence))
        except ValueError as error:
            raise BadSequence(len(done), None, str(error)) from None
        return done
