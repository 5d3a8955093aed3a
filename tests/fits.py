"""A small fit for every method, and for every loop that a method may run."""

from functools import cache

import numpy as np

import pymagic as pm

from .conftest import ROOT

EXAMPLES = ROOT / "examples"


def vectors(sequences):
    return [np.random.default_rng(0).normal(size=(128, 6))[list(x.encode())] for x in sequences]


@cache
def examples(name):
    if name == "pairs":
        rows = pm.read_alignments(EXAMPLES / "references" / "fn3.fa")[0].rows
        return list(zip(rows[:34], rows[34:68], strict=True))
    if name == "rna":
        return pm.read_structures(EXAMPLES / "trna.dbn")[:4]
    if name == "residues":
        return [(x[:60], y[:60]) for x, y in pm.read_labels(EXAMPLES / "topology.3line")[:8]]
    words = pm.read_labels(EXAMPLES / "entities.conll")
    return words + [(x, None) for x, _ in words[:4]] * (name == "unlabelled")


SHARES = {"O -> O": 0.5}
FITS = {
    "likelihood-dense": (lambda: pm.Aligner("affine"), "pairs", {}),
    "likelihood-wide": (lambda: pm.Labeler("text"), "words", {}),
    "likelihood-l1": (lambda: pm.Labeler("window"), "residues", {"l1": 0.1, "tolerance": 0.01}),
    "likelihood-context": (lambda: pm.Aligner("context"), "pairs", {"epochs": 2}),
    "likelihood-vectors": (
        lambda: pm.Aligner("embedding", embedder=vectors),
        "pairs",
        {"epochs": 2},
    ),
    "likelihood-dropout": (lambda: pm.Folder(context=True), "rna", {"epochs": 3}),
    "risk-rna": (lambda: pm.Folder("g6"), "rna", {"epochs": 3}),
    "risk-entities": (lambda: pm.Labeler("text"), "words", {"epochs": 3}),
    "zscore": (lambda: pm.Labeler("hmm"), "residues", {}),
    "soda": (lambda: pm.Folder("g6"), "rna", {}),
    "hamming": (lambda: pm.Aligner("affine"), "pairs", {}),
    "constrained": (lambda: pm.Folder("g6"), "rna", {"tolerance": 0.3}),
    "margin-planes": (lambda: pm.Folder("g6"), "rna", {"tolerance": 0.5}),
    "margin-descent": (lambda: pm.Aligner(), "pairs", {"epochs": 2}),
    "perceptron": (lambda: pm.Labeler("text"), "words", {"epochs": 4}),
    "generative": (lambda: pm.Aligner(), "pairs", {}),
    "em": (lambda: pm.Labeler("hmm"), "residues", {}),
    "maxent": (lambda: pm.Labeler("hmm"), "residues", {"tolerance": 0.01}),
    "memm": (lambda: pm.Labeler("hmm"), "residues", {"tolerance": 0.01}),
    "entropy": (lambda: pm.Labeler("text"), "unlabelled", {"tolerance": 0.1}),
    "expectation": (
        lambda: pm.Labeler("text"),
        "unlabelled",
        {"tolerance": 0.1, "expectations": SHARES},
    ),
}


def fit(name, **more):
    model, data, options = FITS[name]
    return model().fit(examples(data), name.partition("-")[0], **{"threads": 1} | options | more)
