"""A format is read because it is that format, and words never become residues or tokens."""

import json

import pytest

import pymagic as pm
from pymagic.io import structures
from pymagic.io.examples import guess_content
from pymagic.io.labels import read_documents, read_records

from ..samples import ALIGNMENTS, SAVES, written

A, B = "MSEKLVWAGTRDHYQNPLFEAIKGCDTRSVELM", "MSDKLIWAGTKDHYNPLFEALKGCETRAVELM"
READERS = {
    "align": pm.read_sequences,
    "fold": structures.read_sequences,
    "label": lambda path: read_records(path, None, "ioM"),
}


@pytest.fixture(params=READERS)
def read(request, tmp_path):
    """Return the names and sequences that a task takes from a text."""
    reader = READERS[request.param]
    return lambda text: [(x.name.split()[0], x.sequence) for x in reader(written(tmp_path, text))]


@pytest.mark.parametrize("save", SAVES)
@pytest.mark.parametrize(
    "text",
    [
        f"wild\t{A}\nmutant\t{B}\n",
        f"wild {A}\nmutant   {B}\n",
        f"wild type {A}\nmutant one {B}\n",
        f"{A},wild\n{B},mutant\n",
        f"Name,Sequence\nwild,{A}\n,\nName,Sequence\nmutant,{B}\n",
        f"Gen;Aminosäuren\nwild;{A}\nmutant;{B}\n",
        f'sep=,\n"name","seq"\n"wild type, human","{A}"\n"mutant","{B}"\n',
        f"n\tEntry\tOrganism\tLength\tSequence\n1\twild\tE. coli\t33\t{A}\n2\tmutant\t\t32\t{B}\n",
        f"id,sequence,labels\nwild,{A},{'H' * 33}\nmutant,{B},{'E' * 32}\n",
        f">wild\n{A}\n! checked by hand\n>mutant\n{B}\n",
        f">wild\n{A}\n\0\ufeff>mutant\n{B}\n\0",
        f"##gff-version 3\nwild\t.\tCDS\t1\t9\t.\t+\t0\tID=a\n##FASTA\n>wild\n{A}\n>mutant\n{B}\n",
    ],
)
def test_names_and_sequences(read, text, save):
    assert read(SAVES[save](text)) == [("wild", A), ("mutant", B)]


@pytest.mark.parametrize(
    "line",
    [
        *("Beta chains", "BETA CHAINS", "isoform 2", "Kinases", "kinases", "GLOBINS", "HBB_HUMAN"),
        *("sp|P1|X", "Hemoglobin alpha", "The beta chains of several other vertebrates follow"),
        *(f"{B}>next one", f"mutant {B}", "</pre>", "MetLysValLeuAlaGly"),
    ],
)
@pytest.mark.parametrize("layout", [">a\n{A}\n{line}\n>b\n{B}\n", ">a\n{A}\n{line}\n{B}\n"])
def test_words_inside_fasta_are_refused(read, layout, line):
    with pytest.raises(pm.InputError):
        read(layout.format(A=A, B=B, line=line))


@pytest.mark.parametrize(
    "text",
    [
        *(f"{x}\n{A}\n" for x in ("Hemoglobin alpha", "KINASES", "kinases", "ALPHA CHAINS")),
        f"{A}\nBeta chains\n{B}\n",
        "hello there\n",
        f"ALPHA\n{A}\nDELTA\n{B}\n",
        "Kinases\n",
        json.dumps({"a": A, "b": B}, indent=1),
        f"<html>\n<body>\n{A}\n</body>\n",
        f'<?xml version="1.0"?>\n<uniprot><entry><sequence>{A}</sequence></entry></uniprot>\n',
        "##gff-version 3\nchr\t.\tgene\t1\t9\t.\t+\t.\tID=a\n",
        "HEADER    TRANSFERASE\nSEQRES   1 A    3  MET LYS VAL\nEND\n",
        f"@HD\tVN:1.6\nr\t0\tt\t1\t60\t33M\t*\t0\t0\t{A}\t*\n",
        f"first,second\n{A},{B}\n",
        f" 2 32\nOtter     {A[1:]}\nHeron     {B}\n",
        "LOCUS       x\nDEFINITION  Nothing.\nFEATURES             Location/Qualifiers\n//\n",
        f"CLUSTAL W\n\nx   {A}\ny   {B}-\n",
        *(ALIGNMENTS[form] for form in ("clustal", "msf", "nexus", "phylip", "xml")),
    ],
)
@pytest.mark.parametrize("task", ["align", "fold"])
def test_what_is_not_sequences_is_refused(tmp_path, task, text):
    with pytest.raises(pm.InputError) as refusal:
        list(READERS[task](written(tmp_path, text)))
    assert "BAliBASE" not in str(refusal.value) or "macsim" in text


FLAT = "XX\nAC   Z1;\nXX\nSQ   Sequence 20 {};\n     gggcgcaaaa gcgcccatat{:>54}\n//\n"
BASES = "GGGCGCAAAAGCGCCCATAT"


@pytest.mark.parametrize(
    ("text", "name", "sequence"),
    [
        (
            "ID   Z1; SV 1; linear; protein; PRT; SYN; 20 AA.\n" + FLAT.format("AA", 20),
            "Z1.1",
            BASES,
        ),
        ("ID   Z1; SV 1; standard; DNA; HUM; 20 BP.\n" + FLAT.format("BP", 20), "Z1.1", BASES),
        (
            "LOCUS       NODE_4_length_20_cov_8.7520 bp   DNA    linear       03-MAR-2024\n"
            "FEATURES             Location/Qualifiers\nORIGIN\n        1 gggcgcaaaa gcgcccatat\n//",
            "NODE_4_length_20_cov_8.75",
            BASES,
        ),
        (f">F1;size=10;\n{A}\n{B}*\n", "F1;size=10;", f"{A}{B}*"),
        (f">F1;x\n{A}\n", "F1;x", A),
        (f">P1;x\nkinase\n{A}*\n", "x", A),
        (f">a\n???{A}.\n", "a", f"???{A}."),
        (">a\nCCAGACUIGCAAPCUGG\n", "a", "CCAGACUIGCAAPCUGG"),
        (f">a\n{BASES}\n{BASES}\nARY\n", "a", f"{BASES * 2}ARY"),
        (f">a\n{BASES}\nacgtnn\n", "a", f"{BASES}acgtnn"),
        (f">a\n{(A * 2)[:60]}\nKaal\n", "a", f"{(A * 2)[:60]}Kaal"),
        (f">a\n{A}\nGGGGS\n{B}\nHHHHHH\n", "a", f"{A}GGGGS{B}HHHHHH"),
    ],
)
def test_ordinary_records(read, text, name, sequence):
    assert read(text) == [(name, sequence)]


@pytest.mark.parametrize(
    ("text", "sequences"),
    [
        (f"Sequence\n{A}\n{B}\n", [A, B]),
        ("id,peptide\na,KDEL\nb,RGD\n", ["KDEL", "RGD"]),
        ("a\tSIINFEKL\nb\tGILGFVFTL\n", ["SIINFEKL", "GILGFVFTL"]),
        (f"NAME\tSEQUENCE\na\tPEPTIDE\nb\t{A}\nc\t{B}\n", ["PEPTIDE", A, B]),
        (f"name,probe,sequence,structure,reactivities\na,DMS,{A},(.),0.1\n", [A]),
        (f"name,seq\nx,{A}\ny,NA\nz,{B}\n", [A, "", B]),
        (f"101\t{A}\n102\t{B}\n", [A, B]),
        (f"1\t{A}\n34\t{B}\n", [A + B]),
        (f"        10         20\n{A[:10]} {A[10:20]}\n\n        30\n{A[20:26]}\n", [A[:26]]),
    ],
)
def test_columns_of_sequences(tmp_path, text, sequences):
    assert [x.sequence for x in pm.read_sequences(written(tmp_path, text))] == sequences


def test_a_word_in_capitals_after_a_blank_line_is_refused(read):
    with pytest.raises(pm.InputError, match="'ALPHA' may be a title"):
        read(f">a\n{A}\n\nALPHA\n>b\n{B}\n")


@pytest.mark.parametrize(("bases", "word"), [(BASES, "DATA"), (BASES * 3, "REVERSE")])
def test_a_word_in_capitals_among_bases_is_refused(read, bases, word):
    with pytest.raises(pm.InputError, match=f"'{word}' is text"):
        read(f">a\n{bases}\n{word}\n>b\n{bases}\n")


def test_a_table_of_peptides_is_labelled_by_residue(tmp_path):
    path = written(tmp_path, "a\tSIINFEKL\nc\tGILGFVFTL\n")
    records = read_records(path, None, "HEC", columns=1)
    assert [x.sequence for x in records] == ["SIINFEKL", "GILGFVFTL"]


def test_a_read_keeps_its_qualities(tmp_path):
    (read,) = pm.read_sequences(written(tmp_path, "@r x\nACGT\n+\nI#5I\n"))
    assert (read, read.qualities) == (("r", "r x", "ACGT"), "I#5I")


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        (">a\nMKTwAYIAKQR\n>b\nMKTAYIAKwQR\n", ("MKTwAYIAK.QR", "MKT.AYIAKwQR")),
        (">a\nMKTAY\n>b\nMKwT-Y\n\0", ("MK.TAY", "MKwT-Y")),
        (">a\nMKt-Y\n>b\nMK-tY\n", ("MKt-Y", "MK-tY")),
        (">a\nMK-TY\n>b\nmkwty\n", ("MK-TY", "MKWTY")),
        (" 2 6\nlong_name_1 MKV\nb MRV\n\nLA-\nLAW\n", ("MKVLA-", "MRVLAW")),
        (" 2 6\nsp1\nMKVL\nA-\nsp2\nMRVLAW\n", ("MKVLA-", "MRVLAW")),
        (" 2 6\nOtter one MKV\nLA-\nHeron_two_MRV\nLAW\n", ("MKVLA-", "MRVLAW")),
        (
            "MSF: 60 Type: P Check: 1 ..\nName: a Len: 60\nName: b Len: 60\n//\n\n 1   60\n"
            f"a {'MKV-L ' * 12}\nb {'MRVAL ' * 12}\n",
            ("MKV-L" * 12, "MRVAL" * 12),
        ),
    ],
)
def test_rows_of_references(tmp_path, text, rows):
    path = written(tmp_path, text)
    assert [x.rows for x in pm.read_alignments(path)] == [rows]
    assert guess_content(path, None) == "alignments"


@pytest.mark.parametrize(
    "rows",
    [
        ("ATGGCGTTAatgaaacccgggtttaaaccc", "ATGGCGTTAatg---aagcccgggtttaaa"),  # two genes
        ("ATGGCGTTAatgaaaCCCGGGTTTAAACCC", "ATGGCGTTAATG---AAGCCCGGGTTTAAA"),  # a masked repeat
    ],
)
def test_case_that_cannot_be_a_mark_is_trusted(tmp_path, rows):
    (reference,) = pm.read_alignments(written(tmp_path, ">a\n{}\n>b\n{}\n".format(*rows)))
    assert reference.rows == tuple(map(str.upper, rows))


@pytest.mark.parametrize(("first", "last"), [("ATGGCGTTA", "GGC"), ("MKVLAWDEFHIK", "")])
def test_lower_case_that_may_be_no_mark_is_counted(tmp_path, first, last):
    text = f">a\n{first}atgaaacccgggttt{last}\n>b\n{first}atg---aagcccggg{last}\n"
    with pytest.warns(pm.InputWarning, match="24 aligned letters are in lower case"):
        pm.read_alignments(written(tmp_path, text))


WORDS = ["Mara", "van", "Tull", "left", "Rovia"]
TAGS = ["B-PER", "I-PER", "I-PER", "O", "B-LOC"]
TABLE = "".join(f"{word}\t{tag}\n" for word, tag in zip(WORDS, TAGS, strict=True))
CONLLU = "".join(
    f"{k}\t{word}\t_\tX\t_\t_\t0\tdep\t_\tSpaceAfter=No|name={tag}\n"
    for k, (word, tag) in enumerate(zip(WORDS, TAGS, strict=True), 1)
)
NUMBERED = "".join(f"{k}\t{line}\n" for k, line in enumerate(TABLE.splitlines(), 1))


@pytest.mark.parametrize(
    "text",
    [
        f"\ufeff{TABLE}\n\ufeff{TABLE}",
        f"token\tlabel\n{TABLE}" * 2,
        f"{TABLE}\nword\ttag\n{TABLE}",
        f"sep=,\nword,tag\n{TABLE}\n{TABLE}".replace("\t", ","),
        f"sep=;\n{TABLE}\n{TABLE}".replace("\t", ";"),
        f"Wort\tEtikett\n{TABLE}\n{TABLE}",
        f"My corpus, May 2020\n{TABLE}\n{TABLE}",
        f"Corpus,\n,\nword,tag\n{TABLE},\n{TABLE}".replace("\t", ","),
        f"My corpus\n\n{TABLE}\n# checked\n{TABLE}".replace("\t", " "),
        f"# sent_id = 1\n# text = x\n1-2\tMaravan{'\t_' * 8}\n{CONLLU}\n# sent_id = 2\n{CONLLU}",
        f"id\ttoken\tlabel\n{NUMBERED}\n{NUMBERED}",
        f"{NUMBERED}\n{NUMBERED}".replace("\n", "\t-\tann\n").replace("\n\t-\tann", "\n"),
    ],
)
def test_tables_of_labels(tmp_path, text):
    path = written(tmp_path, text)
    assert pm.read_labels(path) == [(WORDS, TAGS)] * 2
    (document,) = read_documents(path, None, TAGS, columns=1)
    assert [x.sequence for x in document.records] == [WORDS] * 2


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("#NLP: B-TAG\nis O\n\nso O\n#RNA B-TAG\n", ["#NLP:", "is", "so", "#RNA"]),
        ("We\tO\n \tO\nmet\tO\n", ["We", " ", "met"]),
        ("We O\n  O\nmet O\n", ["We", " ", "met"]),
        ("a entity\nword entity\n", ["a", "word"]),
    ],
)
def test_odd_tokens_are_kept(tmp_path, text, tokens):
    assert [x for words, _ in pm.read_labels(written(tmp_path, text)) for x in words] == tokens


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("B-PER\tMara\nO\tleft\n", "put the token first"),
        ("sentence_id,word,label\n1,We,O\n1,met,O\n2,Mara,B-PER\n", "drop the column"),
    ],
)
def test_a_first_column_that_is_no_token_is_refused(tmp_path, text, cause):
    with pytest.raises(pm.InputError, match=cause):
        pm.read_labels(written(tmp_path, text))


def test_a_column_is_added_to_tokens_alone(tmp_path):
    text = "# 5% of it\n%s O \n100% O\n\n\nof O"
    (document,) = read_documents(written(tmp_path, text), None, ["O"], columns=1)
    (labelled,) = document.with_labels([["A", "%d"], None], spaced=True)
    assert labelled == "# 5% of it\n%s O A\n100% O %d\n\n\nof O ?\n"


@pytest.mark.parametrize(
    "tags",
    [
        "B-PER M-PER E-PER O S-LOC",
        "B-PER I-PER L-PER O U-LOC",
        "PER-B PER-I PER-I O LOC-B",
        "PER_B PER_M PER_E O LOC_S",
        "B:PER I:PER I:PER O B:LOC",
        "B_PER I_PER I_PER O B_LOC",
        "b-per i-per i-per o b-loc",
    ],
)
def test_each_spelling_of_entities(tmp_path, tags):
    rows = "".join(f"{word} {tag}\n" for word, tag in zip(WORDS, tags.split(), strict=True))
    sentences = pm.read_labels(written(tmp_path, f"{rows}\n" * 3))
    result = pm.Labeler("text").fit(sentences).evaluate(sentences)
    assert result["f1"] == 100
    assert [row["count"] for row in result["by_entity"].values()] == [3, 3]
