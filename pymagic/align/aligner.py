"""The `Aligner`: a model that scores, finds and learns pairwise alignments."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from Bio.Align import Alignment, PairwiseAligner, substitution_matrices
from numpy.typing import NDArray

from pymagic.align import _kernels, batches, biopython, metrics
from pymagic.align.alphabet import Alphabet, Sequence
from pymagic.align.kinds import Layout
from pymagic.align.limits import check_cells
from pymagic.align.references import Pair, as_references, draw_pairs
from pymagic.align.scoring import prepare, rounded
from pymagic.align.space import AlignmentSpace
from pymagic.errors import InputError, check_choice, check_count
from pymagic.model import Model
from pymagic.parallel import thread_count
from pymagic.space import Floats, Space

MAX_SAMPLED_LETTERS = 2_000_000_000


class Aligner(Model):
    """A pairwise aligner whose scores can be learned from reference alignments.

    Parameters
    ----------
    kind
        "simple" (match, mismatch, gap), "affine" (match, mismatch, open, extend), "substitution"
        (a symmetric matrix and a gap), "substitution-affine" (a matrix, open, extend), or
        "asymmetric" (ordered pairs, and gaps by direction).
    alphabet
        "protein", "dna", "rna", or a string of letters.
    mode
        "global".
    end_gaps
        Score gaps at the ends as "internal" ones, with "learned" weights of their own, or "free".

    Examples
    --------
    >>> aligner = Aligner("simple", alphabet="dna")
    >>> aligner.weights = {"match": 2, "mismatch": -1, "gap": -2}
    >>> aligner.align("GATTACA", "GATACA").score
    10.0
    """

    task = "align"

    def __init__(
        self,
        kind: str = "substitution-affine",
        *,
        alphabet: str = "protein",
        mode: str = "global",
        end_gaps: str = "internal",
    ) -> None:
        super().__init__(kind)
        self.mode = check_choice("mode", mode, ("global",))
        self._layout = Layout(kind, Alphabet(alphabet), end_gaps)
        self._prepared: _kernels.Scoring | None = None

    @property
    def alphabet(self) -> str:
        return self._layout.alphabet.name

    @property
    def end_gaps(self) -> str:
        return self._layout.end_gaps

    # ---- Predicting ----

    def align(self, a: Sequence, b: Sequence, *, decoder: str | None = None) -> Alignment:
        """Align two sequences; `a` is the result's target, and `b` its query.

        The "posterior" decoder gives the alignment with the most expected correct pairs, and
        "best" the one with the highest score. Either way, `.score` is that alignment's score.
        """
        decoder = self._decoder(decoder)
        return _kernels.align(self._scoring(), *self._encode(a, b, decoder), decoder, a, b)

    def align_many(
        self,
        pairs: Iterable[tuple[Sequence, Sequence]],
        *,
        decoder: str | None = None,
        threads: int | None = None,
    ) -> list[Alignment]:
        """Align each pair as `align` does, on all cores by default, and return a list in order."""
        firsts, seconds = [], []
        for pair in pairs:
            if not isinstance(pair, tuple | list | np.ndarray) or len(pair) != 2:
                raise InputError(f"pair {len(firsts) + 1} is not two sequences: {pair!r:.60}")
            firsts.append(pair[0])
            seconds.append(pair[1])
        encode = self._layout.alphabet.encode_all
        encoded = (
            encode(firsts, "pair {}, first sequence".format),
            encode(seconds, "pair {}, second sequence".format),
        )
        originals = firsts, seconds
        return batches.align_pairs(
            self._scoring(), encoded, originals, self._decoder(decoder), threads
        )

    def score_matrix(
        self,
        queries: Iterable[Sequence],
        targets: Iterable[Sequence],
        *,
        threads: int | None = None,
    ) -> Floats:
        """Return the best-path scores: [i, j] is that of ``align(queries[i], targets[j])``."""
        if isinstance(queries, Sequence) or isinstance(targets, Sequence):
            raise InputError("score_matrix takes two lists of sequences, not a single sequence")
        encode = self._layout.alphabet.encode_all
        encoded = encode(queries, "query {}".format), encode(targets, "target {}".format)
        return batches.score_all(self._scoring(), *encoded, threads)

    def posterior(self, a: Sequence, b: Sequence) -> Floats:
        """Return the probability, at [i, j], that a[i] is aligned to b[j]."""
        return _kernels.probabilities(self._scoring(), *self._encode(a, b, "matrix"), None)

    def confidence(self, alignment: Alignment) -> Floats:
        """Return the model's probability of each column of a pairwise alignment.

        For two letters, it is the probability that they are aligned to each other; for a letter
        against a gap, that it is aligned to no letter.
        """
        if not isinstance(alignment, Alignment) or len(alignment.sequences) != 2:
            raise InputError("confidence takes a Bio.Align.Alignment of two sequences")
        if (np.diff(alignment.coordinates) < 0).any():
            raise InputError("confidence takes an alignment on the forward strand")
        a, b = self._encode(alignment.sequences[0], alignment.sequences[1], "posterior")
        i, j = alignment.indices
        marks = np.zeros(len(a), np.int32)
        marks[i[i >= 0]] = j[i >= 0] + 1
        by_letter = _kernels.probabilities(self._scoring(), a, b, marks)
        return np.take(by_letter, np.where(i < 0, len(a) + j, i))

    def sample(
        self,
        a: Sequence,
        b: Sequence,
        count: int = 1,
        *,
        seed: int | np.random.Generator | None = None,
    ) -> list[Alignment]:
        """Draw `count` alignments, each with probability proportional to exp(score)."""
        first, second = self._encode(a, b, "posterior")
        if check_count("count", count) * (len(first) + len(second) + 200) > MAX_SAMPLED_LETTERS:
            raise InputError(f"{count:,} alignments of this length are too many for one call")
        seeds = np.random.default_rng(seed).integers(2**64, size=1, dtype=np.uint64)
        problems = _kernels.Problems([first], [second])
        return _kernels.Paths(self._scoring(), problems, "sample", seeds, count).alignments(
            [a], [b]
        )

    def evaluate(
        self, examples: Iterable[Any], *, decoder: str | None = None, threads: int | None = None
    ) -> dict[str, Any]:
        """Measure Q: the percentage of trusted residue pairs recovered, averaged over pairs.

        Returns
        -------
        dict
            "pairs", "q" and its 95% "interval"; for proteins also "blosum62", the Q of that matrix,
            and "gain_interval", for the difference; and all of those "by_identity".
        """
        decoder, references = self._decoder(decoder), as_references(examples)
        if not references:
            raise InputError("there are no references to evaluate on")

        def measure(model: Aligner, decoder: str, pairs: list[Pair]) -> Floats:
            space = AlignmentSpace(model._layout, pairs, model._fitted(), thread_count(threads))
            return np.asarray(
                100 - 100 * space.outputs(model._scoring(), decoder).loss / space.trusted
            )

        pairs, baseline = draw_pairs(references, self._layout.alphabet), None
        if set(self._layout.alphabet.codes) == set(Alphabet("protein").codes):
            peer = Aligner.from_biopython(biopython.blosum62())
            baseline = measure(peer, "best", draw_pairs(references, peer._layout.alphabet))
        return {
            "decoder": decoder,
            **metrics.summarise(pairs, measure(self, decoder, pairs), baseline),
        }

    def check(self, sequence: Sequence, label: str = "sequence") -> None:
        """Raise the `InputError` that aligning this sequence would, naming it by `label`."""
        self._layout.alphabet.encode(sequence, label)

    # ---- Biopython ----

    @classmethod
    def from_biopython(cls, aligner: PairwiseAligner) -> Self:
        """Return an aligner with the scores of a `PairwiseAligner`, decoding by best path."""
        layout, theta = biopython.weights_of(aligner)
        model = cls(layout.kind, alphabet=layout.alphabet.name, end_gaps=layout.end_gaps)
        model._adopt(theta)
        return model

    def to_biopython(self) -> PairwiseAligner:
        """Return a `PairwiseAligner` with the same scores."""
        theta = self._fitted()
        if self.decoder == "posterior":
            raise InputError(
                "these weights were trained for posterior decoding, and align badly by the best "
                'path that Biopython finds; train with fit(..., decoder="best")'
            )
        return biopython.aligner_of(self._layout, theta)

    @property
    def substitution_matrix(self) -> substitution_matrices.Array:
        """A copy of the scores of all pairs of letters, aliases and wildcards included."""
        return biopython.matrix_of(self._layout, self._fitted())

    # ---- The task's side of `Model` ----

    def describe(self) -> dict[str, Any]:
        return {"task": self.task, **self._state()[0], **super().describe()}

    def _names(self) -> list[str]:
        return self._layout.names

    def _adopt(self, theta: Floats) -> None:
        super()._adopt(theta)
        self._prepared = None

    def _finish_fit(self, theta: Floats, space: Space) -> None:
        self._adopt(rounded(theta))

    def _training_space(self, examples: Iterable[Any], threads: int) -> AlignmentSpace:
        pairs = draw_pairs(as_references(examples), self._layout.alphabet)
        return AlignmentSpace(self._layout, pairs, self._layout.prior(), threads)

    def _input_space(self, *inputs: Any) -> AlignmentSpace:
        if len(inputs) != 2:
            raise InputError(f"an alignment's moments take two sequences, not {len(inputs)}")
        a, b = self._encode(inputs[0], inputs[1], "matrix")
        pair = Pair(a, b, np.zeros(len(a), np.int32))
        return AlignmentSpace(self._layout, [pair], np.zeros(len(self._names())), 1, exact=True)

    def _state(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        names = ("kind", "alphabet", "mode", "end_gaps")
        return {name: getattr(self, name) for name in names}, {}

    @classmethod
    def _restore(cls, settings: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> Self:
        return cls(**settings)

    def _scoring(self) -> _kernels.Scoring:
        if self._prepared is None:
            self._prepared = prepare(self._layout, self._fitted())
        return self._prepared

    def _encode(self, a: Sequence, b: Sequence, work: str) -> tuple[bytes, bytes]:
        encode = self._layout.alphabet.encode
        first, second = encode(a, "first sequence"), encode(b, "second sequence")
        check_cells(len(first), len(second), work)
        return first, second
