"""Cross-validation, choosing options, and standard errors."""

from typing import ClassVar

import numpy as np
import pytest

import pymagic as pm
from pymagic.selection.cross_validation import Validation

from ..conftest import ROOT
from ..learn.test_learners import each_task

SENTENCES = [([f"w{k}", "ab"[k % 2]], ["O", "XY"[k % 2]]) for k in range(18)]
GROUPS = [k // 3 for k in range(18)]


class Watched(pm.Labeler):
    """Records which sentences each fit and each evaluation sees."""

    seen: ClassVar[list] = []

    def fit(self, examples, method=None, **options):
        self.seen.append({int(x[0][1:]) for x, _ in examples})
        return super().fit(examples, method, **options)

    def evaluate(self, examples, **options):
        self.seen.append({int(x[0][1:]) for x, _ in examples})
        return super().evaluate(examples, **options)


def test_no_test_group_is_seen_in_training_or_in_choosing():
    model, Watched.seen = Watched("text", templates="word[0]"), []
    result = pm.cross_validate(model, SENTENCES, folds=3, groups=GROUPS, choose={"l2": [0.1, 1]})
    folds = np.array(Watched.seen).reshape(3, -1)  # the inner runs, then a fit and its test
    for *inner, train, test in folds:
        assert len(inner) == 2 * 3 * 2
        assert set().union(*inner) == train == set(range(18)) - test
        assert not {GROUPS[k] for k in train} & {GROUPS[k] for k in test}
    assert sorted(k for test in folds[:, -1] for k in test) == list(range(18))
    assert (result.measure, len(result.chosen), model.training) == ("accuracy", 3, {})


def test_tune_keeps_the_best_setting(tmp_path):
    model, wrong = pm.Labeler("text", templates="word[0]"), {"X | word[0]=b": 5}
    pm.tune(model, SENTENCES, choose={"l2": np.array([1e9, 1])}, folds=3, prior=wrong)
    assert model.training["l2"] == 1
    assert model.training["tried"][0]["score"] < model.training["tried"][1]["score"]
    model.save(tmp_path / "m")


@each_task
def test_every_task_is_judged_by_its_own_measure(case):
    examples = case.examples() * 2
    result = pm.cross_validate(
        case.model(), examples, folds=2, groups=np.arange(len(examples)) * 2 // len(examples)
    )
    expected = case.model().fit(case.examples()).evaluate(case.examples())
    assert result.measure == {"a": "q", "f": "f1", "l": "accuracy"}[case.name[0]]
    assert result.scores.tolist() == [expected[result.measure]] * 2


def test_the_corrected_paired_test():
    a, b = (Validation("f1", np.array(x, float), [], []) for x in ([3, 5], [1, 1]))
    statistic = 3 / (np.sqrt(2) * np.sqrt(1.5))  # on one degree of freedom, a Cauchy variable
    assert a.p_value(b) == pytest.approx(1 - 2 * np.arctan(statistic) / np.pi)
    assert (a.p_value(a), a.mean, a.standard_error) == (1, 4, pytest.approx(1))


def test_standard_errors_match_those_of_a_proportion():
    examples, model = [("A", "x")] * 100 + [("A", "y")] * 300, pm.Labeler("hmm")
    errors = pm.standard_errors(model, examples, "generative", groups=range(400), resamples=100)
    assert errors["<start> -> x"] == pytest.approx(np.sqrt(0.75 / 100), rel=0.2)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"folds": 1}, "at least 2"),
        ({"folds": 7}, "these form 6"),
        ({"groups": [1, 2]}, "each of the 18"),
        ({"choose": {"l2": 1}}, "a list of values"),
        ({"choose": {"l2": [1]}, "l2": 1}, "both given"),
        ({"choose": {"method": ["zscore", "soda"]}}, "one method"),
        ({"choose": {"prior": [{}, None]}}, "takes numbers"),
        ({"choose": {"l3": [1]}}, "unknown option"),
    ],
)
def test_refusals(options, cause):
    with pytest.raises(pm.InputError, match=cause):
        pm.cross_validate(pm.Labeler("text"), SENTENCES, **{"groups": GROUPS} | options)


def test_homologues_share_a_fold_by_default():
    rng = np.random.default_rng(0)
    proteins = ["".join(rng.choice(list("ACDEFGHIKLMNPQRSTVWY"), 60)) for _ in range(4)]
    examples = [
        (x[cut:], "xy"[k % 2] * (60 - cut)) for cut in (0, 3) for k, x in enumerate(proteins)
    ]
    result = pm.cross_validate(pm.Labeler("hmm"), examples, "generative", folds=4)
    assert [
        len([x for x in fold["by_label"].values() if x["count"]]) for fold in result.results
    ] == [1] * 4
    for model, some in [
        (pm.Labeler("hmm"), examples),
        (pm.Aligner("affine"), [(x, x) for x, _ in examples]),
    ]:
        with pytest.raises(pm.InputError, match="these form 4"):
            pm.cross_validate(model, some, folds=5)
    with pytest.raises(pm.InputError, match="these form 1"):
        pm.cross_validate(pm.Folder("g6"), [("GGGCGCAAGCAAAGCUUGCGCCC", "." * 23)] * 6)


def test_rna_families_share_a_fold():
    rng, model = np.random.default_rng(0), pm.Folder("g6")
    rnas = [
        pm.Structure(
            f"G{''.join(rng.choice(list('ACGU'), 30))}C", [(0, 31)], f"RF0000{k % 2}_{k // 3}"
        )
        for k in range(6)
    ]

    def tested(examples, **options):
        return pm.cross_validate(model, examples, "generative", folds=2, **options).tested

    assert tested(rnas) == ((0, 2, 4), (1, 3, 5))
    assert tested(rnas, groups=r"_(\d)") == ((0, 1, 2), (3, 4, 5))
    assert tested(rnas[::2]) == ((0, 2), (1,))  # one family is divided by sequence
    with pytest.raises(pm.InputError, match="RF00001_0: the groups give it no family"):
        tested(rnas, groups="RF00000")
    for k, rna in enumerate(rnas):
        rna.name, rna.family = "", "aabbba"[k]
    assert tested(rnas) == ((0, 1, 5), (2, 3, 4))


def test_the_command_cross_validates_and_chooses(run, tmp_path):
    source, model, groups = ROOT / "examples" / "trna.dbn", tmp_path / "m", tmp_path / "groups"
    groups.write_bytes(b"a\r\nb\r\nc\r\nd\r\n" * 10)
    common = ["train", "fold", source, "-q", "-o", model, "--method", "generative"]
    done = run(*common, "--folds", 2, "--groups", groups, "--choose", "smoothing=1e6,0.1")
    assert [line.split("\t")[::3] for line in done.stdout.splitlines()[:2]] == [
        ["fold 1", "smoothing=0.1"],
        ["fold 2", "smoothing=0.1"],
    ]
    assert pm.load(model).training["smoothing"] == 0.1
    for options in (["--choose", "smoothing"], ["--groups", groups], ["--cost", 1]):
        assert run(*common, *options).returncode == 2


def test_the_command_takes_expectations(run, tmp_path):
    source, model = tmp_path / "some.conll", tmp_path / "m"
    source.write_text("Ana B-PER\nvio O\nLima B-LOC\n\nvio ?\nQuito ?\n")
    options = ["--method", "expectation", "--expect", "B-LOC | word[0]=Quito", 0.9]
    assert run("train", "label", source, "-o", model, *options).returncode == 0
    assert pm.load(model).label(["Quito"]) == ["B-LOC"]


def test_unlabelled_examples_are_in_every_training_set_and_in_no_test():
    model, Watched.seen = Watched("text", templates="word[0]"), []
    examples = SENTENCES + [([f"w{k}", "a"], None) for k in range(18, 30)]
    pm.cross_validate(model, examples, "entropy", folds=2, choose={"l2": [1]})
    pm.standard_errors(model, examples[:19], "entropy", resamples=6)
    trained, tested, resampled = Watched.seen[:12:2], Watched.seen[1:12:2], Watched.seen[12:]
    assert all(seen >= set(range(18, 30)) for seen in trained)
    assert set().union(*tested) == set(range(18))
    assert [18 in seen for seen in resampled] == [True] * 7


def test_a_fault_is_placed_among_all_examples():
    with pytest.raises(pm.InputError, match="sequence 19: 2 labels"):
        pm.cross_validate(pm.Labeler("text"), [*SENTENCES, (["a"], ["O", "O"])])
    with pytest.raises(pm.InputError, match="expected a model"):
        pm.cross_validate("rna", SENTENCES)


def test_a_paired_test_refuses_other_folds():
    model = pm.Labeler("text", templates="word[0]")
    a, b = (pm.cross_validate(model, SENTENCES, folds=2, groups=x) for x in (None, GROUPS))
    assert a.tested == (tuple(range(9)), tuple(range(9, 18)))
    with pytest.raises(pm.InputError, match="same folds"):
        a.p_value(b)


def test_the_command_reads_choices_as_typed(run, tmp_path):
    source, model = ROOT / "examples" / "entities.conll", tmp_path / "m"
    common = ["train", "label", source, "-q", "-o", model, "--method", "perceptron"]
    assert run(*common, "--choose", "epochs=1, 3").returncode == 0
    assert [x["epochs"] for x in pm.load(model).training["tried"]] == [1, 3]
    assert "twice" in run(*common, "--choose", "epochs=1", "--choose", "epochs=3").stderr
