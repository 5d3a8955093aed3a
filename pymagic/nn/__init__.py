"""A small convolutional network along a sequence, for the kinds of model that have one.

The kernels run it forward, and its gradient is taken here.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pymagic.core.errors import InputError
from pymagic.core.space import Floats
from pymagic.nn import _kernels
from pymagic.nn._kernels import bounded as bounded

type Singles = NDArray[np.float32]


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
        self.size = sum((x.taps * x.inputs + 1) * x.outputs for x in layers)

    def split(self, weights: NDArray[Any]) -> tuple[list[NDArray[Any]], list[NDArray[Any]]]:
        """Return views of each layer's taps, and of each layer's bias."""
        taps, biases, start = [], [], 0
        for layer in self.layers:
            stop = start + layer.taps * layer.inputs * layer.outputs
            taps.append(weights[start:stop].reshape(layer.taps, layer.inputs, layer.outputs))
            biases.append(weights[stop : (start := stop + layer.outputs)])
        return taps, biases

    def bind(self, weights: Floats) -> BoundNetwork:
        return BoundNetwork(self, weights.astype(np.float32))


class Pass(NamedTuple):
    """The input and each layer's output for some sequences, which lie in `spans` of the rows."""

    planes: list[NDArray[Any]]
    spans: list[slice]
    keep: Any

    def split(self, plane: Singles) -> list[Singles]:
        return [plane[span] for span in self.spans]

    @property
    def outputs(self) -> list[Singles]:
        return self.split(self.planes[-1])


class BoundNetwork:
    """A network with its weights."""

    def __init__(self, network: Network, weights: Singles) -> None:
        self.network = network
        self.taps, biases = network.split(weights)
        self.margin = max(layer.shifts[-1] for layer in network.layers)
        self._layers = _kernels.Layers(network.layers, self.taps, biases, self.margin)

    def run(self, sequences: list[Any], keep: Any = ()) -> Pass:
        """Run on sequences given as their codes, or as arrays with a vector per letter.

        The last code is a wildcard, whose outputs are zero. For dropout, `keep` has a factor for
        each output of the first layers, in every row but those of the two outer margins.
        """
        return Pass(*self._layers.run(sequences, keep), keep)

    def gradient(self, forward: Pass, credit: Singles) -> Floats:
        """Pull `credit`, a gradient in the last plane, back to the weights."""
        if (letters := forward.planes[0]).ndim == 1:
            credit[letters == self.network.layers[0].inputs - 1] = 0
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
            if k < len(forward.keep):
                inner = inner * forward.keep[k]
            bias_slopes[k][:] = inner.sum(axis=0)
            if k and not layer.residual:
                credit = np.zeros_like(before)
            for tap, shift in enumerate(layer.shifts):
                tap_slopes[k][tap] = before[start + shift : stop + shift].T @ inner
                if k:
                    credit[start + shift : stop + shift] += inner @ self.taps[k][tap].T
        return gradient
