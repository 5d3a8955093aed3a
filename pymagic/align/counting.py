"""The scores of a pair hidden Markov model, from counts along reference alignments."""

import numpy as np

from pymagic.align.kinds import Layout
from pymagic.core.space import Floats


def log_odds(layout: Layout, counts: Floats) -> Floats:
    """Return scores that rank paths as the model does, against letters drawn independently.

    With m the probability that a pair follows a pair, δ that a gap in one given sequence does, ε
    that a gap goes on, and q the frequencies of the letters:

        pair = log m p(a, b) / q(a) q(b)    open = log δ (1 − ε) / m    extend = log ε

    Where a gap has one weight, all steps are independent, and it is log δ.
    """
    counts, split, letters = np.maximum(counts, 1e-9), layout.pair_weights, layout.codes - 1
    table = layout.weight_of[: layout.codes**2].reshape(layout.codes, -1)[:letters, :letters]
    pairs = counts[:split].sum()
    shares = counts[:split] / pairs
    joint = (shares / np.bincount(table.ravel()))[table]
    chance = np.bincount(table.ravel(), np.outer(joint.sum(axis=1), joint.sum(axis=0)).ravel())

    gaps = dict(zip(layout.names[split:], counts[split:], strict=True))
    steps = pairs + sum(count for name, count in gaps.items() if not name.endswith("extend"))
    directions = 1 if layout.kind == "asymmetric" else 2

    def odds(name: str) -> float:
        if name.endswith("gap"):
            return float(gaps[name] / directions / steps)
        stem = name.removesuffix("open").removesuffix("extend")
        opened, extended = gaps[stem + "open"], gaps[stem + "extend"]
        onward = extended / (opened + extended)
        return float(
            onward if name.endswith("extend") else opened / directions / pairs * (1 - onward)
        )

    every = np.concatenate([shares / chance * pairs / steps, [*map(odds, gaps)]])
    return np.asarray(np.log(every))
