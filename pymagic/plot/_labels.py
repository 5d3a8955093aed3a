"""Pictures of a labeller's output."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np
lazy from matplotlib.figure import Figure
lazy from matplotlib.patches import Patch

from pymagic.core.errors import InputError
from pymagic.label.examples import UNKNOWN, Labeled, as_letters
from pymagic.label.model import Labeler
from pymagic.plot._figure import check_task, name_of, new_figure, plain_text
from pymagic.plot.display import colours_for

MAX_POSITIONS = 100_000


def tracks(
    model: Labeler,
    sequence: Any,
    reference: Sequence[str | None] | None = None,
    *,
    decoder: str | None = None,
) -> Figure:
    """Draw the predicted labels, any `reference` labels, and each label's probability.

    `sequence` may be an example from `read_labels`, whose labels are then the reference.
    """
    check_task(model, "label", "a picture of tracks")
    title = name_of(sequence, "")
    predicted = model.label(sequence, decoder=decoder)
    if isinstance(sequence, Labeled):
        reference = (sequence.labels or None) if reference is None else reference
        sequence = sequence.sequence
    length = len(predicted)
    if not 0 < length <= MAX_POSITIONS:
        raise InputError(f"tracks take 1 to {MAX_POSITIONS:,} positions, not {length:,}")
    if reference is not None and len(reference) != length:
        raise InputError(f"the reference has {len(reference):,} labels for {length:,} positions")
    rows: dict[str, Any] = {"predicted": predicted}
    if reference is not None and not set(reference) <= {UNKNOWN, None}:
        rows["reference"] = reference
    table = model.posterior(sequence)
    likely = {x for x, top in zip(model.labels, table.max(axis=0), strict=True) if top > 0.1}
    shown = sorted(likely.union(*rows.values()) - {UNKNOWN, None})
    colours = colours_for([*model.labels, *shown])

    figure = new_figure(11, 3.6)
    top, bottom = figure.subplots(2, sharex=True, height_ratios=[len(rows), 5])
    for height, labels in enumerate(rows.values()):
        spans: dict[str, list[tuple[float, int]]] = {}
        start = 0.5
        for label, run in groupby(labels):
            spans.setdefault(label, []).append((start, size := len(list(run))))
            start += size
        for label in spans.keys() & colours.keys():
            top.broken_barh(spans[label], (height - 0.4, 0.8), color=colours[label], lw=0)
    top.set_yticks(range(len(rows)), list(rows))
    top.set(title=title, ylim=(len(rows) - 0.5, -0.5), frame_on=False)
    top.tick_params(length=0)
    edges = np.arange(length + 1) + 0.5
    for column, label in enumerate(model.labels):
        if label in shown:
            steps = np.append(table[:, column], table[-1, column])
            bottom.step(edges, steps, where="post", color=colours[label], lw=1.2)
    bottom.set(xlim=edges[[0, -1]], ylim=(-0.02, 1.02), xlabel="position", ylabel="probability")
    if length <= 70:
        letters = as_letters(sequence)
        words = letters or [x[0] if isinstance(x, tuple) else x for x in sequence]
        if all(isinstance(word, str) for word in words):
            ticks = [plain_text(word, 16) for word in words]
            bottom.set_xticks(range(1, length + 1), ticks, rotation=0 if letters else 90, size=8)
            bottom.set_xlabel("")
    keys = [Patch(color=colours[label]) for label in shown]
    names = [plain_text(label, 20) for label in shown]
    figure.legend(keys, names, loc="outside right center", frameon=False, ncols=len(keys) // 14 + 1)
    return figure
