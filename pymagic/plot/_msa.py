"""A picture of a multiple alignment."""

import numpy as np
lazy from matplotlib.figure import Figure

from pymagic.core.errors import InputError
from pymagic.multiple.alignment import MultipleAlignment
from pymagic.plot._figure import INK, MAX_PIXELS, name_of, new_figure

MOST_LETTERS = 6000
"""A larger alignment is drawn as colours alone."""
_COLUMNS_PER_PANEL = 80
_MOST_NAMES = 50


def msa(alignment: MultipleAlignment) -> Figure:
    """Draw what `align_multiple` returned, with each residue coloured by its confidence."""
    if not hasattr(alignment, "residue_confidence"):
        raise InputError(f"this picture needs the result of align_multiple: {alignment!r:.60}")
    count, width = alignment.shape
    shown = range(0, count, -(-count // MAX_PIXELS))
    rows = [alignment[k] for k in shown]
    table = np.full((len(rows) + 2, width), np.nan)
    for out, row, k in zip(table, rows, shown, strict=False):
        out[np.frombuffer(row.encode(), "S1") != b"-"] = alignment.residue_confidence[k]
    table[-1] = alignment.column_confidence
    names = [name_of(alignment.sequences[k], str(k + 1))[:30] for k in shown]

    lettered = table.size <= MOST_LETTERS
    step = min(_COLUMNS_PER_PANEL, width) if lettered else width
    starts = range(0, width, step)
    height = 0.17 * min(len(table), _MOST_NAMES) + 0.4
    figure = new_figure(3.5 + 0.125 * min(step, _COLUMNS_PER_PANEL), max(height * len(starts), 2))
    panels = figure.subplots(len(starts), squeeze=False)[:, 0]
    named = range(0, len(rows), -(-len(rows) // _MOST_NAMES))
    for axes, start in zip(panels, starts, strict=True):
        part = table[:, start : start + step]
        extent = (start + 0.5, start + part.shape[1] + 0.5, len(table) - 0.5, -0.5)
        style = {"vmin": 0, "vmax": 1, "alpha": 0.65, "interpolation": "nearest"}
        image = axes.imshow(part, "RdYlBu", aspect="auto", extent=extent, **style)
        axes.set_xlim(start + 0.5, start + step + 0.5)
        axes.set_yticks([*named, len(table) - 1], [*(names[k] for k in named), "column"])
        axes.tick_params(length=0, labelsize=8)
        axes.locator_params(axis="x", integer=True)
        axes.set_frame_on(False)
        for y, row in enumerate(rows if lettered else ()):
            for x, letter in enumerate(row[start : start + step], start + 1):
                axes.text(
                    x, y, letter, ha="center", va="center", size=8, color=INK, in_layout=False
                )
    figure.colorbar(
        image, ax=list(panels), label="confidence", shrink=min(1, 2.5 / height / len(starts))
    )
    return figure
