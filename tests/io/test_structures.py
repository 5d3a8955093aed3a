"""Readers, writers and commands."""

import json
import re

import numpy as np
import pytest

import pymagic as pm
from pymagic.io.reactivities import read_reactivities
from pymagic.io.structures import FORMATS, read_sequences, write_structures
from pymagic.rna.structure import Structure

from ..conftest import ROOT

STEM = Structure("GGGAAACCC", [(0, 8), (1, 7)], "stem")
BPSEQ = "#stem\n1 G 9\n2 G 8\n3 G 0\n4 A 0\n5 A 0\n6 A 0\n7 C 0\n8 C 2\n9 C 1\n"
ROWS = [line.split() for line in BPSEQ.splitlines()[1:]]
CT = "9 ENERGY = -1.2 stem\n" + "".join(f"{i} {x} 0 0 {j} {i}\n" for i, x, j in ROWS)
STOCKHOLM = (
    "# STOCKHOLM 1.0\nstem GGG-AA\n#=GC SS_cons <<.<__\n\nstem A.CCC\n#=GC SS_cons _>.>>\n//\n"
)
CLEAN = [
    ">stem\nGGGAAACCC\n((.....))\n",
    ">stem\nGGGAAACCC\n((.....)) ( -1.20)\n((,...,)) [ -1.50]\n......... {  0.00 d=1.00}\n",
    "> stem\nGGGAA\nACCC\n<<...\n..\n>>\n",
    ">stem\nGGGAAACCC\n((.....))\t(score=-0.50)\n",
    ">stem\nGGGAAACCC\n((.....)) (−1.20)\n",
    BPSEQ,
    CT,
    STOCKHOLM,
]
HABITS = {
    "as is": lambda text: text,
    "Windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "old Mac": lambda text: text.replace("\n", "\r"),
    "blank lines": lambda text: "\n" + text.replace("\n", " \n\n"),
    "no last line end": str.rstrip,
    "twice": lambda text: text * 2,
}


@pytest.fixture
def file(tmp_path):
    def write(text, name="input"):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return write


@pytest.mark.parametrize("text", CLEAN)
@pytest.mark.parametrize("habit", HABITS)
def test_every_format_as_people_save_it(file, text, habit):
    assert pm.read_structures(file(HABITS[habit](text))) == [STEM] * (1 + (habit == "twice"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no sequences"),
        (">a\nGGGAAACCC\n", "line 1, record 1 'a': it has no structure"),
        (">a\n>b\nGAAAC\n(...)\n", "record 1 'a': the sequence is empty"),
        (">a\nGGGAAACCC\n((....))\n>b\nGAAAC\n(...)\n", "record 1 'a'.* 8 characters for 9 bases"),
        (">a\nGGGAAACCC\n(((....))\n", "position 1: .* never closed"),
        (">a\nGGGAAACCC\n(......))\n", "position 9: .* closes no pair"),
        (">a\nGGG1AACCC\n((.....))\n", "position 4: '1'"),
        (BPSEQ.replace("8 C 2", "8 C 3"), "line 3: base 2 names 8"),
        (BPSEQ.replace("5 A 0\n", ""), "line 6: expected base 5"),
        (BPSEQ.replace("5 A 0", "5 A"), "line 6: expected a row"),
        (BPSEQ + "10 A\n" + BPSEQ, "line 11: expected a row"),
        (CT.replace("9 ENERGY", "10 ENERGY"), "announces 10 bases"),
        (STOCKHOLM + "b GGG\n//\n", "must start with # STOCKHOLM"),
        (STOCKHOLM[:-3], "cut short"),
        (STOCKHOLM.replace("_>.>>", "_>.>"), "SS_cons has 10 columns, not 11"),
        ("# STOCKHOLM 1.0\na GGG\n//\n", "record 1 'a': it has no structure"),
    ],
)
def test_a_bad_file_names_its_cause(file, text, message):
    with pytest.raises(pm.InputError, match=f"input: .*{message}"):
        pm.read_structures(file(text))


def test_pseudoknots_in_brackets_and_in_wuss(file):
    text = "GGAACCAACCAAGG\n((..[[..))..]]\nGGAACCAACCAAGG\n<<--AA__>>::aa\n"
    for structure in pm.read_structures(file(text)):
        assert structure.pairs == [(0, 9), (1, 8), (4, 13), (5, 12)]
        assert structure.dot_bracket == "((..[[..))..]]"


@pytest.mark.parametrize("form", FORMATS)
def test_whatever_is_written_reads_back(tmp_path, form):
    rng = np.random.default_rng(0)
    pairs = [rng.permutation(40)[: 2 * count].reshape(-1, 2) for count in (0, 3, 20, 20, 1)]
    names = ["none", "", "12 knots (a)", "x > y", "last"]
    written = [Structure.from_pairs("ACGUn" * 8, *each) for each in zip(pairs, names, strict=True)]
    write_structures(tmp_path / "out", written, form)
    assert pm.read_structures(tmp_path / "out") == written


def test_sequences_from_fasta_and_from_bare_lines(file):
    assert [e.sequence for e in read_sequences(file(">a\nGGGG AAAA\r\nCCCC\r\n"))] == [
        "GGGGAAAACCCC"
    ]
    assert [e.sequence for e in read_sequences(file("GGGG\n\nAAAA\n"))] == ["GGGG", "AAAA"]


@pytest.mark.parametrize("first", [">a", "#Name: a"])
@pytest.mark.parametrize("name", ["b", "b [1]", "b {2}"])
def test_a_header_after_a_structure_starts_a_record(file, first, name):
    text = f"{first}\nGAAAC\n(...)\n>{name}\nGGAAACC\n((...))\n"
    assert [s.name for s in pm.read_structures(file(text))] == ["a", name]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (">a\nGGGAAACCC\n(((...\n>b\nGGGAAAUCC\n(((...)))\n", "'a'.* 6 characters for 9 bases"),
        ("GGGAAACCC\nGGGGAAAACCCC\n((((....))))\n", "12 characters for 21 bases"),
        (">a\nGGGAAACCC\nGG-------\nGGGAAACCC\n", "position 12: .* remove the gaps"),
    ],
)
def test_sequences_are_not_lost_split_or_joined_silently(run, file, text, message):
    result = run("fold", file(text))
    assert result.returncode == 2 and re.search(message, result.stderr)


@pytest.mark.parametrize("title", ["My RNAs", "tRNA", "Hairpins, May 2020\n------\n"])
def test_a_title_above_the_first_header_is_no_sequence(file, title):
    assert pm.read_structures(file(f"{title}\n{CLEAN[0]}")) == [STEM]
    found = read_sequences(file("GGGAAAUCC\n>a\nGAAAC\n"))
    assert [entry.sequence for entry in found] == ["GGGAAAUCC", "GAAAC"]


@pytest.mark.parametrize(
    "text",
    [
        *(f"{title}\nGGGGAAAACCCC\n" for title in ("RNA", "My RNAs", "data", "mutant", "Tuna")),
        "tRNA\nGGGGAAAACCCC\n((((....))))\n",
        "GAG\nGGGGAAAACCCC\n((((....))))\n",
    ],
)
def test_a_title_of_nucleotide_letters_is_not_folded(run, file, text):
    result = run("fold", file(text))
    assert (result.returncode, result.stdout) == (2, "")
    assert re.search("is not plainly a sequence|is text|12 characters for 15 bases", result.stderr)


@pytest.mark.parametrize(
    ("text", "sequences"),
    [
        ("GTGYCAGCMGCCGCGGTAA\nGGGAAACCC\n", ["GTGYCAGCMGCCGCGGTAA", "GGGAAACCC"]),
        ("GNRA\n", ["GNRA"]),
        (">a\n 1 GGGGA AAACC\n11 CC\n", ["GGGGAAAACCCC"]),
        (">a\nGGGGA AAACC 10\nCC 12\n", ["GGGGAAAACCCC"]),
        (" 1 GGGGA AAACC\n11 CC\n", ["GGGGAAAACCCC"]),
        ("GGGGA AAACC 10\nCC 12\n", ["GGGGAAAACCCC"]),
        ("1 GGGAAACCC\n2 GAAAC\n", ["GGGAAACCC", "GAAAC"]),
        (("GA" * 30 + "\n") * 3, ["GA" * 30] * 3),
    ],
)
def test_bare_and_numbered_lines(file, text, sequences):
    assert [entry.sequence for entry in read_sequences(file(text))] == sequences


def test_a_wrapped_sequence_without_a_header_is_not_folded_in_pieces(file):
    with pytest.raises(pm.InputError, match="lines of 60 letters may be whole sequences or wrap"):
        list(read_sequences(file(("GA" * 30 + "\n") * 2 + "GGAC\n")))


NATIVE = {
    "RF00507_Corona_FSE.sto": (50, 81, 24),
    "archiveII_16s_A.fulgidus_domain4.bpseq": (1, 133, 42),
    "bpRNA_PDB_650.bpseq": (1, 71, 29),
    "bpRNA_PDB_650.st": (1, 71, 29),
    "conus_srp_perseq_wuss.sto": (81, 304, 99),
    "crw_16S.ct": (1, 1474, 458),
    "crw_5S.bpseq": (1, 122, 38),
    "crw_5S.db": (1, 131, 45),
    "mfold.ct": (1, 180, 56),
    "mfold_offset.ct": (1, 25, 6),
    "rnafold.ct": (1, 180, 59),
    "rnafold_mfe.txt": (3, 100, 26),
    "rnafold_pf_mea.txt": (50, 100, 26),
    "rnastrand_wrapped.dbn": (1, 262, 75),
    "rnastructure_knotted.ct": (1, 433, 129),
    "rnastructure_multi.ct": (4, 18, 4),
}


@pytest.mark.parametrize("name", NATIVE)
def test_files_as_other_tools_write_them(data, name):
    found = pm.read_structures(data / "rna" / "native" / name)
    assert (len(found), len(found[0].sequence), len(found[0].pairs)) == NATIVE[name]
    bases = [(s.sequence[i] + s.sequence[j]).upper() for s in found for i, j in s.pairs]
    assert np.isin(bases, ["AU", "UA", "GC", "CG", "GU", "UG"]).mean() > 0.7


@pytest.mark.parametrize(
    "text",
    [
        "1 0.5\n2 -999\n4 1.25\n",
        "position,reactivity\r\n1,0.5\r\n2,-999\r\n3,\r\n4,1.25\r\n",
        "1;0,5\n2;-999\n3;NaN\n4;1,25\n",
        "1 G 0.5\n2 A -999\n3 C\n4 T 1.25\n",
        "1\t0.5\t0.1\tG\n2\t-999\t0\tA\n4\t1.25\t0.2\tU\n",
        "1\t0.5\t0.1\tG\n2\t-999\t0\tA\n3\t\t0.3\tC\n4\t1.25\t0.2\tU\n",
        'position,reactivity,error\n1,"0,5","0,1"\n2,-999,0\n3,N/A,0\n"4","1,25",0\n',
        "16S rRNA\n1.0e+00 5.0e-01\n2.0e+00 -9.99e+02\n4.0e+00 1.25e+00\n",
    ],
)
def test_reactivities_in_their_usual_forms(file, text):
    np.testing.assert_array_equal(read_reactivities(file(text), "GACU"), [0.5, -999, np.nan, 1.25])


@pytest.mark.parametrize("text", ["5 0.1\n", "1 0.1\n1 0.2\n", "1 A 0.1\n", "0.5\n0.2\n", "1\n2\n"])
def test_reactivities_that_do_not_fit_are_refused(file, text):
    with pytest.raises(pm.InputError, match="input: "):
        read_reactivities(file(text), "GACU")


@pytest.mark.parametrize(
    "text",
    [
        "1,0,5\n2,1\n",
        "place,value\n1,G,-0,5\n",
        "2,0.7\n1,0,5\n",
        "1,0,5,0,1\n",
        '2,"0,7"\n1,0,5\n',
    ],
)
def test_a_decimal_comma_among_commas_is_refused(file, text):
    with pytest.raises(pm.InputError, match="a comma may be a decimal mark"):
        read_reactivities(file(text), "GACU")


@pytest.mark.parametrize("text", ["1,0,5\n2,0.5,0.1\n", "place,value,error\n1,0,5\n", "1,0\n2,1\n"])
def test_a_whole_reactivity_may_come_before_its_error(file, text):
    assert read_reactivities(file(text), "GACU")[0] == 0


@pytest.mark.parametrize("separator", ["\t", ",", " "])
def test_shapemappers_profile_gives_its_normalised_column(file, separator):
    text = (
        "Nucleotide Sequence Modified_mutations Modified_read_depth Modified_rate "
        "Reactivity_profile Std_err HQ_profile HQ_stderr Norm_profile Norm_stderr\n"
        "nt base n n rate rate rate rate rate unit unit\n"
        "1 g 5 100 0.05 0.04 0.01 nan nan nan nan\n"
        "2 A 9 100 0.09 0.08 0.01 0.08 0.01 1.25 0.2\n"
    ).replace(" ", separator)
    np.testing.assert_array_equal(read_reactivities(file(text), "GA"), [np.nan, 1.25])
    with pytest.raises(pm.InputError, match="any of shape_a, shape_b may be the reactivity"):
        read_reactivities(file("place depth shape_a shape_b\n1 90 0.1 0.2\n"), "GA")


def test_gaps_leave_with_their_pairs(file):
    (found,) = pm.read_structures(file(">row\nGGC-CUUCGGUGCC\n(((((....)))))\n"))
    assert (found.sequence, found.dot_bracket) == ("GGCCUUCGGUGCC", "((((....).)))")


def test_stockholm_with_tabs_keeps_a_rows_own_structure_and_its_family(file):
    text = (
        "# STOCKHOLM 1.0\n#=GF CC\na\tGGAAACC\n#=GR\ta\tSS\t(.....)\nb\tGGAAACC\n"
        "#=GC\tSS_cons\t((...))\n//\n"
    )
    found = pm.read_structures(file(text + text.replace("CC\na", "AC RF00005.2\na")))
    assert [x.dot_bracket for x in found] == ["(.....)", "((...))"] * 2
    assert found[0].family == found[1].family != found[2].family == "RF00005"
    assert pm.read_alignments(file(text))[0].names == ("a", "b")


def test_fold_writes_rnafolds_three_lines(run, file):
    result = run("fold", "-", stdin=">a hairpin\r\nGGGGAAAACCCC\r\n")
    score = pm.load("rna").fold("GGGGAAAACCCC").score
    assert result.stdout == f">a hairpin\nGGGGAAAACCCC\n((((....)))) (score={score:.2f})\n"
    assert pm.read_structures(file(result.stdout))[0].dot_bracket == "((((....))))"


def test_fold_takes_constraints_and_probing_data(run, file):
    path = file(">a\nGGGGAAAACCCC\nxxxxxxxxxxxx\n>b\nGGGGAAAACCCC\n(.xx......).\n")
    lines = run("fold", path, "-C").stdout.splitlines()
    assert (lines[2][:12], lines[5][:12]) == ("............", "((.......)).")
    shape = file("".join(f"{k} 3\n" for k in range(1, 13)), "shape")
    assert "\n............ " in run("fold", file("GGGGAAAACCCC"), "--shape", shape).stdout


def test_a_protein_fails_on_one_line_and_writes_nothing(run, file, tmp_path):
    result = run("fold", file(">ok\nGGGAAACCC\n>p53\nMEEPQSD\n"), "-o", tmp_path / "out")
    assert result.returncode == 2 and result.stderr.count("\n") == 1
    assert "record 2 'p53': position 2" in result.stderr
    assert not (tmp_path / "out").exists()


def test_train_then_evaluate(run, tmp_path):
    family, model = ROOT / "examples" / "trna.dbn", tmp_path / "model"
    assert run("train", "fold", family, "--kind", "g6-stacked", "-o", model).returncode == 0
    result = json.loads(run("evaluate", "--model", model, family, "--json").stdout)
    assert result == pm.load(model).evaluate(pm.read_structures(family))
    assert min(result["sensitivity"], result["precision"], result["f1"]) > 60
    assert f"{result['f1']:.1f}" in run("evaluate", "--model", model, family).stdout


def test_a_line_of_control_characters_between_tables(tmp_path):
    (tmp_path / "two.bpseq").write_text("1 G 0\n\x1e\n1 A 0\n")
    assert [x.sequence for x in pm.read_structures(tmp_path / "two.bpseq")] == ["G", "A"]
