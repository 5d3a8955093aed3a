"""Learn to align proteins, fold RNA and label sequences from examples."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pymagic._version import VERSION
from pymagic.errors import ConvergenceWarning, InputError, InputWarning

if TYPE_CHECKING:
    from pymagic._runtime import isa as isa
    from pymagic.align.aligner import Aligner as Aligner
    from pymagic.align.esm import ESM as ESM
    from pymagic.io.alignments import read_alignments as read_alignments
    from pymagic.io.labels import read_labels as read_labels
    from pymagic.io.structures import read_structures as read_structures
    from pymagic.label.labeler import Labeler as Labeler
    from pymagic.loading import load as load
    from pymagic.rna.folder import Folder as Folder

__version__ = VERSION

_HOMES = {
    "Aligner": "pymagic.align.aligner",
    "ESM": "pymagic.align.esm",
    "Folder": "pymagic.rna.folder",
    "Labeler": "pymagic.label.labeler",
    "isa": "pymagic._runtime",
    "load": "pymagic.loading",
    "read_alignments": "pymagic.io.alignments",
    "read_labels": "pymagic.io.labels",
    "read_structures": "pymagic.io.structures",
}

__all__ = ["ConvergenceWarning", "InputError", "InputWarning"]
__all__ += list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'pymagic' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(_HOMES[name]), name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
