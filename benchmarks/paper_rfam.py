"""The paper's five Rfam families: F1 by five-fold cross-validation inside each.

python -m benchmarks.paper_rfam
"""

import warnings

import numpy as np

import pymagic as pm
from benchmarks.paper_tables import table
from benchmarks.timing import DATA
from pymagic.selection.cross_validation import Validation

PAPER = {  # sensitivity and precision of its constrained Z-score
    "RF00032": (100, 96.0),
    "RF00260": (98.8, 94.8),
    "RF00436": (91.1, 90.6),
    "RF00164": (76.1, 73.5),
    "RF00480": (99.1, 89.9),
}
METHODS = [
    *(("g6", x) for x in ("zscore", "constrained", "generative", "perceptron", "likelihood")),
    ("loops", "likelihood"),
]


def read(family):
    return pm.read_structures(DATA / "rna" / "rfam" / f"{family}.sto")


def run(structures, kind, method):
    """Homologues are the point here, so only equal sequences are kept in one fold."""
    groups = [structure.sequence for structure in structures]
    model = pm.Folder(kind)
    return pm.cross_validate(model, structures, method, groups=groups, threads=1, progress=False)


def ceiling(structures):
    """Return the F1 of predicting exactly the references' AU, GC and GU pairs."""
    shares = [
        np.mean([x.sequence[i] + x.sequence[j] in "AUA GCG GUG" for i, j in x.pairs])
        for x in structures
    ]
    return np.mean([200 * share / (1 + share) for share in shares])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    rows = {}
    for family, (sensitivity, precision) in PAPER.items():
        structures, f1 = read(family), 2 / (1 / sensitivity + 1 / precision)
        title = f"{family}, {len(structures)}, {ceiling(structures):.1f}, {f1:.1f}"
        rows[title] = {f"{kind} {x}": run(structures, kind, x) for kind, x in METHODS}
    title = "family, sequences, ceiling, paper"
    table(title, rows, best=max, mean=lambda x: x.mean, test=Validation.p_value)
