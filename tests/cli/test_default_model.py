"""With no --model, a command aligns nucleotides by `nucleotide`, and says so."""

import random

import numpy as np
import pytest
from Bio.Seq import reverse_complement

from ..samples import written

NOTE = "pymagic: the input is DNA or RNA, so the model is nucleotide\n"
GENOME = "".join(np.random.default_rng(0).choice(list("ACGT"), 20_000))


def fasta(sequences):
    return "".join(f">s{k}\n{x}\n" for k, x in enumerate(sequences))


@pytest.mark.parametrize(
    ("sequences", "model"),
    [
        ([GENOME[:60], GENOME[3:70].lower().replace("t", "u")], "nucleotide"),
        ([GENOME[:60] + "NNRY", "GATT"], "nucleotide"),
        (["GATTACA", "GATACA"], "nucleotide"),
        (["GATTNCA", "GATACA"], "nucleotide"),
        (["GTGYCAGCMGCCGCGGTAA", "GTGCCAGCAGCCGCGGTAA"], "nucleotide"),
        (["AT" * 30, "AT" * 28], "nucleotide"),
        (["HEAGAWGHEE", "GATTACA"], "protein"),
        (["GAGAGS" * 5, "GAGAGS" * 4], "protein"),
    ],
)
def test_the_letters_choose_the_model(run, tmp_path, sequences, model):
    path = written(tmp_path, fasta(sequences))
    chosen, named = run("align", path), run("align", path, "--model", model)
    assert (chosen.returncode, chosen.stdout) == (0, named.stdout)
    assert (chosen.stderr, named.stderr) == (NOTE * (model == "nucleotide"), "")


def test_primers_that_outweigh_their_target_are_nucleotides(run, tmp_path):
    primers = [GENOME[k : k + 17] + "N" for k in range(5)]
    files = written(tmp_path, fasta(primers), "primers"), written(tmp_path, fasta([GENOME[:60]]))
    result = run("align", *files, "--both-strands", "--top", 1)
    assert (result.returncode, result.stderr) == (0, NOTE.replace("nucleotide", "NUC.4.4"))


def test_a_pipe_loses_nothing_to_the_choice(run):
    text = fasta(GENOME[k : k + 30] for k in range(400))
    result = run("align", "--pairs", "-", "--format", "fasta", stdin=text)
    assert (result.stderr, result.stdout.count(">")) == (NOTE, 400)


def test_a_plot_takes_the_same_model(run, tmp_path):
    path = written(tmp_path, fasta([GENOME[:40], GENOME[2:44]]))
    result = run("plot", "posterior", path, "-o", tmp_path / "out.svg")
    assert (result.returncode, result.stderr) == (0, NOTE)


def test_reads_are_placed_whole_on_the_right_target_and_strand(run, tmp_path):
    repeat = GENOME[500:600]
    targets = [GENOME[:3000] + repeat, GENOME[3000:3400], GENOME[3400:]]
    reads = [GENOME[3100:3140], reverse_complement(GENOME[9000:9100]), repeat, GENOME[:80][::-1]]
    reads.append(GENOME[15_000:15_050] + GENOME[15_053:15_100])
    files = written(tmp_path, fasta(reads), "reads"), written(tmp_path, fasta(targets), "genes")
    result = run("align", *files, "--both-strands", "--top", 1, "--format", "sam")
    lines = [x.split("\t") for x in result.stdout.splitlines() if not x.startswith("@")]
    short, flipped, repeated, unrelated, gapped = ([*x[1:4], x[5]] for x in lines)
    assert (short, flipped) == (["0", "s1", "101", "40M"], ["16", "s2", "5601", "100M"])
    assert repeated in (["0", "s0", "501", "100M"], ["0", "s0", "3001", "100M"])
    assert unrelated[0] == "4"
    assert (gapped[:3], "M3D" in gapped[3]) == (["0", "s2", "11601"], True)


def test_a_spliced_read_is_placed_across_its_intron(run, tmp_path):
    gene = "".join(random.Random(0).choices("ACGT", k=1300))
    (tmp_path / "gene.fa").write_text(f">gene\n{gene}\n")
    (tmp_path / "read.fa").write_text(f">read\n{gene[100:250]}{gene[1050:1200]}\n")
    result = run("align", tmp_path / "read.fa", tmp_path / "gene.fa", "--format", "sam")
    assert "the model is NUC.4.4" in result.stderr
    fields = result.stdout.splitlines()[-1].split("\t")
    assert fields[3] == "101"
    assert "M800D" in fields[5]
