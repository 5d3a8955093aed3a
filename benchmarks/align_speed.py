"""Time alignment against its peers on one thread, from Python strings to finished results.

OPENBLAS_NUM_THREADS=1 python benchmarks/align_speed.py [paths single scores posterior fit ...]
"""

import os
import sys

import numpy as np
import parasail
import pyopal
import stringzilla
import stringzillas
from Bio.Align import PairwiseAligner
from timing import DATA, best_times, machine

import pymagic as pm
from pymagic.align.alphabet import AMINO_ACIDS
from pymagic.align.biopython import blosum62

BIOPYTHON = blosum62()
INTEGER = pm.Aligner.from_biopython(BIOPYTHON)


def read(name):
    references = pm.read_alignments(DATA / "protein" / name, pairs=True)
    return references, [tuple(s.upper() for s in reference.sequences) for reference in references]


DEV = read("dev_pairs.fa")[1]
LEARNED = pm.Aligner(end_gaps="learned").fit(read("train_pairs.fa")[0][::10])
CONTEXT = pm.load("protein")


def row(work, peer, theirs, ours, count=1):
    print(
        f"| {work} | {peer} | {1e6 * theirs / count:,.1f} | {1e6 * ours / count:,.1f} "
        f"| {theirs / ours:.2f} |",
        flush=True,
    )


def parasail_paths(pairs, trace=parasail.nw_trace_scan_16):
    for a, b in pairs:
        trace(a, b, 11, 1, parasail.blosum62).cigar.decode  # noqa: B018


def biopython_paths(pairs):
    for a, b in pairs:
        BIOPYTHON.align(a, b)[0]


def homologues(length, count, seed=0):
    """Random pairs, about 40% identical, with a few gaps."""
    rng, letters = np.random.default_rng(seed), np.array(list(AMINO_ACIDS))
    pairs = []
    for _ in range(count):
        a = rng.choice(letters, length)
        b = np.where(rng.random(length) < 0.4, a, rng.choice(letters, length))
        gaps = rng.integers(length, size=(2, length // 30))
        b = np.insert(np.delete(b, gaps[0]), gaps[1] * 9 // 10, "G")
        pairs.append(("".join(a), "".join(b)))
    return pairs


def paths():
    real = PairwiseAligner(
        substitution_matrix=BIOPYTHON.substitution_matrix / np.pi,
        open_gap_score=-11 / np.pi,
        extend_gap_score=-1 / np.pi,
    )
    models = {
        "BLOSUM62": INTEGER,
        "learned weights": LEARNED,
        "arbitrary real weights": pm.Aligner.from_biopython(real),
    }
    for name, model in models.items():
        times = best_times(
            lambda: parasail_paths(DEV),
            lambda m=model: m.align_many(DEV, decoder="best", threads=1),
        )
        row(f"`align_many`, best path, {name}", "parasail", *times, len(DEV))


def local():
    model = INTEGER.with_mode("local")
    *peers, ours = best_times(
        lambda: parasail_paths(DEV, parasail.sw_trace_scan_16),
        lambda: parasail_paths(DEV, parasail.sw_trace_striped_16),
        lambda: model.align_many(DEV, threads=1),
    )
    row("`align_many`, local best path, BLOSUM62", "parasail", min(peers), ours, len(DEV))


def networks():
    """The first run of `protein-esm` embeds the sequences; $ESM_CACHE may name a cache folder."""
    head = pm.load("protein-esm")
    head.embedder.cache = os.environ.get("ESM_CACHE")
    jobs = {
        "`align_many`, `protein`": lambda: CONTEXT.align_many(DEV, threads=1),
        "`align`, `protein`": lambda: [CONTEXT.align(a, b) for a, b in DEV],
        "`align_many`, `protein-esm`, sequences already embedded": lambda: head.align_many(
            DEV, threads=1
        ),
    }
    peer, *times = best_times(lambda: biopython_paths(DEV), *jobs.values(), repeats=3)
    for work, time in zip(jobs, times, strict=True):
        row(work, "Biopython", peer, time, len(DEV))


def single():
    for length, count in ((60, 2000), (250, 400), (1000, 40), (5000, 2)):
        pairs = homologues(length, count)
        for name, model in (("BLOSUM62", INTEGER), ("learned weights", LEARNED)):

            def ours(model=model, pairs=pairs):
                for a, b in pairs:
                    model.align(a, b, decoder="best")

            times = best_times(lambda pairs=pairs: parasail_paths(pairs), ours)
            row(f"`align`, best path, {length:,} residues, {name}", "parasail", *times, count)


def scores():
    matrix = BIOPYTHON.substitution_matrix
    classes, costs = np.zeros(256, np.uint8), np.zeros((32, 32), np.int8)
    classes[list(matrix.alphabet.encode())] = range(len(matrix.alphabet))
    costs[:24, :24] = matrix
    core = stringzillas.DeviceScope(cpu_cores=1)
    zilla = stringzillas.NeedlemanWunschScores(classes, costs, open=-11, extend=-1)
    opal = pyopal.Aligner("BLOSUM62", gap_open=11, gap_extend=1)
    # Both peers are fastest on targets sorted by length.
    targets = sorted((b for _, b in DEV), key=len)
    for queries in ([a for a, _ in DEV[::16]], [DEV[500][0]]):

        def with_opal(queries=queries):
            database = pyopal.Database(targets)
            return [[x.score for x in opal.align(q, database, algorithm="nw")] for q in queries]

        def with_zilla(queries=queries):
            return zilla(stringzilla.Strs(queries), stringzilla.Strs(targets), device=core)

        def ours(model=INTEGER, queries=queries):
            return model.score_matrix(queries, targets, threads=1)

        assert np.array_equal(ours(), with_zilla())
        *peers, integer, learned = best_times(with_opal, with_zilla, ours, lambda: ours(LEARNED))
        peer, count = ("pyopal", "StringZilla")[np.argmin(peers)], len(queries) * len(targets)
        for name, time in (("BLOSUM62", integer), ("learned weights", learned)):
            work = f"`score_matrix`, {len(queries)} × {len(targets)}, {name}"
            row(work, peer, min(peers), time, count)


def posterior():
    times = best_times(
        lambda: biopython_paths(DEV), lambda: LEARNED.align_many(DEV, threads=1), repeats=3
    )
    row("`align_many`, posterior decoding", "Biopython", *times, len(DEV))
    for length, count in ((60, 500), (1000, 5), (5000, 1)):
        pairs = homologues(length, count)
        times = best_times(
            lambda pairs=pairs: biopython_paths(pairs),
            lambda pairs=pairs: [LEARNED.align(a, b) for a, b in pairs],
            repeats=3,
        )
        row(f"`align`, posterior decoding, {length:,} residues", "Biopython", *times, count)


def fit():
    references, pairs = read("train_pairs.fa")
    model = pm.Aligner("substitution-affine", end_gaps="learned")
    times = best_times(
        lambda: biopython_paths(pairs), lambda: model.fit(references, threads=1), repeats=2
    )
    row("default `fit`", "Biopython aligning once", *times, len(pairs))


def covariance():
    pairs, model = DEV[::20], pm.Aligner("substitution-affine")
    model.weights = {k: v for k, v in LEARNED.weights.items() if not k.startswith("end")}
    for weighted in (False, True):
        times = best_times(
            lambda: biopython_paths(pairs),
            lambda w=weighted: [model.moments(a, b, weighted=w).mean for a, b in pairs],
            repeats=3,
        )
        work = f"212 × 212 covariance, {'weighted' if weighted else 'uniform'}"
        row(work, "Biopython aligning", *times, len(pairs))


if __name__ == "__main__":
    print(machine(), end="\n\n")
    print("| work | peer | peer, µs a pair | pymagic, µs a pair | ratio |\n|---|---|--:|--:|--:|")
    for section in (paths, local, single, scores, posterior, networks, fit, covariance):
        if section.__name__ in sys.argv or len(sys.argv) == 1:
            section()
