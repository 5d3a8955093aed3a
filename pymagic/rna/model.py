"""The model that folds RNA."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
lazy from scipy.sparse import csr_array

from pymagic.core.errors import InputError, check_count, check_list
from pymagic.core.model import rough_length
from pymagic.core.seeds import Seed, generator
from pymagic.core.space import Floats, Space
from pymagic.dp import parsing
from pymagic.dp.parsing import UNPAIRED
from pymagic.model import Model
from pymagic.remote import Scheduler
from pymagic.rna import kinds, metrics
from pymagic.rna.network import Network
from pymagic.rna.predictor import GAMMAS, Predictor
from pymagic.rna.query import Query
from pymagic.rna.references import MAX_TRAINING_LENGTH, prepare
from pymagic.rna.space import Example, FoldingSpace
from pymagic.rna.structure import Structure, as_references, unpack
from pymagic.selection.significance import ScoreDistribution

DECODERS = ("posterior", "best", "centroid")


class Folder(Model):
    """Predicts the secondary structure of RNA, and learns to from examples.

    Parameters
    ----------
    kind
        "loops", a nearest-neighbour model; a grammar by name: "g6", "g6-stacked", "g3", "g4" or
        "g5"; or a grammar of your own, as text or as the path of a file.
    min_hairpin
        The fewest unpaired bases that a pair may enclose.
    context
        Whether a small neural network also scores each pair from its sequence context. It needs
        thousands of examples, and makes the score non-linear in the weights.

    Attributes
    ----------
    gamma : float
        The default trade-off of posterior decoding, which `fit` chooses.

    Examples
    --------
    >>> import pymagic as pm
    >>> pm.load("rna").fold("GGGGCGAAAGCCCC").dot_bracket
    '(((((....)))))'
    """

    task = "fold"
    _decoders = DECODERS

    def __init__(
        self, kind: str | os.PathLike[str] = "loops", *, min_hairpin: int = 3, context: bool = False
    ) -> None:
        if check_count("min_hairpin", min_hairpin, least=0) > 100:
            raise InputError(f"min_hairpin may be at most 100, not {min_hairpin}")
        self._start(kinds.find(kind, int(min_hairpin), Network() if context else None))

    def _start(self, kind: kinds.Kind) -> None:
        super().__init__(kind.name)
        self._kind = kind
        self.gamma = GAMMAS[0]

    # ---- Predicting ----

    def fold(
        self,
        sequence: Any,
        *,
        decoder: str | None = None,
        gamma: float | None = None,
        max_span: int | None = None,
        constraint: str | None = None,
        reactivities: ArrayLike | None = None,
        probe: str = "shape",
    ) -> Structure:
        """Predict the structure of one sequence.

        Parameters
        ----------
        sequence : str, Seq, SeqRecord or Record
            T counts as U, in either case. An ambiguity code or a modified base stays unpaired.
        decoder
            "posterior", "centroid" or "best"; by default the one the model was trained for.
        gamma
            For posterior decoding, how many false pairs one true pair is worth. A larger value
            gives more pairs, and 1 gives the centroid.
        max_span
            The most bases from one side of a pair to the other, both included. With it, time and
            memory grow linearly with the length.
        constraint
            A symbol for each base: ``.`` free, ``x`` unpaired, ``|`` paired, ``<`` paired with a
            later base, ``>`` with an earlier one, and ``( )`` paired with each other.
        reactivities
            A normalised reactivity for each base, with NaN or -999 where it is missing.
        probe
            "shape", or "dms", which reads only the reactivities of A and C.
        """
        gamma = self._decoding_gamma(decoder, gamma)
        query = Query(self._kind, sequence, None, max_span, constraint, reactivities, probe)
        return self._predictor.fold(query, gamma)

    def fold_many(
        self,
        sequences: Iterable[Any],
        *,
        decoder: str | None = None,
        gamma: float | None = None,
        max_span: int | None = None,
        constraints: Iterable[str | None] | None = None,
        reactivities: Iterable[ArrayLike | None] | None = None,
        probe: str = "shape",
        threads: int | None = None,
        scheduler: Scheduler = None,
    ) -> list[Structure]:
        """Predict the structure of each sequence, in order.

        It runs on all cores by default, or on the workers of a Dask `scheduler`.
        `constraints` and `reactivities` have an entry for each sequence, which may be None. The
        rest is as in `fold`. A process checks all its sequences before it folds any.
        """
        gamma = self._decoding_gamma(decoder, gamma)
        records = check_list("fold_many", "sequences", sequences)
        known = [
            [None] * len(records) if each is None else check_list("fold_many", name, each)
            for name, each in (("constraints", constraints), ("reactivities", reactivities))
        ]
        if any(len(each) != len(records) for each in known):
            raise InputError("constraints and reactivities need an entry for each sequence")

        def cost(job: Any) -> int:
            length = rough_length(job[0])
            return length * min(length, max_span or length) ** 2

        if max_span is not None:
            check_count("max_span", max_span)
        jobs = list(zip(records, *known, strict=True))
        options = {"max_span": max_span, "probe": probe}
        return self._batch(Folder._fold_run, jobs, cost, threads, scheduler, gamma, options)

    def posterior(self, sequence: Any, **options: Any) -> Floats | csr_array[np.float64]:
        """Return the symmetric matrix of the probability that base i pairs with base j.

        `options` are `max_span`, `constraint`, `reactivities` and `probe`, as in `fold`. With
        `max_span` the matrix is a SciPy sparse array.
        """
        query = Query(self._kind, sequence, **options)
        n, (i, j, p) = len(query.sequence), self._predictor.posterior(query)
        if options.get("max_span") is not None:
            return csr_array((np.r_[p, p], (np.r_[i, j], np.r_[j, i])), (n, n))
        matrix = np.zeros((n, n))
        matrix[i, j] = matrix[j, i] = p
        return matrix

    def unpaired(self, sequence: Any, **options: Any) -> Floats:
        """Return the probability that each base is unpaired; `options` are as in `posterior`."""
        query = Query(self._kind, sequence, **options)
        n, (i, j, p) = len(query.sequence), self._predictor.posterior(query)
        return np.maximum(1.0 - np.bincount(i, p, n) - np.bincount(j, p, n), 0)

    def sample(
        self, sequence: Any, count: int = 1, *, seed: Seed = None, **options: Any
    ) -> list[Structure]:
        """Draw structures exactly from the model's distribution.

        `seed` is a whole number or a NumPy generator; `options` are as in `posterior`.
        """
        query = Query(self._kind, sequence, **options)
        return self._predictor.sample(query, check_count("count", count), generator(seed))

    def score(self, sequence: Any, structure: Any) -> float:
        """Return the score of a structure, given as dot-bracket, as pairs or as a `Structure`.

        It is -inf if the model cannot express that structure.
        """
        given = structure.dot_bracket if isinstance(structure, Structure) else structure
        (known,) = as_references([(sequence, given)])
        span = max((j - i + 1 for i, j in known.pairs), default=1)
        partners = np.full(len(known.sequence), -1, np.int32)
        for i, j in known.pairs:
            partners[i], partners[j] = j, i
        if not set(known.dot_bracket) <= set("(.)"):
            return -np.inf
        problem = self._predictor.with_network(Query(self._kind, known, None, span).problem)
        return self._predictor.score(problem, partners)

    def evaluate(
        self,
        examples: Iterable[Any],
        *,
        decoder: str | None = None,
        threads: int | None = None,
        **options: Any,
    ) -> dict[str, Any]:
        """Return the mean sensitivity, precision and F1 of the predicted pairs, in percent.

        Every pair of a reference counts, pseudoknots too. `options` are `gamma` and `max_span`.
        """
        measures = self._measures(examples, decoder=decoder, threads=threads, **options)
        means = {name: float(values.mean()) for name, (values, _) in measures.items()}
        return {"sequences": len(measures["f1"][0]), **means}

    def check(
        self, sequence: Any, *, max_span: int | None = None, constraint: str | None = None
    ) -> None:
        """Raise the `InputError` with which `fold` would refuse this input before it starts."""
        Query(self._kind, sequence, None, max_span, constraint)

    # ---- What `Model` asks for ----

    def describe(self) -> dict[str, Any]:
        more = {"context": self._kind.network is not None, "gamma": self.gamma}
        return {**super().describe(), "min_hairpin": self._kind.min_hairpin, **more}

    def _measures(self, examples: Any, **options: Any) -> dict[str, tuple[Floats, Floats]]:
        if not (references := as_references(examples)):
            raise InputError("there are no references to evaluate against")
        folded = zip(self.fold_many(references, **options), references, strict=True)
        table = 100 * np.array([metrics.compare(a.pairs, b.pairs) for a, b in folded])
        return {name: (table[:, k], np.ones(len(table))) for k, name in enumerate(metrics.MEASURES)}

    def _names(self) -> Sequence[str]:
        return self._kind.names

    def _training_space(self, examples: Iterable[Any], threads: int) -> Space:
        self.gamma = GAMMAS[0]  # until `_finish_fit` chooses
        usable, self._unused = prepare(self._kind, as_references(examples), threads)
        return FoldingSpace(self._kind, usable, threads)

    def _input_space(self, *inputs: Any) -> FoldingSpace:
        if len(unpack(inputs[0])[1]) > MAX_TRAINING_LENGTH:
            raise InputError(f"moments and significance take at most {MAX_TRAINING_LENGTH:,} bases")
        query = Query(self._kind, inputs[0])
        query.required(parsing.trace(self._kind.uniform, query.problem))
        unknown = np.full(len(query.sequence), UNPAIRED, np.int32)
        return FoldingSpace(self._kind, [Example(query.problem, unknown)], 1, exact=True)

    def _moment_space(self, inputs: tuple[Any, ...], weighted: bool) -> Space:
        """The space of the grammar's weights. If `weighted`, a network's scores stay, fixed."""
        (example,) = self._input_space(*inputs).examples
        if weighted:
            example = replace(example, problem=self._predictor.with_network(example.problem))
        return FoldingSpace(replace(self._kind, network=None), [example], 1, exact=True)

    def _all_scores(self, inputs: Any, samples: int, rng: np.random.Generator) -> ScoreDistribution:
        if not (self._kind.exhaustive or self._kind.network):  # a structure may have many scores
            return super()._all_scores(inputs, samples, rng)
        (example,) = self._input_space(*inputs).examples
        return self._predictor.score_distribution(example.problem, samples, rng)

    def _finish_fit(self, theta: Floats, space: Space) -> None:
        assert isinstance(space, FoldingSpace)
        self._adopt(theta)
        self.training["unused"] = self._unused
        self.gamma = self._predictor.best_gamma(space.examples, space.threads)

    def _state(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        kind = self._kind
        settings = {
            "kind": kind.name,
            "grammar": kind.text,
            "min_hairpin": kind.min_hairpin,
            "network": kind.network and kind.network.settings(),
            "gamma": self.gamma,
        }
        return settings, {"names": np.frombuffer("\n".join(kind.names).encode(), np.uint8)}

    @classmethod
    def _restore(cls, settings: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> Self:
        min_hairpin = check_count("min_hairpin", settings["min_hairpin"], 0)
        program = kinds.compiled(settings["grammar"], min_hairpin)
        network = settings["network"] and Network(**settings["network"])
        folder = cls.__new__(cls)
        folder._start(kinds.Kind(settings["kind"], settings["grammar"], program, network))
        if arrays["names"].tobytes().decode() != "\n".join(folder._names()):
            raise InputError("the names of its weights do not fit its kind")
        folder.gamma = float(settings["gamma"])
        return folder

    # ---- Behind the predictions ----

    @cached_property
    def _predictor(self) -> Predictor:
        return Predictor(self._kind, self._fitted())

    def _decoding_gamma(self, decoder: str | None, gamma: float | None) -> float | None:
        """Return the gamma to decode with, or None for the best structure."""
        self._fitted()
        decoder = self._decoder("posterior" if decoder is None and gamma is not None else decoder)
        if decoder != "posterior":
            if gamma is not None:
                raise InputError(f"gamma is for the posterior decoder, not for {decoder}")
            return 1.0 if decoder == "centroid" else None
        gamma = self.gamma if gamma is None else gamma
        if not (isinstance(gamma, (float, Real)) and 0 < gamma < np.inf):
            raise InputError(f"gamma must be a number above zero, not {gamma!r}")
        return float(gamma)

    def _fold_run(
        self, threads: int | None, jobs: list[Any], first: int, gamma: float | None, options: Any
    ) -> list[Structure]:
        queries = [
            Query(self._kind, record, index, constraint=constraint, reactivities=values, **options)
            for index, (record, constraint, values) in enumerate(jobs, first)
        ]
        return self._predictor.fold_all(queries, gamma, threads)
