from functools import partial

import numpy as np

import pymagic as pm

from ..align import brute
from . import Case, Listing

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
