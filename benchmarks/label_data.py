"""The three labelling sets, and the features in Python that CRFsuite is given for each."""

import pymagic as pm
from benchmarks.speed.peers.label import of_residues, of_words, padded
from benchmarks.timing import DATA

SETS = {
    "entities": ("conll2002/esp.train", "conll2002/esp.testb"),
    "chunks": ("conll2000/train.txt", "conll2000/test.txt"),
    "structure": ("protein_ss/train.ss3.3line", "protein_ss/cb513.ss3.3line"),
}


def read(name):
    """Return the training and the test examples."""
    return [pm.read_labels(DATA / "labeling" / path) for path in SETS[name]]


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


def entities(tokens):
    return of_words([word for word, _ in tokens])


FEATURES = {"entities": entities, "chunks": chunks, "structure": of_residues}
