"""Scores for pairs from their surroundings: a small convolutional network over the sequence.

It gives each base an opening and a closing vector, and the pair (i, j) scores their product.

    h₀ = relu(W₀ [bases i-2 .. i+2, nearness to each end, local composition] + b₀)
    hₖ = hₖ₋₁ + relu(Wₖ [hₖ₋₁(i - dₖ), hₖ₋₁(i), hₖ₋₁(i + dₖ)] + bₖ)       for each dilation dₖ
    [opening, closing] = W h + b
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pymagic.rna.engine import Codes, Singles
from pymagic.space import Floats

Layers: TypeAlias = list[NDArray[Any]]
"""A matrix for each layer, whose last row is its bias."""

_DROPOUT = 0.1
_WINDOW = 5
_NEARNESS = np.exp(-np.arange(256)[:, None] / [2.0, 8.0, 32.0]).astype(np.float32)
_COMPOSITION_REACH = 40
_INPUTS = 4 * _WINDOW + 2 * _NEARNESS.shape[1] + 4
_ONE_HOT = np.eye(5, 4, dtype=np.float32)
_QUARTERS = np.full((4, 1), 0.25, np.float32)


class Activations(NamedTuple):
    inputs: list[Singles]
    """Of each layer."""
    gains: list[Singles]
    """What each layer but the last added."""
    opening: Singles
    closing: Singles


def describe(codes: Codes) -> Singles:
    """Return the network's input, a row for each base."""
    n, half, reach = len(codes), _WINDOW // 2, _COMPOSITION_REACH
    bases = np.zeros((n + 2 * reach + 1, 4), np.float32)
    bases[reach + 1 : reach + 1 + n] = _ONE_HOT[codes]
    inputs = np.zeros((n, _INPUTS), np.float32)
    first = bases[reach + 1 - half :]
    inputs[:, : 4 * _WINDOW] = np.ndarray((n, 4 * _WINDOW), np.float32, first, 0, first.strides)
    near = _NEARNESS[:n]
    inputs[: len(near), -10:-7] = near
    inputs[n - len(near) :, -7:-4] = near[::-1]
    running = bases.cumsum(axis=0)
    around = running[2 * reach + 1 :] - running[:n] + 1
    inputs[:, -4:] = around / (around @ _QUARTERS) - 1
    return inputs


class Network:
    """The shape of the network. Its weights are a part of the model's."""

    def __init__(
        self, channels: int = 32, dilations: Sequence[int] = (1, 2), rank: int = 8
    ) -> None:
        self.channels, self.dilations, self.rank = channels, list(dilations), rank
        hidden = [(3 * channels + 1, channels)] * len(dilations)
        self.shapes = [(_INPUTS + 1, channels), *hidden, (channels + 1, 2 * rank)]
        self._cuts = np.cumsum([0, *(rows * columns for rows, columns in self.shapes)]).tolist()
        self.size: int = self._cuts[-1]

    def settings(self) -> dict[str, Any]:
        return {"channels": self.channels, "dilations": self.dilations, "rank": self.rank}

    def names(self) -> list[str]:
        return [
            f"context{layer}[{'bias' if row == rows - 1 else row},{column}]"
            for layer, (rows, columns) in enumerate(self.shapes)
            for row in range(rows)
            for column in range(columns)
        ]

    def layers(self, weights: NDArray[Any]) -> Layers:
        """View a vector of weights as matrices."""
        pieces = (weights[start:stop] for start, stop in pairwise(self._cuts))
        return [piece.reshape(shape) for piece, shape in zip(pieces, self.shapes, strict=True)]

    def start(self) -> Floats:
        """Random weights under which every pair scores zero, but not with zero gradient."""
        rng, weights = np.random.default_rng(0), np.zeros(self.size)
        first, *hidden, last = self.layers(weights)
        first[:-1] = rng.normal(0, 0.3, first[:-1].shape)
        for layer in hidden:
            layer[:-1] = rng.normal(0, 0.5 / np.sqrt(len(layer)), layer[:-1].shape)
        # Two constant entries let each base of a pair score by itself.
        last[-1, 0] = last[-1, self.rank + 1] = 1
        last[:-1, 2 : self.rank] = rng.normal(
            0, 0.3 / np.sqrt(len(last)), (len(last) - 1, self.rank - 2)
        )
        return weights

    def dropout(self, length: int, rng: np.random.Generator) -> Singles:
        """Draw a `keep` for one step of training."""
        draws = rng.random((len(self.shapes) - 1, length, self.channels), np.float32)
        return (draws > _DROPOUT) * np.float32(1 / (1 - _DROPOUT))

    def forward(self, layers: Layers, codes: Codes, keep: Singles | None = None) -> Activations:
        """Run the network. `keep` multiplies the channels of each layer, for dropout."""
        n, margin = len(codes), max(self.dilations, default=0)
        padded = np.zeros((n + 2 * margin, self.channels), layers[0].dtype)
        hidden = padded[margin : margin + n]
        inputs, gains = [describe(codes)], []
        for depth, layer in enumerate(layers[:-1]):
            if depth:
                step = self.dilations[depth - 1]
                before, after = padded[margin - step :][:n], padded[margin + step :][:n]
                inputs.append(np.concatenate([before, hidden, after], axis=1))
            gain = inputs[-1] @ layer[:-1]
            gain += layer[-1]
            np.maximum(gain, 0, out=gain)
            if keep is not None:
                gain *= keep[depth]
            hidden += gain
            gains.append(gain)
        out = hidden @ layers[-1][:-1] + layers[-1][-1]
        return Activations(
            [*inputs, hidden], gains, out[:, : self.rank].copy(), out[:, self.rank :].T.copy()
        )

    def backward(
        self, layers: Layers, seen: Activations, pairs: Singles, keep: Singles | None = None
    ) -> Singles:
        """Return the gradient of Σ pairs[i, j] · (the score of the pair (i, j))."""
        gradient = np.empty(self.size, np.float32)
        slopes, width = self.layers(gradient), self.channels
        flow = np.concatenate([pairs @ seen.closing.T, pairs.T @ seen.opening], axis=1)
        hidden = flow @ layers[-1][:-1].T
        for depth in reversed(range(len(layers))):
            if depth < len(seen.gains):
                flow = hidden * (seen.gains[depth] > 0)
                if keep is not None:
                    flow *= keep[depth]
            np.matmul(seen.inputs[depth].T, flow, out=slopes[depth][:-1])
            flow.sum(axis=0, out=slopes[depth][-1])
            if 0 < depth < len(seen.gains):
                step, back = self.dilations[depth - 1], flow @ layers[depth][:-1].T
                hidden += back[:, width:-width]
                hidden[:-step] += back[step:, :width]
                hidden[step:] += back[:-step, -width:]
        return gradient

    def pair_slopes(self, weights: Floats, direction: Floats, codes: Codes) -> Floats:
        """Return how the score of each pair moves along a direction, by a complex step."""
        seen = self.forward(self.layers(weights + 1e-30j * direction), codes)
        return np.asarray((seen.opening @ seen.closing).imag * 1e30, np.float64)
