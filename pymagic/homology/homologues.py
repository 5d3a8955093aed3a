"""Which pairs of sequences are homologues.

`Search.candidates` scores many pairs quickly, and `Search.are_homologues` decides on the few that
pass. Clustering knows nothing else of scores or statistics.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from Bio.Align import PairwiseAligner, substitution_matrices
from Bio.Seq import reverse_complement
from numpy.typing import NDArray

from pymagic.align.model import Aligner
from pymagic.align.shuffled import shuffled
from pymagic.core.parallel import thread_count, thread_map
from pymagic.core.space import Floats, Indices
from pymagic.homology import sketches

SIGNIFICANT, POSSIBLE = 1e-3, 0.1
"""The E-values that show homology alone, and together with enough identity."""
NEAR_COPY = 0.6
"""This share of a sequence's score against itself needs no test of significance."""
SHUFFLES, WINDOW = 32, 20
"""The null is this many copies of a sequence, shuffled within windows of this length."""

_HIS_TAG = re.compile(r"^.{0,30}?H{6,14}.{0,16}|.{0,16}H{6,14}.{0,10}$")


class _Scheme(NamedTuple):
    """Scores, and Karlin and Altschul's λ and K for them: E = K m n exp(−λ score)."""

    matrix: str
    gaps: tuple[int, int]
    lambda_: float
    k: float
    identity: float
    domain: int
    """The fewest pairs in a local alignment that counts; primers and motifs are shorter."""


_PROTEIN = _Scheme("BLOSUM62", (-12, -1), 0.267, 0.041, 30, 30)
_NUCLEIC = _Scheme("BLASTN", (-7, -2), 0.625, 0.41, 80, 60)


def without_his_tags(protein: str) -> str:
    """Cut off His tags with their linkers, which unrelated proteins from one vector share."""
    rest = _HIS_TAG.sub("", protein) if "HHHHHH" in protein else protein
    return rest if len(rest) >= _PROTEIN.domain else protein


def _aligner(matrix: substitution_matrices.Array, gaps: tuple[int, int]) -> Aligner:
    costs = {"open_gap_score": gaps[0], "extend_gap_score": gaps[1], "end_gap_score": 0}
    return Aligner.from_biopython(PairwiseAligner(substitution_matrix=matrix, **costs))


class Search:
    """Compares distinct upper-case sequences, given from the longest to the shortest.

    A pair is a row of three numbers: the query, an earlier target, and the query's strand.
    """

    def __init__(
        self,
        sequences: Sequence[str],
        nucleic: bool,
        identity: float | None,
        exhaustive: bool,
        threads: int | None,
    ) -> None:
        self.sequences, self.identity, self.threads = sequences, identity, thread_count(threads)
        self.strands = [sequences, *([[*map(reverse_complement, sequences)]] if nucleic else [])]
        self.lengths = np.array([len(sequence) for sequence in sequences], float)
        self.sketches = None if exhaustive else sketches.sketch(self.strands, nucleic)
        self.scheme = _NUCLEIC if nucleic else _PROTEIN
        matrix = substitution_matrices.load(self.scheme.matrix)
        self.semiglobal = _aligner(matrix, self.scheme.gaps)
        self.local = self.semiglobal.with_mode("local")
        matches = substitution_matrices.Array(matrix.alphabet, 2, np.eye(len(matrix)))
        self.common_subsequence = _aligner(matches, (0, 0))
        diagonal = {letter: matrix[letter, letter] for letter in matrix.alphabet}
        own = [sum(x.count(y) * score for y, score in diagonal.items()) for x in sequences]
        self.near_copy_scores = NEAR_COPY * np.maximum(own, 0)

    def candidates(self, queries: Indices, targets: Indices) -> Indices:
        """Return the pairs whose scores allow homology, the best first."""
        if (bits := self.sketches) is None:
            found = [self._screen(queries, targets, self.threads)]
        else:
            found = thread_map(
                lambda k: self._screen(np.array([k]), sketches.nearest(bits, k, targets), 1),
                queries.tolist(),
                self.threads,
            )
        pairs, scores = map(np.concatenate, zip(*found, strict=True))
        return np.asarray(pairs[np.argsort(-scores, kind="stable")])

    def are_homologues(self, pairs: Indices) -> NDArray[np.bool_]:
        """Apply the rule of docs/splits.md to some candidates."""
        queries, targets, _ = pairs.T
        scores, identical, _ = self.align(self.semiglobal, pairs)
        alike = 100 * identical / self.lengths[queries] >= (self.identity or self.scheme.identity)
        if self.identity:
            return np.asarray(alike)
        linked = alike & (scores >= self.near_copy_scores[queries])
        rest = np.flatnonzero(~linked)
        local, _, aligned = self.align(self.local, pairs[rest])
        scores[rest] = np.maximum(scores[rest], local * (aligned >= self.scheme.domain))
        needed = self._needed(queries, targets, np.where(alike, POSSIBLE, SIGNIFICANT))
        rest = rest[self.scheme.lambda_ * scores[rest] >= needed[rest]]
        for query in np.unique(pairs[rest, ::2], axis=0):
            own = rest[(pairs[rest, ::2] == query).all(axis=1)]
            linked[own] = self._beat_shuffles(pairs[own], scores[own], needed[own])
        return np.asarray(linked)

    def align(self, aligner: Aligner, pairs: Indices) -> Floats:
        """Return three rows: the scores, the identical columns, and the columns without a gap."""
        texts = [(self.strands[strand][i], self.sequences[j]) for i, j, strand in pairs.tolist()]
        found = [(x.score, x.counts()) for x in aligner.align_many(texts, threads=self.threads)]
        return np.array([(score, x.identities, x.aligned) for score, x in found]).reshape(-1, 3).T

    def _screen(self, queries: Indices, targets: Indices, threads: int) -> tuple[Indices, Floats]:
        def score(aligner: Aligner, rows: Indices, columns: Indices) -> Floats:
            down = [strand[k] for strand in self.strands for k in rows.tolist()]
            across = [self.sequences[k] for k in columns.tolist()]
            table = aligner.score_matrix(down, across, threads=threads)
            return table.reshape(len(self.strands), len(rows), len(columns))

        # No semi-global score is above the local one, so the default rule screens by that.
        scores = score(self.semiglobal if self.identity else self.local, queries, targets)
        own = queries[:, None]
        passed = self.scheme.lambda_ * scores >= self._needed(own, targets, POSSIBLE)
        too_short_to_be_significant = self.lengths[own] < 100
        passed |= too_short_to_be_significant & (scores >= self.near_copy_scores[own])
        passed &= targets < own
        if self.identity:  # it is at most the longest common subsequence, which needs no traceback
            rows, columns = (np.flatnonzero(passed.any(axis=(0, axis))) for axis in (2, 1))
            most = score(self.common_subsequence, queries[rows], targets[columns])
            enough = 100 * most / self.lengths[own[rows]] >= self.identity
            passed[:, rows[:, None], columns] &= enough
        strands, rows, columns = np.nonzero(passed)
        return np.column_stack([queries[rows], targets[columns], strands]), scores[passed]

    def _needed(self, queries: Indices, targets: Indices, evalue: float | Floats) -> Floats:
        """Return the λ × score at which each pair has this E-value in the whole input."""
        trials = self.scheme.k * len(self.sequences) * len(self.strands) / evalue
        return np.asarray(np.log(trials * self.lengths[queries]) + np.log(self.lengths[targets]))

    def _beat_shuffles(self, pairs: Indices, scores: Floats, needed: Floats) -> NDArray[np.bool_]:
        """Test the pairs of one query again, each with a λ that allows for its composition.

        Membrane helices and low-complexity regions score high without homology, and do so after
        shuffling too. The mean best score of shuffles is (ln(K m n) + γ) / λ, which gives λ.
        """
        (query, _, strand), targets = pairs[0], pairs[:, 1]
        log_kmn = np.log(self.scheme.k * self.lengths[query] * self.lengths[targets])
        observed = (log_kmn + np.euler_gamma) * scores
        passed, unsure = np.zeros(len(pairs), bool), np.arange(len(pairs))
        for count in (1, SHUFFLES):  # one shuffle settles a pair that is far from the threshold
            copies = shuffled(self.strands[strand][query], count, 0, WINDOW)
            others = [self.sequences[k] for k in targets[unsure]]
            if count > len(others):  # `score_matrix` is fastest with the longer list second
                null = self.local.score_matrix(others, copies, threads=self.threads).T
            else:
                null = self.local.score_matrix(copies, others, threads=self.threads)
            score, threshold = observed[unsure], needed[unsure] * null.mean(axis=0)
            passed[unsure] = score >= threshold
            if not len(unsure := unsure[(threshold < 2 * score) & (score < 2 * threshold)]):
                break
        return passed
