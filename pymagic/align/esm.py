"""Per-residue vectors from an ESM-2 protein language model. Needs the `esm` extra."""

import hashlib
import os
import sys
from collections.abc import Iterable, Sequence
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import torch
lazy import transformers
lazy from safetensors import SafetensorError

from pymagic.core.errors import InputError
from pymagic.core.files import replacing
from pymagic.core.parallel import chunks

DEFAULT_MODEL = "facebook/esm2_t12_35M_UR50D"
DEFAULT_REVISION = "6fbf070e65b0b7291e7bbcd451118c216cff79d8"
"""The commit of the default model, from whose vectors the shipped one learned."""
WINDOW = 1022
"""The most residues that ESM-2 was trained to read at once."""
BATCH_RESIDUES = {"cpu": 1500, "gpu": 30_000}


class ESM:
    """An embedder for `Aligner("embedding")`.

    Parameters
    ----------
    model
        The name of an ESM-2 model at huggingface.co, or a folder that holds one.
    layers
        Whose outputs to join; by default, the last, and the one five sixths of the way up.
    cache
        A folder in which to keep each sequence's vectors for later runs.
    device
        A PyTorch device; by default a GPU if there is one.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] = DEFAULT_MODEL,
        *,
        layers: Sequence[int] | None = None,
        cache: str | os.PathLike[str] | None = None,
        device: str | None = None,
    ) -> None:
        self.model, self.cache, self.device = os.path.expanduser(model), cache, device
        if not isinstance(layers, Iterable | None):
            raise InputError(f"layers is a list of numbers, not {layers!r}")
        self.layers = None if layers is None else [int(layer) for layer in layers]

    def settings(self) -> dict[str, Any]:
        """Return what a model file needs to embed in the same way."""
        return {"model": self.model, "layers": self.layers}

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_loaded"}

    def __call__(self, sequences: list[str]) -> list[NDArray[np.float16]]:
        found = {text: self._cached(text) for text in sequences}
        missing = [text for text, vectors in found.items() if vectors is None]
        starts = {text: _window_starts(len(text)) for text in missing}
        windows = sorted(
            {text[s : s + WINDOW] for text in missing for s in starts[text]}, key=_by_length
        )
        outputs = dict(zip(windows, self._run(windows), strict=True)) if windows else {}
        for text in missing:
            parts = [outputs[text[start : start + WINDOW]] for start in starts[text]]
            found[text] = vectors = _blend(parts, starts[text]).astype(np.float16)
            if path := self._path(text):
                path.parent.mkdir(parents=True, exist_ok=True)
                with replacing(path) as stream:
                    np.save(stream, vectors)
        return [np.asarray(found[text]) for text in sequences]

    def _path(self, text: str) -> Path | None:
        if self.cache is None:
            return None
        source = os.path.realpath(self.model) if os.path.isdir(self.model) else self.model
        key = hashlib.sha256(f"{source} {self.layers} {text}".encode()).hexdigest()
        return Path(self.cache, key[:2], f"{key}.npy").expanduser()

    def _cached(self, text: str) -> NDArray[np.float16] | None:
        try:
            return np.load(path) if (path := self._path(text)) else None
        except FileNotFoundError, ValueError, EOFError:  # a damaged entry is made again
            return None

    @cached_property
    def _loaded(self) -> tuple[Any, Any, list[int]]:
        if not (find_spec("torch") and find_spec("transformers")):
            raise InputError(
                'ESM-2 needs PyTorch and transformers: in the clone, run pip install ".[esm]"'
            )
        if not sys.stderr.isatty():
            transformers.logging.disable_progress_bar()
        verbosity = transformers.logging.get_verbosity()
        transformers.logging.set_verbosity_error()  # it would list the unused prediction head
        revision = DEFAULT_REVISION if self.model == DEFAULT_MODEL else "main"
        try:
            tokenizer = transformers.EsmTokenizer.from_pretrained(self.model, revision=revision)
            model, report = transformers.EsmModel.from_pretrained(
                self.model,
                revision=revision,
                add_pooling_layer=False,
                use_safetensors=True,
                output_loading_info=True,
            )
        except (OSError, ValueError, TypeError, RuntimeError, SafetensorError) as error:
            cause = "" if isinstance(error, ValueError | TypeError) else f": {error}"
            raise InputError(
                f"cannot load ESM-2 by the name or folder {self.model}{cause}"
            ) from None
        finally:
            transformers.logging.set_verbosity(verbosity)
        # transformers fills what a file lacks with random numbers. The contact head is not used.
        if missing := sorted(x for x in report["missing_keys"] if "contact_head" not in x):
            raise InputError(
                f"{self.model}: {len(missing):,} weights are missing, such as {missing[0]}"
            )
        depth = model.config.num_hidden_layers
        layers = self.layers or [depth * 5 // 6, depth]
        if not 0 <= min(layers) <= max(layers) <= depth:
            raise InputError(f"{self.model} has layers 0 to {depth}, but not all of {layers}")
        device = self.device or torch.accelerator.current_accelerator(check_available=True) or "cpu"
        try:
            return tokenizer, model.to(device).eval(), layers
        except (AssertionError, RuntimeError) as error:
            raise InputError(f"cannot use the device {device}: {error}") from None

    def _run(self, windows: list[str]) -> list[NDArray[np.float32]]:
        tokenizer, model, layers = self._loaded
        codes, outputs = tokenizer.get_vocab(), []
        budget = BATCH_RESIDUES["cpu" if model.device.type == "cpu" else "gpu"]
        for chunk in chunks([len(window) + 2 for window in windows], budget):
            batch = windows[chunk]
            tokens = torch.full((len(batch), len(batch[-1]) + 2), tokenizer.pad_token_id)
            for row, window in zip(tokens, batch, strict=True):
                letters = [codes.get(letter, codes["X"]) for letter in window]
                row[: len(window) + 2] = torch.tensor(
                    [tokenizer.cls_token_id, *letters, tokenizer.eos_token_id]
                )
            tokens = tokens.to(model.device)
            with torch.inference_mode():
                result = model(tokens, tokens != tokenizer.pad_token_id, output_hidden_states=True)
                joined = (
                    torch.cat([result.hidden_states[k] for k in layers], -1).float().cpu().numpy()
                )
            outputs += [row[1 : len(window) + 1] for row, window in zip(joined, batch, strict=True)]
        return outputs


def _by_length(text: str) -> tuple[int, str]:
    return len(text), text


def _window_starts(length: int) -> list[int]:
    """Cover a sequence with whole windows that overlap by at least a quarter."""
    rest = max(length - WINDOW, 0)
    return [int(x) for x in np.linspace(0, rest, -(-rest // (WINDOW * 3 // 4)) + 1)]


def _blend(parts: list[NDArray[np.float32]], starts: list[int]) -> NDArray[np.float32]:
    """Average overlapping windows, weighting each most at its centre."""
    if len(parts) == 1:
        return parts[0]
    total = np.zeros((starts[-1] + WINDOW, parts[0].shape[1]), np.float32)
    weights, taper = np.zeros((len(total), 1), np.float32), np.bartlett(WINDOW + 2)[1:-1, None]
    for part, start in zip(parts, starts, strict=True):
        total[start : start + WINDOW] += taper * part
        weights[start : start + WINDOW] += taper
    return total / weights
