"""Learn to align proteins, fold RNA and label sequences from examples."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

from pymagic._version import VERSION
from pymagic.errors import ClusterError, ConvergenceWarning, InputError, InputWarning

if TYPE_CHECKING:
    from pymagic import datasets as datasets
    from pymagic import plot as plot
    from pymagic._runtime import isa as isa
    from pymagic.align.aligner import Aligner as Aligner
    from pymagic.align.esm import ESM as ESM
    from pymagic.exporting import export as export
    from pymagic.io.alignments import read_alignments as read_alignments
    from pymagic.io.labels import read_labels as read_labels
    from pymagic.io.matrices import as_prior as as_prior
    from pymagic.io.matrices import read_matrix as read_matrix
    from pymagic.io.sequences import read_sequences as read_sequences
    from pymagic.io.structures import read_structures as read_structures
    from pymagic.label.labeler import Labeler as Labeler
    from pymagic.loading import load as load
    from pymagic.rna.folder import Folder as Folder
    from pymagic.splitting.sets import cluster as cluster
    from pymagic.splitting.sets import folds as folds
    from pymagic.splitting.sets import nonredundant as nonredundant
    from pymagic.splitting.sets import split as split
    from pymagic.validation import cross_validate as cross_validate
    from pymagic.validation import standard_errors as standard_errors
    from pymagic.validation import tune as tune

__version__ = VERSION

_HOMES = {
    "Aligner": "pymagic.align.aligner",
    "ESM": "pymagic.align.esm",
    "Folder": "pymagic.rna.folder",
    "Labeler": "pymagic.label.labeler",
    "as_prior": "pymagic.io.matrices",
    "cluster": "pymagic.splitting.sets",
    "cross_validate": "pymagic.validation",
    "export": "pymagic.exporting",
    "folds": "pymagic.splitting.sets",
    "isa": "pymagic._runtime",
    "load": "pymagic.loading",
    "nonredundant": "pymagic.splitting.sets",
    "read_alignments": "pymagic.io.alignments",
    "read_labels": "pymagic.io.labels",
    "read_matrix": "pymagic.io.matrices",
    "read_sequences": "pymagic.io.sequences",
    "read_structures": "pymagic.io.structures",
    "split": "pymagic.splitting.sets",
    "standard_errors": "pymagic.validation",
    "tune": "pymagic.validation",
}
_PACKAGES = ("datasets", "plot")

__all__ = ["ClusterError", "ConvergenceWarning", "InputError", "InputWarning"]
__all__ += list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _PACKAGES:
        return import_module(f"{__name__}.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'pymagic' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(_HOMES[name]), name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES, *_PACKAGES})


if "IPython" in sys.modules and (_shell := sys.modules["IPython"].get_ipython()):
    import_module("pymagic.plot.display").register(_shell)
