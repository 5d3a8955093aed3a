import bz2
import gzip
import lzma

import pytest

import pymagic as pm
from pymagic.core import text
from pymagic.io import structures
from pymagic.io.labels import read_records

from ..samples import LETTERS, MATRIX, SAVES, SEQUENCES, written


def read(path):
    return [(record.name, record.sequence.upper()) for record in pm.read_sequences(path)]


EXPECTED = list(zip(("one", "two"), LETTERS, strict=True))


@pytest.mark.parametrize("save", SAVES)
@pytest.mark.parametrize("form", SEQUENCES)
def test_each_format_as_people_save_it(tmp_path, form, save):
    assert read(written(tmp_path, SAVES[save](SEQUENCES[form]))) == EXPECTED


@pytest.mark.parametrize("form", SEQUENCES)
def test_records_do_not_depend_on_where_the_text_is_cut(tmp_path, form, monkeypatch):
    path = written(tmp_path, SEQUENCES[form] * 30)
    for size in range(90, 130):
        monkeypatch.setattr(text, "_CHUNK", size)
        assert read(path) == EXPECTED * 30


@pytest.mark.parametrize("codec", [gzip, bz2, lzma])
def test_compression_is_told_from_the_content(tmp_path, codec):
    packed = codec.compress(SEQUENCES["fasta"].encode())
    assert read(written(tmp_path, packed)) == EXPECTED
    assert read(written(tmp_path, SEQUENCES["fasta"], "unpacked.fa.gz")) == EXPECTED
    for damaged in (packed[:-9], packed[:20] + b"xxxxxxxx" + packed[28:]):
        with pytest.raises(pm.InputError, match=r"file.txt: .*(cut or damaged|Invalid data)"):
            read(written(tmp_path, damaged))


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("HEAGAWGHEE\nPAWHEAE\n", [("1", "HEAGAWGHEE"), ("2", "PAWHEAE")]),
        (f"{'A' * 60}\n{'C' * 60}\nDE\n", [("1", "A" * 60 + "C" * 60 + "DE")]),
        ("ORIGIN\n 1 acgt acgt\n 9 tt\n//\n", [("1", "ACGTACGTTT")]),
        (">\nAC\n>a\nCD\n>a\nDE\n", [("1", "AC"), ("a", "CD"), ("a", "DE")]),
        ('">a, ""b"""\nAC\t\n\ufeff>c\nD E\n', [("a,", "AC"), ("c", "DE")]),
        (">bits\n0110\n10\n", [("bits", "011010")]),
        (">a\nAC1E\n", [("a", "AC1E")]),
    ],
)
def test_bare_unnamed_and_odd_records(tmp_path, content, expected):
    assert read(written(tmp_path, content)) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"{'A' * 60}\n{'C' * 60}\n", "may be whole sequences or wrapped"),
        (f"{'A' * 60}\nAC\n{'C' * 60}\nDE\n", "may be whole sequences or wrapped"),
        (SEQUENCES["fastq"][:-3], "not valid FASTQ: .*two"),
        ("x" + SEQUENCES["genbank"], "first record is damaged"),
        (SEQUENCES["genbank"].replace("\nLOCUS", "\nxLOCUS"), "a record is damaged"),
        (SEQUENCES["fastq"][1:].replace(">", "I"), "first record is damaged"),
        (SEQUENCES["genbank"][:-8], "cut short"),
        ("# STOCKHOLM 1.0\na AC\n//\n", "Stockholm alignment; give unaligned"),
        (SEQUENCES["fasta"].encode("utf-16-le"), "--encoding"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, content, message):
    with pytest.raises(pm.InputError, match=f"file.txt: .*{message}"):
        read(written(tmp_path, content))


MATRIX_SAVES = {
    **SAVES,
    "commas": lambda text: text[:33] + text[33:].replace("  ", " ").replace(" ", ","),
    "no row names": lambda text: text.replace("\nA ", "\n").replace("\nC ", "\n"),
    "minus signs": lambda text: text.replace("-", "−"),
}


@pytest.mark.parametrize("save", MATRIX_SAVES)
def test_a_matrix_file_is_a_model(tmp_path, save):
    model = pm.load(written(tmp_path, MATRIX_SAVES[save](MATRIX)))
    assert model.align("AACCTTTGG", "AGCCGG").score == 5 * 2 - 1 - 6 - 2 * 2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (MATRIX[:-14], "4 letters but 3 rows"),
        (MATRIX[:-4], "expected row T with 4 scores"),
        (MATRIX.replace("C -3  2", "G -3  2"), "expected row C"),
        (MATRIX.replace("C -3  2", "C -3 nan"), "row C: 'nan' is not a finite number"),
        ("hello\n", "not a pymagic model file"),
    ],
)
def test_a_cut_matrix_is_not_filled_with_zeros(tmp_path, content, message):
    with pytest.raises(pm.InputError, match=f"file.txt: .*{message}"):
        pm.load(written(tmp_path, content))


def test_matrices_by_name_and_as_priors():
    assert pm.load("blosum62").align("WWW", "W").score == 11 - 11 - 1
    assert pm.read_matrix("BLOSUM62", gap_open=-5, gap_extend=-2).align("WWW", "W").score == 4
    # BLOSUM62 is in half bits and BLOSUM45 in thirds; both come out near their size in nats.
    model = pm.Aligner("substitution-affine")
    for name, nats in (("BLOSUM62", 11 * 0.347), ("BLOSUM45", 15 * 0.231)):
        prior = pm.as_prior(pm.load(name), model)
        assert prior["WW"] == pytest.approx(nats, rel=0.1)
    assert model.fit([("ACD", "ACD")], prior=prior, l2=1e6).weights == pytest.approx(
        prior, abs=1e-3
    )


@pytest.mark.parametrize("width", [60, 300_000])
def test_a_first_read_may_outlast_the_start_of_the_file(tmp_path, width):
    read_ = "ACGT" * 75_000
    wrapped = "".join(f"{read_[k : k + width]}\n" for k in range(0, len(read_), width))
    path = written(tmp_path, f"@long\n{wrapped}+\n{'I' * len(read_)}\n\ufeff@b\nAC\n+\nII\n")
    assert read(path) == [("long", read_), ("b", "AC")]


def test_one_labelled_record_among_plain_ones_is_named(tmp_path):
    residues, labels = "MKVLAAGIDEFHNPQRSTWYCMK", "CCCHHHHHHHHHCCEEEEEECCC"
    plain = f">plain\n{residues * 3}\n" * 5000
    path = written(tmp_path, f"{plain}>stray x\n{residues}\n{labels}\n\n{plain}")
    with pytest.raises(pm.InputError, match="record 'stray x': a line of labels"):
        read(path)
    with pytest.raises(pm.InputError, match="record 'stray x': this seems to have labels"):
        read_records(path, None, "ioM")
    # Another record that wraps at this width explains it.
    path = written(tmp_path, f"{plain}>a\n{residues}\n{labels}\n>b\n{residues}\nMK\n")
    assert read(path)[-2] == ("a", residues + labels)
    assert read_records(path, None, "ioM")[-2].sequence == residues + labels


@pytest.mark.parametrize("first", [">a", '">a"'])
def test_every_task_tidies_fasta_alike(tmp_path, first):
    path = written(
        tmp_path, f'{first}\nGGGAAACCC\n">b, ""x"""\nGGG\u200bAAAC\n\ufeff>c\nGGAC\n\x1a'
    )
    expected = [("a", "GGGAAACCC"), ('b, "x"', "GGGAAAC"), ("c", "GGAC")]
    assert [(x.header, x.sequence) for x in pm.read_sequences(path)] == expected
    assert [(x.name, x.sequence) for x in structures.read_sequences(path)] == expected
    assert [(x.name, x.sequence) for x in read_records(path, None, "ioM")] == expected
