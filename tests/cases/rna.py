"""RNA for the contract suite: each grammar, an ambiguous one, and `loops`."""

from functools import partial

import numpy as np

import pymagic as pm
from pymagic.rna.structure import Structure

from ..rna import brute
from . import Case, Listing, Scores

AMBIGUOUS = """
S -> S S : split | a : base[a] | a S a' : pair[a a'] + closed
"""

EXAMPLES = [
    ("GGGAAAUCC", "(((...)))"),
    ("GCANAGAU", "((...).)"),
    ("GUAAAC", "......"),
    ("AGCGAAGUU", ".((...))."),
]
# Short hairpins make room for every kind of loop in a few bases.
TIGHT = [("GGCAGCUC", "(()(()))"), ("GACUNGC", "(.(..))"), ("GUAC", "....")]


def usable(examples):
    return [Structure.from_dot_bracket(sequence, brackets) for sequence, brackets in examples]


def partners(pairs, length):
    found = np.full(length, -1)
    for i, j in pairs:
        found[i], found[j] = j, i
    return found


def enumerate_parses(model, example):
    n = len(example.sequence)
    parses, features = brute.listing(model, example.sequence)
    wrong = np.array([(partners(p, n) != partners(example.pairs, n)).sum() for p in parses])
    return Listing(features, wrong == 0, wrong, 1 - wrong / n)


def case(name, kind, examples, **options):
    return Case(
        name=f"fold-{name}",
        model=partial(pm.Folder, kind, **options),
        examples=partial(usable, examples),
        inputs=lambda example: (example.sequence,),
        enumerate=enumerate_parses,
        predict=lambda model, example: model.fold(example.sequence),
    )


CASES = [
    *(case(kind, kind, EXAMPLES) for kind in ("g6", "g6-stacked", "g4")),
    case("ambiguous", AMBIGUOUS, [("GGAAACC", "((...))"), ("GANAUC", "(....)"), ("AC", "..")]),
    case("loops", "loops", TIGHT, min_hairpin=0),
]


def network_scores(model, example):
    n = len(example.sequence)
    parses = brute.structures(example.sequence, model._kind.min_hairpin)
    wrong = np.array([(partners(p, n) != partners(example.pairs, n)).sum() for p in parses])
    scores = np.array([model.score(example.sequence, p) for p in parses])
    return Scores(scores, wrong == 0, wrong, 1 - wrong / n)


NETWORK_CASES = [
    each._replace(enumerate=network_scores, tolerance=1e-3)
    for each in (
        case("g6-context", "g6", EXAMPLES, context=True),
        case("loops-context", "loops", TIGHT, min_hairpin=0, context=True),
    )
]
