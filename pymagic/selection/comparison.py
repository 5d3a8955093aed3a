"""Compare models on the same references, with intervals for the paired differences."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from pymagic.align.references import as_references
from pymagic.core.bootstrap import interval
from pymagic.core.errors import InputError, check_list
from pymagic.homology.clustering import connected
from pymagic.homology.families import Groups
from pymagic.model import Model
from pymagic.selection.cross_validation import group_examples

SENTENCE_RUNS = 100
"""Sentences are resampled in this many consecutive runs, since neighbours share a document."""


def compare(
    models: Mapping[str, Any] | Iterable[Any],
    examples: Iterable[Any],
    *,
    groups: Groups | None = None,
    threads: int | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Measure models of one task on the same examples, and each one's difference from the first.

    The 95% intervals come from a bootstrap that draws whole groups of related examples.

    Parameters
    ----------
    models
        Two or more: a list, or a mapping from their names.
    groups
        As in `cross_validate`. By default alignments are related if they share a sequence, other
        sequences if they are homologues, and sentences if they are neighbours.
    **options
        For each model, as in its `evaluate`.

    Returns
    -------
    dict
        The "models" by name, the numbers of "examples" and "groups", and the "measures". Each
        measure lists, by model, its "value", its "difference" and the "interval" of that, which
        is None for the first model, and with fewer than five groups.
    """
    if not isinstance(models, Mapping):
        models = {str(k): x for k, x in enumerate(check_list("compare", "models", models), 1)}
    given = list(models.values())
    if len(given) < 2 or not all(isinstance(model, Model) for model in given):
        raise InputError("compare takes two or more models, such as pymagic.load returns")
    if len(tasks := {model.task: None for model in given}) > 1:
        raise InputError(f"the models are for different tasks: {' and '.join(tasks)}")
    aligners = "align" in tasks
    held = check_list("compare", "examples", as_references(examples) if aligners else examples)
    if not held:
        raise InputError("there are no references to compare the models on")
    scores = [model._measures(held, threads=threads, **options) for model in given]
    if aligners and groups is None:
        numbers = connected([[x.upper() for x in reference.sequences] for reference in held])
    else:
        numbers = group_examples(given[0], held, groups, SENTENCE_RUNS, {"threads": threads})[1]
    used = (numbers >= 0) & np.any([totals for _, totals in scores[0].values()], axis=0)

    def rows(measure: str) -> list[dict[str, Any]]:
        ratios = [(x[measure][0][used], x[measure][1][used]) for x in scores]
        values = [float(top.sum() / (bottom.sum() or 1)) for top, bottom in ratios]
        spans = [None, *(interval(numbers[used], ratio, ratios[0]) for ratio in ratios[1:])]
        return [
            {"value": value, "difference": value - values[0], "interval": span}
            for value, span in zip(values, spans, strict=True)
        ]

    return {
        "models": list(models),
        "examples": int(used.sum()),
        "groups": len(np.unique(numbers[used])),
        "measures": {x: rows(x) for x in scores[0] if all(x in other for other in scores)},
    }
