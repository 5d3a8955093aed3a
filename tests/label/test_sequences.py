"""What each kind takes as a sequence, and what it refuses."""

import pytest

import pymagic as pm

from ..conftest import ROOT

PROTEIN = "MSEKLVWAGTRDHYQNPLFEAIKGCDTRSVELM"
DNA = "ATGGTGCTGTCTCCTGCCGACARGACCAACGTCAAGGCCGCCTGGGGTAAGGTC"
EXAMPLES = [(PROTEIN, "i" * 10 + "M" * 13 + "o" * 10)]


@pytest.fixture(scope="module", params=["hmm", "window", "network"])
def model(request):
    return pm.Labeler(request.param).fit(EXAMPLES, epochs=5)


def test_a_record_is_a_sequence(model):
    records = list(pm.read_sequences(ROOT / "examples" / "globins.fa"))
    texts = [record.sequence for record in records]
    assert model.label_many(records) == model.label_many(texts)
    assert model.label(records[0]).score == model.label(texts[0]).score
    assert (model.posterior(records[0]) == model.posterior(texts[0])).all()
    assert model.sample(records[0], seed=0) == model.sample(texts[0], seed=0)
    assert model.evaluate([(records[0], model.label(texts[0]))])["accuracy"] == 100
    with pytest.raises(pm.InputError, match=rf"sequence 1 \({records[0].name}\), position 2"):
        model.label(records[0]._replace(sequence="M-K"))


def test_em_learns_from_records():
    records = list(pm.read_sequences(ROOT / "examples" / "globins.fa"))
    first, second = (
        pm.Labeler("hmm", labels="ab").fit(examples, "em", tolerance=1e-3)
        for examples in (records, [record.sequence for record in records])
    )
    assert first.weights == second.weights


@pytest.mark.parametrize("dna", [DNA, DNA.lower(), list(DNA)])
def test_a_protein_model_refuses_dna(model, dna):
    calls = [
        lambda: model.label(dna),
        lambda: model.posterior_many([PROTEIN, dna]),
        lambda: model.evaluate([(dna, "i" * len(dna))]),
        lambda: pm.Labeler(model.kind).fit([*EXAMPLES, (dna, "i" * len(dna))]),
    ]
    for call in calls:
        with pytest.raises(pm.InputError, match="looks like DNA or RNA"):
            call()
    assert len(model.label("GATTACA")) == 7


def test_the_command_refuses_dna(model, run, tmp_path):
    model.save(tmp_path / "m")
    (tmp_path / "dna.fa").write_text(f">g1\n{DNA}\n")
    result = run("label", "--model", tmp_path / "m", tmp_path / "dna.fa")
    assert (result.returncode, result.stdout) == (2, "")
    assert "looks like DNA or RNA" in result.stderr


def test_a_question_mark_is_x_and_a_final_dot_is_a_stop(model):
    typed, clean = f"??{PROTEIN}.", f"XX{PROTEIN}*"
    assert (model.posterior(typed) == model.posterior(clean)).all()
    assert pm.Labeler(model.kind).fit([(typed, f"ii{EXAMPLES[0][1]}o")], epochs=1).labels
    with pytest.raises(pm.InputError, match=r"position 2: '\.'"):
        model.label("M.K.")


def test_files_of_the_wrong_sort_are_refused_in_python():
    sentences = pm.read_labels(ROOT / "examples" / "entities.conll")
    proteins = pm.read_labels(ROOT / "examples" / "topology.3line")
    tagger = pm.Labeler("text").fit(sentences)
    record, *_ = pm.read_sequences(ROOT / "examples" / "globins.fa")
    for call in (tagger.label_many, tagger.evaluate, tagger.fit):
        for records in (proteins, [record]):
            with pytest.raises(pm.InputError, match="columns of tokens, not FASTA"):
                call(records)
    with pytest.raises(pm.InputError, match="from Python, not from files"):
        pm.Labeler("given").fit(sentences)
