"""A small convolutional network that gives each letter its traits.

The traits are a vector, a bias and two site scores; `csrc/align/align.h` says how they enter the
score. The kernels run the network forward, and its gradient is taken here.
"""

from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pymagic.align import _kernels
from pymagic.errors import InputError
from pymagic.space import Floats

Traits: TypeAlias = NDArray[np.float32]

EXTRA_TRAITS = 4
MAX_RANK = 256


class Layer(NamedTuple):
    taps: int
    dilation: int
    inputs: int
    outputs: int
    rectified: bool = True
    residual: bool = False

    @property
    def shifts(self) -> range:
        """Where the taps lie, from the position that they serve."""
        reach = self.taps // 2 * self.dilation
        return range(-reach, reach + 1, self.dilation)


def context_layers(codes: int) -> list[Layer]:
    return [Layer(15, 1, codes, 32), Layer(3, 3, 32, 32, residual=True), Layer(1, 1, 32, 16, False)]


def embedding_layers(width: int) -> list[Layer]:
    return [Layer(1, 1, width, 256), Layer(1, 1, 256, 48, False)]


class Network:
    """The shape of a network. Its weights are one vector: each layer's taps, and then its bias."""

    def __init__(self, layers: list[Layer]) -> None:
        for before, layer in zip([None, *layers], layers, strict=False):  # a file may say anything
            sizes = layer[:4]
            if not (
                all(type(size) is int and 0 < size <= 1 << 16 for size in sizes)
                and layer.taps % 2
                and layer.taps * layer.dilation < 1000
                and layer.outputs % 16 == 0
                and (before.outputs == layer.inputs if before else not layer.residual)
                and (layer.inputs == layer.outputs or not layer.residual)
            ):
                raise InputError(f"the network cannot have {layer}")
        self.layers = layers
        self.rank = layers[-1].outputs - EXTRA_TRAITS
        if self.rank > MAX_RANK:
            raise InputError(f"the network's vectors are limited to {MAX_RANK} numbers")
        self.size = sum((x.taps * x.inputs + 1) * x.outputs for x in layers)

    def names(self) -> Iterator[str]:
        for number, layer in enumerate(self.layers, 1):
            for place in product(layer.shifts, range(layer.inputs), range(layer.outputs)):
                yield "layer{}[{},{},{}]".format(number, *place)
            yield from (f"bias{number}[{output}]" for output in range(layer.outputs))

    def split(self, weights: NDArray[Any]) -> tuple[list[NDArray[Any]], list[NDArray[Any]]]:
        """Return views of each layer's taps, and of each layer's bias."""
        taps, biases, start = [], [], 0
        for layer in self.layers:
            stop = start + layer.taps * layer.inputs * layer.outputs
            taps.append(weights[start:stop].reshape(layer.taps, layer.inputs, layer.outputs))
            biases.append(weights[stop : (start := stop + layer.outputs)])
        return taps, biases

    def initial(self, from_letters: bool) -> Floats:
        """Return seeded random weights, under which the traits are small but not zero."""
        rng, weights = np.random.default_rng(0), np.zeros(self.size)
        for layer, taps in zip(self.layers, self.split(weights)[0], strict=True):
            active = 1 if from_letters and layer is self.layers[0] else layer.inputs
            gain = 0.1 if layer is self.layers[-1] else 0.7
            taps[:] = rng.normal(0, gain / np.sqrt(layer.taps * active), taps.shape)
        return weights

    def bind(self, weights: Floats) -> "BoundNetwork":
        return BoundNetwork(self, weights.astype(np.float32))


class Pass(NamedTuple):
    """The input and each layer's output for some sequences, which lie in `spans` of the rows."""

    planes: list[NDArray[Any]]
    spans: list[slice]

    def split(self, plane: Traits) -> list[Traits]:
        return [plane[span] for span in self.spans]

    @property
    def traits(self) -> list[Traits]:
        return self.split(self.planes[-1])


class BoundNetwork:
    """A network with its weights."""

    def __init__(self, network: Network, weights: Traits) -> None:
        self.network = network
        self.taps, biases = network.split(weights)
        self.margin = max(layer.shifts[-1] for layer in network.layers)
        self._layers = _kernels.Layers(network.layers, self.taps, biases, self.margin)

    def run(self, sequences: list[Any]) -> Pass:
        """Run on sequences given as their codes, or as arrays with a vector per letter."""
        forward = Pass(*self._layers.run(sequences))
        self._silence_wildcards(forward, forward.planes[-1])
        return forward

    def _silence_wildcards(self, forward: Pass, plane: Traits) -> None:
        """A wildcard has no traits. It also fills the margins, whose rows are zero already."""
        if (letters := forward.planes[0]).ndim == 1:
            plane[letters == self.network.layers[0].inputs - 1] = 0

    def gradient(self, forward: Pass, credit: Traits) -> Floats:
        """Pull `credit`, a gradient in the last plane, back to the weights."""
        self._silence_wildcards(forward, credit)
        gradient = np.empty(self.network.size)
        tap_slopes, bias_slopes = self.network.split(gradient)
        start, stop = self.margin, len(credit) - self.margin
        for k, layer in reversed(list(enumerate(self.network.layers))):
            before, after = forward.planes[k : k + 2]
            if before.ndim == 1:
                before = np.eye(layer.inputs, dtype=np.float32).take(before, axis=0)
            # The margins are zero in every plane, so the test also stops their gradient.
            inner = (
                credit * (after > (before if layer.residual else 0)) if layer.rectified else credit
            )
            inner = inner[start:stop]
            bias_slopes[k][:] = inner.sum(axis=0)
            if k and not layer.residual:
                credit = np.zeros_like(before)
            for tap, shift in enumerate(layer.shifts):
                tap_slopes[k][tap] = before[start + shift : stop + shift].T @ inner
                if k:
                    credit[start + shift : stop + shift] += inner @ self.taps[k][tap].T
        return gradient
