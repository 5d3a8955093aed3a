"""Time the averaged perceptron beside CRFsuite's, from the same features, for 10 epochs.

OPENBLAS_NUM_THREADS=1 python benchmarks/perceptron_speed.py [entities] [chunks] [structure]
"""

import gc
import sys
import tempfile
import time

import numpy as np
import pycrfsuite
from label_data import FEATURES, read
from timing import machine

import pymagic as pm

EPOCHS = 10


def compare(name, path):
    train, test = ([(FEATURES[name](x), list(y)) for x, y in part] for part in read(name))
    gc.freeze()  # or the collector's passes over these lists would be timed
    times = [time.process_time()]
    trainer = pycrfsuite.Trainer("ap", verbose=False)
    for x, y in train:
        trainer.append(x, y)
    times.append(time.process_time())
    trainer.set_params({"max_iterations": EPOCHS, "feature.possible_transitions": True})
    trainer.train(path)
    times.append(time.process_time())
    model = pm.Labeler("given", bio=False).fit(train, "perceptron", epochs=EPOCHS, threads=1)
    loading, training, ours = np.diff([*times, time.process_time()])
    tagger = pycrfsuite.Tagger()
    tagger.open(path)
    right = 100 * np.mean(np.concatenate([np.equal(tagger.tag(x), y) for x, y in test]))
    print(
        f"{name}: CRFsuite {loading:.2f} s to load and {training:.2f} s to train, {right:.2f}% "
        f"right; pymagic {ours:.2f} s for both, {model.evaluate(test)['accuracy']:.2f}% right; "
        f"{(loading + training) / ours:.1f}x"
    )


if __name__ == "__main__":
    print(machine())
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or ["entities"]:
            compare(name, f"{folder}/model")
