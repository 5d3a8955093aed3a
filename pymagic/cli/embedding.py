"""The options that tell an `embedding` aligner where its vectors come from."""

import zipfile
import zlib
from typing import Any

import click
from numpy.lib.npyio import NpzFile

from pymagic.cli.common import options
from pymagic.core.errors import InputError
lazy from pymagic.align.embeddings import Embedder
lazy from pymagic.align.esm import ESM

embedding_options = options(
    click.option("--embeddings", metavar="FILE", help="Vectors: a .npz, keyed by sequence."),
    click.option("--esm", metavar="NAME", help="An ESM-2 model at huggingface.co, or its folder."),
    click.option("--cache", metavar="FOLDER", help="Keeps ESM-2's vectors between runs."),
)


def take_embedder(settings: dict[str, Any], current: Embedder | None) -> Embedder | None:
    """Remove `embedding_options` from `settings`, and return `current` as they change it."""
    path, name, cache = (settings.pop(key) for key in ("embeddings", "esm", "cache"))
    if path and (name or cache):
        raise InputError("--embeddings takes the place of --esm and --cache")
    if path:
        return _Archive(path)
    if not name and not cache:
        return current
    if isinstance(current, ESM):
        return ESM(name or current.model, layers=current.layers, cache=cache)
    if not name:
        raise InputError("--cache is for a model that uses ESM-2")
    return ESM(name, cache=cache)


def apply_embedder(settings: dict[str, Any], model: Any) -> None:
    embedder = take_embedder(settings, getattr(model, "embedder", None))
    if embedder is not None:
        if model.task != "align":
            raise InputError("--embeddings and --esm are for aligners")
        model.embedder = embedder


class _Archive(NpzFile):
    """A .npz file of vectors by sequence. Each is read on use, and an error names the file."""

    def __init__(self, path: str) -> None:
        try:
            super().__init__(path)  # type: ignore[arg-type]
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from None
        except zipfile.BadZipFile:
            raise InputError(f"{path}: not a NumPy .npz archive") from None
        self.path = path

    def __getitem__(self, sequence: str) -> Any:
        try:
            return super().__getitem__(sequence)
        except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise InputError(f"{self.path}: {error}") from None
