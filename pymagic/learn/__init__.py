"""The learners. Each is one module here, written against `core.space` and `optim`.

A module's name is its method's name. It defines `DECODER`, the decoder that it trains for, and
`learn(space, report, *, options...) -> Fit`. `NORMALISES` says where its probabilities sum to 1:
over whole outputs (the default, as in a CRF), within groups of weights (an HMM), at each step (an
MEMM) or at each position. `OTHER_DECODERS` maps any further decoder that it can train for to the
defaults of its options there. Modules whose names start with "_" are shared parts.

A learner that loops over `report.steps` can be checkpointed.
"""

import os
from collections.abc import Callable, Mapping
from functools import cache, partial
from importlib import import_module
from numbers import Real
from typing import Any, NamedTuple

from pymagic.core.errors import InputError, check_choice, check_count
from pymagic.core.model import DECODERS as DECODERS
from pymagic.core.space import Floats, Space
from pymagic.optim.progress import Report as Report
from pymagic.optim.progress import State as State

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
            needs_epochs = name == "epochs" and method in ("perceptron", "margin")
            check_count(name, value, least=int(name == "iterations" or needs_epochs))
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
