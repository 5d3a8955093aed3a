"""`fit`, for every task."""

import copy
import os
import warnings
from collections.abc import Iterable, Mapping
from itertools import chain
from numbers import Real
from typing import Any, Self

import numpy as np

from pymagic.core.errors import ConvergenceWarning, InputError
from pymagic.core.model import BaseModel
from pymagic.core.parallel import serial_blas
from pymagic.core.space import Floats, Space, SupportsCheckpoints
from pymagic.core.version import VERSION
from pymagic.learn import Learner, choose
from pymagic.optim.progress import reporting
from pymagic.remote import Scheduler, connected
lazy from pymagic.optim.checkpoint import Checkpoint
lazy from pymagic.remote.space import remote_space


class FitMixin(BaseModel):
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
        learner = choose(method, decoder, options)
        options = {
            name: value.item() if isinstance(value, np.generic) else value
            for name, value in sorted(options.items())
            if value is not None  # which asks for the default
        }
        trained = copy.copy(self)
        with connected(scheduler) as workers:
            space = trained._space_of("fit", examples, threads)
            if not len(space):
                raise InputError("there are no examples to train on")
            if prior is not None:
                space.prior = trained._vector(prior, np.zeros(space.dimension), partly=True)
            for name, value in options.items():
                if isinstance(value, Mapping):
                    options[name] = trained._vector(value, np.full(space.dimension, np.nan))
            saved = trained._checkpoint(checkpoint, learner, space, options)
            shared = remote_space(space, workers, threads) if workers else space
            with serial_blas(), reporting(learner.name, progress, saved) as report:
                result = learner.learn(shared, report, **options)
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

    def _checkpoint(
        self, path: Any, learner: Learner, space: Space, options: dict[str, Any]
    ) -> Checkpoint | None:
        """Open a checkpoint that is valid for this kind, learner, examples and options alone."""
        if path is None:
            return None
        if not isinstance(space, SupportsCheckpoints):
            raise InputError("this kind of model cannot be checkpointed")
        settings, arrays = self._state()
        values = [float(x) if isinstance(x, Real) else x for x in options.values()]
        method = VERSION, learner.name, learner.decoder, *options, *values
        model = self.task, settings, *arrays.values(), space.prior, space.sample_weight
        return Checkpoint(path, chain(method, model, space.fingerprint()))

    def _finish_fit(self, theta: Floats, space: Space) -> None:
        """Take learned weights. Override it to choose anything else on the training set."""
        self._adopt(theta)
