"""The contract between tasks and learners.

A `Space` is a batch of examples under one kind of model. Each example has a set of outputs y,
a feature count φ(y), and a reference, which may be partial. Weights θ give the score θ·φ(y) and
the distribution p(y) ∝ exp θ·φ(y); θ = 0 is the uniform distribution. For a kind whose score is
not linear in θ, read φ as the gradient of the score.

Every space has the abstract methods of `Space`. The protocols after it are optional: a task just
defines the method, and a learner that needs one asks for it with `isinstance`.

No result depends on the number of threads, or on which other examples are in the batch. A space
of training examples pickles, so that it can be sent to the workers of a cluster.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol, Self, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from pymagic.core.errors import InputError

type Floats = NDArray[np.float64]
type Indices = NDArray[np.intp]

type Rows = Any
"""A matrix with a row per example and a column per weight.

It is a NumPy array, a SciPy sparse array or a SciPy `LinearOperator`, whichever suits the task.
Learners use only `rows @ vector` and `rows.T @ coefficients`.
"""

type Direction = Floats | Literal["accuracy"]
"""A value u(y) that adds up over the parts of an output.

A vector v stands for v·φ(y). "accuracy" stands for the share of the reference's parts that y has
right: 1 − loss / `Space.sizes`.
"""

type Objective = Callable[[Floats], tuple[float, Floats]]
"""Maps weights to a value and its gradient."""

IMPOSSIBLE = -1e12
"""The weight that stands for the logarithm of probability 0."""


class Outputs(NamedTuple):
    """One output per example."""

    features: Rows
    loss: Floats
    """The Hamming loss: how many of its parts contradict the reference."""


class Expectation(NamedTuple):
    log_partition: Floats
    mean: Rows
    """E[φ], which is the gradient of `log_partition`."""


class CovarianceProduct(NamedTuple):
    expected: Floats
    """E[u]."""
    covariance: Rows
    """Cov[φ, u], which is the gradient of `expected`, and is Cov[φ] v for a vector v."""


class PerceptronPass(NamedTuple):
    """The last weights, their mean over the pass, and the number of wrong outputs."""

    weights: Floats
    mean: Floats
    mistakes: int


@dataclass(frozen=True)
class Hyperparameters:
    """How a kind of model is trained by default. A caller's options override these."""

    l2: float = 1.0
    """The penalty on the weights is l2 · Σ penalty_scale · (θ − prior)²."""
    penalty_scale: Floats | float = 1.0
    ridge: Floats | float = 1.0
    """The λ of the Z-score learners. With `full_covariance` they search for it instead."""
    tolerance: float = 1e-5
    """Stop when the relative improvement of the objective is less than this."""
    iterations: int = 500
    """The most full-batch steps. With 0, likelihood trains by minibatches alone."""
    epochs: int = 0
    """Passes of minibatch descent before the full-batch steps."""
    learning_rate_scale: Floats | float = 1.0
    """The factor on each weight's learning rate in minibatch descent."""
    full_covariance: bool = False
    """Whether the whole covariance matrix is cheap enough to precondition the optimiser."""
    block_size: int = 0
    """The size of the covariance block that does so when the whole matrix is too large."""
    normalise_loss: bool = False
    """Whether the structured SVM divides each example's loss by the example's size."""


class Space(ABC):
    """A batch of examples, with the operations that every learner is written against."""

    sample_weight: Floats
    """How much each example counts. Only the methods that return a sum apply it."""
    prior: Floats
    """The weights to start from and to shrink toward."""
    defaults: Hyperparameters = Hyperparameters()
    linear: bool = True
    """Whether the score is θ·φ with φ independent of θ."""
    groups: Indices | None = None
    """If the weights can be log-probabilities, the distribution that each belongs to, or -1."""
    micro_averaged: bool = False
    """Whether `expected_loss` pools counts over the batch, and so is not a sum over examples."""
    threads: int = 1

    def __len__(self) -> int:
        return len(self.sample_weight)

    @property
    def dimension(self) -> int:
        return len(self.prior)

    @abstractmethod
    def take(self, indices: Indices) -> Self:
        """Return the space of some of the examples, in the order given."""

    @abstractmethod
    def features(self, theta: Floats) -> Rows:
        """Return φ of each reference; of the best output that agrees with it, if partial."""

    @abstractmethod
    def best(self, theta: Floats, loss: float = 0.0) -> Outputs:
        """Return the outputs that maximise θ·φ(y) + `loss` · (the loss of y)."""

    @abstractmethod
    def expect(self, theta: Floats, agree: bool = False) -> Expectation:
        """Sum over all outputs, or over those that agree with the reference."""

    @abstractmethod
    def covariance_times(self, theta: Floats, direction: Direction) -> CovarianceProduct:
        """Return the mean of a direction, and its covariance with φ, over all outputs."""

    @abstractmethod
    def sample(self, theta: Floats, rng: np.random.Generator) -> Outputs:
        """Draw one output per example, exactly."""

    @abstractmethod
    def sizes(self) -> Floats:
        """Return how many parts of each reference are known, which is the most loss possible."""

    def costs(self) -> Floats:
        """Return the work that each example takes, in any unit, to share a batch out evenly."""
        return np.ones(len(self))

    # ---- Sums that follow from the above. A task may compute them in one pass. ----

    def negative_log_likelihood(self, theta: Floats) -> tuple[float, Floats]:
        """Return −Σ sample_weightᵢ log p(referenceᵢ) and its gradient."""
        every, agreeing = self.expect(theta), self.expect(theta, agree=True)
        value = self.sample_weight @ (every.log_partition - agreeing.log_partition)
        gradient = every.mean.T @ self.sample_weight - agreeing.mean.T @ self.sample_weight
        return float(value), gradient

    def expected_loss(self, theta: Floats) -> tuple[float, Floats]:
        """Return Σ sample_weightᵢ (1 − the expected measure) and its gradient.

        The measure is "accuracy", unless the task is judged by another, such as F1.
        """
        accuracy, covariance = self.covariance_times(theta, "accuracy")
        return float(self.sample_weight @ (1 - accuracy)), -(covariance.T @ self.sample_weight)

    def known_counts(self) -> Floats:
        """Return Σ sample_weightᵢ φ(referenceᵢ); a task may count only the known parts of each."""
        return np.asarray(self.features(self.prior).T @ self.sample_weight)


@runtime_checkable
class SupportsCovariance(Protocol):
    def covariance(self, theta: Floats, scale: Floats) -> Floats:
        """Return Σ scaleᵢ Cov[φᵢ] over all outputs, as a dense matrix."""


@runtime_checkable
class SupportsVariances(Protocol):
    def variances(self, theta: Floats) -> Floats | None:
        """Estimate the diagonal of Σ sample_weightᵢ Cov[φᵢ]; None if this kind cannot."""


@runtime_checkable
class SupportsCovarianceBlock(Protocol):
    def covariance_block(self, theta: Floats, weights: Indices) -> Floats:
        """Estimate Σ sample_weightᵢ Cov[φᵢ] among some of the weights."""


@runtime_checkable
class SupportsDropout(Protocol):
    def with_dropout(self, rng: np.random.Generator) -> Space:
        """Return the batch with its training noise. An example keeps its noise through `take`."""


@runtime_checkable
class SupportsCounts(Protocol):
    def weights_from_counts(self, counts: Floats) -> Floats:
        """Return a generative model's weights, where they are not frequencies within `groups`."""


@runtime_checkable
class SupportsPerceptron(Protocol):
    def perceptron_pass(self, theta: Floats, order: Indices, rate: float) -> PerceptronPass | None:
        """Make a pass faster than `take` and `best` can; None if this kind cannot.

        After a best output y with any loss, θ gains rate · sample_weight · (φ(reference) − φ(y)).
        """


@runtime_checkable
class SupportsLocalNormalisation(Protocol):
    def locally_normalised(self, theta: Floats, memory: bool) -> tuple[float, Floats]:
        """Return the locally normalised negative log-likelihood and its gradient.

        With `memory` each label is conditioned on the one before it, as in an MEMM.
        """


@runtime_checkable
class SupportsCheckpoints(Protocol):
    def fingerprint(self) -> Iterator[Any]:
        """Yield the arrays and bytes that tell this training set from any other."""


def dense_covariance(space: Space, theta: Floats, scale: Floats) -> Floats:
    """Return Σ scaleᵢ Cov[φᵢ], or refuse a space that lacks it."""
    if not isinstance(space, SupportsCovariance):
        raise InputError("this kind of model has no covariance matrix")
    return space.covariance(theta, scale)
