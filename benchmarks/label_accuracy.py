"""Train each method with its default settings, and measure it on the test set.

python -m benchmarks.label_accuracy [METHOD...]
"""

import resource
import sys
import time
import warnings

import pymagic as pm
from benchmarks.label_data import SETS, read
from benchmarks.timing import machine

if __name__ == "__main__":
    print(machine())
    warnings.simplefilter("ignore", pm.InputWarning)
    for name in SETS:
        train, test = read(name)
        for method in sys.argv[1:] or ["likelihood"]:
            kind = "window" if name == "structure" else "text"
            start = time.process_time()
            model = pm.Labeler("hmm" if method == "generative" else kind)
            model.fit(train, method, threads=1)
            seconds, result = time.process_time() - start, model.evaluate(test, threads=1)
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
            print(
                f"{name:10} {method:11} {result.get('f1', result['accuracy']):6.2f} "
                f"{seconds:6.1f} s, peak so far {peak} MB, {model}",
                flush=True,
            )
