import re

import pytest

import pymagic as pm

ROWS = ("MKV-LAw", "MRVALA-")
FILES = {
    "fasta": ">one first\nMKV-\nLAw\n>two\nMRVALA-\n",
    "stockholm": "# STOCKHOLM 1.0\n#=GF ID x\none MKV.\ntwo MRVA\n\none LAw\ntwo LA-\n//\n",
    "clustal": "CLUSTAL W (1.83) multiple sequence alignment\n\n\n"
    "one    MKV-LAw\ntwo    MRVALA-\n       *:* ** \n",
    "msf": "PileUp\n\n MSF: 7  Type: P  Check: 1 ..\n\n"
    " Name: one oo  Len: 7  Check: 1  Weight: 1.0\n Name: two oo  Len: 7  Check: 1  Weight: 1.0\n"
    "\n//\n\none  MKV.LAw\ntwo  MRVALA~\n",
}
SAVES = {
    "clean": lambda text: text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "BOM": lambda text: "\ufeff" + text,
    "title": lambda text: "My alignment\n\n" + text,
    "blank lines": lambda text: f"\n\n{text}\n\n",
    "trimmed": lambda text: re.sub(" +\n", "\n", text).rstrip(),
    "trailing spaces": lambda text: text.replace("\n", " \n"),
}


def written(tmp_path, text, name="file.txt"):
    (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return tmp_path / name


@pytest.mark.parametrize("save", SAVES)
@pytest.mark.parametrize("form", FILES)
def test_each_format_as_people_save_it(tmp_path, form, save):
    (reference,) = pm.read_alignments(written(tmp_path, SAVES[save](FILES[form])))
    assert (reference.names, reference.rows) == (("one", "two"), ROWS)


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
