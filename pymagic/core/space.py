"""The contract between tasks and learners.

A `Space` is a batch of examples under one kind of model. Each example has a set of outputs y,
a feature count φ(y), and a reference, which may be partial. Weights θ give the score θ·φ(y) and
the distribution p(y) ∝ exp θ·φ(y); θ = 0 is the uniform distribution. For a kind whose score is
not linear in θ, read φ as the gradient of the score.

No result depends on the number of threads, or on which other examples are in the batch. A space
of training examples pickles, so that it can be sent to the workers of a cluster.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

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
"""Gives a value and its gradient."""

IMPOSSIBLE = -1e12
"""The weight that stands for the logarithm of probability 0."""


class Outputs(NamedTuple):
    """One output per example."""

    features: Rows
    loss: Floats
    """How many of its parts contradict the reference."""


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
    """The outcome of `Space.perceptron_pass`."""

    weights: Floats
    mean: Floats
    """Of the weights after each example."""
    mistakes: int


@dataclass(frozen=True)
class Tuning:
    """What a kind of model knows about its own training; a caller's options override it."""

    l2: float = 1.0
    """Likelihood pays l2 · Σ penalty_scale · (θ − prior)²."""
    penalty_scale: Floats | float = 1.0
    ridge: Floats | float = 1.0
    """The paper's λ, where the system is not dense and so cannot be solved for many."""
    tolerance: float = 1e-5
    """Stop when the objective improves by less than this share."""
    iterations: int = 500
    """The most whole-batch steps; 0 leaves likelihood to its `epochs` alone."""
    dense: bool = False
    """Whether `Space.covariance` is cheap enough to steer an optimiser."""
    block: int = 0
    """Failing that, among how many weights `Space.covariance_block` is cheap enough."""
    epochs: int = 0
    """Passes of stochastic descent to make before whole-batch steps."""


class Space(ABC):
    """A batch of examples, with the operations that every learner is written against."""

    sample_weight: Floats
    """How much each example counts. The operations do not apply it; learners do."""
    prior: Floats
    """The weights to start from and to shrink toward."""
    tuning: Tuning = Tuning()
    linear: bool = True
    """Whether the score is θ·φ with φ independent of θ."""
    loss_by_share: bool = False
    """Whether large examples are so much harder that a summed loss should count their shares."""
    groups: Indices | None = None
    """If the weights can be log-probabilities, the distribution that each belongs to, or -1."""
    pools_measure: bool = False
    """Whether `expected_loss` measures the batch as a whole, and so is no sum over its examples."""
    rates: Floats | float = 1.0
    """The length of each weight's steps in minibatch descent, relative to the usual."""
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
    def covariance(self, theta: Floats, scale: Floats) -> Floats:
        """Return Σ scaleᵢ Cov[φᵢ] over all outputs, as a dense matrix."""

    @abstractmethod
    def covariance_times(self, theta: Floats, direction: Direction) -> CovarianceProduct:
        """Return the mean of a direction, and its covariance with φ, over all outputs."""

    @abstractmethod
    def sample(self, theta: Floats, rng: np.random.Generator) -> Outputs:
        """Draw one output per example, exactly."""

    @abstractmethod
    def sizes(self) -> Floats:
        """Return how many parts of each reference are known, which is the most loss possible."""

    @abstractmethod
    def fingerprint(self) -> Iterator[Any]:
        """Yield the arrays and bytes that tell a training set from any other."""

    @abstractmethod
    def costs(self) -> Floats:
        """Return the work that each example takes, in any unit."""

    def with_dropout(self, rng: np.random.Generator) -> Self:
        """Return the batch as one step of minibatch descent should see it, such as with dropout.

        An example keeps its perturbation through `take`.
        """
        return self

    def variances(self, theta: Floats) -> Floats | None:
        """Estimate the diagonal of Σ sample_weightᵢ Cov[φᵢ], if that is cheap, to scale steps."""
        return None

    def covariance_block(self, theta: Floats, weights: Indices) -> Floats:
        """Estimate Σ sample_weightᵢ Cov[φᵢ] among some of the weights, to scale steps."""
        return self.covariance(theta, self.sample_weight)[np.ix_(weights, weights)]

    def negative_log_likelihood(self, theta: Floats) -> tuple[float, Floats]:
        """Return −Σ sample_weightᵢ log p(referenceᵢ) and its gradient."""
        every, agreeing = self.expect(theta), self.expect(theta, agree=True)
        value = self.sample_weight @ (every.log_partition - agreeing.log_partition)
        return float(
            value
        ), every.mean.T @ self.sample_weight - agreeing.mean.T @ self.sample_weight

    def expected_loss(self, theta: Floats) -> tuple[float, Floats]:
        """Return Σ sample_weightᵢ (1 − the expected measure) and its gradient.

        The measure is "accuracy", unless the task is judged by another, such as F1.
        """
        accuracy, covariance = self.covariance_times(theta, "accuracy")
        return float(self.sample_weight @ (1 - accuracy)), -(covariance.T @ self.sample_weight)

    def known_counts(self) -> Floats:
        """Return Σ sample_weightᵢ φ(referenceᵢ); a task may count only the known parts of each."""
        return np.asarray(self.features(self.prior).T @ self.sample_weight)

    def from_counts(self, counts: Floats) -> Floats | None:
        """Return the weights of a generative model, if they are not just shares of `groups`."""
        return None

    def perceptron_pass(self, theta: Floats, order: Indices, rate: float) -> PerceptronPass | None:
        """Correct θ example by example, if the task can do that faster than by `take` and `best`.

        After a best output y with any loss, θ gains rate · sample_weight · (φ(reference) − φ(y)).
        """
        return None

    def locally_normalised(self, memory: bool) -> Objective | None:
        """Return the locally normalised (MEMM) negative log-likelihood. Only chains have one.

        With `memory`, a step also sees the one before it.
        """
        return None
