"""Train beside python-crfsuite on the real sets, from the same features, on one thread.

python -m benchmarks.label_crfsuite [entities] [chunks] [structure]
"""

import gc
import sys
import tempfile
import time

import numpy as np

import pymagic as pm
from benchmarks.label_data import FEATURES, SETS, read
from benchmarks.speed.peers.label import tagger_in, train
from benchmarks.timing import machine
from pymagic.learn import likelihood


def compare(name, path):
    examples, test = ([(FEATURES[name](x), list(y)) for x, y in part] for part in read(name))
    gc.freeze()  # or the collector's passes over these lists would be timed
    start = time.process_time()
    loss = train(examples, path)
    middle = time.process_time()
    model = pm.Labeler("given", bio=False).fit(examples, l2=1.0, threads=1)
    theirs, ours = middle - start, time.process_time() - middle
    space = pm.Labeler("given", bio=False)._training_space(examples, 1)
    objective = likelihood.objective(space, 1.0)(model._fitted())[0]
    test, tagger = [x for x, _ in test], tagger_in(path)
    labels = np.concatenate(model.label_many(test, decoder="best"))
    same = 100 * np.mean(np.concatenate([tagger.tag(x) for x in test]) == labels)
    times = f"{theirs:.0f} s | {ours:.1f} s | {theirs / ours:.0f}"
    print(f"| {name} | {times} | {loss:,.2f}; {objective:,.2f} | {same:.2f}% |", flush=True)


if __name__ == "__main__":
    print(machine())
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or SETS:
            compare(name, f"{folder}/model")
