"""Rebuild shipped alignment models from the training files.

python scripts/train_protein.py [protein] [protein-matrix] [protein-esm] [--data FOLDER]
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.special import softmax

import pymagic as pm
from pymagic.align.alphabet import Alphabet
from pymagic.align.network import Network, context_layers
from pymagic.optim.adam import adam_state, adam_step

ROOT = Path(__file__).resolve().parent.parent


def structure_network(path, epochs=8, batch=16, rate=0.01):
    """Train the context network to predict eight-state secondary structure; return its weights.

    The alignments hold too few unrelated proteins to teach the network this by themselves.
    """
    alphabet, lines = Alphabet("protein"), path.read_text().split()
    records = [k for k, line in enumerate(lines) if line.startswith(">")]
    sequences = [alphabet.encode(lines[k + 1], lines[k]) for k in records]
    states = sorted({state for k in records for state in lines[k + 2]})
    labels = [np.searchsorted(states, list(lines[k + 2])) for k in records]
    network, rng = Network(context_layers(len(alphabet.letters) + 1)), np.random.default_rng(0)
    state = adam_state(network.initial(from_letters=True))
    orders = [rng.permutation(len(sequences)) for _ in range(epochs)]
    batches = np.array_split(np.concatenate(orders), epochs * len(sequences) // batch)
    for step, members in enumerate(batches, 1):
        bound = network.bind(state.theta)
        forward = bound.forward([sequences[k] for k in members], training=True)
        credit = np.zeros_like(forward.layers[-1])
        for scores, slopes, k in zip(forward.outputs, forward.split(credit), members, strict=True):
            slopes[:, : len(states)] = softmax(scores[:, : len(states)], axis=1)
            slopes[np.arange(len(scores)), labels[k]] -= 1
        adam_step(state, bound.backward(forward, credit), step, rate * (1 - step / len(batches)))
    # The state scores, centred and scaled down, become the first of the traits.
    taps, biases = network.split(state.theta)
    logits = taps[-1][..., : len(states)]
    logits[:] = 0.1 * (logits - logits.mean(axis=-1, keepdims=True))
    taps[-1][..., len(states) :] *= 0.5
    biases[-1][:] = 0
    return dict(zip(network.names(), state.theta, strict=True))


def with_flanks(references, share=0.1):
    """Set the first sequence of some references between unrelated, unassessed flanks.

    That teaches the long end gap what a domain within a longer protein looks like.
    """
    rng, changed = np.random.default_rng(0), list(references)
    for k in np.flatnonzero(rng.random(len(references)) < share):
        left, right = (
            references[other].sequences[0].lower()[: rng.integers(300)]
            for other in rng.integers(len(references), size=2)
        )
        first, *rest = references[k].rows
        padded = ("-" * len(left) + row + "-" * len(right) for row in rest)
        changed[k] = replace(references[k], rows=(left + first + right, *padded))
    return changed


def sharpened(model, factor):
    """Multiply every score by `factor`.

    Likelihood is modest about assessed residues, which lie in cores and do have a partner, while
    a large network is too sure of itself on new families. The factors are those that calibrate
    the probabilities on the dev pairs.
    """
    theta, direct, rank = model._theta.copy(), len(model._layout.names), model._rank
    theta[:direct] *= factor
    for last in (part[-1] for part in model._encoder.network.split(theta[direct:])):
        last[..., :rank] *= np.sqrt(factor)
        last[..., rank:] *= factor
    model._finish_fit(theta, None)
    model.training["sharpened"] = factor
    return model


def protein(data, **options):
    model = pm.Aligner("context")
    prior = dict(zip(model._layout.names, model._layout.prior(), strict=True))
    prior |= structure_network(data / "labeling" / "protein_ss" / "train.ss8.3line")
    references = with_flanks(pm.read_alignments(data / "protein" / "train"))
    return sharpened(model.fit(references, prior=prior, **options), 1.04)


def protein_matrix(data, **options):
    references = pm.read_alignments(data / "protein" / "train_pairs.fa", pairs=True)
    model = pm.Aligner("substitution-affine", end_gaps="learned")
    return model.fit(references, decoder="best", **options)


def protein_esm(data, cache=None, **options):
    references = pm.read_alignments(data / "protein" / "train_pairs.fa", pairs=True)
    model = pm.Aligner("embedding", embedder=pm.ESM(cache=cache)).fit(references, **options)
    return sharpened(model, 0.96)


RECIPES = {"protein": protein, "protein-matrix": protein_matrix, "protein-esm": protein_esm}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", choices=RECIPES)
    parser.add_argument("--data", type=Path, default=ROOT.parent / "shared" / "data")
    parser.add_argument("--cache", help="a folder that keeps the embeddings between runs")
    arguments = parser.parse_args()
    for name in arguments.models:
        extra = {"cache": arguments.cache} if name == "protein-esm" else {}
        model = RECIPES[name](arguments.data, progress=True, **extra)
        model.save(ROOT / "pymagic" / "pretrained" / f"{name}.model")
