"""Learn to align proteins, fold RNA and label sequences from examples."""

import sys

from pymagic.core.errors import ClusterError, ConvergenceWarning, InputError, InputWarning
from pymagic.core.version import VERSION
lazy import pymagic.datasets as datasets
lazy import pymagic.dp as dp
lazy import pymagic.plot as plot
lazy from pymagic.align.esm import ESM
lazy from pymagic.align.model import Aligner
lazy from pymagic.align.references import Reference
lazy from pymagic.core._runtime import isa
lazy from pymagic.core.model import Moments
lazy from pymagic.homology.clustering import cluster, nonredundant
lazy from pymagic.io.alignments import read_alignments
lazy from pymagic.io.export import Export, export
lazy from pymagic.io.fasta import Record
lazy from pymagic.io.labels import read_labels
lazy from pymagic.io.matrices import as_prior, read_matrix
lazy from pymagic.io.models import load
lazy from pymagic.io.sequences import read_sequences
lazy from pymagic.io.structures import read_structures
lazy from pymagic.label.examples import Labeled
lazy from pymagic.label.model import Labeler
lazy from pymagic.label.predictor import Labeling, Segment
lazy from pymagic.model import Model
lazy from pymagic.multiple.accuracy import evaluate_multiple
lazy from pymagic.multiple.alignment import MultipleAlignment
lazy from pymagic.multiple.family import align_multiple
lazy from pymagic.plot.display import register as _register_display
lazy from pymagic.rna.model import Folder
lazy from pymagic.rna.structure import Structure
lazy from pymagic.selection.bounds import Bounds
lazy from pymagic.selection.comparison import compare
lazy from pymagic.selection.cross_validation import (
    Validation,
    cross_validate,
    standard_errors,
    tune,
)
lazy from pymagic.selection.significance import Significance
lazy from pymagic.selection.splits import folds, split

__version__ = VERSION
__all__ = [
    "ESM",
    "Aligner",
    "Bounds",
    "ClusterError",
    "ConvergenceWarning",
    "Export",
    "Folder",
    "InputError",
    "InputWarning",
    "Labeled",
    "Labeler",
    "Labeling",
    "Model",
    "Moments",
    "MultipleAlignment",
    "Record",
    "Reference",
    "Segment",
    "Significance",
    "Structure",
    "Validation",
    "align_multiple",
    "as_prior",
    "cluster",
    "compare",
    "cross_validate",
    "datasets",
    "dp",
    "evaluate_multiple",
    "export",
    "folds",
    "isa",
    "load",
    "nonredundant",
    "plot",
    "read_alignments",
    "read_labels",
    "read_matrix",
    "read_sequences",
    "read_structures",
    "split",
    "standard_errors",
    "tune",
]

if "IPython" in sys.modules and (_shell := sys.modules["IPython"].get_ipython()):
    _register_display(_shell)
