"""Which sequences are homologues: sketches propose, and the aligner decides."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from Bio.Align import PairwiseAligner, substitution_matrices
from numpy.typing import NDArray

from pymagic.align.model import Aligner
from pymagic.core.parallel import thread_count, thread_map
from pymagic.core.space import Floats
from pymagic.homology import sketches
from pymagic.io._rows import spell

Indices = NDArray[np.intp]

EXHAUSTIVE_CELLS = 3e12
"""Up to this many cells, about 8,000 proteins of 300 residues, every pair is aligned."""
CANOPY_SHARE = 0.1
LEAST_CANOPY, LARGEST_CANOPY = 200, 2000
"""Otherwise each sequence is aligned to the closest tenth of the longer ones, within these."""

SIGNIFICANT = 1e-3
POSSIBLE = 0.1
"""Expected chance hits per sequence, below which a score proves homology, or allows it."""
NEAR_COPY = 0.6
"""This share of a sequence's score against itself needs no test of significance."""

SHUFFLES, WINDOW = 32, 20
"""Chance is measured on this many copies of a sequence, shuffled within windows of this length."""

_HIS_TAG = re.compile(r"^.{0,30}?H{6,14}.{0,16}|.{0,16}H{6,14}.{0,10}$")
_BLOCK = 64


class _Scheme(NamedTuple):
    """Scores, and Karlin and Altschul's λ and K for them: chance hits = K m n exp(−λ score)."""

    matrix: str
    gaps: tuple[int, int]
    scale: float
    constant: float
    identity: float
    domain: int
    """The fewest pairs in a local alignment that counts; primers and motifs are shorter."""


_PROTEIN = _Scheme("BLOSUM62", (-12, -1), 0.267, 0.041, 30, 30)
_NUCLEIC = _Scheme("BLASTN", (-7, -2), 0.625, 0.41, 80, 60)


def aligner_for(nucleic: bool) -> Aligner:
    scheme = _NUCLEIC if nucleic else _PROTEIN
    scores = PairwiseAligner(substitution_matrix=substitution_matrices.load(scheme.matrix))
    scores.open_gap_score, scores.extend_gap_score = scheme.gaps
    scores.end_gap_score = 0
    return Aligner.from_biopython(scores)


def untagged(protein: str) -> str:
    """Cut off His tags with their linkers, which unrelated proteins from one vector share."""
    rest = _HIS_TAG.sub("", protein) if "HHHHHH" in protein else protein
    return rest if len(rest) >= _PROTEIN.domain else protein


class Candidates(NamedTuple):
    """The sequences before `index` whose scores against it allow homology, the best first."""

    index: int  # type: ignore[assignment]
    others: Indices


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
        self.local, self.by_score = self.aligner.with_mode("local"), identity is None
        # No score with free end gaps is above the local one, so one pass serves both tests.
        self.screen = self.local if self.by_score else self.aligner
        self.identity = self.scheme.identity if identity is None else identity
        self.lengths = np.array([len(sequence) for sequence in sequences], float)
        if exhaustive is None:
            exhaustive = bool(self.lengths.sum() ** 2 / 2 <= EXHAUSTIVE_CELLS)
        self.exhaustive = exhaustive

    def candidates(self) -> Iterator[Candidates]:
        """Yield them for each sequence in turn."""
        scored = self._every_pair() if self.exhaustive else self._canopies()
        for index, (others, scores) in enumerate(scored):
            kept = np.flatnonzero(self._possible(index, others, scores))
            yield Candidates(index, others[kept[np.argsort(-scores[kept], kind="stable")]])

    def are_homologues(self, index: int, others: Indices) -> NDArray[np.bool_]:
        """Decide on some candidates of a sequence."""
        scores, identities = self.overlaps(index, others)
        alike = identities >= self.identity
        if not self.by_score:
            return alike
        verdicts = alike & self._near_copies(index, scores)
        if (rest := ~verdicts).any():
            limits = np.where(alike[rest], POSSIBLE, SIGNIFICANT)
            verdicts[rest] = self._significant(index, others[rest], scores[rest], limits)
        return verdicts

    def overlaps(self, index: int, others: Indices) -> tuple[Floats, Floats]:
        """Return the scores with free end gaps, and the identities as a percentage of `index`."""
        own = self.sequences[index]
        scores, same, _ = self._aligned(self.aligner, own, others)
        return scores, 100 * same / len(own)

    def _aligned(self, aligner: Aligner, own: str, others: Indices) -> Floats:
        """Return three rows: the scores, the identical pairs, and all the aligned pairs."""
        pairs = [(own, self.sequences[other]) for other in others]
        found = zip(pairs, aligner.align_many(pairs, threads=self.threads), strict=True)
        facts = [(x.score, *spell(*pair, x.coordinates)[3:]) for pair, x in found]
        return np.array(facts, float).reshape(-1, 3).T

    def _log_trials(self, index: int, others: Indices) -> Floats:
        """Return ln(K m n) of each pair."""
        return np.asarray(np.log(self.scheme.constant * self.lengths[index] * self.lengths[others]))

    def _possible(self, index: int, others: Indices, scores: Floats) -> NDArray[np.bool_]:
        limit = np.log(POSSIBLE / len(self.sequences))
        possible = self._log_trials(index, others) - self.scheme.scale * scores <= limit
        if self.lengths[index] < 100 and len(others):  # too short to be significant
            possible |= self._near_copies(index, scores)
        return np.asarray(possible)

    def _near_copies(self, index: int, scores: Floats) -> NDArray[np.bool_]:
        own = self.sequences[index]
        return np.asarray(scores >= NEAR_COPY * self.aligner.align(own, own).score)

    def _significant(
        self, index: int, others: Indices, overlaps: Floats, limits: Floats
    ) -> NDArray[np.bool_]:
        """Test the score of the best shared domain, or else the one with free end gaps.

        Membrane helices and runs of a few letters score high against each other without homology,
        and do so after shuffling too. Best chance scores have the mean (ln(K m n) + γ) / λ, so the
        shuffles give each pair its own λ.
        """
        own = self.sequences[index]
        local, _, lengths = self._aligned(self.local, own, others)
        scores = np.maximum(overlaps, local * (lengths >= self.scheme.domain))
        trials = self._log_trials(index, others)
        needed = trials - np.log(limits / len(self.sequences))
        verdicts = self.scheme.scale * scores >= needed
        reach, doubtful = (trials + np.euler_gamma) * scores, np.flatnonzero(verdicts)
        for count in (1, SHUFFLES):  # one shuffle settles a pair that is far from the limit
            if len(doubtful):
                bar = needed[doubtful] * self._chance(own, others[doubtful], count)
                got = reach[doubtful]
                verdicts[doubtful] = got >= bar
                doubtful = doubtful[(bar < 2 * got) & (got < 2 * bar)]
        return np.asarray(verdicts)

    def _chance(self, own: str, others: Indices, count: int) -> Floats:
        """Return the mean local score of each of the others against shuffles of `own`."""
        copies, targets = _shuffles(own, count), [self.sequences[other] for other in others]
        if count > len(targets):  # the second list fills the lanes of a vector
            table = self.local.score_matrix(targets, copies, threads=self.threads).T
        else:
            table = self.local.score_matrix(copies, targets, threads=self.threads)
        return np.asarray(table.mean(axis=0))

    def _every_pair(self) -> Iterator[tuple[Indices, Floats]]:
        for start, stop in self._blocks():
            scores = self.screen.score_matrix(
                self.sequences[start:stop], self.sequences[:stop], threads=self.threads
            )
            for index in range(start, stop):
                yield np.arange(index), scores[index - start, :index]

    def _canopies(self) -> Iterator[tuple[Indices, Floats]]:
        bits = sketches.sketch(self.sequences, self.nucleic)

        def score(index: int) -> tuple[Indices, Floats]:
            size = min(max(round(CANOPY_SHARE * index), LEAST_CANOPY), LARGEST_CANOPY)
            canopy = sketches.nearest(bits, index, size)
            targets = [self.sequences[other] for other in canopy.tolist()]
            return canopy, self.screen.score_matrix([self.sequences[index]], targets, threads=1)[0]

        for start, stop in self._blocks():
            yield from thread_map(score, range(start, stop), self.threads)

    def _blocks(self) -> Iterator[tuple[int, int]]:
        return pairwise([*range(0, len(self.sequences), _BLOCK), len(self.sequences)])


def _shuffles(sequence: str, count: int) -> list[str]:
    letters = np.frombuffer(sequence.encode(), np.uint8)
    noise = np.random.default_rng(0).random((count, len(letters)))
    orders = np.argsort(np.arange(len(letters)) // WINDOW + noise, axis=1)
    return [row.tobytes().decode() for row in letters[orders]]
