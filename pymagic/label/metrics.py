"""Accuracy by position, and precision, recall and F1 by label and by entity."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pymagic.label import entities
from pymagic.label.states import Codes, Starts, first_positions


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
        unknown_before = np.concatenate([[0], np.cumsum(~known)])

        def spans(codes: Codes) -> set[tuple[int, int, int]]:
            begins, stops = entities.find_entities(codes, first_positions(starts), labels)
            keep = unknown_before[begins] == unknown_before[stops]
            columns = kind_of[codes[begins]][keep], begins[keep], stops[keep]
            return set(zip(*(column.tolist() for column in columns), strict=True))

        # Filled with the prediction, an unknown label cannot cut an entity in two.
        found, wanted = spans(predicted), spans(np.where(known, reference, predicted))
        groups = [[kind for kind, _, _ in group] for group in (found & wanted, found, wanted)]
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
