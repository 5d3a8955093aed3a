"""The states of the chain, and the transitions that the rules allow between them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pymagic.core.errors import InputError, check_choice, check_count
from pymagic.dp._chain import MAX_STATES
from pymagic.label import entities

type Codes = NDArray[np.int32]
"""A label or a state for each position of a batch; -1 is unknown."""

type Starts = NDArray[np.int64]
"""Where each sequence of a batch starts, and then where the last one stops."""

START, END = "<start>", "<end>"


class Rules(NamedTuple):
    """Which labellings are allowed."""

    forbid: tuple[tuple[str, str], ...]
    min_length: dict[str, int]
    bio: bool | None

    @classmethod
    def checked(cls, forbid: Any, min_length: Any, bio: Any) -> Rules:
        pairs = list(forbid) if isinstance(forbid, Iterable) else [forbid]
        for pair in pairs:
            is_pair = isinstance(pair, Sequence) and len(pair) == 2
            if not (is_pair and all(isinstance(label, str) for label in pair)):
                raise InputError(f"forbid takes pairs of labels, not {pair!r:.60}")
        if not isinstance(min_length, Mapping | None):
            raise InputError("min_length is a mapping from a label to a number of positions")
        if bio not in (None, True, False):
            raise InputError(f"bio must be True, False or None, not {bio!r}")
        lengths = {
            label: check_count(f"min_length of {label!r}", length)
            for label, length in (min_length or {}).items()
        }
        return cls(tuple(sorted((a, b) for a, b in pairs)), lengths, bio)


def first_positions(starts: Starts) -> NDArray[np.bool_]:
    """Mark the first position of each sequence."""
    firsts = np.zeros(starts[-1] + 1, bool)
    firsts[starts] = True
    return firsts[:-1]


def min_lengths(labels: Sequence[str], rules: Rules, phases: int) -> list[int]:
    """Return each label's minimum length; refuse lengths that need too many states."""
    count = len(labels)
    least = [1] * count
    for name, length in rules.min_length.items():
        least[labels.index(check_choice("label in min_length", name, labels))] = length
    if (needed := sum(max(length, phases) for length in least)) > MAX_STATES:
        raise InputError(
            f"{count:,} labels with their phases and minimum lengths need {needed:,} states, "
            f"and the limit is {MAX_STATES:,}"
        )
    return least


class States:
    """The states count the positions of a segment: (label, 1), (label, 2), ... (label, last).

    The last state of a label also stands for all later positions. A label has as many states as
    its minimum length or as there are phases, whichever is more, and each labelling is exactly one
    path. Each phase of a label has its own column of emission weights.
    """

    def __init__(self, labels: Sequence[str], rules: Rules, phases: int = 1) -> None:
        self.labels, self.rules, self.phases = tuple(labels), rules, phases
        count = len(labels)
        least = min_lengths(labels, rules, phases)
        self.depths = np.maximum(least, phases)
        self.firsts = np.cumsum(self.depths) - self.depths
        label = np.repeat(np.arange(count, dtype=np.int32), self.depths)
        depth = np.arange(len(label)) - self.firsts[label]
        self.label_of_state, self.phase_of_state = label, np.minimum(depth, phases - 1)
        self.column_of_state = (label * phases + self.phase_of_state).astype(np.int32)
        self.label_of_column = np.repeat(np.arange(count, dtype=np.int32), phases)

        # In both tables, an extra last row is the start and an extra last column the end.
        self.label_transitions = np.ones((count + 1, count + 1), bool)
        if rules.bio:
            self.label_transitions = entities.valid_transitions(labels)
        for before, after in rules.forbid:
            rows, columns = [*labels, START], [*labels, END]
            self.label_transitions[
                rows.index(check_choice("label in forbid", before, rows)),
                columns.index(check_choice("label in forbid", after, columns)),
            ] = False
        owner, step = np.append(label, [count]), np.append(depth, 0)
        may_leave = np.append(depth + 1 >= np.array(least)[label], True)
        onward = np.minimum(step + 1, np.append(self.depths, 1)[owner] - 1)
        stays = owner[:, None] == owner
        self.exists = np.where(stays, onward[:, None] == step, step == 0)
        allowed = self.label_transitions
        self.transitions = self.exists & (stays | may_leave[:, None]) & allowed[owner][:, owner]
        self.restricts = not (allowed[:-1].all() and allowed[-1, :-1].all()) or max(least) > 1

    def __len__(self) -> int:
        return len(self.label_of_state)

    def path_of(self, codes: Codes, starts: Starts) -> Codes:
        """Return the path of states that has these labels."""
        if len(self) == len(self.labels):
            return codes
        opens = first_positions(starts)
        opens[1:] |= codes[1:] != codes[:-1]
        place = np.arange(len(codes))
        depth = place - np.maximum.accumulate(place * opens)
        states = self.firsts[codes] + np.minimum(depth, self.depths[codes] - 1)
        return np.asarray(np.where(codes < 0, -1, states), np.int32)

    def labels_of(self, path: Codes) -> Codes:
        return path if len(self) == len(self.labels) else self.label_of_state[path]


def violations(allowed: NDArray[np.bool_], path: Codes, starts: Starts) -> NDArray[np.bool_]:
    """Mark each known position whose transition in, or to the end, is not `allowed`."""
    firsts, edge = first_positions(starts), len(allowed) - 1
    before = np.where(firsts, edge, np.roll(path, 1))
    unreached = (before >= 0) & ~allowed[before, path]
    return np.asarray((path >= 0) & (unreached | (np.roll(firsts, -1) & ~allowed[path, edge])))
