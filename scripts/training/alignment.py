"""Train an aligner's network in PyTorch, through the package's own alignment kernels."""

from functools import partial

import numpy as np
import torch

import pymagic as pm
from pymagic.core.parallel import chunks
from pymagic.dp._alignment import Problems, sums
from pymagic.dp.alignment_scoring import RESIDUE_EXTRAS
from pymagic.nn import Layer
from training.network import Convolutions, flat, one_hot


class Trainable(torch.nn.Module):
    """An untrained `aligner` with a network: a pretrained `body`, `hidden` layers, a linear one.

    If the body is frozen, `vectors` gives its outputs for a sequence's codes, computed beforehand.
    """

    def __init__(self, aligner, rank, body, hidden=(), vectors=None):
        super().__init__()
        self.aligner, self.layout, self.rank = aligner, aligner._layout, rank
        self.body, self.vectors = body, vectors
        self.hidden = Convolutions(list(hidden)) if hidden else None
        self.parts = [part for part in (self.body, self.hidden) if part]
        self.last = torch.nn.Linear(self.parts[-1].layers[-1].outputs, rank + RESIDUE_EXTRAS)
        self.last.weight.data *= 0.2
        self.last.bias.data *= 0
        self.direct = torch.nn.Parameter(torch.tensor(self.layout.prior()))
        self.dropout = 0.0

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
            codes[own], inside[own] = np.frombuffer(sequence, np.uint8), True
        if self.vectors:
            x = torch.zeros(len(codes), self.hidden.layers[0].inputs, dtype=self.hidden.dtype)
            for sequence, own in rows.items():
                x[own[0] : own[-1] + 1] = self.vectors(sequence) * self._kept(x.shape[1])
        else:
            x = self.body(one_hot(codes, wildcard), inside)
        outputs = self.last((self.hidden(x, inside) if self.hidden else x).float())
        return codes, outputs * torch.from_numpy(codes != wildcard)[:, None], rows

    def _kept(self, width):
        """Return a dropout mask, which serves a whole sequence."""
        return torch.dropout(torch.ones(width, dtype=torch.bfloat16), self.dropout, self.training)

    def loss(self, pairs, rng=None, flanked=0.0, risk=0.0):
        """Return the mean loss of the pairs, a share of which get unrelated flanks.

        It is the negative log-likelihood, over the root of the number of trusted residue pairs,
        plus `risk` times the share of those that a sampled alignment is expected to miss.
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
        run = partial(
            _sums,
            self.layout,
            [codes[side].tobytes() for side in sides],
            [part.numpy() for part in gathered.detach().split(lengths)],
        )
        weights = np.array([x.sample_weight for x in pairs]) / sum(x.sample_weight for x in pairs)
        trusted, direct = np.array([*map(np.count_nonzero, partners)]), self.direct.detach().numpy()
        plain = self.layout.scoring(direct, self.rank)
        terms = [
            (weights / trusted**0.5, run(plain, None, agree=False)),
            (-weights / trusted**0.5, run(plain, partners, agree=True)),
        ]
        if risk:
            hits = self.layout.scoring(direct, self.rank, 0 * direct, reference_direction=1.0)
            terms.append((-risk * weights / trusted, run(hits, partners, agree=False)))
        total = risk
        for factors, (values, in_direct, in_outputs) in terms:
            in_outputs *= factors.repeat(2).repeat(lengths)[:, None].astype(np.float32)
            # A linear function with the term's gradient, moved to the term's value.
            linear = (gathered * torch.from_numpy(in_outputs)).sum()
            linear = linear + self.direct @ torch.from_numpy(factors @ in_direct)
            total = total + (linear - linear.detach()) + factors @ values
        return total

    def exported(self, frozen=0):
        """Return the package's aligner with these weights."""
        last = Layer(1, 1, self.last.in_features, self.last.out_features, relu=False)
        layers = [*(layer for part in self.parts for layer in part.layers), last]
        settings = self.aligner._state()[0] | {"layers": layers, "frozen": frozen}
        model = pm.Aligner._restore(settings, {})
        weights = [part.weights(part is self.body) for part in self.parts]
        weights.append(flat([(self.last.weight, self.last.bias)]))
        model._adopt(np.concatenate([self.direct.detach().numpy(), *weights]))
        model.decoder = "posterior"
        return model


def _sums(layout, codes, outputs, scoring, partners, agree):
    """Return each pair's log Z, or expected hits, with the gradients in the weights and outputs."""
    gradients = [np.zeros_like(x) for x in outputs]
    problems = Problems(codes[::2], codes[1::2], partners, outputs, gradients)
    totals, counts = sums(scoring, problems, agree, False)
    values = totals[0] if agree or partners is None else totals[1]
    return values, layout.features(counts), np.concatenate(gradients)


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


@torch.no_grad()
def outputs_of(body, sequences):
    """Map the codes of each protein to the outputs of a pretrained network."""
    outputs, margin = {}, b"\xff" * body.margin
    for chunk in chunks([len(x) + body.margin for x in sequences], 3500):
        joined = margin.join(sequences[chunk])
        codes = np.frombuffer(joined.ljust(-(-len(joined) // 512) * 512, b"\xff"), np.uint8)
        wildcard, start = body.layers[0].inputs - 1, 0
        rows = body(one_hot(np.minimum(codes, wildcard), wildcard), torch.from_numpy(codes != 255))
        for sequence in sequences[chunk]:
            outputs[sequence] = rows[start : start + len(sequence)]
            start += len(sequence) + body.margin
    return outputs
