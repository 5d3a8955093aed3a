"""Accuracy by position, and precision, recall and F1 by label and by entity."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from pymagic.core.errors import InputError, InputWarning
from pymagic.core.space import Floats
from pymagic.label import entities, references
from pymagic.label.examples import locating_errors
from pymagic.label.predictor import Predictor
from pymagic.label.states import Codes, Starts, first_positions


def predict(
    predictor: Predictor, examples: list[Any], decoder: str, threads: int | None
) -> tuple[Codes, Codes, Starts, Sequence[str], bool]:
    """Label the examples, and return the arguments of `measure`."""
    own = predictor.states.labels
    with locating_errors(examples):
        sequences, given, starts = references.split_all(predictor.layout.kind, examples)
        foreign = sorted(set(references.labels_in(given)) - set(own))
        codes = references.encode_labels(given, starts, [*own, *foreign])
    if not ((codes >= 0) & (codes < len(own))).any():
        raise InputError(f"the references have none of the labels {', '.join(own)}")
    if foreign:
        message = (
            f"the model never gives {', '.join(foreign):.200}, so the "
            f"{(codes >= len(own)).sum():,} position(s) so labelled count as wrong"
        )
        warnings.warn(message, InputWarning, 3)
    paths = predictor.map(
        lambda x: [predictor.decode(x, decoder).codes], examples, threads, parsed=sequences
    )
    return np.concatenate(paths), codes, starts, [*own, *foreign], predictor.marks_entities


def _entities(
    predicted: Codes, reference: Codes, starts: Starts, labels: Sequence[str]
) -> list[list[int]]:
    """Return where the right, the predicted and the reference's entities start."""
    kind_of = np.unique([entities.parse(x)[1] for x in labels], return_inverse=True)[1]
    unknown_before = np.concatenate([[0], np.cumsum(reference < 0)])

    def spans(codes: Codes) -> set[tuple[int, int, int]]:
        begins, stops = entities.find_entities(codes, first_positions(starts), labels)
        known = unknown_before[begins] == unknown_before[stops]
        columns = begins[known], stops[known], kind_of[codes[begins]][known]
        return set(zip(*(column.tolist() for column in columns), strict=True))

    # An unknown label takes the predicted one, so that it cannot cut an entity in two.
    found, wanted = spans(predicted), spans(np.where(reference < 0, predicted, reference))
    return [[begin for begin, _, _ in group] for group in (found & wanted, found, wanted)]


def measure_each(
    predicted: Codes, reference: Codes, starts: Starts, labels: Sequence[str], by_entity: bool
) -> dict[str, tuple[Floats, Floats]]:
    """Return each example's numerator and denominator of the accuracy, and of any F1."""

    def count(positions: Any) -> Floats:
        return np.diff(np.searchsorted(np.sort(positions), starts)).astype(float)

    right, known = (count(np.flatnonzero(x)) for x in (predicted == reference, reference >= 0))
    result = {"accuracy": (100 * right, known)}
    if by_entity:
        right, found, wanted = map(count, _entities(predicted, reference, starts, labels))
        result["f1"] = 200 * right, found + wanted
    return result


def measure(
    predicted: Codes, reference: Codes, starts: Starts, labels: Sequence[str], by_entity: bool
) -> dict[str, Any]:
    """Compare labels, in percent. Unknown positions, and entities that touch one, are left out."""
    known = reference >= 0
    guess, truth = predicted[known], reference[known]
    result: dict[str, Any] = {
        "examples": len(starts) - 1,
        "positions": len(truth),
        "accuracy": 100 * float(np.mean(guess == truth)),
    }
    if by_entity:
        kinds, kind_of = np.unique([entities.parse(x)[1] for x in labels], return_inverse=True)
        right, found, wanted = _entities(predicted, reference, starts, labels)
        groups = kind_of[predicted[right]], kind_of[predicted[found]], kind_of[reference[wanted]]
        result |= _rates(*map(len, groups))
        result["by_entity"] = _table(kinds.tolist(), *groups)
    result["by_label"] = _table(labels, truth[guess == truth], guess, truth)
    return result


def _table(names: Sequence[str], *right_found_wanted: Any) -> dict[str, dict[str, Any]]:
    counts = [np.bincount(np.asarray(x, int), minlength=len(names)) for x in right_found_wanted]
    return {
        name: _rates(right, found, wanted) | {"count": wanted}
        for name, (right, found, wanted) in zip(names, np.transpose(counts).tolist(), strict=True)
        if found or wanted
    }


def _rates(right: int, found: int, wanted: int) -> dict[str, float]:
    return {
        "precision": 100 * right / max(found, 1),
        "recall": 100 * right / max(wanted, 1),
        "f1": 200 * right / max(found + wanted, 1),
    }
