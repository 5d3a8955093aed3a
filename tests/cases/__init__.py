"""Small problems of every task, for the suite that holds all tasks to one contract.

Each module here lists its `Case`s in `CASES`, and those whose kind has a network in
`NETWORK_CASES`.
"""

import pkgutil
from collections.abc import Callable
from importlib import import_module
from typing import NamedTuple

import numpy as np


class Listing(NamedTuple):
    """Every output of one example, found by brute force; a row each."""

    features: np.ndarray
    agrees: np.ndarray  # with the reference
    loss: np.ndarray
    accuracy: np.ndarray


class Scores(NamedTuple):
    """The same for a kind with a network, under the model's current weights."""

    scores: np.ndarray
    agrees: np.ndarray
    loss: np.ndarray
    accuracy: np.ndarray


class Case(NamedTuple):
    name: str
    model: Callable  # () -> an unfitted model
    examples: Callable  # () -> a few tiny references for `fit`, some of them partial
    inputs: Callable  # example -> the arguments of `moments`
    enumerate: Callable  # (model, example) -> Listing or Scores, once the model has seen examples
    predict: Callable  # (model, example) -> a prediction that == compares
    space: Callable = lambda model, examples: model._training_space(examples, 1)
    tolerance: float = 1e-9  # of that space; `moments` is always held to 1e-9


def all_cases(name="CASES"):
    modules = [import_module(f"{__name__}.{x.name}") for x in pkgutil.iter_modules(__path__)]
    return [case for module in modules for case in getattr(module, name, ())]
