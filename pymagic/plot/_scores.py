"""The distribution of a model's score over all outputs of one input."""

from typing import Any

import numpy as np
lazy from matplotlib.figure import Figure

from pymagic.core.errors import InputError, check_count
from pymagic.model import Model
from pymagic.plot._figure import ACCENT, INK, new_figure

MAX_SAMPLES = 100_000


def scores(
    model: Any, *inputs: Any, samples: int = 2000, seed: int = 0, decoder: str | None = None
) -> Figure:
    """Draw the scores of all outputs for an input, and mark the one that the model chooses.

    The histograms are of `samples` outputs drawn uniformly, and as many drawn from the model. The
    curve is the normal one with the exact mean and variance over all outputs; an aligner with a
    network has none, and its Z comes from the samples.

    Parameters
    ----------
    model
        A model of any task.
    inputs
        Two sequences for an aligner, and otherwise one.
    """
    if not isinstance(model, Model):
        raise InputError(f"expected a model, not {model!r:.60}")
    if check_count("samples", samples, least=10) > MAX_SAMPLES:
        raise InputError(f"a histogram takes at most {MAX_SAMPLES:,} samples")
    _, mean, variance, uniform, exact = model._score_distribution("scores", inputs, samples, seed)
    sampler: Any = model
    chosen = getattr(model, model.task)(*inputs, decoder=decoder).score
    likely = [output.score for output in sampler.sample(*inputs, samples, seed=seed)]
    mean, deviation = (mean, max(variance, 0) ** 0.5) if exact else (uniform.mean(), uniform.std())

    figure = new_figure(8, 4.2)
    axes = figure.subplots()
    bins = np.histogram_bin_edges([*uniform, *likely, chosen], 120)
    axes.hist(uniform, bins.tolist(), color="#999999", label="all outputs, sampled evenly")
    axes.hist(likely, bins.tolist(), color="#56b4e9", alpha=0.8, label="sampled from the model")
    if exact and deviation > 0:
        x = np.linspace(mean - 4 * deviation, mean + 4 * deviation, 200)
        area = samples * (bins[1] - bins[0]) / (deviation * np.sqrt(2 * np.pi))
        curve = area * np.exp(-(((x - mean) / deviation) ** 2) / 2)
        axes.plot(x, curve, color=INK, lw=1, label="exact mean and variance")
    z = f", Z {'=' if exact else '≈'} {(chosen - mean) / deviation:.1f}" if deviation > 0 else ""
    axes.axvline(chosen, color=ACCENT, label=f"chosen: {chosen:.1f}{z}")
    axes.set(xlabel="score", ylabel="samples", title="Scores over all outputs")
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return figure
