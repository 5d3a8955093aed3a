"""Teach a small network the scores that a large aligner gives to pairs of residues."""

import numpy as np
import torch
from torch.nn import functional

from training.network import descend, one_hot
from training.pretraining import WILDCARD

BLOCK = 512


def distil(student, teacher, chains, steps, rate=0.01, rows=4096):
    """Match the odds of random pairs of residues, and the gap scores, on the pretraining chains."""
    rng, direct = np.random.default_rng(0), len(student.direct)
    network = teacher._encoder.network.bind(teacher._theta[direct:])
    taught = np.zeros((len(chains.sequence), network.network.layers[-1].outputs), np.float16)
    for chain in chains.training:
        letters = chains.sequence[chain].astype(np.uint8).tobytes()
        taught[chain] = network.forward([letters]).outputs[0]
    student.direct.data[:] = teacher_direct = torch.from_numpy(teacher._theta[:direct].copy())
    size = student.layout.codes
    weight_of = torch.from_numpy(student.layout.weight_of[: size**2]).view(size, size).long()

    def scores(direct, letters, outputs):
        """Return the match scores of the first half of the residues against the second."""
        (a, b), (x, y) = letters.chunk(2), outputs.chunk(2)
        matrix = a @ direct.float()[weight_of] @ b.T
        return matrix + x[:, :-4] @ y[:, :-4].T + x[:, -4, None] + y[:, -4]

    def loss(residues):
        inside = residues >= 0
        letters = one_hot(np.where(inside, chains.sequence[residues], WILDCARD), WILDCARD)
        outputs = student.last(student.body(letters, torch.from_numpy(inside)).float())
        total = 0
        for block in rng.permutation(np.flatnonzero(inside))[: 6 * BLOCK].reshape(3, -1):
            own, given = outputs[block], torch.from_numpy(taught[residues[block]]).float()
            found = scores(student.direct, letters[block], own).clamp(max=8)
            odds = scores(teacher_direct, letters[block], given).clamp(max=5).exp()
            total = total + functional.poisson_nll_loss(found, odds)
            total = total + 0.02 * functional.mse_loss(own[:, -3:-1], given[:, -3:-1])
        return total / 3

    losses = map(loss, chains.batches(rows, student.body.margin, rng))
    descend(list(student.body.kernels), student.others(), losses, steps, rate, decay=0.01)
