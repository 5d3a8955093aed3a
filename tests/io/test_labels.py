"""Reading labelled files, and the commands."""

import json
import re

import pytest

import pymagic as pm
from pymagic.io.labels import read_documents, read_records

FASTA = ">a one\nMKKLLLIVAKKDE\niiiMMMMMMoooo\n>b\nMKRKLIVLLEKD\niiiiMMMMMooo\n"
COLUMNS = "Ana N B-PER\nPaz N I-PER\n# S O\n\n# S O\n> S O\nLima N B-LOC\n"


@pytest.fixture
def saved(tmp_path):
    def save(text, name="input"):
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    "text",
    [
        FASTA,
        "My proteins\n" + FASTA.replace(">b", "! checked\n\ufeff>b"),
        "# a long preamble\n" * 30 + FASTA,
        "\ufeff" + FASTA.replace("\n", "\r\n"),
        "# topology\n\n" + FASTA.replace("\n", " \n\n").rstrip(),
        FASTA.replace("LIVA", "\nLIVA").replace("iiiMMMMMM", "iiiMM\nMMMM"),
        ">a one\nMKKLL\niiiMM\nLIVAKKDE\nMMMMoooo\n>b\nMKRKLIVLLEKD\niiiiMMMMMooo\n",
        FASTA.replace("LIVA", "\nLIVA").replace("MKRKL", "MKRKL "),
    ],
)
def test_three_line_fasta_as_people_save_it(saved, text):
    records = pm.read_labels(saved(text))
    assert records == [("MKKLLLIVAKKDE", "iiiMMMMMMoooo"), ("MKRKLIVLLEKD", "iiiiMMMMMooo")]
    assert [record.name for record in records] == ["a one", "b"]


@pytest.mark.parametrize(
    "text",
    [
        COLUMNS,
        "\ufeff" + COLUMNS.replace("\n", "\r\n"),
        COLUMNS.replace(" ", "\t").replace("\n\n", "\n\t\t\n\n"),
        COLUMNS.replace(" ", "   ").rstrip(),
        "word,pos,label\n" + COLUMNS.replace(" ", ",").replace("\n\n", "\n,,\n"),
        COLUMNS.replace(" ", ";"),
        re.sub(r"(\S+)", r'"\1"', COLUMNS).replace(" ", "\t"),
        "-DOCSTART- -X- O\n\n# sent_id = 1\n# id: 7\n" + COLUMNS,
    ],
)
def test_columns_as_people_save_them(saved, text):
    assert pm.read_labels(saved(text)) == [
        ([("Ana", "N"), ("Paz", "N"), ("#", "S")], ["B-PER", "I-PER", "O"]),
        ([("#", "S"), (">", "S"), ("Lima", "N")], ["O", "O", "B-LOC"]),
    ]


def test_tokens_that_look_like_something_else(saved):
    assert pm.read_labels(saved("> O\n1,5\xa0kg O\n")) == [([">", "1,5\xa0kg"], ["O", "O"])]
    assert pm.read_labels(saved("New York\tB-LOC\n")) == [(["New York"], ["B-LOC"])]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "input: the file holds no sequences"),
        (FASTA[:-2], "input: line 4, record 'b': 11 labels for 12 residues"),
        (">a\nMKK\n", "line 1, record 'a': there is no line of labels"),
        (">a\nMK\nKL\nii\noo\n", "cannot tell its lines of residues"),
        ("MKKLL\n" + FASTA, "'MKKLL' has no header above it"),
        (COLUMNS.replace("Paz N", "Paz"), "input: line 2: 2 column(s) in 'Paz I-PER'"),
        ("label word\nO vio\n", "put the token first"),
        ("Ana\nPaz\n", "line 1: expected a token and then its label"),
        ("año O\n".encode("latin-1"), "--encoding"),
        (COLUMNS.encode("utf-16-le"), "--encoding"),
    ],
)
def test_a_bad_file_is_named_with_its_place(saved, text, message):
    with pytest.raises(pm.InputError, match=re.escape(message)):
        pm.read_labels(saved(text))


def test_train_label_and_evaluate_on_fasta(run, saved, tmp_path):
    model, references = tmp_path / "m", saved(FASTA, "train")
    assert run("train", "label", references, "-o", model, "--l2", 0.1).returncode == 0
    plain = ">a one\nMKKLLLI\nVAKKDE\n>b\nMKRKLI\nVLLEKD\n"
    assert run("label", "--model", model, "-", stdin=plain).stdout == FASTA
    assert run("label", "--model", model, references).stdout == FASTA
    foreign = saved(FASTA.translate(str.maketrans("io", "HC")).replace("Cne", "one"))
    assert run("label", "--model", model, foreign).stdout == FASTA

    unclear = run("label", "--model", model, saved(">x\nMKKLLLIVAKKDE\nCCCHHHHHHEEEC\n"))
    assert "cannot tell whether" in unclear.stderr

    bed = run("label", "--model", model, references, "--format", "bed").stdout.splitlines()
    assert [row.split("\t")[:4] for row in bed[:2]] == [["a", "0", "3", "i"], ["a", "3", "9", "M"]]
    table = run("label", "--model", model, references, "--format", "tsv").stdout.splitlines()
    confidence = pm.load(model).label("MKKLLLIVAKKDE").confidence[3]
    assert table[4] == f"a\t4\tL\tM\t{confidence:.4f}"
    assert "M" * 8 in run("label", "--model", model, references, "--min-length", "M", 8).stdout
    assert (
        json.loads(run("evaluate", "--model", model, references, "--json").stdout)["accuracy"]
        == 100
    )

    failed = run("label", "--model", model, saved(">x\nMK!L\n"), "-o", tmp_path / "out")
    assert failed.returncode == 2
    assert "input: line 1, record 'x', position 3: '!'" in failed.stderr
    assert not (tmp_path / "out").exists()


def test_train_label_and_evaluate_on_columns(run, saved, tmp_path):
    model, references = tmp_path / "m", saved(COLUMNS, "train")
    assert run("train", "label", references, "-o", model).returncode == 0
    bare = re.sub(r" \S+\n", "\n", COLUMNS)
    assert run("label", "--model", model, saved(bare)).stdout == COLUMNS
    doubled = re.sub(r"( \S+)\n", r"\1\1\n", COLUMNS)
    assert run("label", "--model", model, references).stdout == doubled
    assert "entity F1 100.00" in run("evaluate", "--model", model, references).stdout
    assert "but the model takes 2" in run("label", "--model", model, saved("Ana\n")).stderr
    assert "not FASTA" in run("label", "--model", model, saved(FASTA)).stderr


def test_a_method_alone_picks_its_kind(run, saved, tmp_path):
    model = tmp_path / "m"
    run("train", "label", saved(COLUMNS), "-o", model, "--method", "generative")
    assert pm.load(model).kind == "hmm"
    rolls = saved(">r\n" + "123451234566666666661234512345" * 3 + "\n")
    assert (
        run("train", "label", rolls, "-o", model, "--method", "em", "--labels", "F,L").returncode
        == 0
    )
    assert len(pm.load(model).label("123451234566666666661234512345").segments) > 1


def test_numbers_in_columns_reach_a_window(run, saved, tmp_path):
    text = "".join(f"A {x} {'up' if x > 0 else 'down'}\n" for x in [3, -2, -1, 2, -3, 1, 2, -2] * 9)
    run("train", "label", saved(text), "-o", tmp_path / "m", "--kind", "window", "--radius", 0)
    result = run("label", "--model", tmp_path / "m", saved("A -4\nA 4\nA 4\n"))
    assert result.stdout == "A -4 down\nA 4 up\nA 4 up\n"


def test_real_sets_read_whole(data):
    sizes = {"conll2000/test.txt": (2012, 47377), "protein_ss/cb513.ss8.3line": (514, 84765)}
    for name, size in sizes.items():
        records = pm.read_labels(data / "labeling" / name)
        assert (len(records), sum(len(labels) for _, labels in records)) == size


PROTEIN = "MKRKSAELLIVAGFLVILALFGAVWDNSGEPTDQYHRCNT"
STRUCTURE = "C" * 6 + "H" * 20 + "E" * 14


def wrapped(text, width):
    return "".join(text[k : k + width] + "\n" for k in range(0, len(text), width))


@pytest.mark.parametrize(
    ("text", "sequences"),
    [
        (">a\n" + wrapped(PROTEIN, 30) + wrapped(STRUCTURE, 30), [PROTEIN]),
        (">a\n" + wrapped(PROTEIN, 20), [PROTEIN]),
        (f">a\n{wrapped(PROTEIN, 20)}>b\n{wrapped(PROTEIN * 2, 40)}", [PROTEIN, PROTEIN * 2]),
    ],
)
def test_wrapped_residues_are_told_from_another_models_labels(saved, text, sequences):
    assert [x.sequence for x in read_records(saved(text), None, "Mio")] == sequences


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f">a\n{PROTEIN}\n{STRUCTURE}\n", "record 'a': cannot tell whether"),
        (f">a\n{PROTEIN}\n{'CSTTEEBGGC' * 4}\n", "record 'a': cannot tell whether"),
        (FASTA + f">c\n{PROTEIN}\n" * 3, "record 'a one': this seems to have labels"),
    ],
)
def test_labels_are_not_taken_for_more_residues(saved, text, message):
    with pytest.raises(pm.InputError, match=message):
        read_records(saved(text), None, "Mio")


def test_a_model_of_words_refuses_fasta(run, saved, tmp_path):
    pm.Labeler("hmm").fit(pm.read_labels(saved(COLUMNS)), "generative").save(tmp_path / "m")
    result = run("label", "--model", tmp_path / "m", saved(">x\nMKKL\n"))
    assert result.returncode == 2
    assert "not FASTA" in result.stderr


def test_titles_of_several_words(saved):
    for title in ("tokens\tpos_tags\tner_tags", "Word\tPOS tag\tGold label"):
        titled = pm.read_labels(saved(title + "\n" + COLUMNS.replace(" ", "\t")))
        assert titled == pm.read_labels(saved(COLUMNS))
    assert pm.read_labels(saved("Residue B_ENTITY\n")) == [(["Residue"], ["B_ENTITY"])]


def test_sentences_of_several_files_stay_apart(run, saved, tmp_path):
    references = saved(COLUMNS, "train")
    pm.Labeler("text").fit(pm.read_labels(references)).save(tmp_path / "m")
    result = run("label", "--model", tmp_path / "m", references, references)
    assert [len(x.labels) for x in pm.read_labels(saved(result.stdout))] == [3, 3, 3, 3]


def test_a_document_mark_gains_a_column_too(saved):
    (document,) = read_documents(saved("-DOCSTART- O\n\nAna B-PER\n"), None, columns=1)
    assert "".join(document.with_labels([["O"]], True)) == "-DOCSTART- O O\n\nAna B-PER O\n"


@pytest.mark.parametrize("model", [(None, None), ("ioM", 1)])
def test_files_with_no_letters_in_them(saved, model):
    (record,) = next(read_documents(saved(">a\n"), None, *model)).records
    assert (record.name, record.sequence) == ("a", "")
    with pytest.raises(pm.InputError):
        next(read_documents(saved("-DOCSTART- -X- O\n"), None, *model))
