"""Train each way on the protein training pairs, and measure Q on the dev pairs.

OPENBLAS_NUM_THREADS=1 python benchmarks/align_accuracy.py
"""

import resource
import time

from timing import DATA, machine

import pymagic as pm

TRAIN = pm.read_alignments(DATA / "protein" / "train_pairs.fa", pairs=True)
DEV = pm.read_alignments(DATA / "protein" / "dev_pairs.fa", pairs=True)

RUNS = [
    ("learned", TRAIN, {}),
    ("learned", TRAIN[:: len(TRAIN) // 20][:20], {}),
    ("learned", TRAIN, {"decoder": "best"}),
    ("internal", TRAIN, {"method": "zscore"}),
    ("internal", TRAIN, {"method": "soda"}),
]


def q_inside_biopython(aligner):
    total = 0
    for reference in DEV:
        a, b = reference.sequences
        found = set(zip(*aligner.align(a.upper(), b.upper())[0].indices.tolist(), strict=True))
        i = j = 0
        trusted = set()
        for x, y in zip(*reference.rows, strict=True):
            if x.isupper() and y.isupper():
                trusted.add((i, j))
            i, j = i + x.isalpha(), j + y.isalpha()
        total += len(trusted & found) / len(trusted)
    return 100 * total / len(DEV)


if __name__ == "__main__":
    print(machine(), end="\n\n")
    print("| end gaps | pairs | options | Q | seconds |\n|---|--:|---|--:|--:|")
    for end_gaps, references, options in RUNS:
        start = time.process_time()
        model = pm.Aligner("substitution-affine", end_gaps=end_gaps)
        model.fit(references, threads=1, **options)
        seconds, q = time.process_time() - start, model.evaluate(DEV, threads=1)["q"]
        if "decoder" in options:
            q = q_inside_biopython(model.to_biopython())
        print(
            f"| {end_gaps} | {len(references):,} | {options} | {q:.1f} | {seconds:.1f} |",
            flush=True,
        )
    print(f"\nPeak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10} MB")
