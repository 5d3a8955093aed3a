"""The rows of labelling. An item is a sequence: usually 25 words, or 300 residues."""

import warnings
from functools import partial

import numpy as np
import pycrfsuite
from hmmlearn.hmm import CategoricalHMM

import pymagic as pm

from . import inputs
from .harness import (
    BATCHES,
    CALLS,
    COMMANDS,
    SCRATCH,
    SINGLES,
    Race,
    each,
    pymagic,
    rows,
    saved,
    script,
    text_file,
    through,
    two_threads,
)
from .peers.label import FEATURES, tagger_in, train

COUNTS = {"tiny": 1000, "usual": 200, "tenfold": 20, "skewed": 1000}
KINDS = {"words": "text", "residues": "window"}


def examples(symbols, size, counts=COUNTS, seed=7):
    if symbols == "words":
        return inputs.sentences(inputs.lengths(size, 4, 25, counts), seed)
    return inputs.topologies(inputs.lengths(size, 30, 300, counts))


def training_set(symbols, scale=1):
    count = max(round(scale * (1000 if symbols == "words" else 100)), 1)
    return examples(symbols, "usual", {"usual": count}, seed=6)


def featured(symbols, pairs):
    return [(FEATURES[symbols](x), list(y)) for x, y in pairs]


def our_file(symbols, kind, scale=5):
    """Tagging takes as long however far training has gone, so both sides stop it early."""

    def write(path):
        pairs = training_set(symbols, scale)
        with warnings.catch_warnings(action="ignore"):
            model = pm.Labeler(kind).fit(
                featured(symbols, pairs) if kind == "given" else pairs, iterations=10
            )
        model.save(path)

    return saved(f"{symbols}-{kind}-{scale}.model", write)


def their_file(symbols, scale=5):
    def write(path):
        train(featured(symbols, training_set(symbols, scale)), str(path), max_iterations=10)

    return saved(f"{symbols}-{scale}.crfsuite", write)


def both(name):
    return {f"label: {name}, {symbols}": [symbols] for symbols in KINDS}


@rows(both("predict"), CALLS, 1)
def predict(symbols, interface, size):
    """CRFsuite gets its features from Python; pymagic's default kinds have more of them."""
    sequences = [x for x, _ in examples(symbols, size)]
    model, tagger = pm.load(our_file(symbols, KINDS[symbols])), tagger_in(their_file(symbols))
    peers = {"CRFsuite": each(lambda x: tagger.tag(FEATURES[symbols](x)), sequences)}
    return Race(through(interface, model.label, model.label_many, sequences), peers, len(sequences))


def given(size):
    sequences = [x for x, _ in featured("words", examples("words", size))]
    return sequences, pm.load(our_file("words", "given")), tagger_in(their_file("words"))


def marginals(tagger, sequence):
    tagger.set(sequence)
    labels = tagger.labels()
    return [[tagger.marginal(y, t) for y in labels] for t in range(len(sequence))]


@rows("label: predict, given features", CALLS, 1)
def predict_given(interface, size):
    sequences, model, tagger = given(size)
    ours = through(interface, model.label, model.label_many, sequences)
    return Race(ours, {"CRFsuite": each(tagger.tag, sequences)}, len(sequences))


@rows("label: posterior, given features", CALLS, 1)
def posterior(interface, size):
    sequences, model, tagger = given(size)
    ours = through(interface, model.posterior, model.posterior_many, sequences)
    return Race(ours, {"CRFsuite": each(partial(marginals, tagger), sequences)}, len(sequences))


@rows("label: 100 samples, given features", SINGLES, 1, "yardstick")
def sample(interface, size):
    sequences, model, tagger = given(size)
    ours = each(partial(model.sample, count=100, seed=0), sequences[:50])
    peers = {"CRFsuite's marginals": each(partial(marginals, tagger), sequences[:50])}
    return Race(ours, peers, len(sequences[:50]))


def hmms(states):
    rng = np.random.default_rng(0)
    shapes = [(states, None), (states, states), (20, states)]
    tables = [rng.dirichlet(np.ones(size), count) for size, count in shapes]

    def peer():
        result = CategoricalHMM(states, init_params="", n_iter=1, implementation="scaling")
        result.startprob_, result.transmat_, result.emissionprob_ = tables
        return result

    return partial(pm.Labeler.from_hmm, *tables), peer


def symbols_of(size, counts=COUNTS):
    sizes = inputs.lengths(size, 30, 300, counts)
    joined = np.random.default_rng(1).integers(20, size=(sum(sizes), 1))
    return np.split(joined, np.cumsum(sizes)[:-1]), joined, sizes


@rows(
    {
        "label: Viterbi, HMM of 3 states": [3, "label", "decode"],
        "label: Viterbi, HMM of 45 states": [45, "label", "decode"],
        "label: posterior, HMM of 9 states": [9, "posterior", "predict_proba"],
    },
    CALLS,
    1,
)
def hmm(states, mine, theirs, interface, size):
    sequences, joined, sizes = symbols_of(size, {x: count // 4 for x, count in COUNTS.items()})
    model, peer = (make() for make in hmms(states))
    ours = through(interface, getattr(model, mine), getattr(model, f"{mine}_many"), sequences)
    call = getattr(peer, theirs)
    job = each(call, sequences) if interface == "single" else partial(call, joined, sizes)
    return Race(ours, {"hmmlearn": job}, len(sizes))


@rows("label: moments, HMM of 9 states", SINGLES, 1, "yardstick")
def moments(interface, size):
    sequences, (model, peer) = symbols_of(size)[0][:10], (make() for make in hmms(9))
    peers = {"hmmlearn's posterior": each(peer.predict_proba, sequences)}
    return Race(each(model.moments, sequences), peers, len(sequences))


SCALES = {"tiny": 0.02, "usual": 0.5, "tenfold": 5}


@rows("label: a Baum-Welch step, HMM of 9 states", BATCHES, 1)
def baum_welch(interface, size):
    """The sizes are 8, 200 and 2,000 usual sequences, and an item is the whole set."""
    sequences, joined, sizes = symbols_of("usual", {"usual": round(400 * SCALES[size])})
    model, peer = hmms(9)

    def step():
        with warnings.catch_warnings(action="ignore"):
            twin = model()
            twin.fit(sequences, "em", prior=twin.weights, iterations=1, threads=1)

    return Race(step, {"hmmlearn": lambda: peer().fit(joined, sizes)})


@rows(
    {
        "label: fit, given features of words": ["words", "likelihood"],
        "label: fit, given features of residues": ["residues", "likelihood"],
        "label: perceptron, given features of words": ["words", "perceptron"],
    },
    [*BATCHES, ("batch", "skewed")],
    1,
)
def fit(symbols, method, interface, size):
    """The usual size is 500 sentences or 50 proteins, and an item is the whole set."""
    pairs = examples(symbols, size, {size: 500}) if size == "skewed" else None
    pairs = featured(symbols, pairs or training_set(symbols, SCALES[size]))
    model = pm.Labeler("given", bio=False)
    mine, theirs = {"l2": 1.0}, {}
    if method == "perceptron":
        mine, theirs = {"epochs": 10}, {"algorithm": "ap", "max_iterations": 10}
    ours = partial(model.fit, pairs, method, threads=1, **mine)
    return Race(ours, {"CRFsuite": partial(train, pairs, "", **theirs)})


@rows("label: train, words", COMMANDS[1:2], 1)
def train_command(interface, size):
    """pymagic's default kind has twice the features that the script gives CRFsuite."""
    path, out = file_of("words", 2400), f"{SCRATCH.name}/trained"
    peer = script("label", "train", out, path)
    return Race(pymagic("train", "label", path, "-q", "-o", out), {"a script with CRFsuite": peer})


def file_of(symbols, count):
    pairs = examples(symbols, "usual", {"usual": count})
    lines = inputs.columns(pairs) if symbols == "words" else inputs.fasta(x for x, _ in pairs)
    return text_file(f"{count}-{symbols}.txt", lines)


@rows(both("a file"), COMMANDS, 1)
def command(symbols, interface, size):
    """The sizes are one sequence, 60,000 positions and 600,000."""
    count = {"tiny": 0, "usual": 2400, "tenfold": 24_000}[size] // (1 if symbols == "words" else 12)
    path = file_of(symbols, count or 1)
    peer = script("label", symbols, their_file(symbols), path)
    ours = pymagic("label", "--model", our_file(symbols, KINDS[symbols]), path)
    return Race(ours, {"a script with CRFsuite": peer})


@rows("label: load the model, given features", SINGLES, 1)
def load(interface, size):
    """Loading includes the first prediction, since either side may leave work until then."""
    sequence = FEATURES["words"](["A", "short", "sentence"])
    ours, theirs = our_file("words", "given", SCALES[size]), their_file("words", SCALES[size])

    def peer():
        tagger = pycrfsuite.Tagger()
        tagger.open(theirs)
        return tagger.tag(sequence)

    return Race(lambda: pm.load(ours).label(sequence), {"CRFsuite": peer})


@rows(both("predict"), [("batch", "usual")], 0, "one thread")
def threads(symbols, interface, size):
    sequences = [x for x, _ in training_set(symbols, 10)]
    return two_threads(partial(pm.load(our_file(symbols, KINDS[symbols])).label_many, sequences))


@rows(both("fit"), [("batch", "usual")], 0, "one thread")
def threads_in_fit(symbols, interface, size):
    job = partial(pm.Labeler(KINDS[symbols]).fit, training_set(symbols, 4))
    return two_threads(job, lambda model: model._fitted().tobytes())
