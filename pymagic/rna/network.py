"""Scores for pairs from their sequence context: a small convolutional network over the sequence.

It gives each base an opening and a closing vector, and the pair (i, j) scores their product.

    h₀ = relu(W₀ [bases i-2 .. i+2, distance from each end, local composition] + b₀)
    hₖ = hₖ₋₁ + relu(Wₖ [hₖ₋₁(i - dₖ), hₖ₋₁(i), hₖ₋₁(i + dₖ)] + bₖ)       for each dilation dₖ
    [opening, closing] = W h + b
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pymagic import nn
from pymagic.core.space import Floats
from pymagic.dp.parsing import Problem
from pymagic.nn import Layer, Singles
from pymagic.rna._context import INPUTS


class Network(nn.Network):
    """The shape of the network. Its weights are a part of the model's."""

    dropout = 0.1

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

    def initial(self) -> Floats:
        """Return random weights under which every pair scores zero, but not with zero gradient."""
        rng, weights = np.random.default_rng(0), np.zeros(self.size)
        (first, *hidden, (last,)), biases = self.split(weights)
        first[:] = rng.normal(0, 0.3, first.shape)
        for kernel in hidden:
            kernel[:] = rng.normal(0, 0.5 / np.sqrt(3 * self.channels + 1), kernel.shape)
        # Two constant entries let each base of a pair score by itself.
        biases[-1][[0, self.rank + 1]] = 1
        deviation = 0.3 / np.sqrt(self.channels + 1)
        last[:, 2 : self.rank] = rng.normal(0, deviation, (self.channels, self.rank - 2))
        return weights


def with_vectors(problem: Problem, outputs: Singles) -> Problem:
    """Give a problem its opening and closing vectors: the two halves of the network's outputs."""
    rank = outputs.shape[1] // 2
    return Problem(*problem[:3], outputs[:, :rank].copy(), outputs[:, rank:].T.copy())
