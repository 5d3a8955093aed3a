"""The PyTorch networks that the shipped models are trained in, against the package's own."""

from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
lazy import torch

import pymagic as pm
from pymagic.align.references import draw_pairs
from pymagic.nn import Layer

REFERENCES = pm.read_alignments(Path(__file__).parents[1] / "examples" / "references")[:2]


@pytest.fixture
def trainable(monkeypatch):
    """A network of the form of `protein-large`, in single precision and with random statistics."""
    pytest.importorskip("torch")
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "scripts")
    alignment = import_module("training.alignment")
    torch.manual_seed(0)
    layers = [Layer(9, 1, 21, 32), *(Layer(3, x, 32, 32, residual=True) for x in (1, 8, 3))]
    body = alignment.Convolutions(layers)
    model = alignment.Trainable(pm.Aligner("context"), 28, body, [Layer(1, 1, 32, 48)])
    for part in model.parts:
        part.dtype = torch.float32
        for norm in part.norms:
            for values in (norm.running_mean, norm.bias.data):
                values.normal_(0, 0.3)
            norm.running_var.uniform_(0.5, 2)
    return model


def test_the_package_runs_an_exported_network_as_pytorch_does(trainable, isa):
    texts = ["M", "MKVLAAGIVGLLLAXWSHPQFEK", "ACDEFGHIKLMNPQRSTVWY" * 4]
    codes = [trainable.layout.alphabet.encode(text, "") for text in texts]
    for part in trainable.parts:  # PyTorch's own batch normalisation, which the export folds in
        part.norms.eval()
    _, outputs, rows = trainable.encode(codes)
    model = trainable.exported()
    network = model._encoder.network.bind(model._theta[len(trainable.direct) :])
    for sequence, found in zip(codes, network.forward(codes).outputs, strict=True):
        np.testing.assert_allclose(found, outputs[rows[sequence]].detach(), atol=1e-5)
    assert outputs.std() > 0.01


def test_the_loss_and_its_gradient_are_the_packages(trainable):
    pairs = draw_pairs(REFERENCES, trainable.layout.alphabet)[:3]
    loss = trainable.eval().loss(pairs)
    loss.backward()
    model = trainable.exported()
    space = model._training_space(REFERENCES, 1).take(np.arange(3))
    space.sample_weight = space.sample_weight / space.sample_weight.sum() / space.sizes() ** 0.5
    value, gradient = space.negative_log_likelihood(model._theta)
    assert loss.item() == pytest.approx(value, rel=1e-4)
    last = trainable.last
    theirs = torch.cat([trainable.direct.grad, last.weight.grad.T.ravel(), last.bias.grad])
    ours = np.delete(gradient, slice(len(trainable.direct), len(trainable.direct) - len(theirs)))
    np.testing.assert_allclose(ours, theirs, atol=1e-3 * np.abs(ours).max())
