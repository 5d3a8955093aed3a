"""Plain references for the alignment kernels, written from the definitions alone."""

from collections import Counter
from functools import cache

import numpy as np
from scipy.special import logsumexp


@cache
def paths(n, m):
    """Every path to node (n, m), as strings of M, D and I."""
    if n < 0 or m < 0:
        return []
    if n == m == 0:
        return [""]
    before = {"M": (n - 1, m - 1), "D": (n - 1, m), "I": (n, m - 1)}
    return [path + step for step, node in before.items() for path in paths(*node)]


def outputs(n, m, mode):
    """Every alignment, as the node where it starts and its path."""
    if mode == "global":
        return [(0, 0, path) for path in paths(n, m)]
    return [(0, 0, "")] + [
        (i, j, path)
        for i, j in np.ndindex(n, m)
        for height, width in np.ndindex(n - i, m - j)
        for path in paths(height + 1, width + 1)
        if path[0] == path[-1] == "M"
    ]


def steps(alignment):
    runs = np.diff(alignment.coordinates).T.tolist()
    return "".join("M" * i if i == j else "D" * i + "I" * j for i, j in runs)


def matches(path, i=0, j=0):
    found = set()
    for step in path:
        if step == "M":
            found.add((i, j))
        i, j = i + (step != "I"), j + (step != "D")
    return found


def pair_name(model, x, y):
    if model.kind in ("simple", "affine"):
        return "match" if x == y else "mismatch"
    return x + y if model.kind == "asymmetric" or x + y in model._layout.names else y + x


def gap_name(model, step, extends, line, lines):
    """Name the weight of a gap step along row or column `line`; None if it is free."""
    place = "left" if line == 0 else "right" if line == lines else None
    if place and model.end_gaps == "free":
        return None
    own = place and model.end_gaps == "learned"
    cost = "extend" if extends else "open"
    if model.kind == "asymmetric":
        name = f"{'deletion' if step == 'D' else 'insertion'}_{cost}"
        return f"{place}_{name}" if own else name
    name = cost if "affine" in model.kind else "gap"
    return f"end_{name}" if own else name


def features(model, a, b, path, i=0, j=0):
    counts, last = Counter(), "M"
    for step in path:
        if step == "M":
            counts[pair_name(model, a[i], b[j])] += 1
        else:
            line = (j, len(b)) if step == "D" else (i, len(a))
            counts[gap_name(model, step, step == last, *line)] += 1
        i, j, last = i + (step != "I"), j + (step != "D"), step
    return np.array([counts[name] for name in model._layout.names], float)


def forward(model, a, b):
    """The log of the sum over paths to each node, by last step, with no scaling."""
    n, m, weights = len(a), len(b), {**model.weights, None: 0.0}
    table = np.full((n + 1, m + 1, 3), -np.inf)
    fresh, table[0, 0, 0] = (0, -np.inf) if model.mode == "local" else (-np.inf, 0)
    add = np.logaddexp.reduce
    for i in range(n + 1):
        across = [weights[gap_name(model, "I", state == 2, i, n)] for state in range(3)]
        for j in range(m + 1):
            if i and j:
                score = weights[pair_name(model, a[i - 1], b[j - 1])]
                table[i, j, 0] = add([*table[i - 1, j - 1], fresh]) + score
            if i:
                down = [weights[gap_name(model, "D", state == 1, j, m)] for state in range(3)]
                table[i, j, 1] = add(table[i - 1, j] + down)
            if j:
                table[i, j, 2] = add(table[i, j - 1] + across)
    return table


def posterior(model, a, b):
    """Log Z and the match probabilities, for a model that is the same read from either end."""
    ahead, behind = forward(model, a, b), forward(model, a[::-1], b[::-1])[::-1, ::-1]
    total, rest = logsumexp(ahead[-1, -1]), np.logaddexp.reduce(behind[1:, 1:], axis=2)
    if model.mode == "local":
        total, rest = logsumexp([0, *ahead[:, :, 0].flat]), np.logaddexp(rest, 0)
    return total, np.exp(ahead[1:, 1:, 0] + rest - total)
