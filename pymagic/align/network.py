"""The network that gives each letter its traits.

The traits are a vector, a bias and two site scores; `csrc/align/align.h` says how they enter the
score.
"""

from collections.abc import Iterator
from itertools import product

import numpy as np

from pymagic import nn as network
from pymagic.core.errors import InputError
from pymagic.core.space import Floats
from pymagic.nn import Layer, Singles

type Traits = Singles

EXTRA_TRAITS = 4
MAX_RANK = 256


def context_layers(codes: int) -> list[Layer]:
    return [Layer(15, 1, codes, 32), Layer(3, 3, 32, 32, residual=True), Layer(1, 1, 32, 16, False)]


def embedding_layers(width: int) -> list[Layer]:
    return [Layer(1, 1, width, 256), Layer(1, 1, 256, 48, False)]


class Network(network.Network):
    def __init__(self, layers: list[Layer]) -> None:
        super().__init__(layers)
        self.rank = layers[-1].outputs - EXTRA_TRAITS
        if self.rank > MAX_RANK:
            raise InputError(f"the network's vectors are limited to {MAX_RANK} numbers")

    def names(self) -> Iterator[str]:
        for number, layer in enumerate(self.layers, 1):
            for place in product(layer.offsets, range(layer.inputs), range(layer.outputs)):
                yield "layer{}[{},{},{}]".format(number, *place)
            yield from (f"bias{number}[{output}]" for output in range(layer.outputs))

    def initial(self, from_letters: bool) -> Floats:
        """Return seeded random weights, under which the traits are small but not zero."""
        rng, weights = np.random.default_rng(0), np.zeros(self.size)
        for layer, kernel in zip(self.layers, self.split(weights)[0], strict=True):
            active = 1 if from_letters and layer is self.layers[0] else layer.inputs
            gain = 0.1 if layer is self.layers[-1] else 0.7
            kernel[:] = rng.normal(0, gain / np.sqrt(layer.kernel_size * active), kernel.shape)
        return weights
