"""Whether a local alignment of nucleotides scores higher than those of unrelated sequences do.

Random sequences of about the same lengths and GC content give the null, to which a Gumbel
distribution is fitted. Unlike Karlin and Altschul's formula, that also holds for gaps so cheap
that chance scores grow in proportion to the length, as those of NUC.4.4 do.
"""

import math
from functools import cache

import numpy as np
from Bio.Align import Alignment
from Bio.Seq import reverse_complement

from pymagic.align.model import Aligner

MAX_EXPECTED = 1e-3
"""A hit is significant if chance gives at most this many as good, for each query."""

_LONGEST_QUERY, _LONGEST_TARGET = 1024, 2048
_QUERIES, _TARGETS = 12, 16
_WORD, _WORDS = 16, 4


def _rounded_up(length: int) -> int:
    """Round to one of four lengths an octave, so that many pairs share a null."""
    return round(2 ** (math.ceil(4 * math.log2(length)) / 4))


class Chance:
    """The null scores of a local model, each simulated when it is first needed."""

    def __init__(self, model: Aligner, threads: int | None) -> None:
        self.model, self.threads = model, threads
        self._gumbel = cache(self._fit)

    def is_significant(self, best: Alignment, searched: int, strands: int) -> bool:
        """Judge the best local alignment of a query to a target, among `searched` letters."""
        query, target = best.sequences
        n = _rounded_up(min(len(query), _LONGEST_QUERY))
        m = _rounded_up(min(len(target), _LONGEST_TARGET))
        location, scale = self._gumbel(n, m, round(sum(map(query.count, "GCgc")) / len(query), 1))
        # An alignment longer than the simulated sequences is judged by its score per letter.
        spans = np.ptp(best.coordinates, axis=1) if best.coordinates.size else (0, 0)
        score = best.score / max(1, spans[0] / n, spans[1] / m)
        trials = strands * max(len(query) / n, 1) * max(searched / m, len(target) / m, 1)
        return bool(score > location + scale * math.log(trials / MAX_EXPECTED))

    def repeat_score(self, best: Alignment, strands: int) -> float:
        """Return the best score in the rest of the longer sequence, if a word of the hit recurs."""
        side = int(len(best.sequences[0]) <= len(best.sequences[1]))
        target, query = (best.sequences[k].upper().replace("U", "T") for k in (side, 1 - side))
        start, end = best.coordinates[side, [0, -1]].tolist() if best.coordinates.size else (0, 0)
        rest, step = target[:start] + target[end:], max(_WORD, (end - start) // _WORDS)
        words = [target[k : k + _WORD] for k in range(start, max(end - _WORD, start) + 1, step)]
        if strands > 1:
            words += map(reverse_complement, words.copy())
        if not any(word in rest for word in words):
            return 0.0
        queries = [query, reverse_complement(query)][:strands]
        return float(self.model.score_matrix(queries, [rest], threads=self.threads).max())

    def _fit(self, n: int, m: int, gc: float) -> tuple[float, float]:
        """Return the location and the scale of the null, by the method of moments."""
        rng, gc = np.random.default_rng(0), min(max(gc, 0.1), 0.9)
        shares = np.array([1 - gc, 1 - gc, gc, gc]) / 2
        bases = np.frombuffer(b"ATGC", np.uint8)
        queries, targets = (
            [row.tobytes().decode() for row in rng.choice(bases, shape, p=shares)]
            for shape in ((_QUERIES, n), (_TARGETS, m))
        )
        scores = self.model.score_matrix(queries, targets, threads=self.threads)
        scale = float(scores.std()) * math.sqrt(6) / math.pi
        return float(scores.mean()) - np.euler_gamma * scale, scale
