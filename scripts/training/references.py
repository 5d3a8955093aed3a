"""The reference alignments that the shipped aligners learn from, and those that are held out."""

import csv
from collections import Counter, defaultdict
from itertools import batched
from pathlib import Path
from typing import NamedTuple

import numpy as np

import pymagic as pm
from pymagic.align.references import draw_pairs

SMALL_CLUSTER = 13
RELATED_SCORE = 90
"""The local BLOSUM62 score from which a SCOP domain counts as a relative of a held-out protein."""


class Proteins(NamedTuple):
    families: list
    scop: list
    held_out: list


def proteins(data):
    """Hold out every other small cluster of training families, and their SCOP superfamilies."""
    with open(data / "protein" / "families.tsv") as stream:
        rows = [row for row in csv.DictReader(stream, delimiter="\t") if row["split"] == "train"]
    sizes = Counter(row["cluster"] for row in rows)
    clusters = [name for name, size in sizes.most_common() if size <= SMALL_CLUSTER][::2]
    names = {row["family"].replace("/", "__") for row in rows if row["cluster"] in clusters}
    families, held_out = [], []
    for family in pm.read_alignments(data / "protein" / "train"):
        (held_out if Path(family.source).stem in names else families).append(family)

    scop = pm.read_alignments(data / "protein" / "scop40" / "train_pairs.fa.gz", pairs=True)
    domains = {name: text for x in scop for name, text in zip(x.names, x.sequences, strict=True)}
    queries = [text for family in held_out for text in family.sequences[:3]]
    scores = pm.load("BLOSUM62").with_mode("local").score_matrix(queries, domains.values())
    related = {
        superfamily(name)
        for name, score in zip(domains, scores.max(axis=0), strict=True)
        if score >= RELATED_SCORE
    }
    scop = [x for x in scop if related.isdisjoint(map(superfamily, x.names))]
    return Proteins(families, scop, held_out)


def superfamily(name):
    return name.partition("/")[2].rpartition(".")[0]


class Sampler:
    """Draws a few related sequences with all of their reference pairs, to encode each just once.

    A group of n sequences, such as a family, is drawn in proportion to n ** `power`.
    """

    def __init__(self, references, alphabet, group=None, power=0.5):
        self.pairs_of, groups = defaultdict(list), defaultdict(list)
        for some in batched(references, 100, strict=False):  # so a family gives up to 40 pairs
            for pair in draw_pairs(list(some), alphabet):
                reference = some[pair.family]
                groups[group(reference) if group else id(reference)].append(pair)
                self.pairs_of[pair.a].append(pair)
                self.pairs_of[pair.b].append(pair)
        self.groups = list(groups.values())
        sizes = [len({x for pair in pairs for x in pair[:2]}) - 1 for pairs in self.groups]
        self.chances = np.cumsum(np.power(sizes, power))

    def draw(self, rng, sequences=4):
        group = self.groups[np.searchsorted(self.chances, rng.uniform(0, self.chances[-1]))]
        chosen = dict.fromkeys(group[rng.integers(len(group))][:2])
        for _ in range(sequences - 2):
            near = [x for y in chosen for pair in self.pairs_of[y] for x in pair[:2]]
            if near := [x for x in near if x not in chosen]:
                chosen[near[rng.integers(len(near))]] = None
        among = {
            frozenset(pair[:2]): pair
            for x in chosen
            for pair in self.pairs_of[x]
            if pair.a in chosen and pair.b in chosen
        }
        weight = (len(chosen) - 1) / len(among)
        return [pair._replace(sample_weight=weight) for pair in among.values()]
