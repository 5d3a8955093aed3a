"""What all pictures share."""

import io
from typing import Any

import numpy as np

from pymagic.core.errors import InputError
from pymagic.core.space import Floats

try:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        'pictures need Matplotlib: run pip install matplotlib, or pip install ".[plot]" in a clone',
        name="matplotlib",
    ) from error

MAX_PIXELS = 800
"""A larger table is drawn by the highest value of each square of cells."""

INK, ACCENT = "#222222", "#d55e00"


class Picture(Figure):
    """A figure that a notebook shows even if pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        data = io.BytesIO()
        self.savefig(data, format="png")
        return data.getvalue()


def new_figure(width: float, height: float) -> Figure:
    return Picture(figsize=(width, height), dpi=110, layout="constrained")


def plain_text(text: object, width: int = 60) -> str:
    """Shorten a user's words, and keep Matplotlib from reading them as mathematics."""
    line = "".join(x if x.isprintable() else " " for x in str(text))
    return (line if len(line) <= width else line[: width - 1] + "…").replace("$", r"\$")


def name_of(record: Any, otherwise: str) -> str:
    name = getattr(record, "id", None) or getattr(record, "name", None)
    return plain_text(name) if name and name != "<unknown id>" else otherwise


def check_task(model: Any, task: str, picture: str) -> None:
    if getattr(model, "task", None) != task:
        raise InputError(f"{picture} needs a model for `pymagic {task}`, not {model!r:.60}")


def show_probabilities(axes: Axes, table: Floats, label: str) -> None:
    """Draw a table so that cell [i, j] lies at row i + 1 and column j + 1."""
    rows, columns = table.shape
    steps = [-(-size // MAX_PIXELS) for size in table.shape]
    for axis, step in enumerate(steps):
        table = np.maximum.reduceat(table, np.arange(0, table.shape[axis], step), axis)
    extent = (0.5, table.shape[1] * steps[1] + 0.5, table.shape[0] * steps[0] + 0.5, 0.5)
    image = axes.imshow(table, "Blues", vmin=0, vmax=1, extent=extent, interpolation="nearest")
    axes.set(xlim=(0.5, columns + 0.5), ylim=(rows + 0.5, 0.5))
    axes.locator_params(integer=True)
    axes.figure.colorbar(image, ax=axes, label=label, shrink=0.7)
