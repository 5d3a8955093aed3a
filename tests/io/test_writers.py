"""Each format that `pymagic align` writes, read back by samtools, hmmbuild or Biopython."""

import io
import subprocess

import numpy as np
import pytest
from Bio import Align, AlignIO
from Bio.Seq import reverse_complement, reverse_complement_rna

import pymagic as pm
from pymagic.io import writers
from pymagic.io.pairwise import Result

from ..conftest import ROOT
from ..samples import written

GLOBINS = ROOT / "examples" / "globins.fa"
QUERY, TARGET = "TAATGCCTGCAATCGGTCAAA", "TAATGCCTGCGGGAATCGGTCAAA"
NUCLEIC = "--model", "NUC.4.4", "--both-strands"


def dna(length, seed, gc=0.5):
    shares = np.array([1 - gc, 1 - gc, gc, gc]) / 2
    return "".join(np.random.default_rng(seed).choice(list("ATGC"), length, p=shares))


def fasta(folder, name, records):
    return written(folder, "".join(f">{k}\n{x}\n" for k, x in records.items()), name)


def samtools(result):
    """Return the fields of each line, after a round trip through BAM with no complaint."""
    assert (result.returncode, result.stderr) == (0, "")
    data = result.stdout.encode()
    for options in (["-b"], []):
        done = subprocess.run(["samtools", "view", *options], input=data, capture_output=True)
        assert (done.returncode, done.stderr) == (0, b"")
        data = done.stdout
    return [line.split("\t") for line in data.decode().splitlines()]


def pairs_of(alignment):
    i, j = alignment.indices
    return {(a, b) for a, b in zip(i.tolist(), j.tolist(), strict=True) if min(a, b) >= 0}


@pytest.mark.parametrize("flipped", [False, True])
@pytest.mark.parametrize("form", writers.FORMATS[2:])
def test_biopython_reads_back_every_format(run, tmp_path, form, flipped):
    query = fasta(tmp_path, "q", {"q": reverse_complement(QUERY) if flipped else QUERY})
    target, out = fasta(tmp_path, "t", {"hg.t": TARGET}), tmp_path / "out"
    assert run("align", query, target, *NUCLEIC, "--format", form, "-o", out).stderr == ""
    rows, on_query = [[0, 10, 13, 24]], [21, 11, 11, 0] if flipped else [0, 10, 10, 21]
    rows = [*rows, on_query] if form in writers.PLACING_FORMATS else [[0, 10, 10, 21], *rows]
    assert Align.read(out, form).coordinates.tolist() == rows


@pytest.mark.parametrize("flipped", [False, True])
@pytest.mark.parametrize("one_file", [False, True])
@pytest.mark.parametrize("mode", [[], ["--mode", "global"]])
@pytest.mark.parametrize("form", writers.PLACING_FORMATS)
def test_a_read_is_placed_without_end_gaps(run, tmp_path, form, mode, one_file, flipped):
    target = "C" * 10 + f"AT{dna(36, 1)}GA" + "C" * 20
    read = reverse_complement(target[10:50]) if flipped else target[10:50]
    files = [fasta(tmp_path, "q", {"q": read}), fasta(tmp_path, "t", {"hg.t": target})]
    files = [fasta(tmp_path, "both", {"hg.t": target, "q": read})] if one_file else files
    run("align", *files, *NUCLEIC, *mode, "--format", form, "-o", tmp_path / "out")
    alignment = Align.read(tmp_path / "out", form)
    assert alignment.coordinates.tolist() == [[10, 50], [40, 0] if flipped else [0, 40]]
    assert alignment.query.id == "q"


@pytest.mark.parametrize("form", ["chain", "psl", "exonerate", "maf", "bigpsl"])
def test_global_alignments_of_proteins_keep_their_pairs(run, tmp_path, form):
    family = pm.read_alignments(ROOT / "examples" / "references" / "fn3.fa")[0].sequences[:20]
    family = [x[7 * (k % 3) : len(x) - 9 * (k % 2)] for k, x in enumerate(family)]
    path = fasta(tmp_path, "in", {f"s{k:02}": x.upper() for k, x in enumerate(family)})
    run("align", "--pairs", path, "--mode", "global", "--format", form, "-o", tmp_path / "out")
    expected = pm.load("protein").align_many(zip(family[::2], family[1::2], strict=True))
    assert any(not np.diff(x.coordinates)[:, 0].all() for x in expected)
    found = Align.parse(tmp_path / "out", form)
    assert list(map(pairs_of, found)) == list(map(pairs_of, expected))


def test_exact_reads_on_both_strands_get_their_gene_place_and_qualities(run, tmp_path):
    rng = np.random.default_rng(0)
    genes = {f"gene{k}": dna(rng.integers(200, 1500), k) for k in range(12)}
    lines, expected = [], []
    for k in range(100):
        gene = f"gene{rng.integers(12)}"
        start = rng.integers(len(genes[gene]) - 60)
        letters, qualities = genes[gene][start:][:60], "".join(map(chr, rng.integers(35, 74, 60)))
        read = (reverse_complement(letters), qualities[::-1]) if k % 2 else (letters, qualities)
        lines.append(f"@r{k}\n{read[0]}\n+\n{read[1]}\n")
        place = [f"r{k}", str(16 * (k % 2)), gene, str(start + 1), "60", "60M", "*", "0", "0"]
        expected.append([*place, letters, qualities, "AS:i:300", "NM:i:0"])
    files = written(tmp_path, "".join(lines), "reads"), fasta(tmp_path, "genes", genes)
    assert samtools(run("align", *files, *NUCLEIC, "--top", 1, "--format", "sam")) == expected


@pytest.mark.parametrize("top", [[], ["--top", 3]])
def test_a_read_has_one_primary_line_and_no_chance_hits(run, tmp_path, top):
    gene = dna(400, 1)
    genes = {"copy": gene[:130] + gene[133:], "other": dna(400, 2), "source": gene}
    reads = {"hit": "N" * 5 + gene[100:160], "random": dna(60, 3)}
    files = fasta(tmp_path, "reads", reads), fasta(tmp_path, "genes", genes)
    lines = samtools(run("align", *files, *NUCLEIC, *top, "--format", "sam"))
    assert [line[:4] for line in lines] == [
        ["hit", "0", "source", "101"],
        ["hit", "256", "copy", "101"],
        ["random", "4", "*", "0"],
    ]
    assert (lines[0][5], lines[1][-1], lines[2][9]) == ("5S60M", "NM:i:3", reads["random"])


@pytest.mark.parametrize("top", [[], ["--top", 1], ["--top", 2]])
def test_mapping_quality_falls_with_a_second_place(run, tmp_path, top):
    parts = {name: dna(60, k) for k, name in enumerate(["one", "copy", "near", "twice", "turned"])}
    near = parts["near"][:30] + reverse_complement(parts["near"][30]) + parts["near"][31:]
    genes = {
        "a": dna(30, 9).join(
            [*parts.values(), parts["twice"], reverse_complement(parts["turned"])]
        ),
        "b": parts["copy"] + dna(40, 8) + near,
    }
    files = fasta(tmp_path, "reads", parts), fasta(tmp_path, "genes", genes)
    lines = samtools(run("align", *files, *NUCLEIC, *top, "--format", "sam"))
    primary = {line[0]: int(line[4]) for line in lines if not int(line[1]) & 256}
    assert primary == {"one": 60, "copy": 0, "near": 11, "twice": 0, "turned": 0}
    assert {line[4] for line in lines if int(line[1]) & 256} <= {"0"}


def test_with_all_pairs_each_query_has_one_primary_line(run, tmp_path):
    gene = dna(90, 1)
    path = fasta(
        tmp_path, "in", {"a": gene, "b": gene[5:], "c": reverse_complement(gene), "d": gene}
    )
    lines = samtools(run("align", "--all", path, *NUCLEIC, "--format", "sam"))
    assert [line[0] for line in lines if not int(line[1]) & 256] == ["b", "c", "d"]
    assert len(lines) == 6


@pytest.mark.parametrize("model", ["NUC.4.4", "BLASTN"])
@pytest.mark.parametrize(
    ("count", "length", "size", "gc"),
    [(60, 50, 900, 0.5), (30, 150, 9000, 0.2), (2, 3000, 9000, 0.5)],
)
def test_random_reads_are_unmapped_and_noisy_ones_are_mapped(
    run, tmp_path, model, count, length, size, gc
):
    target = dna(size, 1000, gc)
    reads = {f"random{k}": dna(length, k, gc) for k in range(count)}
    for k in range(count):
        noisy = list(target[10 * k :][:length])
        noisy[7::15] = dna(len(noisy[7::15]), k)
        reads[f"noisy{k}"] = "".join(noisy)
    files = fasta(tmp_path, "reads", reads), fasta(tmp_path, "genes", {"t": target})
    lines = samtools(run("align", *files, "--model", model, "--both-strands", "--format", "sam"))
    assert [line[1] for line in lines] == ["4"] * count + ["0"] * count


def test_sam_gets_legal_names_and_letters(run, tmp_path):
    gene = dna(40, 1)
    reads = fasta(tmp_path, "reads", {"@r1": gene.replace("T", "U").lower(), "é" + "x" * 300: gene})
    genes = fasta(tmp_path, "genes", {"*t(1,2)": gene})
    first, second = samtools(run("align", reads, genes, *NUCLEIC, "--format", "sam"))
    assert (first[0], first[2], first[9], second[0]) == ("_r1", "_t_1_2_", gene, "_" + "x" * 253)


def test_sam_refuses_proteins_and_two_targets_of_one_name(run, tmp_path):
    any_letters = pm.Aligner.from_biopython(Align.PairwiseAligner(gap_score=-1))
    any_letters.save(tmp_path / "any")
    for model in ("protein", "BLOSUM62", tmp_path / "any"):
        result = run("align", "--pairs", GLOBINS, "--model", model, "--format", "sam")
        assert (result.returncode, result.stdout) == (2, "")
        assert "SAM holds only DNA and RNA" in result.stderr
    genes = written(tmp_path, f">t\n{dna(40, 1)}\n>t\n{dna(40, 2)}\n")
    assert "distinct names" in run("align", genes, genes, *NUCLEIC, "--format", "sam").stderr


def test_rna_on_the_other_strand_stays_rna(run, tmp_path):
    rna = dna(40, 1).replace("T", "U")
    files = (
        fasta(tmp_path, "q", {"q": reverse_complement_rna(rna)}),
        fasta(tmp_path, "t", {"t": rna}),
    )

    def text(form):
        return run("align", *files, *NUCLEIC, "--format", form).stdout

    assert text("maf").count(rna) == text("fasta").count(rna) == 2
    psl = Align.read(io.StringIO(text("psl")), "psl")
    assert (psl.matches, psl.misMatches) == (40, 0)
    assert "datatype=rna" in text("nexus")


def test_rna_matches_its_gene(run, tmp_path):
    path = fasta(tmp_path, "in", {"gene": dna(40, 1), "rna": dna(40, 1).replace("T", "U")})
    assert "identity 100.0%" in run("align", path, *NUCLEIC).stdout
    nexus = run("align", path, *NUCLEIC, "--format", "nexus").stdout
    assert list(Align.read(io.StringIO(nexus), "nexus")) == [dna(40, 1)] * 2


def test_proteins_are_typed_as_proteins(run, tmp_path):
    path = fasta(tmp_path, "in", dict.fromkeys("ab", "WNNWCHNGA"))

    def read(form):
        run("align", path, "--model", "BLOSUM62", "--format", form, "-o", tmp_path / form)
        return Align.read(tmp_path / form, form)

    for form in ("exonerate", "nexus"):
        assert read(form).query.annotations["molecule_type"] == "protein"
    for form in ("psl", "bigpsl"):
        assert (read(form).matches, read(form).nCount) == (9, 0)


@pytest.mark.parametrize("names", [("#1", "//x"), ("a", "a"), ("x(1)", "x[1]"), ("it's", "a:b;")])
@pytest.mark.parametrize("form", ["stockholm", "clustal", "phylip", "nexus", "a2m"])
def test_both_rows_survive_any_names(run, tmp_path, form, names):
    path, out = written(tmp_path, ">{}\nMKVLAW\n>{}\nMKVAW\n".format(*names)), tmp_path / "out"
    run("align", path, "--model", "BLOSUM62", "--format", form, "-o", out)
    rows = AlignIO.read(out, "fasta" if form == "a2m" else form)
    assert [row.seq for row in rows] == ["MKVLAW", "MKV-AW"]
    assert rows[0].id != rows[1].id
    if form != "nexus":
        command = ["hmmbuild", "--amino", "--informat", form, tmp_path / "hmm", out]
        subprocess.run(command, check=True, capture_output=True)
        assert "NSEQ  2\n" in (tmp_path / "hmm").read_text()


@pytest.mark.parametrize("form", ["fasta", "stockholm", "clustal", "phylip", "a2m"])
def test_hmmbuild_and_pymagic_read_a_long_alignment(run, tmp_path, form):
    records = {x.name: x.sequence for x in list(pm.read_sequences(GLOBINS))[::3]}
    run("align", fasta(tmp_path, "in", records), "--format", form, "-o", out := tmp_path / "out")
    given = ["--informat", "afa" if form == "fasta" else form]
    subprocess.run(["hmmbuild", *given, tmp_path / "hmm", out], check=True, capture_output=True)
    assert "NSEQ  2\n" in (tmp_path / "hmm").read_text()
    assert pm.read_alignments(out)[0].sequences == tuple(records.values())


@pytest.mark.parametrize("form", ["stockholm", "nexus"])
@pytest.mark.parametrize(
    ("model", "given", "meant"),
    [("BLOSUM62", "MK?LAW.", "MKXLAW*"), ("NUC.4.4", "GACUIGCAAPC?G", "GACUNGCAANCNG")],
)
def test_unknown_letters_and_stops_are_written_as_readers_know_them(
    run, tmp_path, form, model, given, meant
):
    path, out = fasta(tmp_path, "in", {"a": meant, "b": given}), tmp_path / "out"
    run("align", path, "--model", model, "--format", form, "-o", out)
    assert list(Align.read(out, form)) == [meant, meant]


@pytest.mark.parametrize("name", ["#1", "track"])
def test_a_bed_line_is_no_comment(run, tmp_path, name):
    path = fasta(tmp_path, "in", {name: QUERY, "q": QUERY})
    assert run("align", path, *NUCLEIC, "--format", "bed").stdout.startswith("_")


@pytest.mark.parametrize("flipped", [False, True])
@pytest.mark.parametrize("form", ["fasta", "a2m", "clustal", "nexus", "stockholm"])
def test_the_names_of_a_local_alignment_say_where_it_lies(run, tmp_path, form, flipped):
    query, name = f"CC{QUERY}", "t" * 28
    query = reverse_complement(query) if flipped else query
    path = written(tmp_path, f">q a note\n{query}\n>{name}\nGGGG{QUERY}TTT\n")
    text = run("align", path, *NUCLEIC, "--mode", "local", "--format", form).stdout
    first, second = (x.id for x in Align.read(io.StringIO(text), form).sequences)
    assert first == ("q/21-1" if flipped else "q/3-23")
    assert second == name[: 25 if form == "clustal" else None] + "/5-25"
    assert ("a note" in text) == (form == "fasta")


@pytest.mark.parametrize("form", [x for x in writers.FORMATS if not x.startswith(("big", "sam"))])
def test_local_and_empty_alignments_are_written(form):
    def result(corners):
        alignment = Align.Alignment(["WWMKVLA", "MKVAYY"], np.array(corners))
        alignment.score = 5.0
        return Result(pm.Record("a", "a", "WWMKVLA"), pm.Record("b", "b", "MKVAYY"), alignment)

    text, results = io.StringIO(), [result([[2, 5, 6, 7], [0, 3, 3, 4]]), result([[0], [0]])]
    if form in ("text", "tsv", "fasta"):
        writers.write([results], text, form, first_is_query=False)
    else:
        with pytest.warns(pm.InputWarning, match="a and b"):
            writers.write([results], text, form, first_is_query=False)
        alignment = Align.read(io.StringIO(text.getvalue()), form)
        assert np.diff(alignment.coordinates).tolist() == [[3, 1, 1], [3, 0, 1]]
    expected = {"text": "a       3 MKVLA 7", "tsv": "3M1D1M\tNA\t+\t3\t7\t1\t4\tMKVLA\tMKV-A"}
    assert expected.get(form, "") in text.getvalue()


@pytest.mark.parametrize("form", ["fasta", "clustal"])
def test_all_pairs_say_that_they_are_no_multiple_alignment(run, form):
    result = run("align", "--all", GLOBINS, "--format", form)
    assert "not a multiple alignment of the 4 sequences: it is 6 separate" in result.stderr
    assert run("align", "--pairs", GLOBINS, "--format", form).stderr == ""
