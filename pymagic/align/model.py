"""The `Aligner`: a model that scores, finds and learns pairwise alignments."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from Bio.Align import Alignment, PairwiseAligner, substitution_matrices
from numpy.typing import NDArray

from pymagic.align import biopython, metrics
from pymagic.align.alphabet import Alphabet, Sequence, as_biopython, text_of
from pymagic.align.embeddings import Embedder
from pymagic.align.encoders import VectorEncoder, encoder_for
from pymagic.align.esm import ESM
from pymagic.align.kinds import Layout
from pymagic.align.limits import MAX_SCORES, check_cells
from pymagic.align.locality import local_offset
from pymagic.align.predictor import Predictor, as_alignment
from pymagic.align.references import Pair, as_references, draw_pairs
from pymagic.align.shuffled import shuffled, z_among
from pymagic.core.errors import InputError, check_count, check_list
from pymagic.core.model import rough_length
from pymagic.core.seeds import generator
from pymagic.core.space import Floats, Space
from pymagic.dp import _alignment
from pymagic.dp.alignment import check_samples
from pymagic.dp.alignment_batches import score_all
from pymagic.dp.alignment_scoring import grid_unit, rounded
from pymagic.model import Model
from pymagic.remote import Scheduler
lazy from pymagic.align.space import AlignmentSpace, NetworkSpace
lazy from pymagic.align.temperature import score_distribution
lazy from pymagic.selection.significance import ScoreDistribution, Significance

LOCAL_THRESHOLD = 0.1


class Aligner(Model):
    """A pairwise aligner whose scores can be learned from reference alignments.

    Parameters
    ----------
    kind
        "simple" (match, mismatch, gap), "affine" (match, mismatch, open, extend), "substitution"
        (a symmetric matrix and a gap), "substitution-affine" (a matrix, open, extend),
        "asymmetric" (ordered pairs, and gaps by direction), "context" (scores that depend on each
        letter's neighbours) or "embedding" (scores from a vector per letter).
    alphabet
        "protein", "dna", "rna", or a string of letters.
    mode
        "global" or "local".
    end_gaps
        Score gaps at the ends as "internal" ones, with "learned" weights of their own, or "free".
        The default is "learned" for global "context" and "embedding", and otherwise "internal".
    embedder
        For "embedding": a `pymagic.ESM`, a mapping from upper-case sequences to arrays with a
        row per letter, or a function from a list of sequences to such arrays.

    Examples
    --------
    >>> aligner = Aligner("simple", alphabet="dna")
    >>> aligner.weights = {"match": 2, "mismatch": -1, "gap": -2}
    >>> aligner.align("GATTACA", "GATACA").score
    10.0
    """

    task = "align"
    _arity = 2

    def __init__(
        self,
        kind: str = "substitution-affine",
        *,
        alphabet: str = "protein",
        mode: str = "global",
        end_gaps: str | None = None,
        embedder: Embedder | None = None,
    ) -> None:
        super().__init__(kind)
        self._layout = Layout(kind, Alphabet(alphabet), end_gaps, mode)
        self._encoder = encoder_for(self._layout)
        self.embedder = embedder

    @property
    def alphabet(self) -> str:
        """The name of the alphabet, or its letters."""
        return self._layout.alphabet.name

    @property
    def mode(self) -> str:
        """Whether alignments are "global" or "local"; see `with_mode`."""
        return self._layout.mode

    @property
    def end_gaps(self) -> str:
        """How gaps at the ends score: "internal", "learned" or "free"."""
        return self._layout.end_gaps

    @property
    def embedder(self) -> Embedder | None:
        """The source of an "embedding" model's vectors. A model file records only an `ESM`."""
        return self._encoder.embedder if isinstance(self._encoder, VectorEncoder) else None

    @embedder.setter
    def embedder(self, embedder: Embedder | None) -> None:
        if not isinstance(self._encoder, VectorEncoder):
            if embedder is None:
                return
            raise InputError(f"only the embedding kind takes an embedder, and this is {self.kind}")
        if not (embedder is None or callable(embedder) or isinstance(embedder, Mapping)):
            raise InputError(
                f"an embedder is a pymagic.ESM, a function or a mapping: {embedder!r:.60}"
            )
        before: Any = self.embedder
        trained = isinstance(before, ESM) and self._theta is not None
        if trained and isinstance(embedder, ESM) and embedder.layers != before.layers:
            raise InputError(f"the model takes layers={before.layers}, not {embedder.layers}")
        self._encoder = replace(self._encoder, embedder=embedder)
        self.__dict__.pop("_predictor", None)

    def with_mode(self, mode: str) -> Self:
        """Return a model that aligns in "global" or "local" mode, without end-gap weights.

        Its scores are the same, unless the model has learned end gaps: see `local_offset`.
        """
        if mode == self.mode:
            return self
        twin, weights = self.__copy__(), self._fitted()
        twin._layout = layout = Layout(self.kind, self._layout.alphabet, "internal", mode)
        shared = weights[[self._layout.names.index(name) for name in layout.names]]

        def with_offset(offset: float) -> Any:
            unit = grid_unit(shared, 20)  # whole multiples keep best paths on integers
            direct = shared + round(offset / unit) * unit * layout.letters_used()
            twin._adopt(np.concatenate([direct, weights[len(self._layout.names) :]]))
            return twin

        if self.end_gaps != "learned":
            with_offset(0.0)
        elif "local_offset" in self.training and "edited" not in self.training:
            with_offset(self.training["local_offset"])  # chosen on held-out families
        else:
            with_offset(local_offset(self._layout, weights, with_offset))
        return twin

    # ---- Predicting ----

    def align(
        self,
        a: Sequence,
        b: Sequence,
        *,
        decoder: str | None = None,
        threshold: float | None = None,
    ) -> Alignment:
        """Align two sequences; `a` is the result's target, and `b` its query.

        Parameters
        ----------
        decoder
            "posterior" gives the alignment with the most expected correct pairs, and "best" the
            one with the highest score. Either way, `.score` is that alignment's score. The former
            also sets `.confidence`, the share of its pairs that are expected to be right.
        threshold
            For the posterior decoder: pairs with no more than this probability stay unaligned.
            It is 0 by default, and 0.1 in local mode.
        """
        decoder, threshold = self._decoding(decoder, threshold)
        predictor = self._predictor
        pair = predictor.pair(a, b, decoder)
        path = _alignment.one_path(predictor.scoring, *pair, decoder, threshold)
        if not (type(a) is type(b) is str):
            a, b = as_biopython(a), as_biopython(b)
        return as_alignment(a, b, path, decoder)

    def align_many(
        self,
        pairs: Iterable[tuple[Sequence, Sequence]],
        *,
        decoder: str | None = None,
        threshold: float | None = None,
        threads: int | None = None,
        scheduler: Scheduler = None,
    ) -> list[Alignment]:
        """Align each pair as `align` does, and return a list in order.

        It runs on all cores by default, or on the workers of a Dask `scheduler`.
        """
        self._fitted()
        decoding = self._decoding(decoder, threshold)
        pairs = check_list("align_many", "pairs", pairs)
        for number, pair in enumerate(pairs, 1):
            if not isinstance(pair, (tuple, list, np.ndarray)) or len(pair) != 2:
                raise InputError(f"pair {number} is not two sequences: {pair!r:.60}")
            if not (isinstance(pair[0], str) and isinstance(pair[1], str)):
                pairs[number - 1] = as_biopython(pair[0]), as_biopython(pair[1])
        return self._batch(Aligner._align_run, pairs, _cells, threads, scheduler, decoding)

    def score_matrix(
        self,
        queries: Iterable[Sequence],
        targets: Iterable[Sequence],
        *,
        threads: int | None = None,
        scheduler: Scheduler = None,
    ) -> Floats:
        """Return the best-path score of each query, by row, against each target, by column."""
        predictor, encode = self._predictor, self._layout.alphabet.encode_all
        queries = check_list("score_matrix", "queries", queries)
        targets = check_list("score_matrix", "targets", targets)
        down, across = encode(queries, "query {}".format), encode(targets, "target {}".format)
        if len(down) * len(across) > MAX_SCORES:
            raise InputError(f"a score matrix is limited to {MAX_SCORES:,} entries")
        if not down or not across:
            return np.empty((len(down), len(across)))
        check_cells(max(map(len, down)), max(map(len, across)), "best")
        if scheduler is not None:  # the workers share the longer list
            wide = len(targets) > len(queries)
            many, few = (targets, queries) if wide else (queries, targets)
            runs = self._batch(Aligner._score_run, many, len, threads, scheduler, few, wide)
            return np.concatenate(runs, axis=int(wide))
        sides = predictor.sequences(down, queries), predictor.sequences(across, targets)
        return score_all(predictor.scoring, *sides, threads)

    def posterior(self, a: Sequence, b: Sequence) -> Floats:
        """Return the probability, at [i, j], that a[i] is aligned to b[j]."""
        predictor = self._predictor
        return _alignment.probabilities(predictor.scoring, *predictor.pair(a, b, "matrix"), None)

    def confidence(self, alignment: Alignment) -> Floats:
        """Return the model's probability of each column of a pairwise alignment.

        For two letters, it is the probability that they are aligned to each other; for a letter
        against a gap, that it is aligned to no letter.
        """
        (a, b, residues), path = self._predictor.given(alignment, "posterior")
        i, j = path.indices()
        partners = np.zeros(len(a), np.int32)
        partners[i[i >= 0]] = j[i >= 0] + 1
        by_letter = _alignment.probabilities(self._predictor.scoring, a, b, residues, partners)
        return np.asarray(by_letter[np.where(i < 0, len(a) + j, i)])

    def score(self, alignment: Alignment) -> float:
        """Return the model's score of any pairwise alignment."""
        pair, path = self._predictor.given(alignment, "best")
        return _alignment.path_score(self._predictor.scoring, *pair, *path)

    def sample(
        self,
        a: Sequence,
        b: Sequence,
        count: int = 1,
        *,
        seed: int | np.random.Generator | None = None,
    ) -> list[Alignment]:
        """Draw `count` alignments, each with probability proportional to exp(score)."""
        scoring, a, b = self._predictor.scoring, as_biopython(a), as_biopython(b)
        first, second, residues = self._predictor.pair(a, b, "posterior")
        check_samples(check_count("count", count), len(first), len(second))
        seeds = generator(seed).integers(2**64, size=1, dtype=np.uint64)
        problems = _alignment.Problems([first], [second], None, residues)
        paths = _alignment.Paths(scoring, problems, "sample", 0, seeds, count).results()
        return [as_alignment(a, b, path, "sample") for path in paths]

    def significance(
        self,
        *inputs: Any,
        score: float | None = None,
        samples: int = 1000,
        shuffles: int = 200,
        seed: int = 0,
    ) -> Significance:
        """Return where an alignment of two sequences stands; see `Model.significance`.

        `z` is high for the best alignment of any two sequences. What tells homologues from chance
        is `shuffled_z`, against the best scores of `shuffles` shuffles of the second sequence. It
        is None if `shuffles` is 0, or if the embedder is a mapping, which lacks the shuffles.
        """
        a, b = self._one_input("significance", inputs)
        first, second, _ = self._predictor.pair(a, b, "matrix")
        most = max(check_count("samples", samples), check_count("shuffles", shuffles, least=0))
        check_samples(most, len(first), len(second), "samples or shuffles")
        result = super().significance(*inputs, score=score, samples=samples, seed=seed)
        if not shuffles or isinstance(self.embedder, Mapping):
            return result
        others = shuffled(text_of(b, ""), check_count("shuffles", shuffles, 2), seed)
        return result._replace(shuffled_z=z_among(result.score, self.score_matrix([a], others)))

    def evaluate(
        self,
        examples: Iterable[Any],
        *,
        decoder: str | None = None,
        threshold: float | None = None,
        threads: int | None = None,
    ) -> dict[str, Any]:
        """Measure Q: the percentage of trusted residue pairs recovered, averaged over pairs.

        `decoder` and `threshold` are those of `align`.

        Returns
        -------
        dict
            "pairs", "q" and its 95% "interval"; for proteins also "blosum62", the Q of that matrix,
            and "gain_interval", for the difference; and all of those "by_identity".
        """
        decoder, alphabet = self._decoder(decoder), self._layout.alphabet
        pairs = draw_pairs(as_references(examples), alphabet)
        if not pairs:
            raise InputError("there are no references to evaluate on")
        baseline = None
        if set(alphabet.codes) == set(Alphabet("protein").codes):
            matrix = Aligner.from_biopython(biopython.blosum62())
            baseline = matrix._predictor.recovered(pairs, ("best", 0.0), threads)
        q = self._predictor.recovered(pairs, self._decoding(decoder, threshold), threads)
        return {"decoder": decoder, **metrics.summarise(pairs, q, baseline)}

    def check(self, sequence: Sequence, label: str = "sequence") -> None:
        """Raise the `InputError` that aligning this sequence would, naming it by `label`."""
        self._layout.alphabet.encode(sequence, label)

    # ---- Biopython ----

    @classmethod
    def from_biopython(cls, aligner: PairwiseAligner) -> Self:
        """Return an aligner with the scores of a `PairwiseAligner`, decoding by best path."""
        layout, theta = biopython.weights_of(aligner)
        model = cls(
            layout.kind, alphabet=layout.alphabet.name, mode=layout.mode, end_gaps=layout.end_gaps
        )
        model._adopt(theta)
        return model

    def to_biopython(self) -> PairwiseAligner:
        """Return a `PairwiseAligner` with the same scores."""
        theta = self._fitted()
        if self.decoder == "posterior" or self._encoder:
            cause = "were trained for posterior decoding, and align badly by best path"
            raise InputError(
                f"these weights {'score more than a matrix can' if self._encoder else cause}; load "
                'protein-matrix, or train a matrix kind with --decoder best (decoder="best")'
            )
        return biopython.aligner_of(self._layout, theta)

    @property
    def substitution_matrix(self) -> substitution_matrices.Array:
        """A copy of the scores of all pairs of letters, aliases and wildcards included.

        It is for reading; `to_biopython` gives scores that are fit for another aligner.
        """
        return biopython.matrix_of(self._layout, self._fitted())

    # ---- What `Model` asks for ----

    def describe(self) -> dict[str, Any]:
        settings = {key: value for key, value in self._state()[0].items() if key != "layers"}
        return super().describe() | settings

    def _unsaved_attributes(self) -> dict[str, Any]:
        return {"embedder": self.embedder}

    def _measures(
        self,
        examples: list[Any],
        *,
        decoder: str | None = None,
        threshold: float | None = None,
        threads: int | None = None,
    ) -> dict[str, tuple[Floats, Floats]]:
        pairs = draw_pairs(as_references(examples), self._layout.alphabet)
        q = self._predictor.recovered(pairs, self._decoding(decoder, threshold), threads)
        return {"q": metrics.by_reference(pairs, q, len(examples))}

    def _names(self) -> list[str]:
        return [*self._layout.names, *(self._encoder.network.names() if self._encoder else ())]

    def _weight_count(self) -> int:
        return len(self._layout.names) + (self._encoder.network.size if self._encoder else 0)

    def _finish_fit(self, theta: Floats, space: Space) -> None:
        self._adopt(theta.astype(np.float32).astype(float) if self._encoder else rounded(theta))

    def _training_space(self, examples: Iterable[Any], threads: int) -> AlignmentSpace:
        layout = self._layout
        pairs = draw_pairs(as_references(examples), layout.alphabet)
        if not self._encoder or not pairs:
            return AlignmentSpace(layout, pairs, layout.prior(), threads)
        self._encoder, inputs, start = self._encoder.for_training(pairs)
        network = self._encoder.network  # one with frozen layers is always fine-tuned
        prior = self._fitted() if network.frozen else np.concatenate([layout.prior(), start])
        return NetworkSpace(layout, pairs, prior, threads, network, inputs)

    def _input_space(self, *inputs: Any) -> AlignmentSpace:
        """With a network, the space is that of the other weights, with the embeddings fixed."""
        uniform = np.zeros(len(self._layout.names))
        predictor = self._predictor if self._encoder else Predictor(self._layout, uniform, None)
        a, b, residues = predictor.pair(inputs[0], inputs[1], "matrix")
        pair = Pair(a, b, np.zeros(len(a), np.int32))
        return AlignmentSpace(self._layout, [pair], uniform, 1, exact=True, residues=residues)

    def _all_scores(self, inputs: Any, samples: int, rng: np.random.Generator) -> ScoreDistribution:
        if not self._encoder:
            return super()._all_scores(inputs, samples, rng)
        a, b, residues = self._predictor.pair(inputs[0], inputs[1], "matrix")
        check_samples(samples, len(a), len(b))
        theta = self._fitted()[: len(self._layout.names)]
        return score_distribution(
            self._layout, theta, self._rank, (a, b, residues or []), samples, rng
        )

    def _state(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        settings = {name: getattr(self, name) for name in ("kind", "alphabet", "mode", "end_gaps")}
        network, arrays = self._encoder.state() if self._encoder else ({}, {})
        settings |= network
        if isinstance(self.embedder, ESM):
            settings["esm"] = self.embedder.settings()
        return settings, arrays

    @classmethod
    def _restore(cls, settings: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> Self:
        settings = dict(settings)
        layers, esm = settings.pop("layers", None), settings.pop("esm", None)
        frozen = settings.pop("frozen", 0)
        model = cls(**settings, embedder=esm and ESM(esm["model"], layers=esm["layers"]))
        if model._encoder and layers is not None:
            model._encoder = model._encoder.restored(layers, frozen, arrays)
        return model

    # ---- Behind the predictions ----

    @property
    def _rank(self) -> int:
        return self._encoder.network.rank if self._encoder else 0

    @cached_property
    def _predictor(self) -> Predictor:
        return Predictor(self._layout, self._fitted(), self._encoder)

    def _decoding(self, decoder: str | None, threshold: float | None) -> tuple[str, float]:
        decoder = self._decoder(decoder)
        if threshold is None:
            return decoder, LOCAL_THRESHOLD if self._layout.mode == "local" else 0.0
        if decoder != "posterior":
            raise InputError("a threshold is for the posterior decoder")
        if not (hasattr(threshold, "__float__") and 0 <= threshold <= 1):
            raise InputError(f"threshold must be a probability, from 0 to 1, not {threshold!r}")
        return decoder, threshold

    def _align_run(
        self, threads: int | None, pairs: list[Any], first: int, decoding: tuple[str, float]
    ) -> list[Alignment]:
        return self._predictor.align_all(pairs, first, decoding, threads)

    def _score_run(
        self, threads: int, run: list[Sequence], first: int, others: list[Sequence], wide: bool
    ) -> list[Floats]:
        return [self.score_matrix(*((others, run) if wide else (run, others)), threads=threads)]


def _cells(pair: Any) -> int:
    return rough_length(pair[0]) * rough_length(pair[1])
