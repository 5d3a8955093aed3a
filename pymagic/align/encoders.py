"""How the `context` and `embedding` kinds turn sequences into traits."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from threading import Lock
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pymagic.align.alphabet import text_of
from pymagic.align.embeddings import Embedder, embed, standardisation
from pymagic.align.network import BoundNetwork, Network, Traits, embedding_layers
from pymagic.align.references import Pair
from pymagic.errors import InputError

Inputs: TypeAlias = Callable[[Pair], tuple[Any, Any]]
"""Gives what the network reads of a pair's two sequences."""
TraitsOf: TypeAlias = Callable[[slice], list[Traits]]
"""Gives the traits of a run of some sequences. Threads may call it."""

REMEMBERED_LETTERS = 1_000_000
MAX_TRAIT = 1e6


def checked(traits: Traits) -> Traits:
    if not -MAX_TRAIT <= traits.min() <= traits.max() <= MAX_TRAIT:
        raise InputError("the network's outputs are out of range: check its weights and its input")
    return traits


def _standardised(vectors: NDArray[Any], standard: NDArray[np.float32]) -> Traits:
    result = vectors.astype(np.float32)
    result -= standard[0]
    result *= standard[1]
    return result


@dataclass(frozen=True)
class LetterEncoder:
    """Traits from the letters around each one. They cost little, so none is kept."""

    network: Network

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {}

    def for_training(self, pairs: list[Pair], embedder: Embedder | None) -> tuple[Self, Inputs]:
        return self, lambda pair: (pair.a, pair.b)

    def with_new_weights(self) -> Self:
        return self

    def traits(
        self,
        network: BoundNetwork,
        codes: list[bytes],
        originals: Iterable[Any],
        embedder: Embedder | None,
    ) -> TraitsOf:
        def run(part: slice) -> list[Traits]:
            forward = network.run(codes[part])
            checked(forward.planes[-1])
            return forward.traits

        return run


@dataclass(frozen=True)
class VectorEncoder:
    """Traits from each letter's vector. Those of the latest sequences are kept."""

    network: Network
    standard: NDArray[np.float32]
    """The mean to take from each vector, and then the factor."""
    remembered: dict[str, Traits] = field(default_factory=dict)
    lock: Any = field(default_factory=Lock)

    def __post_init__(self) -> None:
        if self.standard.shape != (2, self.network.layers[0].inputs):
            raise InputError("the vectors' standardisation does not fit the network")

    @classmethod
    def untrained(cls) -> Self:
        return cls(Network(embedding_layers(1)), np.zeros((2, 1), np.float32))

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {"standard": self.standard}

    def for_training(self, pairs: list[Pair], embedder: Embedder | None) -> tuple[Self, Inputs]:
        texts = dict.fromkeys(text.upper() for pair in pairs for text in pair.texts)
        vectors = dict(embed(embedder, list(texts), None))
        encoder, standard = self, standardisation(vectors.values())
        if not self._suits(standard):
            encoder = type(self)(Network(embedding_layers(standard.shape[1])), standard)

        standard = encoder.standard

        def inputs(pair: Pair) -> tuple[Any, Any]:
            first, second = (_standardised(vectors[x.upper()], standard) for x in pair.texts)
            return first, second

        return encoder, inputs

    def with_new_weights(self) -> Self:
        return replace(self, remembered={})

    def _suits(self, standard: NDArray[np.float32]) -> bool:
        """Whether vectors with these statistics are of the same sort, so that it can be tuned."""
        if standard.shape != self.standard.shape or not self.standard.any():
            return False
        (mean, factor), (own_mean, own_factor) = standard, self.standard
        shifted = np.abs(mean - own_mean) * own_factor > 1
        return bool(np.mean(shifted | (factor > 2 * own_factor) | (own_factor > 2 * factor)) < 0.2)

    def traits(
        self,
        network: BoundNetwork,
        codes: list[bytes],
        originals: Iterable[Any],
        embedder: Embedder | None,
    ) -> TraitsOf:
        texts = [text_of(sequence, "").upper() for sequence in originals]
        with self.lock:
            found = {text: self.remembered[text] for text in texts if text in self.remembered}
            if missing := [text for text in dict.fromkeys(texts) if text not in found]:
                for text, vectors in embed(embedder, missing, self.standard.shape[1]):
                    traits = checked(network.run([_standardised(vectors, self.standard)]).traits[0])
                    found[text] = self.remembered[text] = traits
                excess = sum(map(len, self.remembered)) - REMEMBERED_LETTERS
                for oldest in list(self.remembered):
                    if excess > 0:
                        excess -= len(self.remembered.pop(oldest))
        return [found[text] for text in texts].__getitem__
