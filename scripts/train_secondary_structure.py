"""Rebuild the shipped labeller of secondary structure. It needs PyTorch.

python scripts/train_secondary_structure.py protein-ss [--data FOLDER] [--cache FOLDER]
"""

import numpy as np
import torch
from torch.nn import functional
from training.command import run
from training.network import descend, flat, one_hot
from training.pretraining import THREE_STATES, WILDCARD, Chains, large_network

import pymagic as pm
from pymagic.align.alphabet import AMINO_ACIDS
from pymagic.nn import Layer

STEPS = 250
STAY = 0.05
"""The score for keeping a label. It gives an X, whose emissions are zero, its neighbours' label."""


def protein_ss(data, cache):
    """Tune the pretrained network, which has seen no relative of CB513, for three states alone."""
    chains, pretrained, rng = Chains(data), large_network(data, cache), np.random.default_rng(1)
    body, last = pretrained.body.eval(), torch.nn.Linear(pretrained.head.in_features, 16)
    for own, trained in zip(last.parameters(), pretrained.head.parameters(), strict=True):
        own.data[:] = 0
        own.data[:3] = trained.data[20:28][[5, 3, 0]]  # DSSP's C, E and H

    def loss(residues):
        inside = torch.from_numpy(residues >= 0)
        letters = one_hot(chains.mutated(residues, rng, most=0.2), WILDCARD)
        states = torch.from_numpy(THREE_STATES[chains.dssp[residues]])
        return functional.cross_entropy(
            last(body(letters, inside).float())[inside, :3], states[inside]
        )

    losses = map(loss, chains.batches(4096, body.margin, rng))
    descend([{"params": list(body.kernels), "lr": 2e-4}], last.parameters(), losses, STEPS, 0.003)
    layers = [*body.layers, Layer(1, 1, last.in_features, 16, relu=False)]
    weights = np.concatenate([body.weights(from_letters=True), flat([(last.weight, last.bias)])])
    model = pm.Labeler._from_network(layers, weights, "CEH", AMINO_ACIDS, len(layers) - 3)
    model.weights = {f"{label} -> {label}": STAY for label in "CEH"}
    model._adopt(model._theta.astype(np.float16).astype(float))
    model.training = {"method": "likelihood", "steps": STEPS, "version": pm.__version__}
    return model


if __name__ == "__main__":
    run({"protein-ss": protein_ss}, __doc__)
