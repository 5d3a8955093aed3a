"""Hold a model's labellings against references."""

import warnings
from typing import Any

import numpy as np

from pymagic.core.errors import InputError, InputWarning
from pymagic.label import metrics, references
from pymagic.label.batches import map_records
from pymagic.label.examples import naming, split_all
from pymagic.label.predictor import Predictor


def evaluate(
    predictor: Predictor, records: list[Any], decoder: str, threads: int | None
) -> dict[str, Any]:
    kind, own = predictor.layout.kind, predictor.states.labels
    with naming(records):
        sequences, wanted, starts = split_all(kind.plain_all, records)
        foreign = sorted(set(references.labels_in(wanted)) - set(own))
        labels = [*own, *foreign]
        codes = references.encode_labels(wanted, starts, labels)
    if not ((codes >= 0) & (codes < len(own))).any():
        raise InputError(f"the references have none of the labels {', '.join(own)}")
    if foreign:
        message = (
            f"the model never gives {', '.join(foreign):.200}, so the "
            f"{(codes >= len(own)).sum():,} position(s) so labelled count as wrong"
        )
        warnings.warn(message, InputWarning, 3)
    predicted = map_records(
        lambda x: [predictor.decode(x, decoder).codes], kind, records, threads, plain=sequences
    )
    return metrics.measure(
        np.concatenate(predicted), codes, starts, labels, predictor.marks_entities
    )
