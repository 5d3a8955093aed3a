"""What pymagic raises and warns."""

from collections.abc import Collection, Iterable, Mapping
from os import PathLike
from typing import Any


class InputError(ValueError):
    """Input that cannot be used. The message names the file, record, position and cause."""


class ClusterError(ConnectionError):
    """A Dask scheduler cannot be reached, or its workers cannot do the work."""


class InputWarning(UserWarning):
    """A part of the input was left out. The message says which part, and why."""


class ConvergenceWarning(UserWarning):
    """Training stopped before it reached its tolerance."""


def check_choice(what: str, value: object, choices: Collection[str]) -> str:
    """Return `value` if it is one of `choices`; otherwise raise an error that lists them."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"unknown {what} {value!r}: choose from {', '.join(choices)}")
    return value


def check_count(what: str, value: object, least: int = 1) -> int:
    """Return `value` if it is a whole number of at least `least`."""
    if not hasattr(value, "__index__") or value.__index__() < least:
        raise InputError(f"{what} must be a whole number of at least {least}, not {value!r}")
    return int(value.__index__())


def check_list(call: str, what: str, items: Any) -> list[Any]:
    """List an argument. One sequence would give its letters, and a mapping its keys."""
    single = isinstance(items, PathLike) or hasattr(items, "translate") or hasattr(items, "header")
    if single or isinstance(items, Mapping) or not isinstance(items, Iterable):
        raise InputError(f"{call} takes its {what} as a list, not {items!r:.60}")
    return list(items)
