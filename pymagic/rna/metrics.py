"""How well predicted base pairs match those of references."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from pymagic.rna.structure import Pair


def compare(predicted: list[Pair], reference: list[Pair]) -> tuple[float, float, float]:
    """Return sensitivity, precision and F1 over exact pairs; all are 1 if both are empty."""
    if not predicted and not reference:
        return 1.0, 1.0, 1.0
    right = len(set(predicted) & set(reference))
    f1 = 2 * right / (len(predicted) + len(reference))
    return right / max(len(reference), 1), right / max(len(predicted), 1), f1


def summarize(predicted: Iterable[list[Pair]], references: list[list[Pair]]) -> dict[str, Any]:
    """Return the mean of each measure over the sequences, in percent."""
    rows = [compare(*both) for both in zip(predicted, references, strict=True)]
    means = (100 * np.mean(rows, axis=0)).tolist()
    return {
        "sequences": len(rows),
        **dict(zip(("sensitivity", "precision", "f1"), means, strict=True)),
    }
