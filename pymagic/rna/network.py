"""Scores for pairs from their surroundings: a small convolutional network over the sequence.

It gives each base an opening and a closing vector, and the pair (i, j) scores their product.

    h₀ = relu(W₀ [bases i-2 .. i+2, nearness to each end, local composition] + b₀)
    hₖ = hₖ₋₁ + relu(Wₖ [hₖ₋₁(i - dₖ), hₖ₋₁(i), hₖ₋₁(i + dₖ)] + bₖ)       for each dilation dₖ
    [opening, closing] = W h + b
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pymagic import nn as network
from pymagic.core.space import Floats
from pymagic.nn import BoundNetwork, Layer, Singles
from pymagic.rna._surroundings import INPUTS, describe
from pymagic.rna.engine import Codes

_DROPOUT = 0.1


class Network(network.Network):
    """The shape of the network. Its weights are a part of the model's."""

    dropout = _DROPOUT

    def __init__(
        self, channels: int = 32, dilations: Sequence[int] = (1, 2), rank: int = 8
    ) -> None:
        self.channels, self.dilations, self.rank = channels, list(dilations), rank
        hidden = [Layer(3, step, channels, channels, residual=True) for step in dilations]
        first, last = Layer(1, 1, INPUTS, channels), Layer(1, 1, channels, 2 * rank, False)
        super().__init__([first, *hidden, last])

    def settings(self) -> dict[str, Any]:
        return {"channels": self.channels, "dilations": self.dilations, "rank": self.rank}

    def names(self) -> list[str]:
        names: list[str] = []
        for number, layer in enumerate(self.layers):
            columns = [f"{column}]" for column in range(layer.outputs)]
            for row in [*range(layer.kernel_size * layer.inputs), "bias"]:
                names += map(f"context{number}[{row},".__add__, columns)
        return names

    def start(self) -> Floats:
        """Random weights under which every pair scores zero, but not with zero gradient."""
        rng, weights = np.random.default_rng(0), np.zeros(self.size)
        (first, *hidden, (last,)), biases = self.split(weights)
        first[:] = rng.normal(0, 0.3, first.shape)
        for taps in hidden:
            taps[:] = rng.normal(0, 0.5 / np.sqrt(3 * self.channels + 1), taps.shape)
        # Two constant entries let each base of a pair score by itself.
        biases[-1][[0, self.rank + 1]] = 1
        spread = 0.3 / np.sqrt(self.channels + 1)
        last[:, 2 : self.rank] = rng.normal(0, spread, (self.channels, self.rank - 2))
        return weights


class Activations(NamedTuple):
    """The network's view of one sequence."""

    network: BoundNetwork
    forward: Any
    opening: Singles
    closing: Singles

    def gradient(self, pairs: Singles) -> Floats:
        """Return that of Σ pairs[i, j] · (the score of the pair (i, j))."""
        credit = np.zeros_like(self.forward.layers[-1])
        credit[self.forward.spans[0]] = np.hstack([pairs @ self.closing.T, pairs.T @ self.opening])
        return self.network.backward(self.forward, credit)


def activations(network: BoundNetwork, codes: Codes, keep: Any = ()) -> Activations:
    forward = network.forward([describe(codes)], True, keep)
    out = forward.layers[-1][forward.spans[0]]
    rank = out.shape[1] // 2
    return Activations(network, forward, out[:, :rank].copy(), out[:, rank:].T.copy())
