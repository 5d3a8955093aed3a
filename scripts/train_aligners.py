"""Rebuild shipped aligners from the training files. It needs the `esm` extra, for PyTorch.

python scripts/train_aligners.py NAME... [--data FOLDER] [--cache FOLDER]
"""

import numpy as np
import torch
from training import simulated
from training.alignment import Trainable, batches, outputs_of
from training.calibration import calibrate_local, calibrated
from training.command import run
from training.distillation import distil
from training.network import Convolutions, descend
from training.pretraining import Chains, large_network
from training.references import Sampler, proteins, superfamily

import pymagic as pm
from pymagic.align.alphabet import Alphabet
from pymagic.align.network import context_layers
from pymagic.nn import Layer

RISK = 30.0
"""The weight of the expected loss of Q, beside the likelihood, in training the protein models."""


def samplers(references):
    alphabet = Alphabet("protein")
    return [
        Sampler(references.families, alphabet),
        Sampler(references.scop, alphabet, lambda pair: superfamily(pair.names[0])),
    ]


def losses(model, sources, shares=(0.6, 0.4), flanked=0.05, risk=RISK, rng=None):
    rng = rng or np.random.default_rng(0)
    return (model.loss(pairs, rng, flanked, risk) for pairs in batches(sources, shares, 3500, rng))


def finished(aligner, steps, held_out):
    aligner.training = {"method": "likelihood", "steps": steps, "version": pm.__version__}
    aligner = calibrated(aligner, held_out)
    if aligner.alphabet == "protein":
        calibrate_local(aligner, held_out)
    print(f"Q on the held-out families: {aligner.evaluate(held_out)['q']:.2f}")
    return aligner


def protein_large(data, cache):
    """Learn three layers over the pretrained network. Training it too lowers the held-out Q."""
    references, aligner = proteins(data), pm.Aligner("context")
    body, sources = large_network(data, cache).body.eval(), samplers(references)
    vectors = outputs_of(body, list(dict.fromkeys(x for some in sources for x in some.pairs_of)))
    torch.manual_seed(0)
    hidden = [Layer(1, 1, 128, 128), Layer(3, 1, 128, 128, residual=True)]
    model = Trainable(aligner, 28, body, hidden, vectors.get)
    model.dropout = 0.2
    descend(list(model.hidden.kernels), model.others(), losses(model, sources), 3000, 0.008)
    return finished(model.exported(frozen=len(body.layers)), 3000, references.held_out)


def small(alphabet):
    aligner = pm.Aligner("context", alphabet=alphabet)
    torch.manual_seed(0)
    *hidden, last = context_layers(aligner._layout.codes)
    return Trainable(aligner, last.outputs - 4, Convolutions(hidden))


def protein(data, cache):
    """Learn the scores of the shipped `protein-large`, and then the reference alignments."""
    references, model = proteins(data), small("protein")
    distil(model, pm.load("protein-large"), Chains(data), 1500)
    stream = losses(model, samplers(references))
    model.body.eval()
    descend(list(model.body.kernels), model.others(), stream, 1000, 0.002, decay=0)
    return finished(model.exported(), 1000, references.held_out)


def protein_matrix(data, cache):
    pairs = pm.read_alignments(data / "protein" / "train_pairs.fa", pairs=True)
    model = pm.Aligner("substitution-affine", end_gaps="learned")
    return model.fit(pairs, decoder="best")


def protein_esm(data, cache):
    references = pm.read_alignments(data / "protein" / "train_pairs.fa", pairs=True)
    return pm.Aligner("embedding", embedder=pm.ESM(cache=cache / "esm")).fit(references)


def nucleotide(data, cache):
    """Learn from Rfam, and from simulated genes and reads, which Rfam has nothing like."""
    model, rng = small("dna"), np.random.default_rng(0)
    families = pm.read_alignments(data / "rna" / "alignments" / "train.sto.gz")
    families = [x for x in families if max(map(len, x.sequences)) <= 600]
    held_out = families[::10]
    del families[::10]
    short = [x for x in proteins(data).families if len(x.rows[0]) <= 200]
    sets = families, simulated.genes(short, rng), simulated.reads(3000, rng)
    sources = [Sampler(x, model.layout.alphabet, power=0.25) for x in sets]
    stream = losses(model, sources, [0.65, 0.07, 0.28], flanked=0.1, risk=0, rng=rng)
    descend(list(model.body.kernels), model.others(), stream, 1200, 0.015)
    return finished(model.exported(), 1200, held_out)


RECIPES = {
    "protein-large": protein_large,
    "protein": protein,
    "protein-matrix": protein_matrix,
    "protein-esm": protein_esm,
    "nucleotide": nucleotide,
}

if __name__ == "__main__":
    run(RECIPES, __doc__)
