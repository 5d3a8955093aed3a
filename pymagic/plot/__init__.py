"""Pictures of models and predictions. They need Matplotlib: install the extra `plot`.

Each function returns a `matplotlib.figure.Figure`, which shows itself in a notebook and has
`savefig`. None touches pyplot's state or opens a window.
"""

lazy from pymagic.plot._alignment import matrix, posterior
lazy from pymagic.plot._labels import tracks
lazy from pymagic.plot._msa import msa
lazy from pymagic.plot._rna import dotplot, structure
lazy from pymagic.plot._scores import scores

__all__ = ["dotplot", "matrix", "msa", "posterior", "scores", "structure", "tracks"]
