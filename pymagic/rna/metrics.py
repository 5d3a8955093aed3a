"""How well predicted base pairs match those of references."""

from pymagic.rna.structure import Pair

MEASURES = ("sensitivity", "precision", "f1")


def compare(predicted: list[Pair], reference: list[Pair]) -> tuple[float, float, float]:
    """Return sensitivity, precision and F1 over exact pairs; all are 1 if both are empty."""
    if not predicted and not reference:
        return 1.0, 1.0, 1.0
    right = len(set(predicted) & set(reference))
    f1 = 2 * right / (len(predicted) + len(reference))
    return right / max(len(reference), 1), right / max(len(predicted), 1), f1
