"""Pictures of RNA."""

from typing import Any

import numpy as np
lazy from matplotlib.collections import EllipseCollection, LineCollection
lazy from matplotlib.figure import Figure

from pymagic.core.errors import InputError
from pymagic.plot._figure import ACCENT, INK, check_task, name_of, new_figure, show_probabilities
from pymagic.plot._layout import positions
from pymagic.rna.model import Folder
from pymagic.rna.structure import Structure, layers, unpack

MAX_BASES = 10_000


def check_length(sequence: str) -> int:
    if (length := len(sequence)) > MAX_BASES:
        raise InputError(f"a picture is limited to {MAX_BASES:,} bases, and this has {length:,}")
    return length


def structure(drawn: Structure, model: Folder | None = None) -> Figure:
    """Draw a structure. Pairs that cross others are dashed.

    With a `model`, each base is coloured by the probability that it pairs as drawn, or, if it is
    drawn unpaired, that it is unpaired. A structure that was folded with reactivities, a
    constraint or `max_span` gets the probabilities under those.
    """
    if not isinstance(drawn, Structure):
        raise InputError(f"expected a structure, as fold returns it, not {drawn!r:.60}")
    length = check_length(drawn.sequence)
    nested, *crossing = sorted(layers(drawn.pairs), key=len, reverse=True) or [[]]
    points = positions(length, nested)
    low, high = points.min(axis=0) - 2.5, points.max(axis=0) + 2.5
    extent = max(high - low)
    inches = float(np.clip(0.2 * extent, 4, 12) / extent)  # for each unit of the layout
    width, height = np.maximum((high - low) * inches, 3)
    figure = new_figure(width + 1.2 * (model is not None), height + 0.4)
    axes = figure.subplots()
    axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal")
    axes.set_axis_off()
    axes.set_title(name_of(drawn, ""))
    axes.plot(*points.T, color="#999999", lw=min(10 * inches, 1), zorder=1)
    knots = [pair for layer in crossing for pair in layer]
    for pairs, colour, style in ((nested, INK, "-"), (knots, ACCENT, "--")):
        lines = [points[list(pair)] for pair in pairs]
        axes.add_collection(LineCollection(lines, colors=colour, ls=style, lw=7 * inches, zorder=1))
    discs = EllipseCollection(
        0.92, 0.92, 0, units="xy", offsets=points, offset_transform=axes.transData, zorder=2
    )
    axes.add_collection(discs)
    dark = np.zeros(length, bool)
    if model is None:
        discs.set_facecolor("#d6e6f4")
    else:
        check_task(model, "fold", "colouring by probability")
        table = model.posterior(drawn.sequence, **drawn.conditions)
        probability = 1 - table.sum(axis=1)
        for i, j in drawn.pairs:
            probability[[i, j]] = table[i, j]
        discs.set(array=probability, cmap="YlGnBu", clim=(0, 1))
        figure.colorbar(discs, ax=axes, label="probability as drawn", shrink=0.6)
        dark = probability > 0.55
    for k in range(length if inches > 0.07 else 0):
        colour = "white" if dark[k] else INK
        (x, y), size = points[k], 44 * inches
        axes.text(
            x, y, drawn.sequence[k], size=size, color=colour, ha="center", va="center_baseline"
        )
    _number(axes, points, max(38 * inches, 6), 10 if length < 200 else 50 if length < 1000 else 200)
    return figure


def _number(axes: Any, points: Any, size: float, step: int) -> None:
    """Put each number on the side of its base where there is the most room."""
    around = np.exp(2j * np.pi * np.arange(16) / 16) * 1.35
    places = points[:, 0] + 1j * points[:, 1]
    for k in {0, *range(step - 1, len(points), step)}:
        room = (np.abs(places[k] + around[:, None] - places) + 1e-9) ** -4.0
        spot = places[k] + around[room.sum(axis=1).argmin()]
        text = str(k + 1) if k else "5′"
        axes.text(spot.real, spot.imag, text, size=size, color="#666666", ha="center", va="center")


def dotplot(model: Folder, sequence: Any, *, decoder: str | None = None, **options: Any) -> Figure:
    """Draw the probability of each base pair above the diagonal, and the prediction below it.

    `options` are those of `Folder.posterior`, such as `reactivities`. By default they are those
    with which `sequence` was folded, if it is a predicted structure.
    """
    check_task(model, "fold", "a dot plot")
    check_length(unpack(sequence)[1])
    options = getattr(sequence, "conditions", {}) | options
    folded = model.fold(sequence, decoder=decoder, **options)
    pairs = model.posterior(sequence, **options)  # sparse, with `max_span`
    table = np.triu(pairs if isinstance(pairs, np.ndarray) else pairs.toarray())
    for i, j in folded.pairs:
        table[j, i] = 1
    figure = new_figure(7.5, 6.5)
    axes = figure.subplots()
    show_probabilities(axes, table, "probability of the pair")
    axes.axline((1, 1), slope=1, color="#bbbbbb", lw=0.8)
    axes.set(title=name_of(folded, "Dot plot"), xlabel="position", ylabel="position")
    figure.supxlabel("Above the diagonal: all pairs. Below it: the predicted structure.", size=9)
    return figure
