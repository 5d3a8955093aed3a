"""Every labelling of a tiny sequence, with features counted from the names of the weights."""

import re
from collections import Counter
from itertools import groupby, pairwise, product

import numpy as np

from pymagic.label.windows import _BURIAL, _PACKING


def allowed(labeling, forbid=(), min_length=None, bio=False):
    steps = list(pairwise(["<start>", *labeling, "<end>"]))
    if bio and any(b[0] == "I" and a[1:] != b[1:] for a, b in steps):
        return False
    runs = [(label, len(list(run))) for label, run in groupby(labeling)]
    short = any(length < (min_length or {}).get(label, 1) for label, length in runs)
    return not short and not set(steps) & set(map(tuple, forbid))


def shape(word):
    kinds = [
        "X" if c.isupper() else "x" if c.islower() else "d" if c.isdigit() else c for c in word
    ]
    return "".join(kind for kind, _ in groupby(kinds))


def text_value(name, tokens, t):
    if name == "bias":
        return 1
    template, _, value = name.partition("=")
    texts = []
    for view, size, offset in re.findall(r"([a-z]+)(\d*)\[(-?\d+)\]", template):
        at = t + int(offset)
        if not 0 <= at < len(tokens):
            texts.append("<s>" if at < 0 else "</s>")
            continue
        token = (tokens[at],) if isinstance(tokens[at], str) else tokens[at]
        lower, size = token[0].lower(), int(size or 0)
        views = {"word": token[0], "lower": lower, "shape": shape(token[0])}
        views |= {"prefix": lower[:size], "suffix": lower[-size:]}
        texts.append(token[size - 1] if view == "column" else views[view])
    return " ".join(texts) == value


def window_value(name, sequence, t):
    residues, numbers = (sequence, None) if isinstance(sequence, str) else sequence
    template, _, value = name.partition("=")
    offsets = [int(offset) for offset in re.findall(r"(-?\d+)\]", template)]
    inside = [0 <= t + offset < len(residues) for offset in offsets]
    if name.startswith("number"):
        return numbers[t + offsets[0]][int(name[6]) - 1] if inside[0] else 0
    if name.startswith("share"):
        radius = offsets[0]
        return residues[max(t - radius, 0) : t + radius + 1].count(value) / (2 * radius + 1)
    seen = [residues[t + k] if ok else "<none>" for k, ok in zip(offsets, inside, strict=True)]
    if name.startswith("class"):
        classes = _PACKING if len(offsets) < 6 else _BURIAL
        seen = [next((c for c, members in classes.items() if x in members), "-") for x in seen]
    return " ".join(seen) == value


VALUES = {
    "hmm": lambda name, sequence, t: sequence[t] == name,
    "given": lambda name, sequence, t: sequence[t].get(name, 0),
    "text": text_value,
    "window": window_value,
}


def feature_counter(model, sequence, length):
    """Return a function from a labelling to its counts, in the order of the model's weights."""
    names = list(model._names())
    attributes = {name.split(" | ")[1] for name in names if " | " in name}
    values = [{a: VALUES[model.kind](a, sequence, t) for a in attributes} for t in range(length)]
    values = [{a: float(value) for a, value in row.items() if value} for row in values]

    def count(labeling):
        counts, depth = Counter(), 0
        for t, (before, label) in enumerate(pairwise(["<start>", *labeling, "<end>"])):
            counts[f"{before} -> {label}"] += 1
            counts[f"{before}.{depth} -> {label}"] += 1
            depth = depth + 1 if label == before else 1
            for attribute, value in values[t].items() if t < length else ():
                counts[f"{label} | {attribute}"] += value
                counts[f"{label}.{depth} | {attribute}"] += value
        return np.array([counts.get(name, 0) for name in names], float)

    return count


def listing(model, sequence, length, **rules):
    """Return the allowed labellings, and a row of feature counts for each."""
    every = [y for y in product(model.labels, repeat=length) if allowed(y, **rules)]
    return every, np.array(list(map(feature_counter(model, sequence, length), every)))
