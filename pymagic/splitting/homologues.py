"""Which sequences are homologues: sketches propose, and the aligner decides."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from Bio.Align import PairwiseAligner, substitution_matrices
from numpy.typing import NDArray

from pymagic.align.aligner import Aligner
from pymagic.io._rows import spell
from pymagic.parallel import spread, thread_count
from pymagic.splitting import sketches

Indices = NDArray[np.intp]

EXHAUSTIVE_CELLS = 3e12
"""Up to this many cells, about 8,000 proteins of 300 residues, every pair is aligned."""
CANOPY_SHARE = 0.1
LEAST_CANOPY, LARGEST_CANOPY = 200, 2000
"""Otherwise each sequence is aligned to the closest tenth of the longer ones, within these."""

SIGNIFICANT = 1e-3
POSSIBLE = 0.1
"""Expected chance hits per sequence, below which a score proves homology, or allows it."""

_BLOCK = 64


class _Scheme(NamedTuple):
    """Scores, and Karlin and Altschul's λ and K for them: chance hits = K m n exp(−λ score)."""

    matrix: str
    gaps: tuple[int, int]
    scale: float
    constant: float
    identity: float


_PROTEIN = _Scheme("BLOSUM62", (-12, -1), 0.267, 0.041, 30)
_NUCLEIC = _Scheme("BLASTN", (-7, -2), 0.625, 0.41, 80)


def aligner_for(nucleic: bool) -> Aligner:
    scheme = _NUCLEIC if nucleic else _PROTEIN
    scores = PairwiseAligner(substitution_matrix=substitution_matrices.load(scheme.matrix))
    scores.open_gap_score, scores.extend_gap_score = scheme.gaps
    scores.end_gap_score = 0
    return Aligner.from_biopython(scores)


class Candidates(NamedTuple):
    """The sequences before `index` whose scores against it allow homology, the best first."""

    index: int  # type: ignore[assignment]
    others: Indices
    proven: NDArray[np.bool_]


class Search:
    """Compares distinct upper-case sequences, given from the longest to the shortest."""

    def __init__(
        self,
        sequences: Sequence[str],
        nucleic: bool,
        identity: float | None,
        exhaustive: bool | None,
        threads: int | None,
    ) -> None:
        self.sequences, self.nucleic, self.threads = sequences, nucleic, thread_count(threads)
        self.scheme, self.aligner = _NUCLEIC if nucleic else _PROTEIN, aligner_for(nucleic)
        self.by_score = identity is None
        self.identity = self.scheme.identity if identity is None else identity
        self.lengths = np.array([len(sequence) for sequence in sequences], float)
        if exhaustive is None:
            exhaustive = bool(self.lengths.sum() ** 2 / 2 <= EXHAUSTIVE_CELLS)
        self.exhaustive = exhaustive

    def candidates(self) -> Iterator[Candidates]:
        """Yield them for each sequence in turn."""
        scored = self._every_pair() if self.exhaustive else self._canopies()
        for index, (others, scores) in enumerate(scored):
            own, scheme = self.sequences[index], self.scheme
            cells = len(self.sequences) * len(own) * self.lengths[others]
            log_hits = np.log(scheme.constant * cells) - scheme.scale * scores
            possible = log_hits <= np.log(POSSIBLE)
            if len(own) < 100 and len(others):  # too short to be significant, even as a near copy
                possible |= scores >= 0.6 * self.aligner.align(own, own).score
            kept = np.flatnonzero(possible)
            kept = kept[np.argsort(-scores[kept], kind="stable")]
            proven = (log_hits[kept] <= np.log(SIGNIFICANT)) & self.by_score
            yield Candidates(index, others[kept], proven)

    def identities(self, index: int, others: Indices) -> NDArray[np.float64]:
        """Return the identical pairs as a percentage of the shorter sequence, which is `index`."""
        own = self.sequences[index]
        pairs = [(own, self.sequences[other]) for other in others]
        found = self.aligner.align_many(pairs, threads=self.threads)
        same = [spell(*pair, x.coordinates)[3] for pair, x in zip(pairs, found, strict=True)]
        return np.array([100 * count / len(own) for count in same])

    def are_homologues(self, found: Candidates, wanted: Indices) -> NDArray[np.bool_]:
        """Decide on some of the candidates, given by their places in `found`."""
        verdicts = found.proven[wanted]
        if len(doubtful := found.others[wanted[~verdicts]]):
            verdicts[~verdicts] = self.identities(found.index, doubtful) >= self.identity
        return verdicts

    def _every_pair(self) -> Iterator[tuple[Indices, NDArray[np.float64]]]:
        for start, stop in self._blocks():
            scores = self.aligner.score_matrix(
                self.sequences[start:stop], self.sequences[:stop], threads=self.threads
            )
            for index in range(start, stop):
                yield np.arange(index), scores[index - start, :index]

    def _canopies(self) -> Iterator[tuple[Indices, NDArray[np.float64]]]:
        bits = sketches.sketch(self.sequences, self.nucleic)

        def score(index: int) -> tuple[Indices, NDArray[np.float64]]:
            size = min(max(round(CANOPY_SHARE * index), LEAST_CANOPY), LARGEST_CANOPY)
            canopy = sketches.nearest(bits, index, size)
            targets = [self.sequences[other] for other in canopy.tolist()]
            return canopy, self.aligner.score_matrix([self.sequences[index]], targets, threads=1)[0]

        for start, stop in self._blocks():
            yield from spread(score, range(start, stop), self.threads)

    def _blocks(self) -> Iterator[tuple[int, int]]:
        return pairwise([*range(0, len(self.sequences), _BLOCK), len(self.sequences)])
