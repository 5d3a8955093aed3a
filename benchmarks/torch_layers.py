"""Time `pymagic.torch` beside the same recurrences in plain PyTorch, on one thread.

python -m benchmarks.torch_layers

Each run is log Z and its gradient, in single precision. The plain forms are vectorised along
antidiagonals, span lengths and labels, and each must give the same gradient.
"""

import time

import torch
from torch.nn.functional import pad

import pymagic as pm
import pymagic.torch

NONE = -1e9


def alignment(match, gap_open=-3.0, gap_extend=-0.5):
    """Each antidiagonal is indexed by row, and holds the states match, delete and insert."""
    n, m = match.shape
    skewed = pad(match, (1, n + 1, 1, 0), value=NONE).flatten()[: (n + 1) * (n + m + 1)]
    scores = skewed.view(n + 1, n + m + 1).T.unbind()
    steps = torch.tensor([[0, gap_open, gap_open], [0, gap_extend, gap_open]])
    steps = torch.cat([steps, steps[1:, [0, 2, 1]]])[:, :, None]
    states, diagonal = torch.full((3, n + 1), NONE), torch.full((n + 1,), NONE)
    states[0, 0] = 0
    for score in scores[1:]:
        leaving = (states[:, None] + steps).logsumexp(0)
        down = pad(leaving[:2, :-1], (1, 0), value=NONE)
        states, diagonal = torch.stack([diagonal + score, down[1], leaving[2]]), down[0]
    return states[:, n].logsumexp(0)


def pairing(scores, min_hairpin=3):
    """A span's last base is unpaired, or pairs with some base of the span."""
    n = len(scores)
    by_start, paired_by_end = torch.zeros(n + 1, n + 1), torch.full((n + 1, n + 1), NONE)
    for span in range(min_hairpin + 2, n + 1):
        count = n - span + 1
        paired_by_end[span, span:] = scores.diagonal(span - 1) + by_start[span - 2, 1 : count + 1]
        splits = by_start[:span, :count] + paired_by_end[1 : span + 1, span:].flip(0)
        by_start[span, :count] = torch.cat([splits, by_start[span - 1 : span, :count]]).logsumexp(0)
    return by_start[n, 0]


TRANSITIONS = torch.randn(20, 20, generator=torch.Generator().manual_seed(0))


def chain(emissions):
    first, *others = emissions.unbind()
    for emission in others:
        first = (first[:, None] + TRANSITIONS).logsumexp(0) + emission
    return first.logsumexp(0)


def timed(log_partition, scores, repeats):
    """Return the shortest time of a forward and a backward pass, and the gradient."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        (gradient,) = torch.autograd.grad(log_partition(scores), scores)
        times.append(time.perf_counter() - start)
    return min(times), gradient


if __name__ == "__main__":
    torch.set_num_threads(1)
    torch.manual_seed(0)
    print(f"| {pm.isa()} | plain, ms | pymagic, ms | ratio |\n|---|--:|--:|--:|")
    for name, shape, plain, ours in [
        ("alignment", (300, 300), alignment, pymagic.torch.alignment),
        ("pairing", (300, 300), pairing, pymagic.torch.pairing),
        ("chain", (300, 20), chain, lambda x: pymagic.torch.chain(x, TRANSITIONS)),
    ]:
        scores = (torch.randn(shape) - 1).requires_grad_()
        slow, expected = timed(plain, scores, 5)
        fast, found = timed(lambda x, ours=ours: ours(x).log_partition, scores, 30)
        torch.testing.assert_close(found, expected, atol=1e-3, rtol=0)
        size = " by ".join(map(str, shape))
        print(f"| {name}, {size} | {1e3 * slow:.1f} | {1e3 * fast:.2f} | {slow / fast:.0f} |")
