"""The F1 of whole entities under the model's distribution, and its gradient."""

from functools import partial

import numpy as np

from pymagic.core.space import Floats, Indices
from pymagic.dp import _chain
from pymagic.dp._chain import Inputs
from pymagic.label import entities
from pymagic.label.layout import Layout
from pymagic.label.states import Codes, Starts, first_positions


def ranges(cuts: Starts, chosen: Indices) -> tuple[Starts, Indices]:
    """Join range(cuts[k], cuts[k + 1]) for each chosen k; return their new cuts, and the items."""
    firsts = cuts[chosen]
    lengths = cuts[chosen + 1] - firsts
    starts = np.concatenate([[0], np.cumsum(lengths)])
    return starts, np.repeat(firsts - starts[:-1], lengths) + np.arange(starts[-1])


def _copy(inputs: Inputs, indices: Indices) -> tuple[Inputs, Indices]:
    """Return copies of some sequences, and the position that each of theirs came from."""
    starts, origins = ranges(inputs.starts, indices)
    if inputs.window is not None:
        numbers = None if inputs.numbers is None else inputs.numbers[origins]
        return Inputs(starts, inputs.window, inputs.symbols[origins], numbers), origins
    offsets, cells = ranges(inputs.offsets, origins)
    values = None if inputs.values is None else inputs.values[cells]
    return Inputs(starts, None, None, None, offsets, inputs.attributes[cells], values), origins


def entity_f1(
    layout: Layout,
    inputs: Inputs,
    codes: Codes,
    indices: Indices,
    sample_weight: Floats,
    theta: Floats,
) -> tuple[float, Floats]:
    """Return F = (2H + 1) / (C + W + 1) over the sequences `indices`, and its gradient.

    W counts the references' entities, C is the expected number predicted, and H the expected
    number right. The rules must allow only valid entities, so that C counts the labels that begin
    one. With Z(e) the sum over the labellings that contain entity e:

        H = Σ Z(e) / Z        ∇H = Σ Z(e) / Z · (E[φ | e] − E[φ])        ∇C = Cov[φ, C]
    """
    chain, labels = layout.chain, layout.states.labels
    params, count = layout.params(theta), len(labels)
    batch, origins = _copy(inputs, indices)
    truth = codes[origins]
    begins, stops = entities.find_entities(truth, first_positions(batch.starts), labels)
    owners = np.searchsorted(batch.starts, begins, side="right") - 1

    # Z(e) is a sum over a constrained copy of the sequence. Row 1 + l of the constraints allows
    # only label l, and row 1 + count + l forbids the labels that would continue it.
    copies, sources = _copy(batch, owners)
    begin, stop = np.repeat([begins, stops], np.diff(copies.starts), axis=1)
    rows = np.where((begin <= sources) & (sources < stop), 1 + truth[sources], 0)
    rows = np.where(sources == stop, 1 + count + truth[stop - 1], rows).astype(np.int32)
    ended = layout.by_column(np.where(entities.continues(labels), -np.inf, 0))
    constraints = np.r_[layout.reference_scores(0, -np.inf), ended]
    opens = layout.by_column(np.array([[entities.parse(x)[0] in "BS" for x in labels]]))
    direction = np.zeros(chain.size), opens, np.zeros(batch.positions, np.int32)

    free = partial(_chain.run, "sums", chain, batch, (params, None, None))
    constrained = partial(_chain.run, "sums", chain, copies, (params, constraints, rows))
    predicted, (covariance, given, mean) = np.empty(len(indices)), np.empty((3, chain.size))
    log_z = free(
        direction=direction, expected=predicted, coefficients=sample_weight, gradient=covariance
    )
    hits = sample_weight[owners] * np.exp(constrained() - log_z[owners])
    constrained(coefficients=hits, gradient=given)
    free(coefficients=np.bincount(owners, hits, len(indices)).astype(float), gradient=mean)
    denominator = sample_weight @ predicted + sample_weight[owners].sum() + 1
    f1 = float((2 * hits.sum() + 1) / denominator)
    return f1, layout.gather(2 * (given - mean) - f1 * covariance) / denominator
