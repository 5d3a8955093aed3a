"""Teach a network the profile and the structure of protein chains, from their sequences."""

import numpy as np
import torch
from torch.nn import functional

from pymagic.align.alphabet import AMINO_ACIDS
from pymagic.nn import Layer
from training.network import Convolutions, descend, one_hot

DSSP = "HGIEBCST"
THREE_STATES = np.array([2, 2, 2, 1, 1, 0, 0, 0])
"""The place in "CEH" of each state of DSSP."""
WILDCARD = len(AMINO_ACIDS)
OUTPUTS = {"profile": 20, "dssp": 8, "three_di": 20, "geometry": 5}
HELD_OUT = 200


def _codes(letters, alphabet):
    table = np.zeros(128, np.int64)
    table[list(alphabet.encode())] = range(len(alphabet))
    return table[letters]


class Chains:
    """The chains of `chains.npz` that have no relative in CB513, with some held out."""

    def __init__(self, data):
        with np.load(data / "protein" / "chains.npz") as file:
            lengths, usable = file["length"], np.flatnonzero(~file["near_cb513"])
            self.sequence = _codes(file["sequence"], AMINO_ACIDS)
            self.dssp = _codes(file["dssp"], DSSP)
            self.three_di = _codes(file["three_di"], AMINO_ACIDS)
            self.profile, self.area, self.angles = file["profile"], file["area"], file["phi_psi"]
        residues = np.split(np.arange(lengths.sum()), lengths.cumsum()[:-1])
        chains = [residues[k] for k in np.random.default_rng(0).permutation(usable)]
        self.held_out, self.training = chains[:HELD_OUT], chains[HELD_OUT:]

    def batches(self, rows, margin, rng):
        """Yield the residues of `rows` rows for ever, with -1 in the margins."""
        while True:
            shuffled = [self.training[k] for k in rng.permutation(len(self.training))]
            stream = end_to_end(shuffled, margin)
            yield from stream[: len(stream) // rows * rows].reshape(-1, rows)

    def profiles(self, residues):
        squares = self.profile[residues].astype(np.float32) ** 2 + 1e-3
        return squares / squares.sum(axis=1, keepdims=True)

    def mutated(self, residues, rng, most=0.5):
        """Return the codes, with a share of each chain's drawn from its profile."""
        shares = rng.uniform(0, most, len(residues) + 1)[np.cumsum(residues < 0)]
        drawn = (self.profiles(residues).cumsum(axis=1) < rng.random((len(residues), 1))).sum(1)
        chance = rng.random(len(residues))
        codes = np.where(chance < shares, drawn, self.sequence[residues])
        return np.where((residues < 0) | (chance > 0.995), WILDCARD, codes)

    def loss(self, outputs, residues):
        """Return the mean loss of a residue, over all of the `OUTPUTS`."""
        outputs, residues = outputs[torch.from_numpy(residues >= 0)], residues[residues >= 0]
        profile, dssp, three_di, geometry = outputs.split(list(OUTPUTS.values()), dim=1)
        angles = np.radians(2 * self.angles[residues].astype(np.float32))
        exposure = np.sqrt(self.area[residues, None].astype(np.float32)) / 3.5 - 1.5
        measured = np.hstack([exposure, np.sin(angles), np.cos(angles)])
        return (
            2 * functional.cross_entropy(profile, torch.from_numpy(self.profiles(residues)))
            + functional.cross_entropy(dssp, torch.from_numpy(self.dssp[residues]))
            + functional.cross_entropy(three_di, torch.from_numpy(self.three_di[residues]))
            + 2 * functional.mse_loss(geometry, torch.from_numpy(measured))
        )


def end_to_end(chains, margin):
    return np.concatenate([part for chain in chains for part in (chain, np.full(margin, -1))])


class Pretrained(torch.nn.Module):
    """Hidden layers, and a linear layer that predicts the `OUTPUTS` from them."""

    def __init__(self, layers):
        super().__init__()
        self.body = Convolutions(layers)
        self.head = torch.nn.Linear(layers[-1].outputs, sum(OUTPUTS.values()))
        torch.nn.init.zeros_(self.head.weight)

    def forward(self, codes, inside):
        return self.head(self.body(one_hot(codes, WILDCARD), torch.from_numpy(inside)).float())


def pretrain(layers, chains, steps, rows=4096, rate=0.004):
    torch.manual_seed(0)
    model, rng = Pretrained(layers), np.random.default_rng(0)

    @torch.no_grad()
    def report():
        residues = end_to_end(chains.held_out, model.body.margin)
        inside = residues >= 0
        outputs = model.eval()(np.where(inside, chains.sequence[residues], WILDCARD), inside)
        model.train()
        chances = outputs[:, 20:28].softmax(dim=1).numpy() @ np.eye(3)[THREE_STATES]
        q3 = np.mean((chances.argmax(axis=1) == THREE_STATES[chains.dssp[residues]])[inside])
        return f"Held-out chains: loss {chains.loss(outputs, residues):.4f}, Q3 {100 * q3:.1f}"

    losses = (
        chains.loss(model(chains.mutated(residues, rng), residues >= 0), residues)
        for residues in chains.batches(rows, model.body.margin, rng)
    )
    others = [*model.body.norms.parameters(), *model.head.parameters()]
    descend(list(model.body.kernels), others, losses, steps, rate, report=report)
    return model


def large_network(data, cache):
    """Return the pretrained network of `protein-large` and `protein-ss`, from `cache` if there."""
    dilations = 1, 2, 4, 8, 1, 2, 4, 8, 1, 3, 8, 1
    layers = [Layer(9, 1, 21, 128), *(Layer(3, x, 128, 128, residual=True) for x in dilations)]
    if not (path := cache / "pretrained-large.pt").exists():
        torch.save(pretrain(layers, Chains(data), 9000).state_dict(), path)
    model = Pretrained(layers)
    model.load_state_dict(torch.load(path))
    return model
