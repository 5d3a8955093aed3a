"""`fit`, for every task."""

import copy
import os
import warnings
from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np

from pymagic.core.errors import ConvergenceWarning, InputError
from pymagic.core.model import BaseModel
from pymagic.core.space import Floats, Space
from pymagic.core.version import VERSION
from pymagic.learn import choose
from pymagic.remote import Scheduler, connected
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
        trained = copy.copy(self)
        with connected(scheduler) as workers:
            space = shared = trained._space_of("fit", examples, threads)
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
                shared = remote_space(space, workers, threads)
            settings, arrays = trained._state()
            identity = self.task, settings, *arrays.values()
            result = learner.run(shared, options | vectors, progress, checkpoint, identity)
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

    def _finish_fit(self, theta: Floats, space: Space) -> None:
        """Take learned weights. Override it to choose anything else on the training set."""
        self._adopt(theta)
