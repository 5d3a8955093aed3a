"""Reference labels as numbers, checked against the rules of a model."""

import os
import warnings
from collections.abc import Sequence
from itertools import chain, repeat
from typing import Any

import numpy as np

from pymagic.core.errors import InputError, InputWarning
from pymagic.label import entities
from pymagic.label._encoding import encode_letters
from pymagic.label.attributes import Kind
from pymagic.label.examples import UNKNOWN, BadSequence, split_example
from pymagic.label.states import Codes, Starts, States, first_positions, violations

_PACKAGE = (os.path.dirname(os.path.dirname(__file__)),)

type References = Sequence[Sequence[str | None] | None]


def split_all(kind: Kind, examples: list[Any]) -> tuple[list[Any], References, Starts]:
    """Return the parsed sequences, their labels, and where each starts."""
    pairs = []
    try:
        for example in examples:
            pairs.append(split_example(example))
    except ValueError as error:
        raise BadSequence(len(pairs), None, str(error)) from None
    sequences = kind.parse_all([sequence for sequence, _ in pairs])
    starts = np.cumsum([0, *map(len, sequences)], dtype=np.int64)
    return sequences, [labels for _, labels in pairs], starts


def labels_in(references: References) -> list[str]:
    """Return the known labels that occur, sorted."""
    found: set[Any] = set()
    for index, labels in enumerate(references):
        try:
            fresh = set(labels or ()) - found
        except TypeError:
            raise BadSequence(index, None, "labels must be strings") from None
        for label in fresh:
            if labels and not (label is None or (isinstance(label, str) and label.strip())):
                cause = f"a label must be a string that is not blank, not {label!r:.40}"
                raise BadSequence(index, list(labels).index(label), cause)
        found |= fresh
    return sorted(map(str, found - {None, UNKNOWN}))


def encode_labels(references: References, starts: Starts, labels: Sequence[str]) -> Codes:
    """Number the labels of a batch; "?" is unknown unless it is one of `labels`."""
    if all(reference is None for reference in references):
        return np.full(starts[-1], -1, np.int32)
    given: list[Any] = []
    for index, (reference, length) in enumerate(zip(references, np.diff(starts), strict=True)):
        if reference is not None and len(reference) != length:
            raise BadSequence(index, None, f"{len(reference):,} labels for {length:,} positions")
        given.append("\0" * length if reference is None else reference)
    numbers = {None: -1, "\0": -1, UNKNOWN: -1} | {label: k for k, label in enumerate(labels)}
    if all(isinstance(reference, str) for reference in given):
        table = np.full(257, -2, np.int32)
        for label, number in numbers.items():
            if label and len(label) == 1 and ord(label) < 256:
                table[ord(label)] = number
        codes = encode_letters(given, table)[1]
        if codes.min(initial=0) > -2:
            return codes
    every = map(numbers.get, chain.from_iterable(given), repeat(-2))
    codes = np.fromiter(every, np.int32, starts[-1])
    if codes.min(initial=0) == -2:
        error = BadSequence.at(int(codes.argmin()), starts, "")
        label = given[error.index][error.position]
        error.cause = f"label {label!r} is not one of {', '.join(labels)}"
        raise error
    return codes


def choose_bio(
    bio: bool | None, labels: Sequence[str], codes: Codes, starts: Starts, records: Sequence[Any]
) -> bool:
    """Decide whether to allow only valid entities, and if so repair `codes` in place.

    By default it does if the labels mark entities and most of those are valid. That leaves out
    IOB1, where an entity starts with I-X.
    """
    if bio is False:
        return False
    roles = [entities.parse(label) for label in labels]
    if bio is None and not entities.marks_entities(labels):
        if any(role == "B" and kind for role, kind in roles):
            stray = next(k for k, label in enumerate(labels) if label != "O" and not roles[k][1])
            message = (
                f"label {labels[stray]!r} is neither O nor like B-PER, so the labels are not read "
                "as entities; correct it, or choose with bio (--bio, --no-bio)"
            )
            if (places := np.flatnonzero(codes == stray)).size:
                message = BadSequence.at(places[0], starts, message).describe(records)
            warnings.warn(message, InputWarning, skip_file_prefixes=_PACKAGE)
        return False
    if bio and "B" not in dict(roles):
        raise InputError("bio=True needs labels such as B-PER, I-PER and O")
    transitions = entities.valid_transitions(labels)
    broken = np.flatnonzero(violations(transitions, codes, starts))
    opens = np.array([role in "BS" for role, _ in roles] + [False])
    if bio is None and (len(broken) > opens[codes].sum() or not opens.any()):
        return False
    if len(broken):
        first = BadSequence.at(broken[0], starts, "the first").describe(records)
        if "E" in dict(roles):
            codes[broken], remedy = -1, "unknown"
            codes[broken[~first_positions(starts)[broken]] - 1] = -1
        else:
            begins = [roles.index(("B", k)) if ("B", k) in roles else -1 for _, k in roles]
            codes[broken], remedy = np.array(begins)[codes[broken]], "opening an entity"
        message = f"{len(broken):,} label(s) break the BIO rules and are read as {remedy} ({first})"
        warnings.warn(message, InputWarning, skip_file_prefixes=_PACKAGE)
    return True


def check_rules(states: States, codes: Codes, starts: Starts) -> None:
    """Refuse known labels that break a rule."""
    if not states.restricts:
        return
    broken = violations(states.label_transitions, codes, starts)
    cause = "forbid rules out the step to or from label {!r} here"
    if not broken.any() and codes.min(initial=0) >= 0:
        broken = violations(states.transitions, states.path_of(codes, starts), starts)
        cause = "a segment that ends at or just before this {!r} is shorter than its min_length"
    if broken.any():
        place = int(broken.argmax())
        hint = "; to apply a rule only in prediction, fit without it and then use `constrained`"
        raise BadSequence.at(place, starts, cause.format(states.labels[codes[place]]) + hint)
