"""Train each way on the protein training pairs, and measure Q on the dev pairs.

OPENBLAS_NUM_THREADS=1 python -m benchmarks.align_accuracy
"""

import resource
import time

import pymagic as pm
from benchmarks.exports import pairs_of
from benchmarks.timing import DATA, machine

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
        found = pairs_of(*aligner.align(a.upper(), b.upper())[0])
        trusted = pairs_of(*reference.rows, trusted=True)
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
