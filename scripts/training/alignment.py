"""Train an aligner's network in PyTorch, through the package's own alignment kernels."""

import numpy as np
import torch
from Bio.Align import substitution_matrices

import pymagic as pm
from pymagic.align.alphabet import AMINO_ACIDS
from pymagic.align.locality import AMINO_ACID_PERCENT
from pymagic.dp._alignment import Problems, sums
from pymagic.dp.alignment_scoring import RESIDUE_EXTRAS
from pymagic.nn import Layer
from training.network import Convolutions, flat, one_hot


class Trainable(torch.nn.Module):
    """An untrained `aligner` with a network: a pretrained `body`, `hidden` layers, a linear one.

    Either part may be missing. `vectors` gives the input for a sequence's codes, if that is not
    its letters.
    """

    def __init__(self, aligner, rank, body=None, hidden=(), vectors=None):
        super().__init__()
        self.aligner, self.layout, self.rank = aligner, aligner._layout, rank
        self.body, self.vectors = body, vectors
        self.hidden = Convolutions(list(hidden)) if hidden else None
        self.parts = [part for part in (self.body, self.hidden) if part]
        self.last = torch.nn.Linear(self.parts[-1].layers[-1].outputs, rank + RESIDUE_EXTRAS)
        self.last.weight.data *= 0.2
        self.last.bias.data *= 0
        self.direct = torch.nn.Parameter(torch.tensor(self.layout.prior()))
        self.mutate, self.dropout = None, 0.0

    def others(self):
        """List the weights that are not convolution kernels."""
        norms = [x for part in self.parts if part.training for x in part.norms.parameters()]
        return [self.direct, *self.last.parameters(), *norms]

    def encode(self, sequences):
        """Return the codes and the outputs, end to end, and the rows that each sequence takes."""
        margin, wildcard = max(part.margin for part in self.parts), self.layout.codes - 1
        starts = np.cumsum([0, *(len(x) + margin for x in sequences)])
        rows = {x: np.arange(len(x)) + start for x, start in zip(sequences, starts, strict=False)}
        codes = np.full(-(-starts[-1] // 512) * 512, wildcard, np.uint8)  # few shapes, for speed
        inside = torch.zeros(len(codes), dtype=torch.bool)
        for sequence, own in rows.items():
            changed = self.mutate(sequence) if self.mutate and self.training else sequence
            codes[own], inside[own] = np.frombuffer(changed, np.uint8), True
        if self.vectors:
            x = torch.zeros(len(codes), self.hidden.layers[0].inputs, dtype=self.hidden.dtype)
            for sequence, own in rows.items():
                x[own[0] : own[-1] + 1] = self.vectors(sequence) * self._kept(x.shape[1])
        else:
            x = one_hot(codes, wildcard)
            x = self.body(x, inside) if self.body else x
            if self.dropout:
                lengths = np.diff([*starts[:-1], len(codes)])
                masks = torch.stack([self._kept(x.shape[1]) for _ in sequences])
                x = x * masks.repeat_interleave(torch.from_numpy(lengths), dim=0)
        outputs = self.last((self.hidden(x, inside) if self.hidden else x).float())
        if self.layout.kind == "context":
            outputs = outputs * torch.from_numpy(codes != wildcard)[:, None]
        return codes, outputs, rows

    def _kept(self, width):
        """Return a dropout mask, which serves a whole sequence."""
        return torch.dropout(torch.ones(width, dtype=torch.bfloat16), self.dropout, self.training)

    def loss(self, pairs, rng=None, flanked=0.0):
        """Return the mean negative log-likelihood, with unrelated flanks on a share of the pairs.

        A pair counts less the longer it is, since Q gives all pairs the same weight.
        """
        codes, outputs, rows = self.encode(list(dict.fromkeys(x for p in pairs for x in p[:2])))
        sides, partners = [], []
        for pair in pairs:
            a, b, own = rows[pair.a], rows[pair.b], pair.partners
            if flanked and rng.random() < flanked:
                others = [rows[x.a] for x in pairs if x.family != pair.family]
                a, b, own = _with_flanks(a, b, own, others or [a[:0]], rng)
            sides += a, b
            partners.append(own)
        gathered = outputs[torch.from_numpy(np.concatenate(sides))]
        lengths = [len(side) for side in sides]
        values, in_direct, in_outputs = _negative_log_likelihoods(
            self.layout,
            self.direct.detach().numpy(),
            [codes[side].tobytes() for side in sides],
            [part.numpy() for part in gathered.detach().split(lengths)],
            partners,
        )
        weights = np.array([x.sample_weight / np.sqrt(np.count_nonzero(x.partners)) for x in pairs])
        weights /= sum(x.sample_weight for x in pairs)
        in_outputs *= weights.repeat(2).repeat(lengths)[:, None].astype(np.float32)
        # A linear function with the loss's gradient, moved to the loss's value.
        linear = (gathered * torch.from_numpy(in_outputs)).sum()
        linear = linear + self.direct @ torch.from_numpy(weights @ in_direct)
        return linear - linear.detach() + weights @ values

    def exported(self, frozen=0, **arrays):
        """Return the package's aligner with these weights."""
        last = Layer(1, 1, self.last.in_features, self.last.out_features, relu=False)
        layers = [*(layer for part in self.parts for layer in part.layers), last]
        settings = self.aligner._state()[0] | {"layers": layers, "frozen": frozen}
        model = pm.Aligner._restore(settings, arrays)
        weights = [part.weights(part is self.body) for part in self.parts]
        weights.append(flat([(self.last.weight, self.last.bias)]))
        model._adopt(np.concatenate([self.direct.detach().numpy(), *weights]))
        model.decoder = "posterior"
        return model


def _negative_log_likelihoods(layout, direct, codes, outputs, partners):
    """Return each pair's loss, and its gradients in the direct weights and in the outputs."""
    scoring = layout.scoring(direct, outputs[0].shape[1] - RESIDUE_EXTRAS)
    results = []
    for agree in (False, True):
        gradients = [np.zeros_like(x) for x in outputs]
        given = partners if agree else None
        problems = Problems(codes[::2], codes[1::2], given, outputs, gradients)
        totals, counts = sums(scoring, problems, agree, False)
        results.append((totals[0], layout.features(counts), np.concatenate(gradients)))
    return [every - agreeing for every, agreeing in zip(*results, strict=True)]


def _with_flanks(a, b, partners, others, rng):
    """Put stretches of `others` before one sequence, and after it or after the other."""
    pieces = []
    for _ in range(2):
        other = others[rng.integers(len(others))][5:-5]
        pieces.append(other[rng.integers(len(other) + 1) :][:300])
    before, after = [[a[:0], a[:0]] for _ in range(2)]
    before[rng.integers(2)], after[rng.integers(2)] = pieces
    partners = np.pad(
        partners + (partners > 0) * np.int32(len(before[1])), (len(before[0]), len(after[0]))
    )
    return *(np.concatenate(x) for x in zip(before, (a, b), after, strict=True)), partners


def batches(samplers, shares, residues, rng):
    """Yield lists of pairs for ever, each with about so many residues in its sequences."""
    while True:
        pairs = []
        while sum(map(len, {x for pair in pairs for x in pair[:2]})) < residues:
            drawn = samplers[rng.choice(len(samplers), p=shares)].draw(rng)
            pairs += [pair._replace(family=len(pairs)) for pair in drawn]
        yield pairs


def mutation(most, rng):
    """Return a function that replaces up to the share `most` of a protein's codes, by BLOSUM62."""
    blosum = substitution_matrices.load("BLOSUM62").select(AMINO_ACIDS)
    odds = np.exp2(np.array(blosum) / 2) * AMINO_ACID_PERCENT * (1 - np.eye(len(blosum)))
    cumulative = odds.cumsum(axis=1) / odds.sum(axis=1, keepdims=True)

    def mutate(sequence):
        codes = np.frombuffer(sequence, np.uint8).copy()
        chosen = (rng.random(len(codes)) < rng.uniform(0, most)) & (codes < len(blosum))
        codes[chosen] = (cumulative[codes[chosen]] < rng.random((chosen.sum(), 1))).sum(axis=1)
        return codes.tobytes()

    return mutate
