"""The model file: a zip archive of `model.json` and NumPy arrays. Opening it runs no code."""

import json
import math
import os
import tokenize
import zipfile
import zlib
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pymagic.core.errors import InputError
from pymagic.core.files import check_writable, replacing

FORMAT = 1
MAX_BYTES = 1 << 30
"""The most that a model file may unpack to."""
MAX_HEADER_BYTES = 32 << 20


class Contents(NamedTuple):
    task: str
    decoder: str
    training: dict[str, Any]
    settings: dict[str, Any]
    arrays: dict[str, NDArray[Any]]
    weights: NDArray[np.float64] | None


def check_replaceable(path: str | os.PathLike[str]) -> None:
    """Refuse to put a model over a file that is neither empty nor a model, even a damaged one."""
    check_writable(path)
    if os.path.isfile(path):
        with open(path, "rb") as stream:
            start = stream.read(40)  # a zip archive's mark, and at byte 30 its first member's name
        if start and (start[:4], start[30:]) != (b"PK\3\4", b"model.json"):
            raise InputError(
                f"{path}: exists and is not a pymagic model; save under another name, or delete it"
            )


def write(path: str | os.PathLike[str], contents: Contents) -> None:
    """Write the file whole or not at all. Equal models give equal bytes."""
    check_replaceable(path)
    header = {"pymagic_format": FORMAT, **contents._asdict()}
    arrays = {"weights": _narrowest(header.pop("weights")), **header.pop("arrays")}
    text = json.dumps(header, indent=1)
    _check_size(len(text), sum(np.asarray(array).nbytes + 128 for array in arrays.values()))

    with replacing(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        archive.writestr(zipfile.ZipInfo("model.json"), text, zipfile.ZIP_DEFLATED)
        for name, array in arrays.items():
            member = zipfile.ZipInfo(f"{name}.npy")
            member.compress_type = _compression(array)
            with archive.open(member, "w", force_zip64=True) as target:
                np.save(target, array, allow_pickle=False)


def _narrowest(weights: NDArray[np.float64]) -> NDArray[Any]:
    """Return the weights in the smallest type of float that holds them exactly."""
    with np.errstate(over="ignore"):
        narrow = (weights.astype(dtype) for dtype in (np.float16, np.float32))
        return next((x for x in narrow if np.array_equal(x, weights)), weights)


def _compression(array: NDArray[Any]) -> int:
    """Compress only where it is worth the time. Learned weights shrink by only a few percent."""
    sample = np.ravel(array)[:: np.size(array) // 4096 + 1].tobytes()
    shrinks = len(zlib.compress(sample, 1)) < 0.8 * len(sample)
    return zipfile.ZIP_DEFLATED if shrinks else zipfile.ZIP_STORED


def looks_like_one(path: str | os.PathLike[str]) -> bool:
    """Whether a file is, or was, a model file: it has a zip signature, or cannot be read."""
    try:
        with open(path, "rb") as stream:
            return b"PK\3\4".startswith(stream.read(4)) or zipfile.is_zipfile(stream)
    except OSError, zipfile.BadZipFile:
        return True


def read(path: str | os.PathLike[str]) -> Contents:
    """Read a model file; the archive's checksums catch one that was cut or altered."""
    try:
        if os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path)):
            raise InputError("a model is read from a regular file, not from a pipe or a device")
        with zipfile.ZipFile(path) as archive:
            members = [info for info in archive.infolist() if info.filename.endswith(".npy")]
            header_size = archive.getinfo("model.json").file_size
            _check_size(header_size, sum(info.file_size for info in members))
            if any(info.compress_type not in _METHODS for info in archive.infolist()):
                raise ValueError("another compression")
            with archive.open("model.json") as member:
                header = json.loads(member.read(header_size + 1))
            if header.pop("pymagic_format") > FORMAT:
                raise InputError("a newer pymagic wrote this model: upgrade pymagic to use it")
            arrays = {info.filename.removesuffix(".npy"): _array(archive, info) for info in members}
        if arrays["weights"].dtype.kind != "f":
            raise ValueError("the weights are no real numbers")
        return Contents(weights=arrays.pop("weights"), arrays=arrays, **header)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except READ_ERRORS as error:
        raise InputError(f"{path}: not a pymagic model file, or a damaged one") from error


def _check_size(header: int, arrays: int) -> None:
    if header > MAX_HEADER_BYTES or header + arrays > MAX_BYTES:
        raise InputError(
            f"a model is limited to {MAX_BYTES >> 30} GB unpacked, "
            f"of which {MAX_HEADER_BYTES >> 20} MB for its settings"
        )


def _array(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> NDArray[Any]:
    """Read an array, once its header has shown that it asks for no more than the member holds."""
    with archive.open(info) as member:
        if np.lib.format.read_magic(member) != (1, 0):
            raise ValueError("another version of NumPy's format")
        shape, _, dtype = np.lib.format.read_array_header_1_0(member)
        size = member.tell() + math.prod(shape) * dtype.itemsize
        if not dtype.itemsize or size != info.file_size:
            raise ValueError("an array is not of its stated size")
        member.seek(0)
        array: NDArray[Any] = np.lib.format.read_array(member, allow_pickle=False)
    return array


_METHODS = zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED
READ_ERRORS = (
    *(zipfile.BadZipFile, zlib.error, tokenize.TokenError, EOFError, OSError, RuntimeError),
    *(ArithmeticError, AttributeError, LookupError, SyntaxError, TypeError, ValueError),
)
