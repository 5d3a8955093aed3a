"""Labels that mark entities: B-X begins one, I-X continues it, and O lies outside.

E-X or L-X ends one, and S-X or U-X is one of a single token.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

_ROLES = {"B": "B", "I": "I", "E": "E", "L": "E", "S": "S", "U": "S"}


def parse(label: str) -> tuple[str, str]:
    """Return the role of a label, one of B, I, E, S and O, and its type of entity."""
    role, _, kind = label.partition("-")
    return (_ROLES[role], kind) if role in _ROLES else ("O", "")


def marks_entities(labels: Sequence[str]) -> bool:
    """Whether every label is O or has a role and a type. A bare I may as well mean "inside"."""
    return any(label != "O" for label in labels) and all(
        label == "O" or parse(label)[1] for label in labels
    )


def continues(labels: Sequence[str]) -> NDArray[np.bool_]:
    """Return, for each pair of labels, whether the second continues an entity from the first."""
    roles, kinds = np.array([parse(label) for label in labels]).T
    joins = np.isin(roles, ["B", "I"])[:, None] & np.isin(roles, ["I", "E"])
    return np.asarray(joins & (kinds[:, None] == kinds))


def valid_moves(labels: Sequence[str]) -> NDArray[np.bool_]:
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
