"""The checkpoint file: NumPy's archive of arrays, one of which is JSON. Opening it runs no code."""

import hashlib
import json
import os
import time
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from pymagic.core.errors import InputError
from pymagic.core.files import check_writable, replacing
from pymagic.core.modelfile import READ_ERRORS

MIN_INTERVAL_SECONDS = 1.0
MAX_OVERHEAD = 0.05
"""The largest fraction of the training time that saving may take."""

_HEADER = "pymagic_checkpoint"


class Checkpoint:
    """The state of each loop of one fit. A hash of `identity` tells it from any other fit."""

    def __init__(self, path: str | os.PathLike[str], identity: Iterable[Any]) -> None:
        if not isinstance(path, str | os.PathLike):
            raise InputError(f"checkpoint is the name of a file, not {path!r:.60}")
        check_writable(path)
        if path == "-" or (os.path.exists(path) and not os.path.isfile(path)):
            raise InputError(f"{path}: a checkpoint is a regular file, not a pipe or a device")
        self.path, self.fit = path, _digest(identity)
        self.loops = self._read() if os.path.exists(path) and os.path.getsize(path) else []
        self._entered, self._due, self._unsaved = 0, 0.0, False

    def enter(self, state: dict[str, Any]) -> int:
        """Fill the next loop's state with what was saved of it, if anything; return its index."""
        index, self._entered = self._entered, self._entered + 1
        if index < len(self.loops):
            if self.loops[index].keys() != state.keys():
                raise self._refusal("is damaged")
            state.update(self.loops[index])
        self.loops[index : index + 1] = [state]
        return index

    def advance(self) -> None:
        """Note that a step has ended, and save if it is time to."""
        self._unsaved = True
        if time.monotonic() >= self._due:
            self.save()

    def save(self) -> None:
        if not self._unsaved:
            return
        start = time.monotonic()
        arrays: dict[str, Any] = {}
        loops = [{key: _flatten(x, arrays) for key, x in loop.items()} for loop in self.loops]
        header = json.dumps({"fit": self.fit, "loops": loops}).encode()
        arrays[_HEADER] = np.frombuffer(header, np.uint8)
        with replacing(self.path) as stream:
            np.savez(stream, **arrays)
            stream.flush()
            os.fsync(stream.fileno())
        now = time.monotonic()
        self._due = now + max(MIN_INTERVAL_SECONDS, (now - start) / MAX_OVERHEAD)
        self._unsaved = False

    def _read(self) -> list[dict[str, Any]]:
        with open(self.path, "rb") as stream:
            try:
                with np.lib.npyio.NpzFile(stream, allow_pickle=False) as arrays:
                    header = json.loads(arrays[_HEADER].tobytes())
                    if header["fit"] == self.fit:
                        return [
                            {key: _rebuild(x, arrays) for key, x in loop.items()}
                            for loop in header["loops"]
                        ]
            except (*READ_ERRORS, MemoryError) as error:
                raise self._refusal("is not a pymagic checkpoint, or is damaged") from error
        raise self._refusal("is a checkpoint of other examples, options or another pymagic version")

    def _refusal(self, cause: str) -> InputError:
        return InputError(f"{self.path}: {cause}; remove it, or name another file")


def _digest(identity: Iterable[Any]) -> str:
    """Hash arrays, bytes and whatever JSON can hold."""
    digest = hashlib.sha256()
    for item in identity:
        if isinstance(item, np.ndarray):
            item = item.tobytes()
        elif not isinstance(item, bytes):
            item = json.dumps(item, sort_keys=True, default=float).encode()
        digest.update(len(item).to_bytes(8))
        digest.update(item)
    return digest.hexdigest()


def _flatten(value: Any, arrays: dict[str, NDArray[Any]]) -> Any:
    """Return a value as JSON, and put its arrays in `arrays`."""
    if isinstance(value, np.ndarray | np.generic):
        name = str(len(arrays))
        arrays[name] = np.asarray(value)
        return {"array": name}
    if isinstance(value, sparse.csr_array):
        return {"rows": _flatten([value.data, value.indices, value.indptr, value.shape], arrays)}
    if isinstance(value, np.random.Generator):
        return {"generator": value.bit_generator.state}
    return [_flatten(x, arrays) for x in value] if isinstance(value, list | tuple) else value


def _rebuild(value: Any, arrays: Any) -> Any:
    match value:
        case {"array": name}:
            return arrays[name][()]
        case {"rows": fields}:
            *rows, shape = _rebuild(fields, arrays)
            return sparse.csr_array(tuple(rows), tuple(shape))
        case {"generator": state}:
            rng = np.random.default_rng()
            rng.bit_generator.state = state
            return rng
        case list():
            return [_rebuild(x, arrays) for x in value]
    return value
