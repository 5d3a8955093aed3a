"""Results as HTML, for notebooks. This needs no Matplotlib."""

from bisect import bisect
from collections.abc import Iterable
from html import escape
from itertools import cycle, groupby
from typing import Any

lazy from pymagic.plot._layout import positions
lazy from pymagic.rna.structure import layers

_PALETTE = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#b8a900", "#777777"),
    *("#6a3d9a", "#8c564b", "#b2df8a", "#fb9a99"),
)
_SHOWN = 3000
"""The most positions that are shown."""
_WIDTH = 80
_SHOWN_ROWS = 50
_CONFIDENCE_BANDS = (0.3, 0.5, 0.7, 0.9)
_CONFIDENCE_COLOURS = ("#d7191c", "#fd8d3c", "#ffe030", "#74c4e9", "#0072b2")


def colours_for(labels: Iterable[str]) -> dict[str, str]:
    return dict(zip(dict.fromkeys(labels), cycle(_PALETTE), strict=False))


def _block(title: str, body: str, length: int) -> str:
    rest = f"\n… and {length - _SHOWN:,} more positions" if length > _SHOWN else ""
    return f'<pre style="line-height:1.3;white-space:pre-wrap">{escape(title)}\n{body}{rest}</pre>'


def _tinted(text: str, colour: str | None) -> str:
    return f'<span style="background:{colour}55">{escape(text)}</span>' if colour else escape(text)


def alignment_html(alignment: Any) -> str | None:
    """Show two rows with their identities tinted, or the result of `align_multiple`; else None."""
    if hasattr(alignment, "residue_confidence"):
        return _multiple_html(alignment)
    try:
        top, bottom = alignment
        same = [x == y for x, y in zip(top[:_SHOWN].upper(), bottom[:_SHOWN].upper(), strict=True)]
    except AttributeError, TypeError, ValueError:
        return None
    lines = []
    for start in range(0, len(same), _WIDTH):
        for row in (top, bottom):
            runs = groupby(range(start, min(start + _WIDTH, len(same))), same.__getitem__)
            spans = [("".join(row[k] for k in run), equal) for equal, run in runs]
            lines.append("".join(_tinted(x, _PALETTE[4] if equal else None) for x, equal in spans))
        lines.append("")
    facts = [" and ".join(str(x.id) for x in alignment.sequences if hasattr(x, "id"))]
    facts += [
        f"{name} {value:.2f}"
        for name in ("score", "confidence")
        if isinstance(value := getattr(alignment, name, None), float)
    ]
    return _block(", ".join(filter(None, facts)), "\n".join(lines).rstrip(), len(top))


def _multiple_html(alignment: Any) -> str:
    """Tint each residue by its confidence."""
    count, width = alignment.shape
    names, rows = [], []
    for k in range(min(count, _SHOWN_ROWS)):
        names.append(str(getattr(alignment.sequences[k], "id", k + 1))[:30])
        bands = (bisect(_CONFIDENCE_BANDS, x) for x in alignment.residue_confidence[k])
        rows.append([(x, None if x == "-" else next(bands)) for x in alignment[k][:_SHOWN]])
    lines = []
    for start in range(0, len(rows[0]), _WIDTH):
        for name, row in zip(names, rows, strict=True):
            lines.append(escape(name.ljust(max(map(len, names)) + 1)))
            for band, run in groupby(row[start : start + _WIDTH], lambda cell: cell[1]):
                colour = None if band is None else _CONFIDENCE_COLOURS[band]
                lines[-1] += _tinted("".join(letter for letter, _ in run), colour)
        lines.append("")
    key = zip((0, *_CONFIDENCE_BANDS), _CONFIDENCE_COLOURS, strict=True)
    lines.append("confidence from " + "".join(_tinted(f" {x} ", colour) for x, colour in key))
    title = f"{count:,} sequences" + (f", of which the first {len(rows)}" * (len(rows) < count))
    return _block(f"{title}, confidence {alignment.confidence:.2f}", "\n".join(lines), width)


def labels_html(labels: Any) -> str:
    colours = colours_for(sorted(set(labels)))
    space = " " * any(len(label) > 1 for label in colours)
    runs = [_tinted(space.join(run), colours[label]) for label, run in groupby(labels[:_SHOWN])]
    body = f'<span style="overflow-wrap:anywhere">{space.join(runs)}</span>'
    return _block(f"{len(labels):,} labels, score {labels.score:.2f}", body, len(labels))


def structure_html(structure: Any) -> str:
    """Show the dot-bracket and a small drawing."""
    sequence, marks = structure.sequence[:_SHOWN], structure.dot_bracket[:_SHOWN]
    rows = [x[k : k + _WIDTH] for k in range(0, len(sequence), _WIDTH) for x in (sequence, marks)]
    score = "" if structure.score is None else f" (score={structure.score:.2f})"
    text = _block(
        f"{structure.name}{score}".strip(), escape("\n".join(rows)), len(structure.sequence)
    )
    if not 0 < len(structure.sequence) <= _SHOWN:
        return text
    nested = max(layers(structure.pairs) or [[]], key=len)
    points = positions(len(sequence), nested) * (1, -1)
    points -= points.min(axis=0) - 1
    width, height = points.max(axis=0) + 1
    spots = [f"{x:.2f},{y:.2f}" for x, y in points]
    rungs = "".join(f"M{spots[i]}L{spots[j]}" for i, j in structure.pairs)
    zoom = min(10, 360 / max(width, height))
    return (
        f'{text}<svg width="{zoom * width:.0f}" height="{zoom * height:.0f}" fill="none" '
        f'viewBox="0 0 {width:.2f} {height:.2f}" stroke-width="0.25">'
        f'<path d="{rungs}" stroke="{_PALETTE[1]}"/>'
        f'<polyline points="{" ".join(spots)}" stroke="{_PALETTE[0]}"/></svg>'
    )


def register(shell: Any) -> None:
    """Let IPython show results as HTML, unless something else already does."""
    formatter = shell.display_formatter.formatters["text/html"]
    shown = {
        "Bio.Align.Alignment": alignment_html,
        "pymagic.rna.structure.Structure": structure_html,
        "pymagic.label.predictor.Labeling": labels_html,
    }
    for name, show in shown.items():
        if name not in formatter:
            formatter.for_type(name, show)
