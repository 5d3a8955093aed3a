"""The benchmark sets of the field, from a folder that you unpacked or from the network.

Examples
--------
>>> from pymagic import datasets
>>> references = datasets.load("balibase", "bb3_release", part="RV11")  # doctest: +SKIP
>>> print(references.credit)  # doctest: +SKIP
"""

import filecmp
import os
import re
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pymagic.core.errors import InputError, InputWarning, check_choice
from pymagic.datasets.catalogue import SETS, Description
from pymagic.datasets.downloads import fetch

__all__ = ["SETS", "Dataset", "fetch", "files", "load"]


class Dataset(list[Any]):
    """A list of examples, as the task's reader gives them, with the set's `name` and `credit`."""

    def __init__(self, examples: Iterable[Any] = (), name: str = "", credit: str = "") -> None:
        super().__init__(examples)
        self.name, self.credit = name, credit

    def __repr__(self) -> str:
        return f"<{self.name}: {len(self):,} examples. {self.credit}>"


def load(
    name: str,
    folder: str | os.PathLike[str] | None = None,
    *,
    part: str | Iterable[str] | None = None,
    encoding: str | None = None,
) -> Dataset:
    """Read a benchmark set.

    Parameters
    ----------
    name
        A key of `SETS`.
    folder
        Where it was unpacked, however deep. Without it, "balifam" and "tornado" are downloaded.
    part
        One or several of the set's parts, such as "RV11" or "esp.testb". By default, the training
        parts of a set that has them, and otherwise all of its references.
    encoding
        UTF-8 by default.
    """
    found, description = files(name, folder, part=part), _describe(name)
    examples = description.reader(found, encoding=encoding)
    return Dataset(examples, name.lower(), description.credit)


def files(
    name: str,
    folder: str | os.PathLike[str] | None = None,
    *,
    part: str | Iterable[str] | None = None,
) -> list[Path]:
    """Return the files that `load` would read."""
    description = _describe(name)
    root = Path(os.path.abspath(fetch(name) if folder is None else folder))
    if not root.exists():
        raise InputError(f"{folder}: no such folder")
    parts = _find(description, root)
    if not parts:
        raise InputError(f"{root}: found no files of {name}, which has {description.contents}")
    if part is None:
        default = [x for x in parts if re.fullmatch(description.default, x, re.IGNORECASE)]
        if len(parts) > 1 and (not default or (description.exclusive and len(default) > 1)):
            raise InputError(f"{root}: name a part of {name}: {', '.join(parts)}")
        wanted = default or list(parts)
    else:
        spelled = {x.lower(): x for x in parts}
        names = [part] if isinstance(part, str) else part
        names = [x if x in parts else spelled.get(str(x).lower(), x) for x in names]
        wanted = [check_choice(f"part of {name}", x, parts) for x in dict.fromkeys(names)]
    return [path for key in wanted for path in parts[key]]


def _describe(name: str) -> Description:
    return SETS[check_choice("data set", name.lower() if isinstance(name, str) else name, SETS)]


def _find(description: Description, root: Path) -> dict[str, list[Path]]:
    """Return the files by part. Of one family in several formats or places, the richest counts."""
    inside = [root]
    if root.is_dir():
        inside = []
        for above, folders, names in os.walk(root):
            folders[:] = [x for x in folders if not x.startswith((".", "__MACOSX"))]
            inside += [Path(above, x) for x in names if not x.startswith(".")]
    best: dict[tuple[str, str], tuple[int, Path]] = {}
    for path in sorted(inside):
        plain = re.sub(r"\.(gz|bz2|xz|zst)$", "", path.name)
        matches = (re.fullmatch(x, plain, re.IGNORECASE) for x in description.patterns)
        rank, family = next(((k, x[1]) for k, x in enumerate(matches) if x), (0, ""))
        if not family or (part := description.part(path, family)) is None:
            continue
        _, rival = old = best.setdefault((part, family), (rank, path))
        if rival != path and rival.name == path.name and not filecmp.cmp(rival, path, False):
            warnings.warn(f"left out {path}, which differs from {rival}", InputWarning, 3)
        best[part, family] = min(old, (rank, path))
    parts: dict[str, list[Path]] = {}
    for (part, _), (_, path) in sorted(best.items()):
        parts.setdefault(part, []).append(path)
    return parts
