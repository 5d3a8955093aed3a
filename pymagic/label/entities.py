"""Labels that mark entities: B-X begins one, I-X continues it, and O lies outside.

M-X continues one too, E-X or L-X ends one, and S-X, U-X or W-X is one of a single token. The role
may be in lower case, may follow the type as in X-B, and may be joined to it by "_", "." or ":".
"""

import re
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

_ROLES = dict(zip("BIMELSUW", "BIIEESSS", strict=True))
_PREFIXED = re.compile(r"(?P<role>[BIMELSUW])[-_.:](?P<type>.+)", re.IGNORECASE | re.ASCII)
_SUFFIXED = re.compile(r"(?P<type>.+)[-_.:](?P<role>[BIMELSUW])")


def parse(label: str) -> tuple[str, str]:
    """Return the role of a label, one of B, I, E, S and O, and its type of entity."""
    if found := _PREFIXED.fullmatch(label) or _SUFFIXED.fullmatch(label):
        return _ROLES[found["role"].upper()], found["type"]
    return _ROLES.get(label, "O"), ""


def marks_entities(labels: Iterable[str]) -> bool:
    """Whether every label is O or has a role and a type. A bare I may as well mean "inside"."""
    inside = [label for label in labels if label not in ("O", "o")]
    return bool(inside) and all(parse(label)[1] for label in inside)


def continues(labels: Sequence[str]) -> NDArray[np.bool_]:
    """Return, for each pair of labels, whether the second continues an entity from the first."""
    roles, kinds = np.array([parse(label) for label in labels]).T
    joins = np.isin(roles, ["B", "I"])[:, None] & np.isin(roles, ["I", "E"])
    return np.asarray(joins & (kinds[:, None] == kinds))


def valid_transitions(labels: Sequence[str]) -> NDArray[np.bool_]:
    """Return which labels may follow each other. An extra last row and column are the two ends."""
    roles = np.array([parse(label)[0] for label in labels] + ["O"])
    may_open = ~np.isin(roles, ["I", "E"])
    may_close = ~np.isin(roles, ["B", "I"] if "E" in roles else [])
    return np.asarray(continues([*labels, "O"]) | (may_close[:, None] & may_open))


def find_entities(
    codes: NDArray[np.int32], firsts: NDArray[np.bool_], labels: Sequence[str]
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Return where each entity starts and stops; `firsts` marks the start of each sequence.

    As in conlleval and seqeval, a label that cannot continue an entity starts one.
    """
    joined = ~firsts
    joined[1:] &= continues(labels)[codes[:-1], codes[1:]]
    inside = np.array([parse(label)[0] != "O" for label in labels])[codes]
    return np.flatnonzero(inside & ~joined), np.flatnonzero(inside & ~np.r_[joined[1:], False]) + 1
