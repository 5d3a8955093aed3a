"""Convert between the weights of the kind `hmm` and the tables of a hidden Markov model."""

import numpy as np
from numpy.typing import ArrayLike

from pymagic.core.errors import InputError
from pymagic.core.space import IMPOSSIBLE, Floats
from pymagic.label.layout import Layout


def _sums_to_one(table: Floats) -> bool:
    return bool((np.abs(table.sum(axis=-1) - 1) <= 1e-5).all())


def weights_of(
    start: ArrayLike, transitions: ArrayLike, emissions: ArrayLike
) -> tuple[Floats, int, int]:
    """Return the weights, and the numbers of labels and of symbols."""
    try:
        first, steps, emitted = (np.asarray(x, float) for x in (start, transitions, emissions))
        count, symbols = emitted.shape
    except TypeError, ValueError:
        raise InputError("start, transitions and emissions must be tables of numbers") from None
    if (first.shape, steps.shape) != ((count,), (count, count)):
        raise InputError("start, transitions and emissions differ in their number of labels")
    for name, table in {"start": first, "transitions": steps, "emissions": emitted}.items():
        if not ((table >= 0).all() and _sums_to_one(table)):
            raise InputError(f"{name} must hold probabilities that sum to 1 along each row")
    p = np.concatenate([steps, first, emitted.T], axis=None)
    return np.log(p, out=np.full(len(p), IMPOSSIBLE), where=p > 0), count, symbols


def tables_of(theta: Floats, layout: Layout) -> tuple[Floats, Floats, Floats]:
    """Return the start, transition and emission probabilities."""
    if layout.kind.generative and theta.max() <= 0:
        count = len(layout.states.labels)
        table = np.exp(theta).reshape(-1, count)
        tables = table[count], table[:count], table[count + 1 :].T
        if all(map(_sums_to_one, tables)):
            return tables
    raise InputError(
        "this model is no hidden Markov model, whose weights are log-probabilities; "
        "fit the kind hmm by generative or em, or use from_hmm"
    )
