"""How well `split` tells homologues from chance, and what its sketches miss.

Usage: python -m benchmarks.splits rule
       python -m benchmarks.splits [PROTEINS]
"""

import sys
import time
from itertools import pairwise

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

import pymagic as pm
from benchmarks.timing import DATA, machine
from pymagic.homology.homologues import SIGNIFICANT, Search

BANDS = [0, 20, 25, 30, 35, 40, 50, 70, 101]


def all_candidates(search):
    every = np.arange(len(search.sequences))
    return [search.candidates(x, every[: x[-1] + 1]) for x in np.split(every, every[64::64])]


def links(search):
    """Return the identity of each pair of homologues, and the CPU seconds of finding them."""
    start = time.process_time()
    blocks = all_candidates(search)
    seconds, found = time.process_time() - start, {}
    for pairs in blocks:
        pairs = pairs[search.are_homologues(pairs)]
        identities = 100 * search.align(search.semiglobal, pairs)[1] / search.lengths[pairs[:, 0]]
        found |= {(i, j): x for (i, j, _), x in zip(pairs, identities, strict=True)}
    return found, seconds


def rule():
    """Count the links to shared inner domains, and to decoys, under each way to use a score."""
    flanks = pm.read_labels(DATA / "labeling" / "protein_ss" / "train.ss3.3line")
    flanks = [x.sequence[:150] for x in flanks if len(x.sequence) > 150]
    proteins = pm.read_labels(DATA / "labeling" / "transmembrane" / "DeepTMHMM.3line")
    membrane = [x.sequence for x in proteins if {"M", "B"} & set(x.labels)]
    mixed, rng = [x.sequence for x in proteins[::4]], np.random.default_rng(0)

    def verdicts(sequences, wanted):
        """Count the wanted pairs that are linked: by two plain scores, and by the rule."""
        order = sorted(range(len(sequences)), key=lambda k: -len(sequences[k]))
        search = Search([sequences[k] for k in order], False, None, True, 1)
        pairs, scheme = np.concatenate(all_candidates(search)), search.scheme
        pairs = pairs[[wanted(order[i], order[j]) for i, j, _ in pairs]]
        trials = scheme.k * len(sequences) * search.lengths[pairs[:, :2]].prod(axis=1)
        scores = [search.align(aligner, pairs)[0] for aligner in (search.semiglobal, search.local)]
        plain = [np.sum(trials * np.exp(-scheme.lambda_ * x) <= SIGNIFICANT) for x in scores]
        return [*plain, search.are_homologues(pairs).sum()]

    pairs = pm.read_alignments(DATA / "protein" / "dev_pairs.fa", pairs=True)[::3]
    domains = [x.upper() for pair in pairs for x in pair.sequences]
    inner = [rng.choice(flanks) + x + rng.choice(flanks) for x in domains]
    print(f"{'linked pairs':36}free ends   local   split")
    for name, sequences in {"bare": domains, "between flanks": inner}.items():
        counts = verdicts(sequences, lambda i, j: i // 2 == j // 2)
        print(f"{f'{len(pairs)} pairs, {name}':36}", *(f"{x:7}" for x in counts), flush=True)
    for name, real in {"membrane": membrane, "mixed": mixed}.items():
        both, n = [*real, *(x[::-1] for x in real)], len(real)
        counts = verdicts(both, lambda i, j, n=n: (i < n) != (j < n) and i % n != j % n)
        print(f"{f'{n} {name} proteins and decoys':36}", *(f"{x:7}" for x in counts))
        print(f"  without decoys, the largest cluster has {np.bincount(pm.cluster(real)).max()}")


def main(count=10_000):
    families = pm.read_alignments(DATA / "protein" / "train")
    pool = {x.upper() for family in families for x in family.sequences}
    lines = (DATA / "labeling" / "protein_ss" / "train.ss3.3line").read_text().split()
    pool = sorted(pool | set(lines[1::3]))
    chosen = np.random.default_rng(0).permutation(len(pool))[: int(count)]
    sequences = sorted((pool[k] for k in chosen), key=len, reverse=True)
    print(f"{len(sequences):,} proteins, {sum(map(len, sequences)):,} residues; {machine()}")
    cheap, seconds = links(Search(sequences, False, None, False, 1))
    print(f"sketches: {seconds:.0f} s", flush=True)
    every, seconds = links(Search(sequences, False, None, True, 1))
    print(f"all pairs: {seconds:.0f} s\nidentity   pairs  recall, %  in one cluster, %")

    graph = coo_array((np.ones(len(cheap)), tuple(np.array(list(cheap)).T)), (len(sequences),) * 2)
    _, clusters = connected_components(graph, directed=False)
    for low, high in pairwise(BANDS):
        pairs = [pair for pair, identity in every.items() if low <= identity < high]
        recall = 100 * np.mean([pair in cheap for pair in pairs])
        joined = 100 * np.mean([clusters[i] == clusters[j] for i, j in pairs])
        print(f"{low:3}-{min(high, 100):<4}{len(pairs):8}{recall:11.2f}{joined:19.2f}")
    print(f"{clusters.max() + 1:,} clusters; the largest has {np.bincount(clusters).max():,}")


if __name__ == "__main__":
    rule() if sys.argv[1:] == ["rule"] else main(*sys.argv[1:])
