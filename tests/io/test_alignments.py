import pytest

import pymagic as pm

from ..samples import ALIGNMENTS as FILES
from ..samples import ROWS, SAVES, written


@pytest.mark.parametrize("save", SAVES)
@pytest.mark.parametrize("form", FILES)
def test_each_format_as_people_save_it(tmp_path, form, save):
    (reference,) = pm.read_alignments(written(tmp_path, SAVES[save](FILES[form])))
    assert reference.names == ("one", "two")
    assert tuple(row.replace(".", "-") for row in reference.rows) == ROWS


def test_lower_case_alone_is_trusted(tmp_path):
    (reference,) = pm.read_alignments(written(tmp_path, FILES["fasta"].lower()))
    assert reference.rows == tuple(row.upper() for row in ROWS)
    mixed = pm.read_alignments(
        written(tmp_path, FILES["fasta"] + FILES["fasta"].lower()), pairs=True
    )
    assert [x.rows for x in mixed] == [ROWS, tuple(row.lower() for row in ROWS)]


def test_a_folder_and_several_families_in_a_file(tmp_path):
    (tmp_path / "inner").mkdir()
    written(tmp_path, FILES["stockholm"] * 2, "inner/b")
    written(tmp_path, FILES["msf"], "a")
    written(tmp_path, b"\0\1", ".DS_Store")
    assert [x.rows for x in pm.read_alignments(tmp_path)] == [ROWS] * 3


def test_another_encoding_is_named(tmp_path):
    path = written(tmp_path, FILES["fasta"].encode("utf-16"))
    with pytest.raises(pm.InputError, match="--encoding"):
        pm.read_alignments(path)
    assert pm.read_alignments(path, encoding="utf-16")[0].rows == ROWS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n", "empty"),
        ("hello there\n", "not an alignment"),
        (">a\nACD\n", "needs two sequences"),
        (">a\nACD\n>b\nAC\n", "record b has 2 columns, but a has 3"),
        (">a\nACD\n>b\nACD\n>c\nAC\n>d\nAC\n", "--pairs"),
        ("ACDEF\n>b\nACDEF\n>c\nACDEF\n", "no header"),
        (FILES["stockholm"][:-3], "cut short"),
        (FILES["stockholm"].replace("two LA-", "two LA"), "two"),
        (FILES["clustal"].replace("MRVALA-", "MRVAL"), "two"),
        (FILES["msf"].replace("MRVALA~", "MRV"), "two"),
        (
            FILES["xml"].replace("1 -1", "1"),
            "record one has 7 columns, but the core blocks cover 6",
        ),
        (FILES["xml"][:-20], "not valid BAliBASE XML"),
        (FILES["xml"].replace("<macsim>", '<!DOCTYPE a [<!ENTITY b "c">]><macsim>'), "entities"),
        (FILES["rsf"][:-4], "entry 2 has no sequence, or is cut short"),
        ("CLUSTAL W (1.83) multiple sequence alignment\n\n  ** \n", "holds no sequences"),
        ("MSF: 99999999999 Type: P Check: 1 ..\nName:\n//\n\n", "holds no sequences"),
        pytest.param(
            FILES["rsf"] + "{\noffset 99999\nsequence\nA\n}\n" * 5000, "limit", id="padded"
        ),
        (FILES["pir"][:-3], "not valid PIR"),
        (">a\nAC!\n>b\nACD\n", "record a, position 3: '!'"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, text, message):
    with pytest.raises(pm.InputError, match=f"file.txt: .*{message}"):
        pm.Aligner().fit(pm.read_alignments(written(tmp_path, text)))


def test_files_as_their_sources_publish_them(data):
    native = data / "protein" / "native"
    (msf,) = pm.read_alignments(native / "balibase" / "BB11001.msf")
    for other in ("bench_fasta/bali3__BB11001", "clustal/BB11001.clustalw_output.aln"):
        (reference,) = pm.read_alignments(native / other)
        assert sorted(s.upper() for s in reference.sequences) == sorted(msf.sequences)
    assert len(pm.read_alignments(native / "clustal")) == 4
    assert len(pm.read_alignments(native / "pfam" / "pfam4.seed.txt")[0].rows) == 8
    (xml,) = pm.read_alignments(native / "balibase" / "BB11001.xml")
    (core,) = pm.read_alignments(native / "bench_fasta" / "bali3__BB11001")
    assert xml.sequences == core.sequences  # the same letters are in upper case
    assert pm.read_alignments(native / "balibase" / "BB11001.rsf")[0].sequences == msf.sequences
    with pytest.warns(pm.InputWarning, match="left out 1 .*pfam9"):
        references = pm.read_alignments(native)
    assert len(references) == 22
    assert pm.load("BLOSUM62").evaluate([x for x in references if len(x.rows) < 6])["q"] > 70


def test_insertions_of_a3m_claim_nothing(tmp_path):
    (reference,) = pm.read_alignments(written(tmp_path, ">q\nACD\n>a\nkAmn-D\n>b\nAwCDe\n"))
    assert reference.rows == (".A..CD.", "kAmn-D.", ".A.wCDe")


def test_a_family_of_one_is_left_out_with_a_warning(tmp_path):
    path = written(tmp_path, "# STOCKHOLM 1.0\nlone ACD\n//\n" + FILES["stockholm"])
    with pytest.warns(pm.InputWarning, match="record lone"):
        assert [x.rows for x in pm.read_alignments(path)] == [ROWS]


def test_what_is_no_path_is_named():
    with pytest.raises(pm.InputError, match="not None"):
        pm.read_alignments(None)
