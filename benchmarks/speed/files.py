"""The rows of reading files and loading aligners. An item is a file."""

from functools import partial
from itertools import cycle, islice
from pathlib import Path

import RNA
from Bio import AlignIO, SeqIO
from Bio.Align import PairwiseAligner, substitution_matrices
from Bio.SeqIO.FastaIO import SimpleFastaParser

import pymagic as pm
from pymagic.io.structures import formatted
from pymagic.rna.structure import Structure

from . import inputs
from .harness import BATCHES, SINGLES, Race, rows, text_file

RECORDS = {"tiny": 10, "usual": 2000, "tenfold": 20_000}


def records(made, size):
    return list(islice(cycle(made([300] * 500)), RECORDS[size]))


@rows("read: FASTA", BATCHES, 1)
def fasta(interface, size):
    path = text_file(
        f"{size}.fa", inputs.fasta((x for x, _ in records(inputs.topologies, size)), 60)
    )

    def biopython():
        with open(path) as stream:
            return list(SimpleFastaParser(stream))

    return Race(lambda: list(pm.read_sequences(path)), {"Biopython": biopython})


@rows("read: FASTQ", BATCHES, 1)
def fastq(interface, size):
    reads = records(inputs.rnas, size)
    lines = (f"@r{k}\n{x}\n+\n{'I' * len(x)}\n" for k, x in enumerate(reads))
    path = text_file(f"{size}.fq", lines)
    peers = {"Biopython": lambda: list(SeqIO.parse(path, "fastq"))}
    return Race(lambda: list(pm.read_sequences(path)), peers)


@rows({"read: aligned FASTA": ["fasta"], "read: Stockholm": ["stockholm"]}, BATCHES, 1)
def alignments(form, interface, size):
    gapped = [row for row, _ in records(inputs.homologues, size)]
    lines = ["# STOCKHOLM 1.0\n", *(f"s{k} {row}\n" for k, row in enumerate(gapped)), "//\n"]
    path = text_file(f"{size}.{form}", inputs.fasta(gapped, 60) if form == "fasta" else lines)
    peers = {"Biopython": partial(AlignIO.read, path, form)}
    return Race(partial(pm.read_alignments, path), peers)


@rows("read: dot-bracket", BATCHES, 1)
def structures(interface, size):
    found = records(inputs.structured_rnas, size)
    path = text_file(f"{size}.dbn", inputs.three_lines(found))

    def vienna():
        lines = Path(path).read_text().splitlines()
        return lines[::3], lines[1::3], list(map(RNA.ptable, lines[2::3]))

    return Race(partial(pm.read_structures, path), {"ViennaRNA's ptable": vienna})


def splitting(path):
    """Splitting the lines is the least that a script would do."""
    return {"str.split": lambda: list(map(str.split, Path(path).read_text().splitlines()))}


@rows({"read: CT": ["ct"], "read: BPSEQ": ["bpseq"]}, BATCHES, 1, "yardstick")
def tables(form, interface, size):
    """These hold a twentieth as many records."""
    found = [Structure.from_dot_bracket(*x) for x in records(inputs.structured_rnas, size)[::20]]
    path = text_file(f"{size}.{form}", (formatted(x, form) for x in found))
    return Race(partial(pm.read_structures, path), splitting(path))


@rows("read: three-line FASTA", BATCHES, 1, "yardstick")
def three_lines(interface, size):
    path = text_file(f"{size}.3line", inputs.three_lines(records(inputs.topologies, size)))
    return Race(partial(pm.read_labels, path), splitting(path))


@rows("read: CoNLL", BATCHES, 1, "yardstick")
def labels(interface, size):
    path = Path(text_file(f"{size}.conll", inputs.columns(inputs.sentences([25] * RECORDS[size]))))
    return Race(partial(pm.read_labels, path), splitting(path))


@rows({f"align: load {x}": [x] for x in ("BLOSUM62", "protein")}, SINGLES[1:2], 0, "yardstick")
def load(name, interface, size):
    """Loading includes the first prediction, since either side may leave work until then."""

    def biopython():
        aligner = PairwiseAligner(substitution_matrix=substitution_matrices.load("BLOSUM62"))
        return aligner.align("HEAGAWGHEE", "PAWHEAE")[0]

    peers = {"Biopython with BLOSUM62": biopython}
    return Race(lambda: pm.load(name).align("HEAGAWGHEE", "PAWHEAE"), peers)
