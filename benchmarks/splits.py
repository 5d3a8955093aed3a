"""The recall of `split`'s sketches against aligning every pair, by identity, and the time of each.

Usage: python benchmarks/splits.py [PROTEINS]
"""

import sys
import time
from itertools import pairwise

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from timing import DATA, machine

import pymagic as pm
from pymagic.splitting.homologues import Search

BANDS = [0, 20, 25, 30, 35, 40, 50, 70, 101]


def links(search):
    """Return the identity of each pair of homologues, and the CPU seconds of finding them."""
    start = time.process_time()
    every = list(search.candidates())
    seconds, found = time.process_time() - start, {}
    for candidates in every:
        others = candidates.others[
            search.are_homologues(candidates, np.arange(len(candidates.others)))
        ]
        identities = search.identities(candidates.index, others)
        found |= {(candidates.index, j): x for j, x in zip(others, identities, strict=True)}
    return found, seconds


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
    main(*sys.argv[1:])
