"""The `Labeler`: learn to give each position of a sequence a label."""

import copy
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pymagic import learn, parallel
from pymagic.errors import InputError, InputWarning, check_choice, check_count
from pymagic.label import _kernels, markov, metrics, references
from pymagic.label._kernels import Inputs
from pymagic.label.decoding import Labeling, Predictor
from pymagic.label.examples import BadSequence, as_batch, as_letters, is_pair, split_example
from pymagic.label.kind import Kind
from pymagic.label.layout import Layout, emissions_named, labels_named
from pymagic.label.listed import Given, Text
from pymagic.label.states import Rules, Starts, States
from pymagic.label.windows import Hmm, Window
from pymagic.model import MAX_DENSE_WEIGHTS, Model, Moments, rough_length
from pymagic.remote import Scheduler
from pymagic.space import Floats, Space

if TYPE_CHECKING:
    from pymagic.label.space import ChainSpace
    from pymagic.significance import Spread

KINDS: dict[str, type[Kind]] = {"hmm": Hmm, "window": Window, "text": Text, "given": Given}
CHUNK_POSITIONS = 10_000
MAX_SAMPLED_LABELS = 1_000_000_000

Result = TypeVar("Result")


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
        super().__init__(check_choice("kind", kind, KINDS))
        for name in options:
            check_choice(f"option of {kind}", name, KINDS[kind].__init__.__kwdefaults__ or ())
        self._options = {name: _as_json(value) for name, value in options.items()}
        self._blank = KINDS[kind](**self._options)
        self._fixed_labels = None if labels is None else _checked_labels(labels)
        self._rules = Rules.checked(forbid, min_length, bio)
        self._normalises = "output"
        self._prior_names: Sequence[str] = ()
        self._layout: Layout | None = None
        self._predictor: Predictor | None = None
        if self._fixed_labels and self._options.get("alphabet") is not None:
            self._prepare([])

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
        theta, count, symbols = markov.weights_of(start, transitions, emissions)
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
        return markov.tables_of(self._fitted(), self._laid_out())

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
        return (self._blank if self._layout is None else self._layout.kind).takes_words

    def constrained(
        self, *, forbid: Iterable[Sequence[str]] = (), min_length: Mapping[str, int] | None = None
    ) -> Self:
        """Return a copy with the same weights that obeys these rules as well."""
        theta, layout = self._fitted(), self._laid_out()
        more, twin = Rules.checked(forbid, min_length, None), copy.copy(self)
        least = self._rules.min_length
        twin._rules = self._rules._replace(
            forbid=self._rules.forbid + more.forbid,
            min_length=least | {x: max(n, least.get(x, 1)) for x, n in more.min_length.items()},
        )
        rules = twin._rules._replace(bio=layout.states.rules.bio)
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
        predictor = self._ready()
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
        decoder, records = self._decoder(decoder), as_batch(sequences, "sequences")
        return self._batch(Labeler._label_run, records, rough_length, threads, scheduler, decoder)

    def _label_run(
        self, threads: int | None, records: list[Any], first: int, decoder: str
    ) -> list[Labeling]:
        predictor = self._ready()
        return self._map(
            lambda x: predictor.decode(x, decoder).labelings(), records, threads, first
        )

    def posterior(self, sequence: Any) -> Floats:
        """Return the probability of each of `labels`, in columns, at each position."""
        return self._posterior_run(1, [sequence], 0)[0]

    def posterior_many(
        self, sequences: Iterable[Any], *, threads: int | None = None, scheduler: Scheduler = None
    ) -> list[Floats]:
        """Return `posterior` of each of many sequences, run as in `label_many`."""
        self._fitted()
        records = as_batch(sequences, "sequences")
        return self._batch(Labeler._posterior_run, records, rough_length, threads, scheduler)

    def _posterior_run(self, threads: int | None, records: list[Any], first: int) -> list[Floats]:
        predictor = self._ready()

        def tables(inputs: Inputs) -> list[Floats]:
            table, cuts = predictor.posterior(inputs), inputs.starts.tolist()
            return [table[cuts[k] : cuts[k + 1]] for k in range(len(inputs))]

        return self._map(tables, records, threads, first)

    def sample(
        self, sequence: Any, count: int = 1, *, seed: int | np.random.Generator | None = None
    ) -> list[Labeling]:
        """Draw `count` labellings exactly from the model."""
        predictor, count = self._ready(), check_count("count", count)
        if not isinstance(seed, np.random.Generator | None):
            seed = check_count("seed", seed, 0)
        rng = np.random.default_rng(seed)

        def draw(inputs: Inputs) -> list[Labeling]:
            if count * max(inputs.positions, 100) > MAX_SAMPLED_LABELS:
                raise InputError(f"one call draws at most {MAX_SAMPLED_LABELS:,} labels")
            return predictor.sample(inputs, count, rng).labelings()

        return self._map(draw, [sequence], 1)

    def log_likelihood(self, sequence: Any) -> float:
        """Return log p(sequence) under a hidden Markov model, summed over all labellings."""
        self.to_hmm()  # refuses any other model
        predictor = self._ready()

        def totals(inputs: Inputs) -> Floats:
            return _kernels.run("sums", predictor.chain, inputs, predictor.scores(inputs))

        return float(self._map(totals, [sequence], 1)[0])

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
        predictor, chosen = self._ready(), self._decoder(decoder)
        records = as_batch(examples, "examples")
        try:
            sequences, wanted, starts = _split(predictor.layout.kind, records)
            foreign = sorted(set(references.labels_in(wanted)) - set(self.labels))
            labels = [*self.labels, *foreign]
            codes = references.encode_labels(wanted, starts, labels)
        except BadSequence as fault:
            raise InputError(fault.describe(records)) from None
        if not ((codes >= 0) & (codes < len(self.labels))).any():
            raise InputError(f"the references have none of the labels {', '.join(self.labels)}")
        if foreign:
            message = (
                f"the model never gives {', '.join(foreign):.200}, so the "
                f"{(codes >= len(self.labels)).sum():,} position(s) so labelled count as wrong"
            )
            warnings.warn(message, InputWarning, 2)
        predicted = self._spread(
            lambda inputs: [predictor.decode(inputs, chosen).codes], sequences, records, threads
        )
        return metrics.measure(
            np.concatenate(predicted), codes, starts, labels, predictor.marks_entities
        )

    def moments(self, *inputs: Any, weighted: bool = False) -> Moments:
        """Return the mean and covariance of the feature counts over all labellings of a sequence.

        They are uniform over the allowed labellings, which needs only `labels` and no fit, or
        under the model if `weighted`. A model of more than 10,000 weights gives only the features
        that the sequence can have.
        """
        if len(inputs) != 1:
            raise InputError("moments takes one sequence")
        model = self
        if self._layout is None and self._fixed_labels:
            model = copy.copy(self)
            model._prepare([(inputs[0], None)])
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

    def _map(
        self,
        work: Callable[[Inputs], Iterable[Result]],
        records: Any,
        threads: int | None,
        first: int = 0,
    ) -> list[Result]:
        try:
            plain = self._laid_out().kind.plain_all(records)
        except BadSequence as fault:
            raise InputError(fault.describe(records, first)) from None
        return self._spread(work, plain, records, threads, first)

    def _spread(
        self,
        work: Callable[[Inputs], Iterable[Result]],
        plain: list[Any],
        records: list[Any],
        threads: int | None,
        first: int = 0,
    ) -> list[Result]:
        kind = self._laid_out().kind

        def run(chunk: slice) -> Iterable[Result]:
            try:
                return work(kind.encode(plain[chunk]))
            except BadSequence as fault:
                raise InputError(fault.describe(records[chunk], first + chunk.start)) from None

        chunks = [slice(0, 1)]
        if len(plain) != 1:
            chunks = parallel.chunks([len(sequence) + 1 for sequence in plain], CHUNK_POSITIONS)
        return [result for part in parallel.spread(run, chunks, threads) for result in part]

    def _ready(self) -> Predictor:
        self._fitted()
        assert self._predictor is not None
        return self._predictor

    def _laid_out(self) -> Layout:
        if self._layout is None:
            raise InputError("this model has no labels yet: fit it, or give it `labels`")
        return self._layout

    # ---- Training ----

    def fit(self, examples: Iterable[Any], method: str | None = None, **options: Any) -> Self:
        """Learn the weights from pairs (sequence, labels), and return the model.

        The labels are a string or a list, where "?" or None is unknown. The methods and their
        options are those of `pymagic.model.Model.fit`. The labels and attributes that a `prior`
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

    def _prepare(self, records: list[Any], threads: int = 1) -> "ChainSpace | None":
        """Fix the labels, rules and attributes; return the space if there are examples."""
        try:
            sequences, wanted, starts = _split(self._blank, records)
            found = {*references.labels_in(wanted), *labels_named(self._prior_names)}
            labels = self._fixed_labels or sorted(found)
            if not labels:
                raise InputError("no label is known: give labelled examples, or `labels`")
            States(labels, self._rules._replace(bio=False))  # refuses too many, before any work
            codes = references.encode_labels(wanted, starts, labels)
            bio = references.settle_bio(self._rules.bio, labels, codes, starts, records)
            rules, whole = self._rules._replace(bio=bio), self._normalises == "output"
            phases = min(self._blank.phases, max(1, 64 // len(labels))) if whole else 1
            states = States(labels, rules, self._options.get("phases", phases) if whole else 1)
            references.check_rules(states, codes, starts)
            kind, inputs = self._blank.learn(
                sequences, codes, len(labels), emissions_named(self._prior_names, labels)
            )
            self._layout = Layout(kind, states)
            if not records:
                return None
            from pymagic.label.space import ChainSpace

            # A model that is normalised in parts leaves minimum lengths to decoding.
            layout = self._layout
            if not whole and rules.min_length:
                layout = Layout(kind, States(labels, rules._replace(min_length={})))
            space = ChainSpace(layout, inputs, codes, threads)
            space.check_feasible()
        except BadSequence as fault:
            raise InputError(fault.describe(records)) from None
        return space

    def _training_space(self, examples: Iterable[Any], threads: int) -> Space:
        records = list(examples)
        space = self._prepare(records, threads) if records else None
        if space is None or not space.inputs.positions:
            raise InputError("there are no examples to train on")
        if self._normalises != "groups" and not space.labelled:
            raise InputError("no position has a known label; only the method em learns without")
        return space

    def _input_space(self, *inputs: Any) -> "ChainSpace":
        from pymagic.label.space import ChainSpace

        def space_of(encoded: Inputs) -> list[ChainSpace]:
            unknown = np.full(encoded.positions, -1, np.int32)
            space = ChainSpace(self._laid_out(), encoded, unknown, 1, self._normalises == "step")
            space.check_feasible()
            return [space]

        return self._map(space_of, inputs, 1)[0]

    def _biological(self, examples: list[Any]) -> list[Any] | None:
        inputs = [x[0] if is_pair(x) else x for x in examples]
        texts = [as_letters(x[0] if isinstance(x, tuple) and x else x) or "" for x in inputs]
        residues = all(text.isascii() and text.rstrip("*").isalpha() for text in texts)
        return texts if residues and self.kind in ("window", "hmm") else None

    def _unlabelled(self, examples: list[Any]) -> list[bool]:
        try:
            _, wanted, starts = _split(self._blank, examples)
            codes = references.encode_labels(wanted, starts, references.labels_in(wanted))
        except BadSequence as fault:
            raise InputError(fault.describe(examples)) from None
        return list(np.diff(np.r_[0, np.cumsum(codes >= 0)][starts]) == 0)

    def _all_scores(self, inputs: Any, samples: int, rng: np.random.Generator) -> "Spread":
        if len(inputs) != 1:
            raise InputError("significance takes one sequence")
        if self._normalises == "step":
            raise InputError("significance is not for a model that is normalised step by step")
        return super()._all_scores(inputs, samples, rng)

    def _finish_fit(self, theta: Floats, space: Space) -> None:
        self._adopt(theta)
        if self._ready().marks_entities:  # an entity is right only as a whole
            self.decoder = "best"

    def _adopt(self, theta: Floats) -> None:
        super()._adopt(theta)
        self._predictor = Predictor(self._laid_out(), theta, self._normalises == "step")

    # ---- Saving ----

    def _names(self) -> Sequence[str]:
        return self._laid_out()

    def _state(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        settings = {
            "kind": self.kind,
            "arguments": {"labels": self._fixed_labels, **self._rules._asdict(), **self._options},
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
            kind = copy.copy(model._blank)
            kind.restore(settings["features"], arrays)
            phases = check_count("phases", settings["phases"])
            if phases > 1 and (not isinstance(kind, Window) or model._normalises != "output"):
                raise InputError("this kind of model has no phases")
            rules = model._rules._replace(bio=bool(settings["bio"]))
            model._layout = Layout(kind, States(_checked_labels(settings["labels"]), rules, phases))
        return model


def _split(kind: Kind, records: list[Any]) -> tuple[list[Any], references.References, Starts]:
    """Return the plain sequences, their labels, and where each starts."""
    pairs = []
    try:
        for record in records:
            pairs.append(split_example(record))
    except ValueError as error:
        raise BadSequence(len(pairs), None, str(error)) from None
    sequences = kind.plain_all(sequence for sequence, _ in pairs)
    starts = np.cumsum([0, *map(len, sequences)], dtype=np.int64)
    return sequences, [labels for _, labels in pairs], starts


def _checked_labels(labels: Any) -> list[str]:
    names = list(labels) if isinstance(labels, Iterable) else []
    if not names or not all(isinstance(name, str) and name.strip() for name in names):
        raise InputError(f"labels must be strings that are not blank, not {labels!r:.60}")
    if len(set(names)) < len(names):
        raise InputError("labels names a label twice")
    return [str(name) for name in names]


def _as_json(value: Any) -> Any:
    """Return an option as the model file will store it."""
    if isinstance(value, Iterable) and not isinstance(value, str):
        return [_as_json(item) for item in (sorted(value) if isinstance(value, set) else value)]
    return value.item() if isinstance(value, np.generic) else value
