"""Measure how often aligned pairs are right, and scale a model's scores so that it says so."""

import copy

import numpy as np

from pymagic.align.references import draw_pairs

UNRELATED_COLUMNS = 30
"""The longest mean local alignment allowed between proteins of different families."""


def stated_and_right(model, references):
    """Return the probability and the truth of each aligned pair whose first residue is assessed."""
    pairs = draw_pairs(references, model._layout.alphabet)
    stated, right = [], []
    for pair, alignment in zip(pairs, model.align_many([x.texts for x in pairs]), strict=True):
        if alignment.coordinates.size:
            i, j = alignment.indices
            assessed = (i >= 0) & (j >= 0) & (pair.partners[i] > 0)
            stated.append(model.confidence(alignment)[assessed])
            right.append((pair.partners[i] == j + 1)[assessed])
    return np.concatenate(stated), np.concatenate(right)


def scaled(model, factor):
    """Return the model with every score multiplied by `factor`, in single precision."""
    theta, direct, rank = model._theta.copy(), len(model._layout.names), model._rank
    theta[:direct] *= factor
    for *_, last in model._encoder.network.split(theta[direct:]):
        last[..., :rank] *= np.sqrt(factor)
        last[..., rank:] *= factor
    model = copy.copy(model)
    model._adopt(theta.astype(np.float32).astype(float))
    return model


def calibrated(model, held_out):
    """Scale the scores until the mean stated probability is the share right, on held-out pairs."""
    factors, errors = [0.7, 0.85, 1.0, 1.15], []
    for factor in factors:
        stated, right = stated_and_right(scaled(model, factor), held_out)
        errors.append(stated.mean() - right.mean())
    print(f"Stated less right: {np.round(errors, 3)} at the factors {factors}")
    factor = round(float(np.interp(0, errors, factors)), 2)
    model = scaled(model, factor)
    model.training = model.training | {"calibration_factor": factor}
    return model


def calibrate_local(model, held_out):
    """Record the offset for local mode: the largest that keeps unrelated proteins apart.

    A larger one is more accurate and better calibrated on homologues, but aligns anything.
    """
    firsts = [family.sequences[0] for family in held_out]
    unrelated = list(zip(firsts, firsts[len(firsts) // 2 :], strict=False))
    low, high = -0.5, 0.14
    for _ in range(6):
        model.training["local_offset"] = middle = (low + high) / 2
        found = model.with_mode("local").align_many(unrelated)
        columns = np.mean([np.ptp(x.coordinates[0]) if x.coordinates.size else 0 for x in found])
        low, high = (middle, high) if columns <= UNRELATED_COLUMNS else (low, middle)
    model.training["local_offset"] = round(low, 2)
