from itertools import pairwise, product

import numpy as np

import pymagic as pm

from ..label.enumeration import allowed, listing
from . import Case, Listing, Scores

NUMBERS = np.random.default_rng(0).normal(size=(9, 1))
RESIDUES = [("ACCAC", "xxyyz"), ("CAAC", "z??x"), ("A", "x")]
RULED = [("ACCACA", "xyyyzx"), ("CAACC", "z?y?z"), ("A", "x")]
MEASURED = [(("ACCAC", NUMBERS[:5]), "xxyyx"), (("CAAC", NUMBERS[5:]), "y?xx")]
SENTENCES = [
    ([("Ana", "N"), ("Paz", "N"), ("vio", "V"), ("Lima", "N")], ["B-P", "I-P", "O", "B-L"]),
    ([("vio", "V"), ("a", "A"), ("Paz", "N")], ["O", None, "B-P"]),
]
GIVEN = [
    ([{"a": 1, "b": -0.5}, {"c": 2.0}, {"a": 1, "d": 1}], ["p", "q", "r"]),
    ([{"e": 1.5, "a": 1}, {}, {"b": 1, "c": 1}], ["s", "?", "t"]),
    ([{"b": 3}, {"f": 1}], ["u", "v"]),
]


def case(name, kind, examples, rules=None, **options):
    rules = rules or {}

    def enumerate_outputs(model, example):
        sequence, reference = example
        every, features = listing(model, sequence, len(reference), **rules)
        known = [t for t, label in enumerate(reference) if label not in (None, "?")]
        loss = np.array([sum(y[t] != reference[t] for t in known) for y in every])
        return Listing(features, loss == 0, loss, 1 - loss / len(known))

    return Case(
        f"label-{name}",
        model=lambda: pm.Labeler(kind, **rules, **options),
        examples=lambda: examples,
        inputs=lambda example: example[:1],
        enumerate=enumerate_outputs,
        predict=lambda model, example: model.label(example[0]),
    )


CASES = [
    case("hmm", "hmm", RESIDUES),
    case("rules", "hmm", RULED, {"forbid": [("x", "z"), ("y", "<end>")], "min_length": {"y": 3}}),
    case("window", "window", MEASURED, radius=1, phases=2, context=False),
    case("text", "text", SENTENCES, {"bio": True}, templates="bias word[0] shape[-1]|column2[0]"),
    case("given", "given", GIVEN),
]


def network_case(name, examples, rules):
    def enumerate_outputs(model, example):
        """Run the network as a plain convolution in double precision, and score each labelling."""
        (sequence, reference), layout = example, model._layout
        transitions = dict(zip(layout, model._fitted(), strict=False))
        kernels, biases = layout.kind.network.split(model._fitted()[len(layout) :])
        x, outside = np.eye(3)[["AC".index(letter) for letter in sequence]], np.eye(3)[-1]
        for layer, kernel, bias in zip(layout.kind.layers, kernels, biases, strict=True):
            padding = np.zeros((layer.offsets[-1], layer.inputs)) + outside
            padded, outside = np.r_[padding, x, padding], 0
            y = bias + sum(padded[k * layer.dilation :][: len(x)] @ w for k, w in enumerate(kernel))
            x = (np.maximum(y, 0) if layer.relu else y) + (x if layer.residual else 0)
        every = [y for y in product(model.labels, repeat=len(x)) if allowed(y, **rules)]
        scores = [
            sum(x[t, model.labels.index(label)] for t, label in enumerate(y))
            + sum(transitions[f"{a} -> {b}"] for a, b in pairwise(["<start>", *y, "<end>"]))
            for y in every
        ]
        known = [t for t, label in enumerate(reference) if label != "?"]
        loss = np.array([sum(y[t] != reference[t] for t in known) for y in every])
        return Scores(np.array(scores), loss == 0, loss, 1 - loss / len(known))

    linear = case(name, "network", examples, rules, channels=16, depth=2)
    return linear._replace(enumerate=enumerate_outputs, tolerance=1e-3)


NETWORK_CASES = [
    network_case("network", RESIDUES, {}),
    network_case("network-rules", RULED, {"forbid": [("x", "z")], "min_length": {"y": 3}}),
]
