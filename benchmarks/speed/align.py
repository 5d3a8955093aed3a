"""The rows of protein alignment. An item is a pair; a usual protein has 300 residues."""

import shutil
import sys
from functools import partial
from itertools import chain, cycle, islice

import numpy as np
import parasail
import pyopal
import stringzilla
import stringzillas
from Bio.Align import PairwiseAligner

import pymagic as pm
from pymagic.align.biopython import blosum62

from . import inputs
from .harness import (
    BATCHES,
    CALLS,
    COMMANDS,
    SCRATCH,
    SINGLES,
    Command,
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

COUNTS = {"tiny": 1000, "usual": 100, "tenfold": 1, "skewed": 1000}


def lengths(size, counts=COUNTS):
    return inputs.lengths(size, 30, 300, counts)


def model_of(name):
    if name == "real weights":
        scores = {"open_gap_score": -11 / np.pi, "extend_gap_score": -1 / np.pi}
        matrix = blosum62().substitution_matrix / np.pi
        return pm.Aligner.from_biopython(PairwiseAligner(substitution_matrix=matrix, **scores))
    return pm.load(name)


def biopython(pairs):
    aligner = blosum62()
    return {"Biopython": each(lambda pair: aligner.align(*pair)[0], pairs)}


def parasails(pairs, family):
    def cigar(trace, pair):
        result = trace(*pair, 11, 1, parasail.blosum62)
        assert not result.saturated
        return result.cigar.decode

    return {
        f"parasail, {way}": each(partial(cigar, getattr(parasail, f"{family}_{way}_16")), pairs)
        for way in ("scan", "striped")
    }


def aligning(model, interface, pairs):
    return through(interface, lambda pair: model.align(*pair), model.align_many, pairs)


@rows({f"align: best path, {x}": [x] for x in ("BLOSUM62", "protein-matrix")}, CALLS, 2)
def best(name, interface, size):
    pairs = inputs.protein_pairs(lengths(size))
    return Race(aligning(pm.load(name), interface, pairs), parasails(pairs, "nw_trace"), len(pairs))


@rows("align: best path, real weights", CALLS, 2)
def real(interface, size):
    """Of the peers, only Biopython takes weights that are not whole numbers."""
    pairs = inputs.protein_pairs(lengths(size))
    return Race(aligning(model_of("real weights"), interface, pairs), biopython(pairs), len(pairs))


@rows("align: local best path, BLOSUM62", CALLS, 2)
def local(interface, size):
    pairs, model = inputs.protein_pairs(lengths(size)), pm.load("BLOSUM62").with_mode("local")
    return Race(aligning(model, interface, pairs), parasails(pairs, "sw_trace"), len(pairs))


@rows("align: posterior decoding, protein", CALLS, 2)
def default(interface, size):
    pairs = inputs.protein_pairs(lengths(size))
    return Race(aligning(pm.load("protein"), interface, pairs), biopython(pairs), len(pairs))


@rows("align: posterior decoding, protein-esm, sequences seen before", CALLS, 2)
def embedded(interface, size):
    """The vectors are made up, and alike where the two rows of a reference are."""
    gapped, model = inputs.homologues(lengths(size)), pm.load("protein-esm")
    rng, vectors = np.random.default_rng(0), {}
    width = model._encoder.network.layers[0].inputs
    for pair in gapped:
        shared = rng.standard_normal((len(pair[0]), width), np.float32) / 8
        for row in pair:
            vectors[row.replace("-", "")] = shared[np.array(list(row)) != "-"]
    model.embedder, pairs = vectors, inputs.protein_pairs(lengths(size))
    return Race(aligning(model, interface, pairs), biopython(pairs), len(pairs))


@rows(
    {f"align: score_matrix, {x}": [x] for x in ("BLOSUM62", "protein-matrix")},
    [*BATCHES, ("batch", "skewed"), ("single", "usual")],
    2,
)
def scores(name, interface, size):
    """Both peers are fastest on targets sorted by length, and are given them so."""
    counts = {"tiny": 2000, "usual": 500, "tenfold": 32, "skewed": 2000}
    pairs, model = inputs.protein_pairs(lengths(size, counts)), pm.load(name)
    queries = [
        a for a, _ in pairs[: 1 if interface == "single" else 2 if size == "tenfold" else 20]
    ]
    targets, matrix = sorted((b for _, b in pairs), key=len), blosum62().substitution_matrix
    classes, costs = np.zeros(256, np.uint8), np.zeros((32, 32), np.int8)
    classes[list(matrix.alphabet.encode())] = range(len(matrix.alphabet))
    costs[:24, :24] = matrix
    zilla = stringzillas.NeedlemanWunschScores(classes, costs, open=-11, extend=-1)
    core = stringzillas.DeviceScope(cpu_cores=1)
    opal = pyopal.Aligner("BLOSUM62", gap_open=11, gap_extend=1)

    def with_opal():
        database = pyopal.Database(targets)
        return [[x.score for x in opal.align(q, database, algorithm="nw")] for q in queries]

    def with_zilla():
        return zilla(stringzilla.Strs(queries), stringzilla.Strs(targets), device=core)

    return Race(
        lambda: model.score_matrix(queries, targets, threads=1),
        {"pyopal": with_opal, "StringZilla": with_zilla},
        len(queries) * len(targets),
    )


@rows(
    {
        "align: posterior matrix, protein": ["protein", pm.Aligner.posterior],
        "align: 100 samples, protein": ["protein", partial(pm.Aligner.sample, count=100, seed=0)],
        "align: moments, 212 weights": ["BLOSUM62", pm.Aligner.moments],
    },
    SINGLES,
    2,
    "yardstick",
)
def sums(name, method, interface, size):
    pairs, model = inputs.protein_pairs(lengths(size)[:10]), pm.load(name)
    return Race(each(lambda pair: method(model, *pair), pairs), biopython(pairs), len(pairs))


def fitting(count, kind="substitution-affine", **options):
    references = inputs.homologues(lengths("usual", {"usual": count}))
    return lambda **where: pm.Aligner(kind).fit(references, **where, **options)


@rows("align: fit, a matrix", BATCHES, 1, "yardstick")
def fit(interface, size):
    """The sizes are 5, 100 and 1,000 references, and an item is the whole set."""
    count = {"tiny": 5, "usual": 100, "tenfold": 1000}[size]
    pairs = inputs.protein_pairs(lengths("usual", {"usual": count}))
    return Race(partial(fitting(count), threads=1), biopython(pairs))


@rows("align: train a matrix", COMMANDS[1:], 1, "yardstick")
def train(interface, size):
    count = {"usual": 100, "tenfold": 1000}[size]
    gapped = chain.from_iterable(inputs.homologues(lengths("usual", {"usual": count})))
    options = "--pairs", "--kind", "substitution-affine", "-q", "-o", f"{SCRATCH.name}/trained"
    ours = pymagic("train", "align", text_file(f"{size}.afa", inputs.fasta(gapped)), *options)
    return Race(ours, {"fit": partial(fitting(count), threads=1)})


def pairs_file(count, size="usual"):
    pairs = inputs.protein_pairs(lengths(size, {size: min(count, 5000)}))
    sequences = chain.from_iterable(islice(cycle(pairs), count))
    return text_file(f"{count}-{size}-pairs.fa", inputs.fasta(sequences, 60))


@rows("align: every pair of a file, BLOSUM62", COMMANDS[1:], 1)
def every_pair(interface, size):
    """The sizes are 20,000 and 200,000 pairs."""
    path = pairs_file({"usual": 100, "tenfold": 316}[size])
    peers = {"a script with parasail": script("align", "parasail", "--all", path)}
    if shutil.which("parasail_aligner"):
        options = "-a nw_trace_scan_16 -x -o 11 -e 1 -t 1 -O SAM -b 1000 -g /dev/null"
        peers["parasail_aligner"] = Command("sh", "-c", f"parasail_aligner {options} <{path}")
    return Race(pymagic("align", "--all", path, "--model", "BLOSUM62", "--format", "tsv"), peers)


@rows("align: the pairs of a file, protein", [*COMMANDS, ("command", "skewed")], 1)
def default_command(interface, size):
    """The sizes are 1, 500 and 5,000 usual pairs, and 5,000 skewed ones."""
    path = pairs_file(
        {"tiny": 1, "usual": 500}.get(size, 5000), size if size == "skewed" else "usual"
    )
    peer = script("align", "biopython", "--pairs", path)
    return Race(pymagic("align", "--pairs", path), {"a script with Biopython": peer})


@rows("align: start-up, one short pair", COMMANDS[:1], 0, "yardstick")
def start_up(interface, size):
    peer = Command(sys.executable, "-c", "import Bio.Align, Bio.SeqIO")
    return Race(pymagic("align", pairs_file(1, size)), {"importing Biopython": peer})


@rows(
    {
        f"align: {count:,} pairs of a file, {name}, as {form}": [count, name, form]
        for count, name, form in [
            (100_000, "BLOSUM62", "text"),
            (100_000, "BLOSUM62", "tsv"),
            (10_000, "protein", "text"),
        ]
    },
    COMMANDS[:2],
    0,
    "yardstick",
)
def rate(count, name, form, interface, size):
    path, model = pairs_file(count, size), pm.load(name)
    sequences = [record.sequence for record in pm.read_sequences(path)]
    pairs = list(zip(sequences[::2], sequences[1::2], strict=True))
    return Race(
        pymagic("align", "--pairs", path, "--model", name, "--format", form),
        {"align_many": lambda: model.align_many(pairs, threads=1)},
        count,
    )


@rows(
    {"align: BLOSUM62": ["BLOSUM62", 10], "align: protein": ["protein", 1]},
    [("batch", "usual")],
    0,
    "one thread",
)
def threads(name, copies, interface, size):
    pairs = copies * inputs.protein_pairs(lengths(size, {size: 1000}))
    job = partial(pm.load(name).align_many, pairs)
    return two_threads(job, lambda found: [(x.score, x.coordinates.tobytes()) for x in found])


@rows("align: score_matrix", [("batch", "usual")], 0, "one thread")
def threads_in_scores(interface, size):
    sequences = [a for a, _ in inputs.protein_pairs(lengths(size, {size: 500}))]
    job = partial(pm.load("BLOSUM62").score_matrix, sequences[:100], sequences)
    return two_threads(job, np.ndarray.tobytes)


@rows("align: fit, a matrix, on two Dask workers", [("batch", "usual")], 0, "one thread")
def workers_in_fit(interface, size):
    return two_workers(fitting(3000))


@rows(
    {
        "align: fit, a matrix": [{"count": 1000}],
        "align: fit, context": [{"count": 1000, "kind": "context", "epochs": 2}],
    },
    [("batch", "usual")],
    0,
    "one thread",
)
def threads_in_fit(options, interface, size):
    return two_threads(fitting(**options), lambda model: model.weights)
