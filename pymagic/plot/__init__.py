"""Pictures of models and predictions. They need Matplotlib: install the extra `plot`.

Each function returns a `matplotlib.figure.Figure`, which shows itself in a notebook and has
`savefig`. None touches pyplot's state or opens a window.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pymagic.plot._alignment import matrix as matrix
    from pymagic.plot._alignment import posterior as posterior
    from pymagic.plot._labels import tracks as tracks
    from pymagic.plot._rna import dotplot as dotplot
    from pymagic.plot._rna import structure as structure
    from pymagic.plot._scores import scores as scores

_HOMES = {
    "dotplot": "_rna",
    "matrix": "_alignment",
    "posterior": "_alignment",
    "scores": "_scores",
    "structure": "_rna",
    "tracks": "_labels",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    """Import Matplotlib only for a picture, since a notebook's display does without it."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    import_module(f"{__name__}._figure")  # says how to install Matplotlib
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
