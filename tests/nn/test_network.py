"""The network against plain NumPy, and its gradients against finite differences."""

import tracemalloc

import numpy as np
import pytest

from pymagic.nn import Layer, Network, NetworkBatch

LAYERS = [
    Layer(5, 1, 6, 32),
    Layer(3, 2, 32, 16, relu=False),
    Layer(3, 3, 16, 16, residual=True),
    Layer(3, 1, 16, 48),
    Layer(1, 1, 48, 16, relu=False),
]
LENGTHS = [9, 1, 23, 4, 7, 12]
CHUNKS = [slice(0, 2), slice(2, 3)]


def reference(network, weights, sequence, masks=None):
    letters = np.frombuffer(sequence, np.uint8) if isinstance(sequence, bytes) else None
    x, wildcard = (sequence, 0) if letters is None else (np.eye(6)[letters], np.eye(6)[5])
    for k, layer in enumerate(network.layers):
        kernel, bias = (each[k] for each in network.split(weights))
        edge = np.zeros((layer.offsets[-1], layer.inputs)) + (0 if k else wildcard)
        padded = np.vstack([edge, x, edge])
        y = bias + sum(padded[t * layer.dilation :][: len(x)] @ w for t, w in enumerate(kernel))
        y = (np.maximum(y, 0) if layer.relu else y) * (masks or {}).get(k, 1)
        x = x + y if layer.residual else y
    return x if letters is None else x * (letters != 5)[:, None]


def problem(letters, **settings):
    rng, network = np.random.default_rng(0), Network(LAYERS)
    vars(network).update(settings)
    sequences = [
        rng.integers(6, size=n, dtype=np.uint8).tobytes() if letters else rng.normal(size=(n, 6))
        for n in LENGTHS
    ]
    return network, rng.normal(0, 0.2, network.size), sequences


def half_squares(chunk, outputs, gradients):
    """An example has two sequences, and one weight of its own, whose feature is its number."""
    for output, gradient in zip(outputs, gradients, strict=True):
        gradient += output
    values = np.reshape([(x.astype(float) ** 2).sum() / 2 for x in outputs], (-1, 2)).sum(axis=1)
    return values, np.arange(chunk.start, chunk.stop, dtype=float)[:, None]


def batch_of(network, weights, sequences, threads=1, seeds=None):
    def inputs(k):
        return sequences[2 * k : 2 * k + 2]

    return NetworkBatch(network.bind(weights), inputs, CHUNKS, 1 + network.size, threads, seeds)


@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize("letters", [False, True])
def test_outputs_match_numpy(isa, letters, training):
    network, weights, sequences = problem(letters)
    activations = network.bind(weights).forward(sequences, training)
    assert sum(layer is None for layer in activations.layers) == (0 if training else 4)
    for output, sequence in zip(activations.outputs, sequences, strict=True):
        np.testing.assert_allclose(output, reference(network, weights, sequence), atol=1e-4)


@pytest.mark.parametrize("frozen", [0, 1, 2, 4])
@pytest.mark.parametrize("letters", [False, True])
def test_the_gradient_is_right_with_dropout_and_frozen_layers(letters, frozen):
    network, weights, sequences = problem(letters, frozen=frozen, dropout=0.3)
    rng, bound = np.random.default_rng(1), network.bind(weights)
    activations = bound.forward(sequences, True, rng.spawn(len(sequences)))
    assert sorted(activations.masks) == list(range(frozen, 4))
    gradient = bound.backward(activations, activations.layers[-1])

    def value(weights):
        return sum(
            np.square(
                reference(network, weights, x, {k: m[span] for k, m in activations.masks.items()})
            ).sum()
            for x, span in zip(sequences, activations.spans, strict=True)
        )

    fixed = Network(LAYERS[:frozen]).size
    step = rng.normal(0, 1e-7, network.size) * (np.arange(network.size) >= fixed)
    difference = (value(weights + step) - value(weights - step)) / 4
    assert gradient @ step == pytest.approx(difference, rel=1e-3)
    assert not gradient[:fixed].any()


@pytest.mark.parametrize("seeds", [None, [5, 6, 7]])
def test_lazy_rows_agree_with_the_weighted_sum(seeds):
    network, weights, sequences = problem(False, dropout=0.2, input_dropout=0.2)
    batch, coefficients = batch_of(network, weights, sequences, 1, seeds), np.array([2, -1, 0.5])
    values, gradient = batch.weighted_sum(coefficients, half_squares)
    plain = [np.square(reference(network, weights, x)).sum() / 2 for x in sequences]
    assert np.allclose(values, np.reshape(plain, (3, 2)).sum(axis=1), 1e-4) == (seeds is None)
    assert gradient[0] == coefficients @ np.arange(3)
    same, rows = batch_of(network, weights, sequences, 2, seeds).rows(half_squares)
    np.testing.assert_array_equal(same, values)
    np.testing.assert_array_equal(rows.T @ coefficients, gradient)
    assert coefficients @ (rows @ gradient) == pytest.approx(gradient @ gradient, rel=1e-5)
    assert not any(map(np.any, batch.weighted_sum(coefficients, half_squares, half_squares)))


def test_memory_does_not_grow_with_examples_times_weights():
    network = Network([Layer(1, 1, 6, 256), Layer(3, 1, 256, 256), Layer(1, 1, 256, 16)])
    chunks, bound = [slice(k, k + 1) for k in range(60)], network.bind(np.ones(network.size))
    batch = NetworkBatch(bound, lambda _: [b"\0\1", b"\2"], chunks, 1 + network.size, 1)
    batch.rows(half_squares)  # imports SciPy
    tracemalloc.start()
    batch.weighted_sum(np.ones(60), half_squares)
    assert (batch.rows(half_squares)[1].T @ np.ones(60)).any()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6 * 8 * network.size
