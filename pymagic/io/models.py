"""Open a shipped model or a model file."""

import os
from pathlib import Path
from typing import Any

from pymagic.core import modelfile
from pymagic.core.errors import InputError, check_choice
lazy from pymagic.align.model import Aligner
lazy from pymagic.io.matrices import matrix_names, read_matrix
lazy from pymagic.label.model import Labeler
lazy from pymagic.rna.model import Folder

_SHIPPED = Path(__file__).parents[1] / "pretrained"


def shipped_models() -> list[str]:
    return sorted(path.stem for path in _SHIPPED.glob("*.model"))


def load(model: str | os.PathLike[str]) -> Any:
    """Return a shipped model by its name, or the model in a file.

    A substitution matrix is a model too: one of Biopython's by name, such as "BLOSUM62", or the
    file of an NCBI-style table. A shipped name wins over a file of the same name; write that file
    as ``./protein``.
    """
    names = shipped_models()
    if model in names:
        model = _SHIPPED / f"{model}.model"
    elif is_matrix(model):
        return read_matrix(model)
    elif not isinstance(model, str | os.PathLike) or not os.path.exists(model):
        raise InputError(
            f"{model}: no such file, and no shipped model ({', '.join(names)}) "
            "or matrix of Biopython's (BLOSUM62, PAM250, NUC.4.4, ...)"
        )
    contents = modelfile.read(model)
    try:
        task = check_choice("task", contents.task, ("align", "fold", "label"))
        cls = Aligner if task == "align" else Folder if task == "fold" else Labeler
        return cls._from_contents(contents, {})
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"{model}: not a usable model: {error!s:.300}") from error


def is_matrix(model: object) -> bool:
    """Whether `load` takes this for a substitution matrix rather than for a model file."""
    if not isinstance(model, str | os.PathLike) or model in shipped_models():
        return False
    if os.path.isfile(model):
        return not modelfile.looks_like_one(model)
    return isinstance(model, str) and model.upper() in matrix_names()
