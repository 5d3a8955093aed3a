"""The kind `network`, whose emissions are the outputs of a convolutional network."""

import copy
from collections.abc import Iterator, Sequence
from itertools import pairwise, product
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from pymagic.core.errors import InputError, check_count
from pymagic.core.space import Floats, Hyperparameters
from pymagic.dp._chain import Inputs
from pymagic.label.alphabet import Alphabet, parse_symbols
from pymagic.label.attributes import EmissionWeights, Kind, Required
from pymagic.label.layout import Layout
from pymagic.label.states import Codes, States
lazy from pymagic.nn.network import Layer, Network

MAX_LENGTH = 100_000
MAX_CHANNELS, MAX_DEPTH, MAX_SYMBOLS = 512, 32, 255


class NetworkKind(Kind):
    """Output k of the last layer is the emission of label k; its other outputs are padding."""

    defaults = Hyperparameters(l2=0.1, iterations=0)
    network: Network

    def __init__(self, *, alphabet: Any = None, channels: int = 32, depth: int = 4) -> None:
        self.alphabet = None if alphabet is None else Alphabet(alphabet)
        self.channels, self.depth = check_count("channels", channels), check_count("depth", depth)
        if channels % 16 or channels > MAX_CHANNELS or depth > MAX_DEPTH:
            raise InputError(
                f"channels is a multiple of 16 up to {MAX_CHANNELS}, and depth at most {MAX_DEPTH}"
            )
        self.layers: list[Layer] = []
        self.frozen: int | None = None
        """For a pretrained network, how many of its first layers `fit` leaves as they are."""

    def parse(self, sequence: Any) -> Any:
        symbols = parse_symbols(sequence)
        if len(symbols) > MAX_LENGTH:
            raise ValueError(f"{len(symbols):,} positions; a network takes at most {MAX_LENGTH:,}")
        return symbols

    def learn(
        self, sequences: list[Any], codes: Codes, label_count: int, required: Required
    ) -> tuple[Self, Inputs]:
        alphabet, width = self.alphabet or Alphabet.of(sequences, ()), self.channels
        *hidden, last = self.layers or [
            Layer(5, 1, alphabet.other + 1, width),
            *(Layer(3, 2 ** (k % 4), width, width, residual=True) for k in range(1, self.depth)),
            Layer(1, 1, width, 16, relu=False),
        ]
        learned = copy.copy(self)
        learned._adopt(alphabet, [*hidden, last._replace(outputs=-(-label_count // 16) * 16)])
        return learned, learned.encode(sequences)

    def _adopt(self, alphabet: Alphabet, layers: list[Layer]) -> None:
        if alphabet.other > MAX_SYMBOLS:
            raise InputError(f"a network takes at most {MAX_SYMBOLS} different symbols")
        self.alphabet, self.layers, self.network = alphabet, layers, Network(layers)
        if layers[0].inputs != alphabet.other + 1:
            raise InputError("the network needs an input for each symbol, and one for all others")

    def encode(self, sequences: list[Any]) -> Inputs:
        assert self.alphabet is not None
        starts, symbols = self.alphabet.encode(sequences)
        return Inputs(starts, symbols=symbols)

    def emission_weights(self, states: States) -> EmissionWeights:
        if self.layers[-1].outputs < len(states.labels):
            raise InputError("the network has fewer outputs than there are labels")
        return EmissionWeights(np.zeros(0, np.int32), np.zeros(0, np.int32), 0)

    def attribute_names(self) -> Sequence[str]:
        return []

    def state(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        assert self.alphabet is not None
        return {"alphabet": self.alphabet.symbols, "layers": self.layers, "frozen": self.frozen}, {}

    def restore(self, settings: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> None:
        self._adopt(Alphabet(settings["alphabet"]), [Layer(*x) for x in settings["layers"]])
        self.frozen = settings["frozen"]


def as_bytes(inputs: Inputs) -> list[bytes]:
    """Return each sequence as the network reads it."""
    joined = inputs.symbols.astype(np.uint8).tobytes()
    return [joined[start:stop] for start, stop in pairwise(inputs.starts.tolist())]


def frozen_layers(frozen: int | None, trained: Layout | None) -> int | None:
    """Check the `frozen` argument of `fit`. None means that training starts afresh."""
    if trained is None or not isinstance(kind := trained.kind, NetworkKind):
        if frozen is not None:
            raise InputError("frozen is for fine-tuning a trained model of the kind network")
        return None
    frozen = kind.frozen if frozen is None else frozen
    if frozen is not None and check_count("frozen", frozen, 0) >= len(kind.layers):
        raise InputError(f"frozen must be less than the {len(kind.layers)} layers of the network")
    return frozen


def is_pretrained_for(trained: Layout, labels: Sequence[str]) -> bool:
    """Whether a model is a pretrained network that already predicts these labels."""
    assert isinstance(trained.kind, NetworkKind)
    return trained.kind.frozen is not None and set(labels) == set(trained.states.labels)


def weight_names(layout: Layout) -> Iterator[str]:
    """Name the network's weights. The first layer's go by symbol, and the last layer's by label."""
    kind = layout.kind
    assert isinstance(kind, NetworkKind) and kind.alphabet is not None
    for number, layer in enumerate(kind.layers, 1):
        inputs: list[Any] = [*kind.alphabet.symbols, "<other>"]
        outputs = [f"output {k}" for k in range(layer.outputs)]
        if number > 1:
            inputs = list(range(layer.inputs))
        if number == len(kind.layers):
            outputs[: len(layout.states.labels)] = [f"label {x}" for x in layout.states.labels]
        for source in [*(f"{x}[{at}]" for at, x in product(layer.offsets, inputs)), "bias"]:
            yield from (f"layer {number}, {source}, {output}" for output in outputs)


def check_prior(layout: Layout, names: Sequence[str]) -> None:
    """Refuse a prior that would leave hidden weights at 0, where they cannot learn."""
    assert layout.kind.network is not None
    last = f"layer {len(layout.kind.network.layers)},"
    if not all(name.startswith(last) for name in set(weight_names(layout)).difference(names)):
        raise InputError("the prior must be a network's, with the same layers and alphabet")


def initial_weights(layout: Layout, before: tuple[Layout, Floats] | None) -> Floats:
    """Return random weights, or those of a trained model wherever its labels are the same."""
    network = layout.kind.network
    assert network is not None
    theta, rng = np.zeros(len(layout) + network.size), np.random.default_rng(0)
    kernels, biases = network.split(theta[len(layout) :])
    if before is None:
        for number, kernel in enumerate(kernels[:-1]):
            inputs = len(kernel) * (kernel.shape[1] if number else 1)  # a symbol is one-hot
            kernel[:] = rng.normal(0, inputs**-0.5, kernel.shape)
        return theta
    old, weights = before
    assert old.kind.network is not None
    transitions = dict(zip(old, weights, strict=False))
    theta[: len(layout)] = [transitions.get(name, 0) for name in layout]
    old_kernels, old_biases = old.kind.network.split(weights[len(old) :])
    for new, trained in ((kernels, old_kernels), (biases, old_biases)):
        for array, values in zip(new[:-1], trained, strict=False):
            array[:] = values
        for k, label in enumerate(layout.states.labels):
            if label in old.states.labels:
                new[-1][..., k] = trained[-1][..., old.states.labels.index(label)]
    return theta
