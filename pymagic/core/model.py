"""What every model shares: training, weights by name, moments and saving."""

import copy
import os
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from operator import length_hint
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from pymagic import learn
from pymagic.core import modelfile
from pymagic.core.errors import (
    ConvergenceWarning,
    InputError,
    InputWarning,
    check_choice,
    check_count,
)
from pymagic.core.parallel import thread_count
from pymagic.core.space import Floats, Space
from pymagic.core.version import VERSION
from pymagic.remote import Scheduler, connected
lazy from pymagic.remote.space import RemoteSpace
lazy from pymagic.selection.significance import (
    Bounds,
    ScoreDistribution,
    Significance,
    bounds_of,
    score_distribution,
    summarise,
)

MAX_DENSE_WEIGHTS = 10_000
"""The most weights whose covariance is formed as a matrix, which then takes 800 MB."""

MAX_WEIGHT = 1e12
"""The largest magnitude of a weight."""


class Moments(NamedTuple):
    """The exact moments of the feature counts over all outputs of one input."""

    names: list[str]
    log_partition: float
    """The log of the sum of exp(score): of the number of outputs, in the uniform case."""
    mean: Floats
    covariance: Floats

    @classmethod
    def of(cls, space: Space, theta: Floats, names: Iterable[str]) -> Self:
        """Take them over a space of one example, whose weights come first in `names` and θ."""
        theta, one = theta[: space.dimension], np.ones(1)
        log_partition, mean = space.expect(theta)
        own = list(islice(names, space.dimension))
        return cls(own, float(log_partition[0]), mean.T @ one, space.covariance(theta, one))


def _examples(call: str, examples: Iterable[Any]) -> Iterable[Any]:
    if isinstance(examples, str | bytes | os.PathLike) or not isinstance(examples, Iterable):
        raise InputError(f"{call} takes examples, as a reader returns them, not {examples!r:.60}")
    return examples


def rough_length(item: Any) -> int:
    """Guess the length of a sequence or a reference that has not been checked."""
    return length_hint(getattr(item, "sequence", item))


class Weights(dict[str, float]):
    """A copy of a model's weights. Changing it would not change the model, so it refuses."""

    def __setitem__(self, *_: Any, **__: Any) -> None:
        raise TypeError("this is a copy; assign to the model, as in model.weights = {name: value}")

    update = __setitem__

    def __reduce__(self) -> tuple[type, tuple[dict[str, float]]]:
        return dict, (dict(self),)


class Model(ABC):
    """A kind of model for one task, with its weights once it has been fitted.

    Attributes
    ----------
    kind : str
        Which features the model has.
    decoder : str
        The decoder that the weights were trained for, and so the default one.
    training : dict
        How the model was trained; empty if it was not.
    """

    task: ClassVar[str]
    _arity: ClassVar[int] = 1
    """How many sequences make one input."""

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
    def _training_space(self, examples: Iterable[Any], threads: int) -> Space:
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

    def _weight_count(self) -> int:
        """Override it if there are many names to build."""
        return len(self._names())

    def _adopt(self, theta: Floats) -> None:
        """Take new weights, and drop the `_predictor` that a task caches for the old ones."""
        if not (np.abs(theta) <= MAX_WEIGHT).all():
            raise InputError(f"every weight must be a number within ±{MAX_WEIGHT:g}")
        self._theta = theta
        self.__dict__.pop("_predictor", None)

    def _finish_fit(self, theta: Floats, space: Space) -> None:
        """Take learned weights. Override it to choose anything else on the training set."""
        self._adopt(theta)

    def _for_workers(self) -> dict[str, Any]:
        """Return the attributes that a worker's copy needs, and that a model file lacks."""
        return {}

    def _biological(self, examples: list[Any]) -> list[Any] | None:
        """Return the examples as `pymagic.cluster` takes them; None if they have no homologues."""
        return examples

    def _unlabelled(self, examples: list[Any]) -> list[bool]:
        """Say of each example whether nothing is known of its output."""
        return [False] * len(examples)

    def _all_scores(self, inputs: Any, samples: int, rng: np.random.Generator) -> ScoreDistribution:
        """Describe the scores of all outputs of an input. Override it for a kind not linear."""
        return score_distribution(self._input_space(*inputs), self._fitted(), samples, rng)

    # ---- What every task gets ----

    def fit(
        self,
        examples: Iterable[Any],
        method: str | None = None,
        *,
        decoder: str | None = None,
        prior: Mapping[str, float] | None = None,
        threads: int | None = None,
        scheduler: Scheduler = None,
        checkpoint: str | os.PathLike[str] | None = None,
        progress: bool | None = None,
        **options: Any,
    ) -> Self:
        """Learn the weights from examples, and return the model.

        If training fails or is interrupted, the model stays as it was.

        Parameters
        ----------
        examples
            References, as the task's reader returns them.
        method
            The learner: "likelihood" by default, or "risk" with ``decoder="best"``.
        decoder
            "posterior" or "best": the decoder to train for.
        prior
            Weights by name to shrink toward, such as another model's `weights`. A weight that
            is not named shrinks toward zero, and names that the model lacks are left out with a
            warning. By default the kind chooses.
        threads
            All cores by default. The result does not depend on it.
        scheduler
            The address of a Dask scheduler, or a `distributed.Client`, whose workers then do the
            sums over examples, each with `threads`. The result differs only by rounding.
        checkpoint
            A file in which to keep the progress. If it exists, the same fit resumes from it, and
            any other is refused.
        progress
            Whether to show progress on standard error; by default, in a terminal or a notebook.
        **options
            For the method, such as `l2`, `iterations` and `tolerance`.
        """
        learner = learn.choose(method, decoder, options)
        trained = copy.copy(self)
        with connected(scheduler) as workers:
            space = shared = trained._training_space(
                _examples("fit", examples), thread_count(threads)
            )
            if not len(space):
                raise InputError("there are no examples to train on")
            if prior is not None:
                space.prior = trained._vector(prior, np.zeros(space.dimension), partly=True)
            vectors = {
                name: trained._vector(value, np.full(space.dimension, np.nan))
                for name, value in options.items()
                if isinstance(value, Mapping)
            }
            if workers:
                shared = RemoteSpace(space, workers, threads)
            result = learner.run(shared, options | vectors, progress, checkpoint, trained._facts())
        trained.decoder = learner.decoder
        trained.training = {
            "method": learner.name,
            "examples": len(space),
            "prior": "default" if prior is None else "given",
            **result.settings,
            "steps": result.steps,
            "converged": result.converged,
            "version": VERSION,
        }
        trained._finish_fit(result.weights, space)
        self.__dict__ = trained.__dict__
        if not result.converged:
            message = f"{learner.name} had not converged after {result.steps} steps"
            warnings.warn(f"{message}; raise `iterations` or `l2`", ConvergenceWarning, 2)
        return self

    @property
    def weights(self) -> Mapping[str, float]:
        """The weights by name. Assign a mapping to change those that it names."""
        return Weights(zip(self._names(), self._fitted().tolist(), strict=True))

    @weights.setter
    def weights(self, values: Mapping[str, float]) -> None:
        base = np.zeros(len(self._names())) if self._theta is None else self._theta
        self._adopt(self._vector(values, base))
        if self.training:
            self.training = {**self.training, "edited": True}

    def moments(self, *inputs: Any, weighted: bool = False) -> Moments:
        """Return the mean and covariance of the feature counts over all outputs of an input.

        They are uniform over the outputs, which needs no fit, or under the model if `weighted`.
        """
        space = self._input_space(*self._one_input("moments", inputs))
        if space.dimension > MAX_DENSE_WEIGHTS:
            raise InputError(
                f"a covariance matrix is limited to {MAX_DENSE_WEIGHTS:,} weights, "
                f"and this model has {space.dimension:,}"
            )
        return Moments.of(space, self._fitted() if weighted else 0 * space.prior, self._names())

    def significance(
        self, *inputs: Any, score: float | None = None, samples: int = 1000, seed: int = 0
    ) -> Significance:
        """Return where an output stands among all outputs of an input.

        Parameters
        ----------
        *inputs
            What the task predicts from.
        score
            The output's score under this model, such as a result's `.score`. By default, the best.
        samples
            How many outputs to draw for the estimate of the rank.

        Returns
        -------
        Significance
            The exact `z`, the `bound` on the share of outputs that score as high, and the sampled
            `rank`.
        """
        return summarise(self._spread("significance", inputs, samples, seed), score)

    def bounds(
        self,
        examples: Iterable[Any],
        *,
        confidence: float = 0.95,
        samples: int = 100,
        seed: int = 0,
        threads: int | None = None,
    ) -> Bounds:
        """Return the paper's PAC and Rademacher bounds, given the model's training examples.

        They hold with probability `confidence`, and use `samples` uniform outputs per example.
        """
        theta, twin = self._fitted(), copy.copy(self)
        if not (isinstance(confidence, float) and 0 < confidence < 1):
            raise InputError(f"confidence must lie between 0 and 1, not {confidence!r}")
        space = twin._training_space(_examples("bounds", examples), thread_count(threads))
        learn.require_linear(space, "a bound")
        if not len(space) or list(twin._names()) != list(self._names()):
            raise InputError("bounds takes the examples that the model was trained on")
        rng = np.random.default_rng(check_count("seed", seed, least=0))
        return bounds_of(space, theta, 1 - confidence, check_count("samples", samples), rng)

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

    def __setstate__(self, contents: modelfile.Contents) -> None:
        self.__dict__ = self._restore(contents.settings, contents.arrays).__dict__
        self.decoder = check_choice("decoder", contents.decoder, self._decoders())
        self.training = dict(contents.training)
        if contents.weights is not None:
            if contents.weights.shape != (self._weight_count(),):
                raise InputError("the number of weights does not fit the kind of model")
            self._adopt(contents.weights.astype(np.float64))

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__)
        return twin

    def __repr__(self) -> str:
        state = "not fitted" if self._theta is None else f"{len(self._theta):,} weights"
        return f"<{type(self).__name__} {self.kind!r}, {state}>"

    def _facts(self) -> Iterator[Any]:
        """Yield what tells this kind of model, with its options, from any other."""
        settings, arrays = self._state()
        yield from (self.task, settings, *arrays.values())

    def _batch[Result](
        self,
        work: Callable[..., list[Result]],
        items: list[Any],
        cost: Callable[[Any], float],
        threads: int | None,
        scheduler: Scheduler,
        *arguments: Any,
    ) -> list[Result]:
        """Return `work(self, threads, items, 0, *arguments)`, here or on a scheduler's workers.

        Those each take a run of the items, and in place of the 0 the index of its first. The items
        have not been checked when `cost` sees them.
        """
        if scheduler is None or not items:
            return work(self, threads, items, 0, *arguments)
        thread_count(threads)
        with connected(scheduler) as workers:
            assert workers
            extras = self._for_workers()
            jobs = [
                (share, (items[share.run], share.run.start, *arguments))
                for share in workers.share([*map(cost, items)], threads)
            ]
            return [result for part in workers.run(self, work, jobs, extras) for result in part]

    def _spread(
        self, call: str, inputs: tuple[Any, ...], samples: int, seed: int
    ) -> ScoreDistribution:
        """Return `_all_scores`, once the arguments of a user's call have been checked."""
        self._fitted()
        rng = np.random.default_rng(check_count("seed", seed, least=0))
        return self._all_scores(self._one_input(call, inputs), check_count("samples", samples), rng)

    def _one_input(self, call: str, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
        if len(inputs) != self._arity:
            wanted = "one sequence" if self._arity == 1 else "two sequences"
            raise InputError(f"{call} takes {wanted}, not {len(inputs)}")
        return inputs

    def _fitted(self) -> Floats:
        if self._theta is None:
            raise InputError("this model has no weights yet: fit it, or use pymagic.load")
        return self._theta

    def _decoders(self) -> Sequence[str]:
        return learn.DECODERS

    def _decoder(self, decoder: str | None) -> str:
        """Check a `decoder` argument; None means the model's own."""
        if decoder is None:
            return self.decoder
        return check_choice("decoder", decoder, self._decoders())

    def _vector(self, values: Mapping[str, float], base: Floats, partly: bool = False) -> Floats:
        """Return `base` with the named entries replaced; if `partly`, some names may be foreign."""
        if not isinstance(values, Mapping):
            raise InputError("weights are given as a mapping from name to number")
        places = {name: place for place, name in enumerate(self._names())}
        vector = base.copy()
        if foreign := [name for name in values if name not in places]:
            message = f"the {self.kind} model has no weight named {foreign[0]!r}"
            if not partly or len(foreign) == len(values):
                raise InputError(message)
            share = f"{len(foreign):,} of the prior's {len(values):,} weights"
            warnings.warn(f"{share} are left out: {message}", InputWarning, 3)
        for name, value in values.items():
            if name not in places:
                continue
            if not (hasattr(value, "__float__") and abs(value) <= MAX_WEIGHT):
                raise InputError(
                    f"weight {name!r} must be a number within ±{MAX_WEIGHT:g}, not {value!r}"
                )
            vector[places[name]] = value
        return vector
