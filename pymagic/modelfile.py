"""The model file: a zip archive of `model.json` and NumPy arrays. Opening it runs no code."""

import json
import os
import zipfile
import zlib
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pymagic.errors import InputError
from pymagic.files import replacing

FORMAT = 1
MAX_BYTES = 4 << 30
"""The most that a model file may unpack to."""


class Contents(NamedTuple):
    task: str
    decoder: str
    training: dict[str, Any]
    settings: dict[str, Any]
    arrays: dict[str, NDArray[Any]]
    weights: NDArray[np.float64] | None


def write(path: str | os.PathLike[str], contents: Contents) -> None:
    """Write the file whole or not at all. Equal models give equal bytes."""
    header = {"pymagic_format": FORMAT, **contents._asdict()}
    arrays = {"weights": header.pop("weights"), **header.pop("arrays")}

    def member(name: str) -> zipfile.ZipInfo:
        info = zipfile.ZipInfo(name)
        info.compress_type = zipfile.ZIP_DEFLATED
        return info

    with replacing(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        archive.writestr(member("model.json"), json.dumps(header, indent=1))
        for name, array in arrays.items():
            with archive.open(member(f"{name}.npy"), "w", force_zip64=True) as target:
                np.save(target, array, allow_pickle=False)


def read(path: str | os.PathLike[str]) -> Contents:
    """Read a model file; the archive's checksums catch one that was cut or altered."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(info.file_size for info in archive.infolist()) > MAX_BYTES:
                raise InputError(f"it unpacks to more than the limit of {MAX_BYTES >> 30} GB")
            header = json.loads(archive.read("model.json"))
            if header.pop("pymagic_format") > FORMAT:
                raise InputError("a newer pymagic wrote this model: upgrade pymagic to use it")
            arrays = {
                name.removesuffix(".npy"): np.load(archive.open(name), allow_pickle=False)
                for name in archive.namelist()
                if name.endswith(".npy")
            }
        return Contents(weights=arrays.pop("weights"), arrays=arrays, **header)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except _DAMAGE as error:
        raise InputError(f"{path}: not a pymagic model file, or a damaged one") from error


_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError),
    *(AttributeError, KeyError, TypeError, ValueError),
)
