"""The paper's Spanish entities: token error by five-fold cross-validation, in contiguous folds.

python -m benchmarks.paper_spanish [SENTENCES...]
"""

import sys
import warnings

import numpy as np

import pymagic as pm
from benchmarks.label_data import read
from benchmarks.paper_tables import table
from pymagic.selection.cross_validation import Validation

METHODS = ("zscore", "soda", "margin", "perceptron", "likelihood")


def run(sentences, templates, method):
    model = pm.Labeler("text", templates=templates, common=1)
    runs = np.arange(len(sentences)) * 5 // len(sentences)
    result = pm.cross_validate(model, sentences, method, groups=runs, threads=1, progress=False)
    errors = np.array([100 - fold["accuracy"] for fold in result.results])
    return result._replace(measure="error", scores=errors)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    train = read("entities")[0]
    rows = {
        f"{count}, {templates}": {x: run(train[:count], templates, x) for x in METHODS}
        for count in map(int, sys.argv[1:] or [300, 1500])
        for templates in ("S1", "S2")
    }
    table("sentences", rows, mean=lambda x: x.mean, test=Validation.p_value)
