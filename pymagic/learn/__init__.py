"""The learners. Each is one module here, written against `pymagic.core.space` alone.

A module's name is its method's name. It defines `DECODER`, the decoder that it trains for, and
`learn(space, report, *, options...) -> Fit`. If its probabilities do not sum to 1 over whole
outputs, `NORMALISES` says over what. `OTHER_DECODERS` maps any further decoder that it can train
for to the defaults of its options there. Modules whose names start with "_" are shared parts.

A learner that loops over `report.steps` can be checkpointed.
"""

import os
import sys
from collections.abc import Callable, Iterable, Mapping
from functools import cache, partial
from importlib import import_module
from itertools import chain
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
lazy from tqdm import tqdm

from pymagic.core.errors import InputError, check_choice, check_count
from pymagic.core.model import DECODERS as DECODERS
from pymagic.core.parallel import serial_blas
from pymagic.core.space import Floats, Space, SupportsCheckpoints
from pymagic.core.version import VERSION
from pymagic.optim.progress import Report as Report
from pymagic.optim.progress import State as State
lazy from pymagic.optim.checkpoint import Checkpoint

NORMALISES = ("output", "groups", "step", "position")
_DEFAULT_METHODS = {"posterior": "likelihood", "best": "risk"}


class Fit(NamedTuple):
    weights: Floats
    converged: bool
    steps: int
    settings: dict[str, Any]
    """The options in force, for the model's record of its training."""


class Learner(NamedTuple):
    name: str
    decoder: str
    learn: Callable[..., Fit]
    normalises: str

    def run(
        self,
        space: Space,
        options: Mapping[str, Any],
        progress: bool | None,
        checkpoint: str | os.PathLike[str] | None = None,
        model: Iterable[Any] = (),
    ) -> Fit:
        """Learn. A checkpoint is valid for this space, these options and the items of `model`."""
        plain = {
            key: v.item() if isinstance(v, np.generic) else v
            for key, v in sorted(options.items())
            if v is not None  # which asks for the default
        }
        saved = None
        if checkpoint is not None:
            if not isinstance(space, SupportsCheckpoints):
                raise InputError("this kind of model cannot be checkpointed")
            settings = [float(x) if isinstance(x, Real) else x for x in plain.values()]
            method = [VERSION, self.name, self.decoder, *plain, *settings]
            identity = [*model, *method, space.prior, space.sample_weight]
            saved = Checkpoint(checkpoint, chain(identity, space.fingerprint()))
        if progress is None:
            progress = sys.stderr.isatty() or "ipykernel" in sys.modules
        layout = "{desc}: step {n} [{elapsed}{postfix}]"
        with serial_blas(), tqdm(desc=self.name, bar_format=layout, disable=not progress) as bar:

            def show(message: str) -> None:
                bar.set_postfix_str(message, refresh=False)
                bar.update()

            result = self.learn(space, Report(show, saved), **plain)
        if saved:
            saved.save()
        return result


@cache
def methods() -> list[str]:
    names = os.listdir(os.path.dirname(__file__))
    return sorted(name[:-3] for name in names if name.endswith(".py") and name[0] != "_")


def choose(method: str | None, decoder: str | None, options: Mapping[str, Any]) -> Learner:
    """Return the learner for a method, a decoder or both, and check its options."""
    if decoder is not None:
        check_choice("decoder", decoder, DECODERS)
    if method is None:
        method = _DEFAULT_METHODS[decoder or "posterior"]
    module = import_module(f"{__name__}.{check_choice('method', method, methods())}")
    others = getattr(module, "OTHER_DECODERS", {})
    if decoder not in (None, module.DECODER, *others):
        raise InputError(
            f"{method} trains for the {module.DECODER} decoder, not for {decoder}; "
            "give either the method or the decoder"
        )
    for name, value in options.items():
        check_choice(f"option of {method}", name, module.learn.__kwdefaults__ or ())
        if name in ("iterations", "epochs", "seed", "samples") and value is not None:
            needed = name == "iterations" or (
                name == "epochs" and method in ("perceptron", "margin")
            )
            check_count(name, value, least=int(needed))
        elif name == "expectations":
            if not isinstance(value, Mapping | None):
                raise InputError("expectations is a mapping from a weight's name to a share")
        elif value is not None and not (isinstance(value, Real) and 0 <= float(value) < 1e300):
            raise InputError(f"{name} must be a number that is not negative, not {value!r}")
    learn = partial(module.learn, **others.get(decoder, {}))
    normalises = getattr(module, "NORMALISES", "output")
    return Learner(method, decoder or module.DECODER, learn, normalises)


def require_linear(space: Space, method: str) -> None:
    if not space.linear:
        raise InputError(f"{method} needs a kind of model whose score is linear in its weights")
