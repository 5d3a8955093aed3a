"""The `Labeler`: learn to give each position of a sequence a label."""

import copy
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pymagic import learn
from pymagic.core.errors import InputError, check_choice, check_count, check_list
from pymagic.core.model import MAX_DENSE_WEIGHTS, Moments, rough_length
from pymagic.core.seeds import generator
from pymagic.core.space import Floats, Space
from pymagic.dp import _chain
from pymagic.dp._chain import Inputs
from pymagic.label import evaluation, hmm, references
from pymagic.label.batches import map_records
from pymagic.label.examples import BadSequence, as_letters, is_pair, naming, split_all
from pymagic.label.kinds import Design
from pymagic.label.layout import Layout
from pymagic.label.predictor import Labeling, Predictor
from pymagic.label.states import Rules, States
from pymagic.model import Model
from pymagic.remote import Scheduler
lazy from pymagic.label.space import LabelingSpace
lazy from pymagic.selection.significance import ScoreDistribution

MAX_SAMPLED_LABELS = 1_000_000_000


class Labeler(Model):
    """A model that labels each residue or token, as a linear chain.

    Parameters
    ----------
    kind
        "window" for residues, "text" for words, "given" for your own features, or "hmm".
    labels
        The labels, in order. By default they are those of the training set, sorted.
    forbid
        Pairs (a, b) such that b may not follow a. "<start>" and "<end>" stand for the two ends.
    min_length
        The fewest positions in a run of a label, by label.
    bio
        Whether to allow only valid entities. By default, if the labels are such as B-X and I-X.
    **options
        Of the kind. "hmm": `alphabet`. "window": `alphabet`, `radius`, `context`, `phases`.
        "text": `templates`, `min_count`, `common`. "given": `min_count`, `common`.

    Examples
    --------
    >>> examples = [("MKKLLLIVAKK", "iiiMMMMMMoo"), ("MKRKLIVLLEK", "ii??MMMMMoo")]
    >>> labeler = Labeler("hmm").fit(examples, "generative")
    >>> "".join(labeler.label("MKLLVIAK"))
    'iiMMMMMo'
    """

    task = "label"

    def __init__(
        self,
        kind: str = "window",
        *,
        labels: Iterable[str] | None = None,
        forbid: Iterable[Sequence[str]] = (),
        min_length: Mapping[str, int] | None = None,
        bio: bool | None = None,
        **options: Any,
    ) -> None:
        super().__init__(kind)
        self._design = Design(kind, labels, Rules.checked(forbid, min_length, bio), options)
        self._normalises = "output"
        self._prior_names: Sequence[str] = ()
        self._layout: Layout | None = None
        if self._design.labels and options.get("alphabet") is not None:
            self._layout = self._design.lay_out([])[0]

    @classmethod
    def from_hmm(
        cls,
        start: ArrayLike,
        transitions: ArrayLike,
        emissions: ArrayLike,
        *,
        labels: Iterable[str] | None = None,
        alphabet: Iterable[str] | None = None,
    ) -> Self:
        """Build the `hmm` model that has these probabilities.

        Parameters
        ----------
        start, transitions, emissions
            Shaped (labels,), (labels, labels) and (labels, symbols); each row sums to 1.
        labels, alphabet
            By default "0", "1", and so on. Such an alphabet also reads arrays of whole numbers.
        """
        theta, count, symbols = hmm.weights_of(start, transitions, emissions)
        model = cls(
            "hmm",
            labels=map(str, range(count)) if labels is None else labels,
            alphabet=range(symbols) if alphabet is None else alphabet,
            bio=False,
        )
        if (count, len(theta)) != (len(model.labels), len(model._names())):
            raise InputError("the labels or the alphabet differ in number from the tables")
        model._normalises = "groups"
        model._adopt(theta)
        return model

    def to_hmm(self) -> tuple[Floats, Floats, Floats]:
        """Return the start, transition and emission probabilities, as `from_hmm` takes them."""
        return hmm.tables_of(self._fitted(), self._laid_out())

    @property
    def labels(self) -> tuple[str, ...]:
        """The labels, in the order of the columns of `posterior`."""
        return self._laid_out().states.labels

    @property
    def columns(self) -> int | None:
        """How many columns of a file each token takes, or None if only the first is read."""
        return self._laid_out().kind.columns

    @property
    def takes_words(self) -> bool:
        """Whether a string is split at blanks, and not read as residues."""
        return (self._design.blank if self._layout is None else self._layout.kind).takes_words

    def constrained(
        self, *, forbid: Iterable[Sequence[str]] = (), min_length: Mapping[str, int] | None = None
    ) -> Self:
        """Return a copy with the same weights that obeys these rules as well."""
        theta, layout = self._fitted(), self._laid_out()
        more, twin = Rules.checked(forbid, min_length, None), copy.copy(self)
        twin._design, own = copy.copy(self._design), self._design.rules
        longer = {x: max(n, own.min_length.get(x, 1)) for x, n in more.min_length.items()}
        twin._design.rules = own._replace(
            forbid=own.forbid + more.forbid, min_length=own.min_length | longer
        )
        rules = twin._design.rules._replace(bio=layout.states.rules.bio)
        twin._layout = Layout(layout.kind, States(self.labels, rules, layout.states.phases))
        twin._adopt(theta)
        return twin

    # ---- Predicting ----

    def label(self, sequence: Any, *, decoder: str | None = None) -> Labeling:
        """Return a label for each position of a sequence.

        Parameters
        ----------
        sequence
            Residues as str, Seq or SeqRecord, or with numbers as (residues, array); a list of
            tokens; or a list of each position's features, as the kind takes them.
        decoder
            "best" for the top-scoring labelling, or "posterior" for the allowed one with the most
            positions right on average. By default, the one that the model was trained for.

        Returns
        -------
        Labeling
            A list of labels, with `.score`, `.confidence` and `.segments`.
        """
        predictor = self._predictor
        kind = predictor.layout.kind
        try:
            inputs = kind.encode(kind.plain_all((sequence,)))
            return predictor.decode(inputs, self._decoder(decoder)).labelings()[0]
        except BadSequence as fault:
            raise InputError(fault.describe([sequence])) from None

    def label_many(
        self,
        sequences: Iterable[Any],
        *,
        decoder: str | None = None,
        threads: int | None = None,
        scheduler: Scheduler = None,
    ) -> list[Labeling]:
        """Label each sequence as `label` does, and return a list in order.

        It runs on all cores by default, or on the workers of a Dask `scheduler`.
        """
        self._fitted()
        decoder, records = self._decoder(decoder), check_list("label_many", "sequences", sequences)
        return self._batch(Labeler._label_run, records, rough_length, threads, scheduler, decoder)

    def posterior(self, sequence: Any) -> Floats:
        """Return the probability of each of `labels`, in columns, at each position."""
        return self._posterior_run(1, [sequence], 0)[0]

    def posterior_many(
        self, sequences: Iterable[Any], *, threads: int | None = None, scheduler: Scheduler = None
    ) -> list[Floats]:
        """Return `posterior` of each of many sequences, run as in `label_many`."""
        self._fitted()
        records = check_list("posterior_many", "sequences", sequences)
        return self._batch(Labeler._posterior_run, records, rough_length, threads, scheduler)

    def sample(
        self, sequence: Any, count: int = 1, *, seed: int | np.random.Generator | None = None
    ) -> list[Labeling]:
        """Draw `count` labellings exactly from the model."""
        predictor, count, rng = self._predictor, check_count("count", count), generator(seed)

        def draw(inputs: Inputs) -> list[Labeling]:
            if count * max(inputs.positions, 100) > MAX_SAMPLED_LABELS:
                raise InputError(f"one call draws at most {MAX_SAMPLED_LABELS:,} labels")
            return predictor.sample(inputs, count, rng).labelings()

        return self._alone(draw, sequence)

    def log_likelihood(self, sequence: Any) -> float:
        """Return log p(sequence) under a hidden Markov model, summed over all labellings."""
        self.to_hmm()  # refuses any other model
        predictor = self._predictor

        def totals(inputs: Inputs) -> Floats:
            return _chain.run("sums", predictor.chain, inputs, predictor.scores(inputs))

        return float(self._alone(totals, sequence)[0])

    def evaluate(
        self, examples: Iterable[Any], *, decoder: str | None = None, threads: int | None = None
    ) -> dict[str, Any]:
        """Measure the predictions against references, in percent.

        Returns
        -------
        dict
            `accuracy` over the known positions, and `by_label`. If the labels mark entities, also
            their `precision`, `recall` and `f1` as seqeval counts them, and `by_entity`.
        """
        predictor, records = self._predictor, check_list("evaluate", "examples", examples)
        return evaluation.evaluate(predictor, records, self._decoder(decoder), threads)

    def moments(self, *inputs: Any, weighted: bool = False) -> Moments:
        """Return the mean and covariance of the feature counts over all labellings of a sequence.

        They are uniform over the allowed labellings, which needs only `labels` and no fit, or
        under the model if `weighted`. A model of more than 10,000 weights gives only the features
        that the sequence can have.
        """
        model, (sequence,) = self, self._one_input("moments", inputs)
        if self._layout is None and self._design.labels:
            model = copy.copy(self)
            model._layout = self._design.lay_out([(sequence, None)], self._normalises)[0]
        if len(model._names()) <= MAX_DENSE_WEIGHTS:
            return Model.moments(model, *inputs, weighted=weighted)
        space, one = model._input_space(*inputs), np.ones(1)
        weights = np.flatnonzero(space.occurring())
        if len(weights) > MAX_DENSE_WEIGHTS:
            raise InputError(
                f"a covariance matrix is limited to {MAX_DENSE_WEIGHTS:,} weights, "
                f"and this sequence involves {len(weights):,}"
            )
        theta, names = self._fitted() if weighted else space.prior, list(model._names())
        log_partition, mean = space.expect(theta)
        return Moments(
            [names[k] for k in weights],
            float(log_partition[0]),
            (mean.T @ one)[weights],
            space.covariance_among(theta, one, weights),
        )

    # ---- What `Model` asks for ----

    def fit(self, examples: Iterable[Any], method: str | None = None, **options: Any) -> Self:
        """Learn the weights from pairs (sequence, labels), and return the model.

        The labels are a string or a list, where "?" or None is unknown. The methods and their
        options are those of `Model.fit`. The labels and attributes that a `prior`
        names are kept, even if the examples lack them.
        """
        trained = copy.copy(self)
        trained._normalises = learn.choose(method, options.get("decoder"), {}).normalises
        named = [x for x in map(options.get, ("prior", "expectations")) if isinstance(x, Mapping)]
        trained._prior_names = [name for names in named for name in names if isinstance(name, str)]
        Model.fit(trained, examples, method, **options)
        trained.decoder, trained._prior_names = options.get("decoder") or trained.decoder, ()
        self.__dict__ = trained.__dict__
        return self

    def describe(self) -> dict[str, Any]:
        """Return what `pymagic info` prints of the model."""
        rules = self._laid_out().states.rules
        facts = {
            "labels": list(self.labels),
            "valid entities only": rules.bio,
            "forbid": [" -> ".join(pair) for pair in rules.forbid],
            "min_length": rules.min_length,
            "columns": self.columns,
        }
        return super().describe() | {name: fact for name, fact in facts.items() if fact}

    def _names(self) -> Sequence[str]:
        return self._laid_out()

    def _training_space(self, examples: Iterable[Any], threads: int) -> Space:
        space = None
        if records := list(examples):
            self._layout, space = self._design.lay_out(
                records, self._normalises, self._prior_names, threads
            )
        if space is None or not space.inputs.positions:
            raise InputError("there are no examples to train on")
        if self._normalises != "groups" and not space.labelled:
            raise InputError("no position has a known label; only the method em learns without")
        return space

    def _input_space(self, *inputs: Any) -> LabelingSpace:
        def space_of(encoded: Inputs) -> list[LabelingSpace]:
            unknown = np.full(encoded.positions, -1, np.int32)
            space = LabelingSpace(self._laid_out(), encoded, unknown, 1, self._normalises == "step")
            space.check_feasible()
            return [space]

        return self._alone(space_of, inputs[0])[0]

    def _biological(self, examples: list[Any]) -> list[Any] | None:
        inputs = [x[0] if is_pair(x) else x for x in examples]
        texts = [as_letters(x[0] if isinstance(x, tuple) and x else x) or "" for x in inputs]
        residues = all(text.isascii() and text.rstrip("*").isalpha() for text in texts)
        return texts if residues and self.kind in ("window", "hmm") else None

    def _unlabelled(self, examples: list[Any]) -> list[bool]:
        with naming(examples):
            _, wanted, starts = split_all(self._design.blank.plain_all, examples)
            codes = references.encode_labels(wanted, starts, references.labels_in(wanted))
        return list(np.diff(np.r_[0, np.cumsum(codes >= 0)][starts]) == 0)

    def _all_scores(self, inputs: Any, samples: int, rng: np.random.Generator) -> ScoreDistribution:
        if self._normalises == "step":
            raise InputError("a Z-score is not for a model that is normalised step by step")
        return super()._all_scores(inputs, samples, rng)

    def _finish_fit(self, theta: Floats, space: Space) -> None:
        self._adopt(theta)
        if self._predictor.marks_entities:  # an entity is right only as a whole
            self.decoder = "best"

    def _state(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        settings = {
            "kind": self.kind,
            "arguments": self._design.arguments(),
            "normalises": self._normalises,
        }
        if self._layout is None:
            return settings, {}
        states, (features, arrays) = self._layout.states, self._layout.kind.state()
        chain = {"labels": states.labels, "bio": states.rules.bio, "phases": states.phases}
        return settings | chain | {"features": features}, arrays

    @classmethod
    def _restore(cls, settings: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> Self:
        model = cls(settings["kind"], **settings["arguments"])
        model._normalises = check_choice("normalisation", settings["normalises"], learn.NORMALISES)
        if "features" in settings:
            model._layout = model._design.restore(settings, arrays)
        return model

    # ---- Behind the predictions ----

    @cached_property
    def _predictor(self) -> Predictor:
        theta = self._fitted()
        return Predictor(self._laid_out(), theta, self._normalises == "step")

    def _laid_out(self) -> Layout:
        if self._layout is None:
            raise InputError("this model has no labels yet: fit it, or give it `labels`")
        return self._layout

    def _alone[Result](
        self, work: Callable[[Inputs], Iterable[Result]], sequence: Any
    ) -> list[Result]:
        return map_records(work, self._laid_out().kind, [sequence], 1)

    def _label_run(
        self, threads: int | None, records: list[Any], first: int, decoder: str
    ) -> list[Labeling]:
        predictor = self._predictor

        def labelings(inputs: Inputs) -> list[Labeling]:
            return predictor.decode(inputs, decoder).labelings()

        return map_records(labelings, predictor.layout.kind, records, threads, first)

    def _posterior_run(self, threads: int | None, records: list[Any], first: int) -> list[Floats]:
        predictor = self._predictor

        def tables(inputs: Inputs) -> list[Floats]:
            table, cuts = predictor.posterior(inputs), inputs.starts.tolist()
            return [table[cuts[k] : cuts[k + 1]] for k in range(len(inputs))]

        return map_records(tables, predictor.layout.kind, records, threads, first)
