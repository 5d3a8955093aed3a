"""Open a shipped model or a model file."""

import os
from pathlib import Path
from typing import Any

import pymagic
from pymagic import modelfile
from pymagic.errors import InputError, check_choice
from pymagic.tasks import TASKS

_SHIPPED = Path(__file__).parent / "pretrained"


def shipped_models() -> list[str]:
    return sorted(path.stem for path in _SHIPPED.glob("*.model"))


def load(model: str | os.PathLike[str]) -> Any:
    """Return a shipped model by its name, or the model in a file.

    A shipped name wins over a file of the same name; write that file as ``./protein``.
    """
    names = shipped_models()
    if model in names:
        model = _SHIPPED / f"{model}.model"
    elif not isinstance(model, str | os.PathLike) or not os.path.exists(model):
        raise InputError(f"{model}: no such file, and no shipped model ({', '.join(names)})")
    contents = modelfile.read(model)
    try:
        cls = getattr(pymagic, TASKS[check_choice("task", contents.task, TASKS)].model)
        loaded = cls.__new__(cls)
        loaded.__setstate__(contents)
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(f"{model}: not a usable model: {error}") from error
    return loaded
