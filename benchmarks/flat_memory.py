"""Peak memory for 100,000 short pairs and for a million: the command, and single calls.

python -m benchmarks.flat_memory
"""

import resource
from itertools import cycle, islice

import pymagic as pm
from benchmarks.speed import inputs
from benchmarks.speed.harness import pymagic, text_file

if __name__ == "__main__":
    model, pairs = pm.load("BLOSUM62"), inputs.protein_pairs([30] * 1000)
    print("      pairs  command, MB  single calls, MB")
    for count in (100_000, 1_000_000):
        sequences = (x for pair in islice(cycle(pairs), count) for x in pair)
        path = text_file(f"{count}.fa", inputs.fasta(sequences))
        peak = pymagic("align", "--pairs", path, "--model", "BLOSUM62").peak()
        for a, b in islice(cycle(pairs), count):
            model.align(a, b)
        own = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        print(f"{count:11,}{peak / 1024:13.1f}{own / 1024:18.1f}", flush=True)
