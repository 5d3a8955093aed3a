"""The three labelling sets, and the features in Python that CRFsuite is given for each."""

import re
from functools import lru_cache

from timing import DATA

import pymagic as pm

SETS = {
    "entities": ("conll2002/esp.train", "conll2002/esp.testb"),
    "chunks": ("conll2000/train.txt", "conll2000/test.txt"),
    "structure": ("protein_ss/train.ss3.3line", "protein_ss/cb513.ss3.3line"),
}


def read(name):
    """Return the training and the test examples."""
    return [pm.read_labels(DATA / "labeling" / path) for path in SETS[name]]


@lru_cache(1 << 16)
def shape(word):
    letters = "".join(
        "X" if c.isupper() else "x" if c.islower() else "d" if c.isdigit() else c for c in word
    )
    return re.sub(r"(.)\1+", r"\1", letters)


def padded(items, reach):
    return ["<s>"] * reach + items + ["</s>"] * reach


def entities(tokens):
    """Lower-case word and shape at -2..2, the first 3 letters, and the last 2 and 3."""
    w = padded([word.lower() for word, _ in tokens], 2)
    s = padded([shape(word) for word, _ in tokens], 2)
    return [
        [
            *("bias", "p3=" + w[t][:3], "s2=" + w[t][-2:], "s3=" + w[t][-3:]),
            *("w-2=" + w[t - 2], "w-1=" + w[t - 1], "w0=" + w[t], "w1=" + w[t + 1]),
            *("w2=" + w[t + 2], "h-2=" + s[t - 2], "h-1=" + s[t - 1], "h0=" + s[t]),
            *("h1=" + s[t + 1], "h2=" + s[t + 2]),
        ]
        for t in range(2, len(w) - 2)
    ]


def chunks(tokens):
    """Words and tags at -2..2, the two word bigrams at the token, tag bigrams and trigrams."""
    w, p = padded([word for word, _ in tokens], 2), padded([tag for _, tag in tokens], 2)
    return [
        [
            "bias",
            *[f"w{k}={w[t + k]}" for k in range(-2, 3)],
            *[f"p{k}={p[t + k]}" for k in range(-2, 3)],
            *[f"ww{k}={w[t + k]}|{w[t + k + 1]}" for k in (-1, 0)],
            *[f"pp{k}={p[t + k]}|{p[t + k + 1]}" for k in range(-2, 2)],
            *[f"ppp{k}={p[t + k]}|{p[t + k + 1]}|{p[t + k + 2]}" for k in range(-2, 1)],
        ]
        for t in range(2, len(w) - 2)
    ]


_OFFSETS = [f"r{k}=" for k in range(-7, 8)]


def structure(residues):
    """Residues at -7..7."""
    r = padded(list(residues), 7)
    return [["bias", *map(str.__add__, _OFFSETS, r[t : t + 15])] for t in range(len(residues))]


FEATURES = {"entities": entities, "chunks": chunks, "structure": structure}
