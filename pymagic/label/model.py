"""The `Labeler`: learn to give each position of a sequence a label."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pymagic import learn
from pymagic.core.errors import InputError, check_choice, check_count, check_list
from pymagic.core.model import MAX_DENSE_WEIGHTS, Moments, check_dense, rough_length
from pymagic.core.seeds import Seed, generator
from pymagic.core.space import Floats, Space
from pymagic.dp import _chain
from pymagic.dp._chain import Inputs
from pymagic.label import hmm, metrics, network, references
from pymagic.label.examples import UNKNOWN, BadSequence, locating_errors
from pymagic.label.kinds import Settings
from pymagic.label.layout import Layout
from pymagic.label.predictor import Labeling, Predictor
from pymagic.label.states import Rules, States
from pymagic.model import Model
from pymagic.remote import Scheduler
from pymagic.selection.significance import ScoreDistribution
lazy from pymagic.label.network_space import NetworkSpace
lazy from pymagic.label.space import LabelingSpace


class Labeler(Model):
    """A model that labels each residue or token, as a linear chain.

    Parameters
    ----------
    kind
        "window" for residues, "text" for words, "given" for your own features, "hmm", or
        "network" for a convolutional network over residues.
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
        "network": `alphabet`, `channels`, `depth`.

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
        self._settings = Settings(kind, labels, Rules.checked(forbid, min_length, bio), options)
        self._normalises = "output"
        self._prior_names: Sequence[str] | None = None
        self._frozen: int | None = None
        self._layout: Layout | None = None
        if self._settings.labels and options.get("alphabet") is not None:
            self._layout = self._settings.build([])[0]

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

    @classmethod
    def _from_network(
        cls, layers: Any, weights: ArrayLike, labels: Sequence[str], alphabet: str, frozen: int
    ) -> Self:
        """Wrap a trained network, whose first outputs are the emissions of `labels`.

        The transitions start at 0. By default `fit` keeps the first `frozen` layers as they are.
        """
        model, kind = cls("network"), network.NetworkKind()
        kind.restore({"alphabet": alphabet, "layers": layers, "frozen": frozen}, {})
        model._layout = Layout(kind, States(list(labels), Rules.checked((), None, False)))
        theta = np.concatenate([np.zeros(len(model._layout)), np.asarray(weights, float)])
        if len(theta) != model._weight_count():
            raise InputError("the number of weights does not fit the layers")
        model._adopt(theta)
        model.decoder = "posterior"
        return model

    def to_hmm(self) -> tuple[Floats, Floats, Floats]:
        """Return the start, transition and emission probabilities, as `from_hmm` takes them."""
        return hmm.tables_of(self._fitted(), self._require_layout())

    @property
    def labels(self) -> tuple[str, ...]:
        """The labels, in the order of the columns of `posterior`."""
        return self._require_layout().states.labels

    @property
    def columns(self) -> int | None:
        """How many columns of a file each token takes, or None if only the first is read."""
        return self._require_layout().kind.columns

    @property
    def takes_words(self) -> bool:
        """Whether a string is split at blanks, and not read as residues."""
        return (self._settings.unfitted if self._layout is None else self._layout.kind).takes_words

    def constrained(
        self, *, forbid: Iterable[Sequence[str]] = (), min_length: Mapping[str, int] | None = None
    ) -> Self:
        """Return a copy with the same weights that obeys these rules as well."""
        theta, layout = self._fitted(), self._require_layout()
        more, twin = Rules.checked(forbid, min_length, None), copy.copy(self)
        twin._settings, own = copy.copy(self._settings), self._settings.rules
        longer = {x: max(n, own.min_length.get(x, 1)) for x, n in more.min_length.items()}
        twin._settings.rules = own._replace(
            forbid=own.forbid + more.forbid, min_length=own.min_length | longer
        )
        rules = twin._settings.rules._replace(bio=layout.states.rules.bio)
        twin._layout = Layout(layout.kind, States(self.labels, rules, layout.states.phases))
        twin._adopt(theta)
        return twin

    # ---- Predicting ----

    def label(self, sequence: Any, *, decoder: str | None = None) -> Labeling:
        """Return a label for each position of a sequence.

        Parameters
        ----------
        sequence
            Residues as str, Seq, SeqRecord or Record, or with numbers as (residues, array); a list
            of tokens; or a list of each position's features, as the kind takes them.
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
            inputs = kind.encode(kind.parse_all((sequence,)))
            return predictor.decode(inputs, self._decoder(decoder)).labelings()[0]
        except BadSequence as error:
            raise InputError(error.describe([sequence])) from None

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

    def sample(self, sequence: Any, count: int = 1, *, seed: Seed = None) -> list[Labeling]:
        """Draw `count` labellings exactly from the model."""
        predictor, count, rng = self._predictor, check_count("count", count), generator(seed)
        return predictor.map(lambda x: predictor.sample(x, count, rng).labelings(), [sequence])

    def log_likelihood(self, sequence: Any) -> float:
        """Return log p(sequence) under a hidden Markov model, summed over all labellings."""
        self.to_hmm()  # refuses any other model
        predictor = self._predictor
        total = partial(_chain.run, "sums", predictor.chain, weights=(predictor.params, None, None))
        return float(predictor.map(total, [sequence])[0])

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
        compared = metrics.predict(predictor, records, self._decoder(decoder), threads)
        return metrics.measure(*compared)

    def _measures(
        self, examples: list[Any], *, decoder: str | None = None, threads: int | None = None
    ) -> dict[str, tuple[Floats, Floats]]:
        compared = metrics.predict(self._predictor, examples, self._decoder(decoder), threads)
        return metrics.measure_each(*compared)

    def moments(self, *inputs: Any, weighted: bool = False) -> Moments:
        """Return the mean and covariance of the feature counts over all labellings of a sequence.

        They are uniform over the allowed labellings, which needs only `labels` and no fit, or
        under the model if `weighted`. A model of more than 10,000 weights gives only the features
        that the sequence can have, and a network gives only the transitions.
        """
        model, (sequence,) = self, self._one_input("moments", inputs)
        if self._layout is None and self._settings.labels:
            model = copy.copy(self)
            model._layout = self._settings.build([(sequence, None)], self._normalises)[0]
        space, one = model._input_space(sequence, weighted=weighted), np.ones(1)
        weights = np.arange(space.dimension)
        if len(weights) > MAX_DENSE_WEIGHTS:
            weights = np.flatnonzero(space.occurring())
        check_dense(len(weights))
        theta, names = self._fitted() if weighted else space.prior, list(space.layout)
        log_partition, mean = space.expect(theta)
        return Moments(
            [names[k] for k in weights.tolist()],
            float(log_partition[0]),
            (mean.T @ one)[weights],
            space.covariance_among(theta, one, weights),
        )

    # ---- What `Model` asks for ----

    def fit(
        self,
        examples: Iterable[Any],
        method: str | None = None,
        *,
        frozen: int | None = None,
        **options: Any,
    ) -> Self:
        """Learn the weights from pairs (sequence, labels), and return the model.

        The labels are a string or a list, where "?" or None is unknown. The methods and their
        options are those of `Model.fit`. The labels and attributes that a `prior` names are kept,
        even if the examples lack them.

        `frozen` fine-tunes a trained `network`: training starts from its weights, and leaves that
        many of its first layers as they are. A pretrained model does so by default.
        """
        trained = copy.copy(self)
        trained._normalises = learn.choose(method, options.get("decoder"), {}).normalises
        named = [x for x in map(options.get, ("prior", "expectations")) if isinstance(x, Mapping)]
        if named:
            trained._prior_names = [x for names in named for x in names if isinstance(x, str)]
        fitted = None if self._theta is None else self._layout
        trained._frozen = network.frozen_layers(frozen, fitted)
        Model.fit(trained, examples, method, **options)
        trained.decoder = options.get("decoder") or trained.decoder
        trained._prior_names, trained._frozen = None, None
        self.__dict__ = trained.__dict__
        return self

    def describe(self) -> dict[str, Any]:
        """Return what `pymagic info` prints of the model."""
        rules = self._require_layout().states.rules
        facts = {
            "labels": list(self.labels),
            "valid entities only": rules.bio,
            "forbid": [" -> ".join(pair) for pair in rules.forbid],
            "min_length": rules.min_length,
            "columns": self.columns,
        }
        return super().describe() | {name: fact for name, fact in facts.items() if fact}

    def _names(self) -> Sequence[str]:
        layout = self._require_layout()
        return layout if layout.kind.network is None else [*layout, *network.weight_names(layout)]

    def _weight_count(self) -> int:
        layout = self._require_layout()
        return len(layout) + (layout.kind.network.size if layout.kind.network else 0)

    def _training_space(self, examples: Iterable[Any], threads: int) -> Space:
        if not (records := list(examples)):
            raise InputError("there are no examples to train on")
        settings, before = self._settings, None
        if self._frozen is not None:
            before = self._require_layout(), self._fitted()
            settings = settings.for_fine_tuning(before[0], records)
        layout, inputs, codes = settings.build(records, self._normalises, self._prior_names or ())
        self._layout, states = layout, layout.states
        if not inputs.positions:
            raise InputError("there are no examples to train on")
        if self._normalises != "groups" and codes.max() < 0:
            raise InputError("no position has a known label; only the method em learns without")
        if self._normalises != "output" and states.rules.min_length:  # then only decoding obeys it
            rules = states.rules._replace(min_length={})
            layout = Layout(layout.kind, States(states.labels, rules))
        space = LabelingSpace(layout, inputs, codes, threads)
        with locating_errors(records):
            space.check_feasible()
        if layout.kind.network is None:
            return space
        if self._prior_names is not None:
            network.check_prior(layout, self._prior_names)
        prior = network.initial_weights(layout, before)
        pretrained = before is not None and network.is_pretrained_for(before[0], states.labels)
        return NetworkSpace(layout, inputs, codes, prior, self._frozen, threads, pretrained)

    def _input_space(self, *inputs: Any, weighted: bool = False) -> LabelingSpace:
        """If `weighted`, the emissions include those of a network, or an MEMM's normalisers."""
        layout = self._require_layout()
        with locating_errors(inputs):
            encoded = layout.kind.encode(layout.kind.parse_all(inputs))
            table = self._predictor.scores(encoded)[1] if weighted else None
            unknown = np.full(encoded.positions, -1, np.int32)
            space = LabelingSpace(layout, encoded, unknown, 1, table)
            space.check_feasible()
        return space

    def _unlabelled(self, examples: list[Any]) -> list[bool]:
        """Return, for each example, whether all its labels are unknown."""
        with locating_errors(examples):
            _, given, starts = references.split_all(self._settings.unfitted, examples)
            references.encode_labels(given, starts, references.labels_in(given))  # checks them
        return [set(labels or ()) <= {None, UNKNOWN} for labels in given]

    def _all_scores(self, inputs: Any, samples: int, rng: np.random.Generator) -> ScoreDistribution:
        if self._normalises == "step":
            raise InputError("a Z-score is not for a model that is normalised step by step")
        if self.kind == "network":
            raise InputError("a Z-score needs a labeller whose score is linear in its weights")
        return super()._all_scores(inputs, samples, rng)

    def _finish_fit(self, theta: Floats, space: Space) -> None:
        self._adopt(theta if space.linear else theta.astype(np.float32).astype(float))
        if self._predictor.marks_entities:  # an entity is right only as a whole
            self.decoder = "best"

    def _state(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        settings = {
            "kind": self.kind,
            "arguments": self._settings.arguments(),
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
            model._layout = model._settings.restore(settings, arrays)
        return model

    # ---- Behind the predictions ----

    @cached_property
    def _predictor(self) -> Predictor:
        theta = self._fitted()
        return Predictor(self._require_layout(), theta, self._normalises == "step")

    def _require_layout(self) -> Layout:
        if self._layout is None:
            raise InputError("this model has no labels yet: fit it, or give it `labels`")
        return self._layout

    def _label_run(
        self, threads: int | None, records: list[Any], first: int, decoder: str
    ) -> list[Labeling]:
        predictor = self._predictor
        return predictor.map(
            lambda x: predictor.decode(x, decoder).labelings(), records, threads, first
        )

    def _posterior_run(self, threads: int | None, records: list[Any], first: int) -> list[Floats]:
        predictor = self._predictor

        def tables(inputs: Inputs) -> list[Floats]:
            table, cuts = predictor.posterior(inputs), inputs.starts.tolist()
            return [table[cuts[k] : cuts[k + 1]] for k in range(len(inputs))]

        return predictor.map(tables, records, threads, first)
