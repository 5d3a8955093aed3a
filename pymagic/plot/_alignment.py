"""Pictures of an aligner."""

from typing import Any

import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from pymagic.align.alphabet import AMINO_ACIDS, Alphabet, Sequence
from pymagic.align.model import Aligner
from pymagic.core.space import Floats
from pymagic.io.matrices import pair_scores
from pymagic.io.models import load
from pymagic.plot._figure import (
    ACCENT,
    INK,
    check_task,
    name_of,
    new_figure,
    plain_text,
    show_probabilities,
)

_BY_CHEMISTRY = "CSTAGPDEQNHRKMILVWYF"


def matrix(model: Aligner, against: Any = "auto") -> Figure:
    """Draw a model's substitution matrix as a heat map, and its scores against another matrix's.

    `against` is an aligner or what `pymagic.load` takes; None leaves the comparison out. By
    default it is BLOSUM62 for proteins.
    """
    check_task(model, "align", "a matrix")
    own = model.substitution_matrix
    letters = Alphabet(model.alphabet).letters
    if protein := set(letters) >= set(AMINO_ACIDS):
        letters = _BY_CHEMISTRY
    if against == "auto":
        against = "BLOSUM62" if protein else None
    scores = pair_scores(own, letters)
    figure = new_figure(7 if against is None else 13, 6.2)
    left, *right = figure.subplots(1, 1 + (against is not None), squeeze=False)[0]
    _heat_map(left, scores, letters)
    if right:
        other = against if isinstance(against, Aligner) else load(against)
        check_task(other, "align", "the comparison")
        title = "the other model" if other is against else plain_text(against)
        _compare(right[0], scores, pair_scores(other.substitution_matrix, letters), letters, title)
    return figure


def _heat_map(axes: Axes, scores: Floats, letters: str) -> None:
    limit = float(np.abs(scores).max()) or 1.0
    image = axes.imshow(scores, "RdBu_r", vmin=-limit, vmax=limit)
    axes.set_xticks(range(len(letters)), list(map(plain_text, letters)))
    axes.set_yticks(range(len(letters)), list(map(plain_text, letters)))
    axes.tick_params(length=0)
    axes.set_title("Substitution scores")
    axes.figure.colorbar(image, ax=axes, shrink=0.7)
    style = ".0f" if limit >= 10 or (scores == np.rint(scores)).all() else ".1f"
    for (i, j), score in np.ndenumerate(scores) if len(letters) <= 26 else ():
        colour = "white" if abs(score) > 0.6 * limit else INK
        size = min(120 / len(letters), 12)
        axes.text(j, i, f"{score:z{style}}", ha="center", va="center", size=size, color=colour)


def _compare(axes: Axes, scores: Floats, others: Floats, letters: str, title: str) -> None:
    i, j = np.triu_indices(len(letters))
    x, y = others[i, j], scores[i, j]
    axes.scatter(x[i != j], y[i != j], 16, "#0072b2", alpha=0.6, lw=0, label="substitutions")
    axes.scatter(x[i == j], y[i == j], 22, ACCENT, lw=0, label="identities")
    axes.set(xlabel=f"score in {title}", ylabel="score in this model", title=f"Against {title}")
    axes.legend(frameon=False, loc="upper left")
    if not (np.ptp(x) and np.ptp(y)):
        return
    slope, intercept = np.polyfit(x, y, 1)
    axes.axline((x.mean(), y.mean()), slope=slope, color="grey", lw=0.8, zorder=0)
    axes.set_title(f"Against {title} (r = {np.corrcoef(x, y)[0, 1]:.2f})")
    misfit, named = np.abs(y - slope * x - intercept), list[int]()
    for k in np.argsort(-misfit)[:14]:
        close = abs(x[named] - x[k]) < np.ptp(x) / 20
        close &= abs(y[named] - y[k]) < np.ptp(y) / 40
        if misfit[k] > 1e-6 * np.ptp(y) and not close.any():
            named.append(k)
            pair = plain_text(letters[i[k]] + letters[j[k]])
            axes.annotate(pair, (x[k], y[k]), (4, -3), textcoords="offset points", size=8)


def posterior(model: Aligner, a: Sequence, b: Sequence, *, decoder: str | None = None) -> Figure:
    """Draw the probability that each letter of `a` is aligned to each of `b`, and the alignment."""
    check_task(model, "align", "a posterior map")
    table, alignment = model.posterior(a, b), model.align(a, b, decoder=decoder)
    figure = new_figure(7.5, 6.5)
    axes = figure.subplots()
    show_probabilities(axes, table, "probability of the pair")
    rows, columns = alignment.coordinates + 0.5
    axes.plot(columns, rows, color=ACCENT, lw=0.8, label="the alignment")
    axes.set(xlabel=name_of(b, "second sequence"), ylabel=name_of(a, "first sequence"))
    axes.set_title(f"Posterior map (score {alignment.score:.1f})")
    if max(table.shape) > 3 * min(table.shape):
        axes.set_aspect("auto")
    axes.legend(frameon=False, loc="upper right")
    return figure
