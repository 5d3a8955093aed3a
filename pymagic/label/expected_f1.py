"""The F1 of whole entities under the model's distribution, and its gradient."""

from typing import NamedTuple

import numpy as np

from pymagic.core.space import Floats, Indices
from pymagic.dp import _chain
from pymagic.dp._chain import Inputs
from pymagic.label import entities
from pymagic.label.layout import Layout
from pymagic.label.states import Codes, Starts, first_positions


class Copies(NamedTuple):
    inputs: Inputs
    origins: Indices
    """For each position, the one that it was copied from."""


def _runs(firsts: Starts, lengths: Starts) -> tuple[Starts, Indices]:
    """Lay runs of whole numbers end to end; return where each starts, and the numbers."""
    starts = np.concatenate([[0], np.cumsum(lengths)])
    return starts, np.repeat(firsts - starts[:-1], lengths) + np.arange(starts[-1])


def _copy(inputs: Inputs, which: Indices) -> Copies:
    starts, origins = _runs(inputs.starts[which], inputs.starts[which + 1] - inputs.starts[which])
    if inputs.window is not None:
        numbers = None if inputs.numbers is None else inputs.numbers[origins]
        return Copies(Inputs(starts, inputs.window, inputs.symbols[origins], numbers), origins)
    offsets, cells = _runs(
        inputs.offsets[origins], inputs.offsets[origins + 1] - inputs.offsets[origins]
    )
    values = None if inputs.values is None else inputs.values[cells]
    return Copies(
        Inputs(starts, None, None, None, offsets, inputs.attributes[cells], values), origins
    )


def entity_f1(
    layout: Layout,
    inputs: Inputs,
    codes: Codes,
    which: Indices,
    sample_weight: Floats,
    theta: Floats,
) -> tuple[float, Floats]:
    """Return F = (2H + 1) / (C + W + 1) over the sequences `which`, and its gradient.

    W counts the references' entities, C is the expected number predicted, and H the expected
    number right. The rules must allow only valid entities, so that C counts the labels that begin
    one. With Z(e) the sum over the labellings that hold entity e:

        H = Σ Z(e) / Z        ∇H = Σ Z(e) / Z · (E[φ | e] − E[φ])        ∇C = Cov[φ, C]
    """
    chain, states, parts = layout.chain, layout.states, layout.parts(theta)
    labels, owner, count = states.labels, states.label_of_column, len(states.labels)
    batch, origins = _copy(inputs, which)
    truth = codes[origins]
    begins, stops = entities.find_entities(truth, first_positions(batch.starts), labels)
    holders = np.searchsorted(batch.starts, begins, side="right") - 1

    # A copy of the sequence for each entity. Mark 1 + l demands label l, and mark 1 + count + l
    # forbids the labels that would continue it.
    held, sources = _copy(batch, holders)
    lengths = np.diff(held.starts)
    begin, stop = np.repeat(begins, lengths), np.repeat(stops, lengths)
    marks = np.where((begin <= sources) & (sources < stop), 1 + truth[sources], 0)
    marks = np.where(sources == stop, 1 + count + truth[stop - 1], marks).astype(np.int32)
    barred = np.r_[np.arange(count)[:, None] != owner, entities.continues(labels)[:, owner]]
    bonus = np.zeros((2 * count + 1, chain.width))
    bonus[1:, : len(owner)] = np.where(barred, -np.inf, 0)
    opens = np.zeros((1, chain.width))
    opens[0, : len(owner)] = np.array([entities.parse(x)[0] in "BS" for x in labels])[owner]

    free, holding = (parts, None, None), (parts, bonus, marks)
    calls, slopes = np.empty(len(which)), [chain.empty() for _ in range(3)]
    direction = np.zeros(chain.size), opens, np.zeros(batch.positions, np.int32)
    job = {"direction": direction, "expected": calls, "gradient": slopes[0]}
    totals = _chain.run("sums", chain, batch, free, coefficients=sample_weight, **job)
    hits = sample_weight[holders] * np.exp(
        _chain.run("sums", chain, held, holding) - totals[holders]
    )
    _chain.run("sums", chain, held, holding, coefficients=hits, gradient=slopes[1])
    summed = np.bincount(holders, hits, len(which)).astype(float)
    _chain.run("sums", chain, batch, free, coefficients=summed, gradient=slopes[2])
    whole = sample_weight @ calls + sample_weight[holders].sum() + 1
    f1 = float((2 * hits.sum() + 1) / whole)
    return f1, layout.gather(2 * (slopes[1] - slopes[2]) - f1 * slopes[0]) / whole
