"""Measure how often aligned pairs are right, and scale a model's scores so that it says so."""

import copy

import numpy as np

from pymagic.align.references import draw_pairs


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
    twin = copy.copy(model)
    twin._adopt(model._scaled(factor))
    return twin


def _factor(model, mode, held_out, factors):
    """Return the factor at which the mean stated probability is the share that is right."""
    errors = []
    for factor in factors:
        stated, right = stated_and_right(scaled(model, factor).with_mode(mode), held_out)
        errors.append(stated.mean() - right.mean())
    print(f"Stated less right, {mode}: {np.round(errors, 3)} at the factors {factors}")
    return round(float(np.interp(0, errors, factors)), 2)


def calibrated(model, held_out):
    """Scale the scores to calibrate global mode, on held-out references."""
    factor = _factor(model, "global", held_out, [0.7, 0.85, 1.0, 1.15])
    model = scaled(model, factor)
    model.training = model.training | {"calibration_factor": factor}
    return model


def calibrate_local(model, held_out):
    """Record the factor and the offset that `with_mode` is to give the scores in local mode."""
    factor = _factor(model, "local", held_out, [1.0, 1.3, 1.7])
    sharper = scaled(model, factor)
    offset = (sharper.with_mode("local")._theta[0] - sharper._theta[0]) / 2
    model.training = model.training | {"local": {"factor": factor, "offset": round(float(offset), 4)}}
