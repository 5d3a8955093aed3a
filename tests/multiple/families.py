"""Simulated families, whose true alignments are known."""

import numpy as np

from pymagic.core.molecules import AMINO_ACIDS


def simulated(count, length=60, letters=AMINO_ACIDS, change=0.05, seed=0):
    """Return the true rows of a family. Each member is a mutated copy of a random earlier one."""
    rng = np.random.default_rng(seed)
    letters = np.array(list(letters))
    root = rng.choice(letters, length + length // 10)
    for start in rng.integers(length, size=length // 30):
        root[start : start + 3] = "-"
    rows = [root]
    while len(rows) < count:
        row = rows[rng.integers(len(rows))].copy()
        changed = (rng.random(len(row)) < change) & (row != "-")
        row[changed] = rng.choice(letters, changed.sum())
        for start in np.flatnonzero(rng.random(len(row)) < change / 10):
            run = row[start : start + 3]
            run[:] = rng.choice(letters, len(run)) if set(run) == {"-"} else "-"
        rows.append(row)
    return ["".join(row) for row in rows]


def ungapped(rows):
    return [row.replace("-", "") for row in rows]


def without_empty_columns(rows):
    columns = [column for column in zip(*rows, strict=True) if set(column) != {"-"}]
    return ["".join(row) for row in zip(*columns, strict=True)]
