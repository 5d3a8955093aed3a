"""A stack of 1-D convolutions. The forward pass is in C, and the backward pass in NumPy."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pymagic.core.errors import InputError
from pymagic.core.space import Floats
from pymagic.nn import _kernels

type Singles = NDArray[np.float32]


class Layer(NamedTuple):
    kernel_size: int
    dilation: int
    inputs: int
    outputs: int
    relu: bool = True
    residual: bool = False

    @property
    def offsets(self) -> range:
        """The positions that the kernel reads, relative to the one that it writes."""
        reach = self.kernel_size // 2 * self.dilation
        return range(-reach, reach + 1, self.dilation)


class Network:
    """A network's shape. Its weights are one vector: each layer's kernel weights, then its bias."""

    frozen = 0
    """How many of the first layers are not trained. Their gradient is zero, and costs nothing."""
    dropout = 0.0
    """The dropout rate of each hidden layer that is trained."""
    input_dropout = 0.0
    """The rate at which a dimension of input vectors is dropped, along a whole sequence."""

    def __init__(self, layers: list[Layer]) -> None:
        for before, layer in zip([None, *layers], layers, strict=False):  # a file may say anything
            if not (
                all(type(size) is int and 0 < size <= 1 << 16 for size in layer[:4])
                and layer.kernel_size % 2
                and layer.kernel_size * layer.dilation < 1000
                and layer.outputs % 16 == 0
                and (before.outputs == layer.inputs if before else not layer.residual)
                and (layer.inputs == layer.outputs or not layer.residual)
            ):
                raise InputError(f"the network cannot have {layer}")
        self.layers = layers
        self.size = sum((x.kernel_size * x.inputs + 1) * x.outputs for x in layers)

    def split(self, weights: NDArray[Any]) -> tuple[list[NDArray[Any]], list[NDArray[Any]]]:
        """Return views of each layer's kernel weights, and of each layer's bias."""
        kernels, biases, start = [], [], 0
        for layer in self.layers:
            stop = start + layer.kernel_size * layer.inputs * layer.outputs
            kernels.append(weights[start:stop].reshape(-1, layer.inputs, layer.outputs))
            biases.append(weights[stop : (start := stop + layer.outputs)])
        return kernels, biases

    def bind(self, weights: Floats) -> BoundNetwork:
        return BoundNetwork(self, weights.astype(np.float32))


class Activations(NamedTuple):
    """A forward pass. Each array has a row per letter, with zero padding around each sequence."""

    layers: list[Any]
    """The input, and then each layer's output, or None where that was not kept."""
    spans: list[slice]
    """The rows of each sequence."""
    masks: dict[int, Singles]
    """The dropout mask of each layer that had one."""

    def split(self, array: Singles) -> list[Singles]:
        return [array[span] for span in self.spans]

    @property
    def outputs(self) -> list[Singles]:
        return self.split(self.layers[-1])


class BoundNetwork:
    """A network with its weights.

    A sequence is given as bytes of codes, or as an array with a vector per letter. The last code
    is a wildcard, whose outputs are zero.
    """

    def __init__(self, network: Network, weights: Singles) -> None:
        self.network = network
        self.kernels, biases = network.split(weights)
        self.padding = max(layer.offsets[-1] for layer in network.layers)
        self._layers = _kernels.Layers(network.layers, self.kernels, biases, self.padding)

    def forward(
        self, sequences: list[Any], training: bool = False, rngs: Sequence[np.random.Generator] = ()
    ) -> Activations:
        """Run the network. Only `training` keeps the hidden activations that `backward` needs.

        With `rngs`, a generator for each sequence, it runs with dropout.
        """
        network, masks = self.network, dict[int, Singles]()
        if rngs and (rate := network.input_dropout):
            sequences = [
                x * _mask(rng, x.shape[1:], rate) for x, rng in zip(sequences, rngs, strict=True)
            ]
        if rngs and (rate := network.dropout):
            for k, layer in list(enumerate(network.layers))[network.frozen : -1]:
                blocks = [np.zeros((self.padding, layer.outputs), np.float32)]
                for x, rng in zip(sequences, rngs, strict=True):
                    blocks += _mask(rng, (len(x), layer.outputs), rate), blocks[0]
                masks[k] = np.concatenate(blocks)
        first_kept = network.frozen if training else len(network.layers)
        return Activations(*self._layers.forward(sequences, masks, first_kept), masks)

    def backward(self, activations: Activations, gradient: Singles) -> Floats:
        """Turn a gradient in `activations.layers[-1]` into the gradient in the weights."""
        network, letters = self.network, activations.layers[0]
        live = np.zeros((len(gradient), 1), bool)
        for span in activations.spans:
            live[span] = True
        wildcard = letters[:, None] == network.layers[0].inputs - 1 if letters.ndim == 1 else False
        gradient = np.where(wildcard, np.float32(0), gradient)
        result = np.zeros(network.size)
        kernel_gradients, bias_gradients = network.split(result)
        start, stop = self.padding, len(gradient) - self.padding
        for k in reversed(range(network.frozen, len(network.layers))):
            layer, (before, after) = network.layers[k], activations.layers[k : k + 2]
            if before.ndim == 1:
                before = np.eye(layer.inputs, dtype=np.float32).take(before, axis=0)
            # The padding is zero in every layer, so the ReLU's test also stops its gradient.
            inner = gradient * (after > (before if layer.residual else 0) if layer.relu else live)
            if k in activations.masks:
                inner *= activations.masks[k]
            inner = inner[start:stop]
            bias_gradients[k][:] = inner.sum(axis=0)
            if k > network.frozen and not layer.residual:
                gradient = np.zeros_like(before)
            for place, offset in enumerate(layer.offsets):
                rows = slice(start + offset, stop + offset)
                kernel_gradients[k][place] = before[rows].T @ inner
                if k > network.frozen:
                    gradient[rows] += inner @ self.kernels[k][place].T
        return result


def _mask(rng: np.random.Generator, shape: tuple[int, ...], rate: float) -> Singles:
    return (rng.random(shape, np.float32) >= rate) * np.float32(1 / (1 - rate))
