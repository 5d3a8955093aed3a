"""How the `context` and `embedding` kinds turn sequences into residue embeddings."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from threading import Lock
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from pymagic.align.alphabet import text_of
from pymagic.align.embeddings import Embedder, embed, standardisation
from pymagic.align.kinds import Layout
from pymagic.align.network import Network, context_layers, embedding_layers
from pymagic.align.references import Pair
from pymagic.core.errors import InputError
from pymagic.core.space import Floats
from pymagic.dp.alignment_scoring import Residues
from pymagic.nn import Layer, bounded

type Inputs = Callable[[Pair], tuple[Any, Any]]
"""Gives what the network reads of a pair's two sequences."""
type Embed = Callable[[slice], list[Residues]]
"""Gives the embeddings of a slice of some sequences. Threads may call it."""
type Embedding = Callable[[list[bytes], list[Any]], Embed]
"""Takes sequences, both encoded and as they were given."""
type Arrays = dict[str, NDArray[Any]]

CACHED_LETTERS = 1_000_000
MAX_OUTPUT = 1e6
DROPOUT = 0.35
"""The share of the dimensions of given vectors that each training step leaves out."""


def checked(outputs: Residues) -> Residues:
    if not bounded(outputs, MAX_OUTPUT):
        raise InputError("the network's outputs are out of range: check its weights and its input")
    return outputs


def _standardised(vectors: NDArray[Any], standard: NDArray[np.float32]) -> Residues:
    result = vectors.astype(np.float32)
    result -= standard[0]
    result *= standard[1]
    return result


@dataclass(frozen=True)
class LetterEncoder:
    """Embeddings from the letters around each residue. One call embeds a sequence only once."""

    network: Network

    def for_training(self, pairs: list[Pair]) -> tuple[Self, Inputs, Floats]:
        """Return the encoder that suits the pairs, its inputs, and its first weights."""
        return self, lambda pair: (pair.a, pair.b), self.network.initial(from_letters=True)

    def bind(self, weights: Floats) -> Embedding:
        network = self.network.bind(weights)

        def run(codes: list[bytes]) -> list[Residues]:
            forward = network.forward(codes)
            checked(forward.layers[-1])
            return forward.outputs

        def read(codes: list[bytes], _: list[Any]) -> Embed:
            if len(codes) <= 2 or len(counts := Counter(codes)) == len(codes):
                return lambda part: run(codes[part])
            cache, room = dict[bytes, Residues](), CACHED_LETTERS

            def embed(part: slice) -> list[Residues]:
                nonlocal room
                new = [x for x in dict.fromkeys(codes[part]) if x not in cache]
                found = dict(zip(new, run(new), strict=True)) if new else {}
                for x in new:
                    if counts[x] > 1 and room > 0:
                        cache[x], room = found[x].copy(), room - len(x)
                return [found[x] if x in found else cache[x] for x in codes[part]]

            return embed

        return read

    def state(self) -> tuple[dict[str, Any], Arrays]:
        frozen = {"frozen": self.network.frozen} if self.network.frozen else {}
        return {"layers": [list(layer) for layer in self.network.layers], **frozen}, {}

    def restored(self, layers: list[Any], frozen: int, arrays: Arrays) -> Self:
        network = Network([Layer(*layer) for layer in layers], frozen=frozen)
        if network.layers[0].inputs != self.network.layers[0].inputs:
            raise InputError("the network does not fit the alphabet")
        return replace(self, network=network)


@dataclass(frozen=True)
class VectorEncoder:
    """Embeddings from each residue's given vector. Those of the latest sequences are kept."""

    embedder: Embedder | None = None
    shaped: tuple[Network, NDArray[np.float32]] | None = None
    """Once it has seen vectors: the network, and the mean to take from each and then the factor."""

    @property
    def network(self) -> Network:
        return self._shape()[0]

    @property
    def standard(self) -> NDArray[np.float32]:
        return self._shape()[1]

    def _shape(self) -> tuple[Network, NDArray[np.float32]]:
        if self.shaped is None:
            raise InputError("this model has no weights yet, since they depend on its vectors")
        return self.shaped

    def for_training(self, pairs: list[Pair]) -> tuple[Self, Inputs, Floats]:
        texts = dict.fromkeys(text.upper() for pair in pairs for text in pair.texts)
        vectors = dict(embed(self.embedder, list(texts), None))
        standard = standardisation(vectors.values())
        if self._suits(standard):
            network, standard = self._shape()
        else:
            network = Network(embedding_layers(standard.shape[1]), DROPOUT)

        def inputs(pair: Pair) -> tuple[Any, Any]:
            first, second = (_standardised(vectors[x.upper()], standard) for x in pair.texts)
            return first, second

        encoder = replace(self, shaped=(network, standard))
        return encoder, inputs, network.initial(from_letters=False)

    def _suits(self, standard: NDArray[np.float32]) -> bool:
        """Whether vectors with these statistics are of the same sort, so that it can be tuned."""
        if self.shaped is None or standard.shape != self.standard.shape:
            return False
        (mean, factor), (own_mean, own_factor) = standard, self.standard
        shifted = np.abs(mean - own_mean) * own_factor > 1
        return bool(np.mean(shifted | (factor > 2 * own_factor) | (own_factor > 2 * factor)) < 0.2)

    def bind(self, weights: Floats) -> Embedding:
        network, standard, lock = self.network.bind(weights), self.standard, Lock()
        cache: dict[str, Residues] = {}

        def read(_: list[bytes], originals: list[Any]) -> Embed:
            texts = [text_of(sequence, "").upper() for sequence in originals]
            with lock:
                found = {text: cache[text] for text in texts if text in cache}
                if missing := [text for text in dict.fromkeys(texts) if text not in found]:
                    for text, vectors in embed(self.embedder, missing, standard.shape[1]):
                        outputs = network.forward([_standardised(vectors, standard)]).outputs[0]
                        found[text] = cache[text] = checked(outputs.copy())
                    excess = sum(map(len, cache)) - CACHED_LETTERS
                    for oldest in list(cache):
                        if excess > 0:
                            excess -= len(cache.pop(oldest))
            return [found[text] for text in texts].__getitem__

        return read

    def state(self) -> tuple[dict[str, Any], Arrays]:
        if self.shaped is None:
            return {}, {}
        return {"layers": [list(x) for x in self.network.layers]}, {"standard": self.standard}

    def restored(self, layers: list[Any], frozen: int, arrays: Arrays) -> Self:
        network = Network([Layer(*layer) for layer in layers], DROPOUT, frozen)
        standard = arrays["standard"]
        if standard.shape != (2, network.layers[0].inputs):
            raise InputError("the vectors' standardisation does not fit the network")
        return replace(self, shaped=(network, standard.astype(np.float32)))


type Encoder = LetterEncoder | VectorEncoder


def encoder_for(layout: Layout) -> Encoder | None:
    """Return the untrained encoder of a kind, if it has a network."""
    if layout.kind == "context":
        return LetterEncoder(Network(context_layers(layout.codes)))
    return VectorEncoder() if layout.kind == "embedding" else None
