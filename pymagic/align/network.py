"""The networks that give each residue an embedding, a bias and two gap-open scores."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from pymagic import nn as network
from pymagic.core.errors import InputError
from pymagic.core.space import Floats
from pymagic.dp.alignment_scoring import MAX_RANK, RESIDUE_EXTRAS
from pymagic.nn import Layer


def context_layers(codes: int) -> list[Layer]:
    return [Layer(15, 1, codes, 32), Layer(3, 3, 32, 32, residual=True), Layer(1, 1, 32, 16, False)]


def embedding_layers(width: int) -> list[Layer]:
    return [Layer(1, 1, width, 256), Layer(1, 1, 256, 48, False)]


class Network(network.Network):
    def __init__(self, layers: list[Layer], input_dropout: float = 0.0, frozen: int = 0) -> None:
        super().__init__(layers)
        if type(frozen) is not int or not 0 <= frozen < len(layers):
            raise InputError(f"a network of {len(layers)} layers cannot have {frozen!r} frozen")
        self.input_dropout, self.frozen = input_dropout, frozen
        self.rank = layers[-1].outputs - RESIDUE_EXTRAS
        if self.rank > MAX_RANK:
            raise InputError(f"the network's embeddings are limited to {MAX_RANK} numbers")

    def names(self) -> Iterator[str]:
        for number, layer in enumerate(self.layers, 1):
            for place in product(layer.offsets, range(layer.inputs), range(layer.outputs)):
                yield "layer{}[{},{},{}]".format(number, *place)
            yield from (f"bias{number}[{output}]" for output in range(layer.outputs))

    def initial(self, from_letters: bool) -> Floats:
        """Return seeded random weights, under which the outputs are small but not zero."""
        rng, weights = np.random.default_rng(0), np.zeros(self.size)
        for layer, kernel in zip(self.layers, self.split(weights)[0], strict=True):
            active = 1 if from_letters and layer is self.layers[0] else layer.inputs
            gain = 0.1 if layer is self.layers[-1] else 0.7
            kernel[:] = rng.normal(0, gain / np.sqrt(layer.kernel_size * active), kernel.shape)
        return weights
