"""The rows of RNA folding. An item is a sequence; a usual one has 120 bases."""

import tempfile
from functools import partial
from importlib.util import find_spec

import RNA
lazy import pylinearfold

import pymagic as pm
from pymagic.rna import kinds, loops, program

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
    script,
    text_file,
    through,
    two_threads,
    two_workers,
)

COUNTS = {"tiny": 200, "usual": 20, "tenfold": 1, "skewed": 200}


def lengths(size, counts=COUNTS):
    return inputs.lengths(size, 22, 120, counts)


def vienna_sums(sequence, **settings):
    """Leave out the MFE that RNAfold -p finds first, unless the sum would overflow without it."""
    compound = RNA.fold_compound(sequence, RNA.md(**settings), RNA.OPTION_PF)
    if len(sequence) > 1000:
        compound.exp_params_rescale(-0.32 * len(sequence))
    assert compound.pf()[1] < 1e4
    return compound


def linear_time(name):
    """Return LinearFold or LinearPartition by name, if installed: neither builds for 3.15 yet."""
    if not find_spec("pylinearfold"):
        return {}
    return {name: pylinearfold.fold if name == "LinearFold" else pylinearfold.partition}


def on_each(tools, sequences):
    return {name: each(tool, sequences) for name, tool in tools.items()}


def summing(sequences):
    return on_each({"ViennaRNA": vienna_sums} | linear_time("LinearPartition"), sequences)


@rows({"fold: posterior decoding": ["posterior"], "fold: best structure": ["best"]}, CALLS, 3)
def predict(decoder, interface, size):
    sequences, model = inputs.rnas(lengths(size)), pm.load("rna")
    calls = (partial(call, decoder=decoder) for call in (model.fold, model.fold_many))
    peers = on_each({"ViennaRNA": RNA.fold} | linear_time("LinearFold"), sequences)
    if decoder == "posterior":
        peers = summing(sequences)
    return Race(through(interface, *calls, sequences), peers, len(sequences))


@rows("fold: posterior matrix", SINGLES, 3)
def posterior(interface, size):
    sequences = inputs.rnas(lengths(size))
    return Race(each(pm.load("rna").posterior, sequences), summing(sequences), len(sequences))


@rows("fold: posterior decoding, max_span=200", SINGLES[1:], 1)
def windows(interface, size):
    """The sizes are 1,000 and 10,000 bases."""
    (sequence,), model = inputs.rnas([{"usual": 1000, "tenfold": 10_000}[size]]), pm.load("rna")
    peers = {"RNAplfold": lambda: RNA.pfl_fold(sequence, 200, 200, 0.01)}
    if size == "usual":  # it takes minutes on the longer one
        peers |= on_each(linear_time("LinearPartition"), [sequence])
    return Race(lambda: model.fold(sequence, max_span=200), peers)


@rows("fold: 100 samples", SINGLES, 3)
def sample(interface, size):
    sequences, model = inputs.rnas(lengths(size)), pm.load("rna")
    peer = each(lambda x: vienna_sums(x, uniq_ML=1, compute_bpp=0).pbacktrack(100), sequences)
    ours = each(lambda x: [s.dot_bracket for s in model.sample(x, 100, seed=0)], sequences)
    return Race(ours, {"ViennaRNA": peer}, len(sequences))


@rows("fold: moments, g6", SINGLES, 3, "yardstick")
def moments(interface, size):
    sequences = inputs.rnas(lengths(size)[:10])
    peers = {"ViennaRNA's sums": each(vienna_sums, sequences)}
    return Race(each(pm.Folder("g6").moments, sequences), peers, len(sequences))


def fitting(count, **options):
    references = inputs.structured_rnas(lengths("usual", {"usual": count}))
    return references, lambda threads: pm.Folder(**options).fit(references, threads=threads)


@rows("fold: fit, loops", BATCHES, 1, "yardstick")
def fit(interface, size):
    """The sizes are 5, 40 and 400 references, and an item is the whole set."""
    references, job = fitting({"tiny": 5, "usual": 40, "tenfold": 400}[size])
    peers = {"ViennaRNA's sums, once": each(vienna_sums, [x for x, _ in references])}
    return Race(partial(job, threads=1), peers)


@rows("fold: train, loops", COMMANDS[1:2], 1, "yardstick")
def train(interface, size):
    references, job = fitting(40)
    path = text_file("train.dbn", inputs.three_lines(references))
    ours = pymagic("train", "fold", path, "-q", "-o", f"{SCRATCH.name}/trained")
    return Race(ours, {"fit": partial(job, threads=1)})


@rows("fold: a file", [*COMMANDS, ("command", "skewed")], 1)
def command(interface, size):
    """The sizes are 1, 50 and 500 usual sequences, and 200 skewed ones."""
    sequences = inputs.rnas(lengths("usual", {"usual": {"tiny": 1, "usual": 50}.get(size, 500)}))
    if size == "skewed":
        sequences = inputs.rnas(lengths(size))
    path = text_file(f"{size}-rnas.fa", inputs.fasta(sequences))
    return Race(pymagic("fold", path), {"a script with ViennaRNA": script("fold", path)})


@rows("fold: load the model", SINGLES[1:2], 0)
def load(interface, size):
    """Loading includes the first prediction, since either side may leave work until then."""
    with tempfile.NamedTemporaryFile(delete=False, dir=SCRATCH.name) as file:
        RNA.params_save(file.name)
    peer = {"ViennaRNA": lambda: (RNA.params_load(file.name), vienna_sums("GGGAAACCC"))}

    def afresh():
        for cached in (kinds.compiled, loops._steps, program._words):
            cached.cache_clear()
        return pm.load("rna").fold("GGGAAACCC")

    return Race(afresh, peer)


@rows("fold: rna", [("batch", "usual")], 0, "one thread")
def threads(interface, size):
    job = partial(pm.load("rna").fold_many, inputs.rnas(lengths(size, {size: 500})))
    return two_threads(job, lambda found: [(x.score, x.pairs) for x in found])


@rows("fold: rna, on two Dask workers", [("batch", "usual")], 0, "one thread")
def workers(interface, size):
    job = partial(pm.load("rna").fold_many, inputs.rnas(lengths(size, {size: 2000})))
    return two_workers(job, list)


@rows(
    {"fold: fit, loops": [{}], "fold: fit, g6": [{"kind": "g6"}]},
    [("batch", "usual")],
    0,
    "one thread",
)
def threads_in_fit(options, interface, size):
    return two_threads(fitting(60, **options)[1], lambda model: model.weights)
