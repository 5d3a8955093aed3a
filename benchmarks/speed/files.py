"""The rows of reading files and loading aligners. An item is a file."""

from functools import partial
from itertools import cycle, islice
from pathlib import Path

import pyfastx
import RNA
from Bio import AlignIO, SeqIO
from Bio.Align import PairwiseAligner, substitution_matrices
from Bio.SeqIO.FastaIO import SimpleFastaParser

import pymagic as pm

from . import inputs
from .harness import BATCHES, SINGLES, Race, rows, text_file

RECORDS = {"tiny": 10, "usual": 2000, "tenfold": 20_000}


def records(made, size):
    return list(islice(cycle(made([300] * 10)), RECORDS[size]))


@rows("read: FASTA", BATCHES, 1)
def fasta(door, size):
    path = text_file(
        f"{size}.fa", inputs.fasta((x for x, _ in records(inputs.topologies, size)), 60)
    )

    def biopython():
        with open(path) as stream:
            return list(SimpleFastaParser(stream))

    peers = {"Biopython": biopython, "pyfastx": lambda: list(pyfastx.Fastx(path, comment=True))}
    return Race(lambda: list(pm.read_sequences(path)), peers)


@rows("read: FASTQ", BATCHES, 1)
def fastq(door, size):
    reads = records(inputs.rnas, size)
    lines = (f"@r{k}\n{x}\n+\n{'I' * len(x)}\n" for k, x in enumerate(reads))
    path = text_file(f"{size}.fq", lines)
    peers = {"Biopython": lambda: list(SeqIO.parse(path, "fastq"))}
    peers["pyfastx"] = lambda: list(pyfastx.Fastx(path, comment=True))
    return Race(lambda: list(pm.read_sequences(path)), peers)


@rows({"read: aligned FASTA": ["fasta"], "read: Stockholm": ["stockholm"]}, BATCHES, 1)
def alignments(form, door, size):
    gapped = [row for row, _ in records(inputs.homologues, size)]
    lines = ["# STOCKHOLM 1.0\n", *(f"s{k} {row}\n" for k, row in enumerate(gapped)), "//\n"]
    path = text_file(f"{size}.{form}", inputs.fasta(gapped, 60) if form == "fasta" else lines)
    return Race(partial(pm.read_alignments, path), {"Biopython": partial(AlignIO.read, path, form)})


@rows("read: dot-bracket", BATCHES, 1)
def structures(door, size):
    found = records(inputs.structured_rnas, size)
    path = text_file(f"{size}.dbn", (f">s{k}\n{x}\n{y}\n" for k, (x, y) in enumerate(found)))

    def vienna():
        lines = Path(path).read_text().splitlines()
        tables = (RNA.ptable(marks) for marks in lines[2::3])
        return [[(i, j) for i, j in enumerate(table) if 0 < i < j] for table in tables]

    return Race(partial(pm.read_structures, path), {"a script with ViennaRNA": vienna})


@rows("read: CoNLL", BATCHES, 1)
def labels(door, size):
    path = Path(text_file(f"{size}.conll", inputs.columns(inputs.sentences([25] * RECORDS[size]))))

    def split():
        sentences = map(str.splitlines, path.read_text().strip().split("\n\n"))
        return [list(zip(*map(str.split, lines), strict=True)) for lines in sentences]

    return Race(partial(pm.read_labels, path), {"str.split, with no checks": split})


@rows({f"align: load {x}": [x] for x in ("BLOSUM62", "protein")}, SINGLES[1:2], 0, "yardstick")
def load(name, door, size):
    """Loading includes the first prediction, since either side may leave work until then."""

    def biopython():
        aligner = PairwiseAligner(substitution_matrix=substitution_matrices.load("BLOSUM62"))
        return aligner.align("HEAGAWGHEE", "PAWHEAE")[0]

    peers = {"Biopython with BLOSUM62": biopython}
    return Race(lambda: pm.load(name).align("HEAGAWGHEE", "PAWHEAE"), peers)
