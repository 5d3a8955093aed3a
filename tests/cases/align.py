from functools import partial
from itertools import groupby, product

import numpy as np

import pymagic as pm

from ..align import brute
from ..predictions import vectors
from . import Case, Listing, Scores

EXAMPLES = [
    ("AC-GT", "A-TGt"),
    ("gGAt-C", "-GTcaC"),
    ("-A", "cA"),
    ("TTgca", "TT---"),
    ("ccAGt", "t-AGa"),
]


def inputs(example):
    return [row.replace("-", "").upper() for row in example]


def trusted_pairs(example):
    written = ["I" if x == "-" else "D" if y == "-" else "M" for x, y in zip(*example, strict=True)]
    first, second = (row.replace("-", "") for row in example)
    return {(i, j) for i, j in brute.matches(written) if (first[i] + second[j]).isupper()}


def listing(model, example):
    (a, b), trusted = inputs(example), trusted_pairs(example)
    outputs = brute.outputs(len(a), len(b), model.mode)
    loss = np.array([len(trusted - brute.matches(path, i, j)) for i, j, path in outputs])
    features = np.array([brute.features(model, a, b, path, i, j) for i, j, path in outputs])
    return Listing(features, loss == 0, loss, 1 - loss / len(trusted))


def predict(model, example):
    alignment = model.align(*inputs(example))
    return alignment.coordinates.tolist(), alignment.score


def space(model, examples, exact):
    space = model._training_space(examples, 1)
    space.exact = exact
    return space


def case(kind, end_gaps, exact=True, alphabet="dna", mode="global"):
    return Case(
        f"align-{mode}-{kind}-{end_gaps}-{'double' if exact else 'single'}",
        partial(pm.Aligner, kind, alphabet=alphabet, mode=mode, end_gaps=end_gaps),
        lambda: EXAMPLES,
        inputs,
        listing,
        predict,
        partial(space, exact=exact),
        1e-9 if exact else 2e-5,
    )


CASES = [
    case("simple", "free"),
    case("affine", "learned"),
    case("substitution", "internal", alphabet="protein"),
    case("substitution-affine", "internal", alphabet="protein"),
    case("substitution-affine", "learned", exact=False),
    case("asymmetric", "learned"),
    case("asymmetric", "internal", mode="local"),
    case("affine", "internal", exact=False, mode="local"),
]


def embeddings(model, weights, sequence):
    """Run the model's network as a plain convolution, in double precision."""
    settings, arrays = model._state()
    if model.kind == "context":
        x, outside = np.eye(5)[["ACGT".index(letter) for letter in sequence]], np.eye(5)[-1]
    else:
        x, outside = (vectors([sequence])[0] - arrays["standard"][0]) * arrays["standard"][1], 0
    for size, dilation, width, outputs, relu, residual in settings["layers"]:
        kernel, bias, weights = np.split(weights, np.cumsum([size * width * outputs, outputs]))
        padding = np.zeros((size // 2 * dilation, width)) + outside
        padded, outside = np.r_[padding, x, padding], 0
        kernel = kernel.reshape(size, width, outputs)
        y = bias + sum(padded[k * dilation :][: len(x)] @ kernel[k] for k in range(size))
        x = (np.maximum(y, 0) if relu else y) + (x if residual else 0)
    return x


def network_scores(model, example):
    """Score every path, with each choice of the short or the long gap cost for each of its gaps."""
    (a, b), trusted, theta = inputs(example), trusted_pairs(example), model._fitted()
    weights = dict(zip(model._layout.names, theta, strict=False))
    x, y = (embeddings(model, theta[len(weights) :], sequence) for sequence in (a, b))
    match = x[:, :-4] @ y[:, :-4].T + x[:, -4, None] + y[:, -4]
    match += [[weights[brute.pair_name(model, p, q)] for q in b] for p in a]
    scores, losses = [], []
    for i, j, path in brute.outputs(len(a), len(b), model.mode):
        pairs, gaps = brute.matches(path, i, j), []
        for step, run in groupby(path):
            length, (line, own) = len(list(run)), (j, y) if step == "D" else (i, x)
            if step != "M":
                end = "end_" * (line in (0, len(own)))
                costs = [
                    weights[f"{end}{cost}open"] + (length - 1) * weights[f"{end}{cost}extend"]
                    for cost in ("", "long_")
                ]
                gaps.append(costs + (np.zeros(2) if end else own[line - 1, -3:-1]))
            i, j = i + length * (step != "I"), j + length * (step != "D")
        scores += [sum(match[pair] for pair in pairs) + sum(costs) for costs in product(*gaps)]
        losses += [len(trusted - pairs)] * 2 ** len(gaps)
    loss = np.array(losses)
    return Scores(np.array(scores), loss == 0, loss, 1 - loss / len(trusted))


NETWORK_CASES = [
    Case(
        f"align-{mode}-{kind}",
        partial(pm.Aligner, kind, alphabet="dna", mode=mode, embedder=embedder),
        lambda: [("aC-G", "-CTG"), ("-A", "cA"), ("TTgc", "TT--"), ("cAg", "tAa")],
        inputs,
        network_scores,
        predict,
        tolerance=1e-3,
    )
    for kind, embedder in (("context", None), ("embedding", vectors))
    for mode in ("global", "local")
]
