"""`pymagic msa`, the programs that read its files, and confidence in the other commands."""

import io
import json
import subprocess
from types import SimpleNamespace

import numpy as np
import pytest
from Bio import Align, AlignIO, Phylo
from Bio.Seq import reverse_complement

import pymagic as pm
from pymagic.io.alignments import read_rows
from pymagic.plot.display import alignment_html, register

from ..conftest import ROOT
from .families import simulated, ungapped

GLOBINS = ROOT / "examples" / "globins.fa"
RECORDS = list(pm.read_sequences(GLOBINS))


def fasta(path, sequences, names=None):
    names = names or [f"s{k}" for k in range(len(sequences))]
    path.write_text("".join(f">{x}\n{y}\n" for x, y in zip(names, sequences, strict=True)))
    return path


def tenths(digits):
    return [10 if x == "*" else int(x) for x in digits if x != "."]


def test_the_default_is_fasta_with_whole_headers(run):
    rows = pm.align_multiple(RECORDS)
    expected = "".join(f">{x.header}\n{row}\n" for x, row in zip(RECORDS, rows, strict=True))
    assert run("msa", GLOBINS).stdout == expected
    piped = run("msa", "-", "--threads", 1, stdin=expected.replace("\n", "\r\n"))
    assert (piped.stdout, piped.stderr) == (expected, "")


@pytest.mark.parametrize("letters", ["ACDEFGHIKLMNPQRSTVWY", "ACGT", "ACGU"])
@pytest.mark.parametrize("form", ["fasta", "clustal", "stockholm", "phylip", "nexus"])
def test_other_programs_read_each_format(run, tmp_path, form, letters):
    names = [f"a_name_that_is_longer_than_thirty_letters|{k}" for k in range(5)]
    names = [name[-3:] for name in names] if form == "phylip" else names  # as strict readers need
    source, out = fasta(tmp_path / "in.fa", simulated(5, 130, letters), names), tmp_path / "out"
    assert run("msa", source, "--format", form, "-o", out).returncode == 0
    rows = list(pm.align_multiple(read_rows(source)))
    read = AlignIO.read(out, "phylip-relaxed" if form == "phylip" else form)
    assert [(x.id, str(x.seq)) for x in read] == list(zip(names, rows, strict=True))
    assert [x.sequence for x in read_rows(out)] == rows
    assert list(Align.read(out, form)) == rows
    if form != "nexus":
        subprocess.run(["hmmbuild", tmp_path / "hmm", out], check=True, capture_output=True)
        assert "NSEQ  5" in (tmp_path / "hmm").read_text()
    if form in ("fasta", "phylip"):
        command = ["FastTree", *["-nt"] * (len(letters) == 4), out]
        tree = subprocess.run(command, check=True, capture_output=True, text=True).stdout
        assert {x.name for x in Phylo.read(io.StringIO(tree), "newick").get_terminals()} == {*names}


@pytest.mark.parametrize("form", ["clustal", "stockholm", "phylip", "nexus"])
def test_awkward_names_and_letters_stay_apart_and_readable(run, tmp_path, form):
    names = ["a", "a", "a_2", "#b(1):x;", "it's", "{0}", "//"]
    source = fasta(tmp_path / "in.fa", [f"{x}Ux*" for x in ungapped(simulated(7))], names)
    done = run("msa", source, "--format", form, "--tree", tmp_path / "tree")
    read = AlignIO.read(io.StringIO(done.stdout), "phylip-relaxed" if form == "phylip" else form)
    assert len({x.id for x in read}) == 7
    leaves = {x.name for x in Phylo.read(tmp_path / "tree", "newick").get_terminals()}
    assert leaves == {*names, "a_3"}


def test_a3m_has_a_match_column_for_each_residue_of_the_first(run, tmp_path):
    run("msa", GLOBINS, "--format", "a3m", "-o", out := tmp_path / "out.a3m")
    written, rows = out.read_text().splitlines()[1::2], list(pm.align_multiple(RECORDS))
    assert written[0] == RECORDS[0].sequence
    for short, row in zip(written, rows, strict=True):
        pairs = zip(row, rows[0], strict=True)
        assert short == "".join(x if y != "-" else x.lower().strip("-") for x, y in pairs)
    command = ["hmmbuild", "--informat", "a2m", "--hand", tmp_path / "hmm", out]
    subprocess.run(command, check=True, capture_output=True)
    assert f"LENG  {len(written[0])}" in (tmp_path / "hmm").read_text()
    assert run("msa", GLOBINS, "--add", out).returncode == 0


def test_hmmbuild_takes_a3m_with_stops_and_pyrrolysine(run, tmp_path):
    source = fasta(tmp_path / "in.fa", ["MKVLOAGHEW*", "MKVLKAGHEWDDD*", "MKVLKAGHEW"])
    run("msa", source, "--format", "a3m", "-o", out := tmp_path / "out.a3m")
    assert out.read_text().split()[1] == "MKVLXAGHEWX"
    command = ["hmmbuild", "--amino", "--informat", "a2m", tmp_path / "hmm", out]
    subprocess.run(command, check=True, capture_output=True)


def test_stockholm_has_the_confidence_and_the_descriptions(run):
    read = AlignIO.read(
        io.StringIO(run("msa", GLOBINS, "--format", "stockholm").stdout), "stockholm"
    )
    expected = pm.align_multiple(RECORDS)
    for row, record, values in zip(read, RECORDS, expected.residue_confidence, strict=True):
        assert f"{row.id} {row.description}" == record.header
        digits = row.letter_annotations["posterior_probability"]
        assert [x == "." for x in digits] == [x == "-" for x in row.seq]
        assert np.allclose(tenths(digits), 10 * values, atol=0.501)
    digits = read.column_annotations["posterior_probability"]
    assert np.allclose(tenths(digits), 10 * expected.column_confidence, atol=0.501)


def test_adding_at_the_shell(run, tmp_path):
    old = fasta(tmp_path / "old.fa", [x.sequence for x in RECORDS[:3]])
    new = fasta(tmp_path / "new.fa", [RECORDS[3].sequence], ["new one"])
    run("msa", old, "--format", "clustal", "-o", existing := tmp_path / "old.aln")
    done = run("msa", new, "--add", existing, "--keep-length")
    lines = done.stdout.splitlines()
    assert lines[1:6:2] == [x.sequence for x in read_rows(existing)] and lines[6] == ">new one"
    assert "deleted" in done.stderr
    with_empty_column = fasta(tmp_path / "gaps.fa", ["MKV-LAW", "MKI-L-W"])
    done = run("msa", fasta(new, ["MKVLAW"]), "--add", with_empty_column, "--keep-length")
    assert done.stdout.splitlines()[1::2] == ["MKV-LAW", "MKI-L-W", "MKV-LAW"]


def test_turned_members_are_named(run, tmp_path):
    genes = ungapped(simulated(3, 90, "ACGT"))
    source = fasta(tmp_path / "in.fa", [genes[0], reverse_complement(genes[1]), genes[2]])
    done = run("msa", source, "--both-strands")
    assert done.stderr == "pymagic: took the reverse complement of s1\n"
    assert ungapped(done.stdout.splitlines()[1::2]) == genes


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (">a\nMKV\n>hole\n>b\nMKV\n", [], "record 2 (hole) is empty"),
        (f">a\nMKLV\n>gene\n{'ACGT' * 9}\n", [], "record 2 (gene) looks like DNA"),
        (">a\nATGAAA\n>b\nATGTAAAAA\n", ["--codon"], "record 2 (b) has the stop codon TAA"),
        (">a\nMKV\n", ["--tree", "in.fa"], "is also an input"),
        (">a\nMKV\n", ["--tree", "out"], "a file each"),
        (">a\nMKV\n", ["--gap-open", -5], "go with --model"),
        (">a\nMKV\n", ["--genetic-code", 2], "goes with --codon"),
    ],
)
def test_bad_input_leaves_no_file(run, tmp_path, monkeypatch, text, options, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.fa").write_text(text)
    done = run("msa", "in.fa", "-o", "out", *options)
    assert done.returncode == 2 and message in done.stderr
    assert [x.name for x in tmp_path.iterdir()] == ["in.fa"]


def test_evaluate_scores_its_own_alignments_and_those_in_files(run, tmp_path):
    for folder in ("references", "aligned"):
        (tmp_path / folder).mkdir()
    for seed in range(5):
        reference = fasta(
            tmp_path / "references" / f"{seed}.fa", simulated(4, change=0.5, seed=seed)
        )
        run("msa", reference, "-o", tmp_path / "aligned" / f"{seed}.afa")
    command = ("evaluate", tmp_path / "references")
    (own,) = json.loads(run(*command, "--multiple", "--json").stdout).values()
    (read,) = json.loads(
        run(*command, "--alignments", tmp_path / "aligned", "--json").stdout
    ).values()
    assert own == read and own["tc"] < own["sp"] < 100
    assert own["sp_interval"][0] < own["sp"] < own["sp_interval"][1]
    table = run(*command, "--multiple", "--model", "protein", "--model", "PAM250").stdout
    assert [line.split()[0] for line in table.splitlines()] == ["families", "protein", "PAM250"]


def test_pairwise_output_has_the_confidence_of_each_column(run, tmp_path):
    model, pair = pm.load("protein"), [x.sequence for x in RECORDS[2:]]
    expected = 10 * model.confidence(model.align(*pair))
    command = ("align", fasta(tmp_path / "two.fa", pair), "--column-confidence", "--format")
    lines = run(*command, "text").stdout.splitlines()
    header, row = (x.split("\t") for x in run(*command, "tsv").stdout.splitlines())
    read = AlignIO.read(io.StringIO(run(*command, "stockholm").stdout), "stockholm")
    digits = row[header.index("column_confidence")]
    assert np.allclose(tenths(digits), expected, atol=0.501)
    assert "".join(x.split()[1] for x in lines if x.startswith("PP")) == digits
    assert lines[4].index(digits[:10]) == lines[3].index(lines[3].split()[2])
    assert read.column_annotations["posterior_probability"] == digits
    assert run(*command, "sam").returncode == 2


@pytest.mark.parametrize("count", [3, 200])
def test_pictures_show_each_residue_by_its_confidence(count):
    pytest.importorskip("matplotlib")
    records = [pm.Record(f"<b>$^{k}$", "", x) for k, x in enumerate(simulated(count))]
    alignment = pm.align_multiple(records)
    figure = pm.plot.msa(alignment)
    drawn = figure.axes[0].images[0].get_array()
    assert np.allclose(drawn[1].compressed(), alignment.residue_confidence[1])
    assert np.allclose(drawn[-1], alignment.column_confidence)
    assert figure._repr_png_().startswith(b"\x89PNG")
    html = alignment_html(alignment)
    assert "<b>" not in html and "&lt;b&gt;$^2$" in html and f"{count} sequences" in html
    with pytest.raises(pm.InputError, match="result of align_multiple"):
        pm.plot.msa(pm.load("protein").align("MKV", "MKV"))


def test_ipython_shows_the_tinted_rows():
    formatters = pytest.importorskip("IPython.core.formatters")
    shell = SimpleNamespace(display_formatter=formatters.DisplayFormatter())
    register(shell)
    shown, _ = shell.display_formatter.format(alignment := pm.align_multiple(RECORDS))
    assert shown["text/html"] == alignment_html(alignment)


def test_the_plot_command(run, tmp_path):
    pytest.importorskip("matplotlib")
    run("plot", "msa", GLOBINS, "-o", tmp_path / "family.svg")
    assert "LGB2_LUPLU" in (tmp_path / "family.svg").read_text()
