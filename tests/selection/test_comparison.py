import json

import numpy as np
import pytest
from scipy.stats import bootstrap

import pymagic as pm
from pymagic.core.bootstrap import interval

from ..conftest import ROOT
from ..samples import written

EXAMPLES = ROOT / "examples"


def test_the_interval_is_scipys_paired_one_and_copies_do_not_narrow_it():
    rng = np.random.default_rng(1)
    first = rng.normal(50, 20, 80)
    second, ones = first + rng.normal(2, 3, 80), np.ones(80)
    found = interval(np.arange(80), (second, ones), (first, ones))
    expected = bootstrap([second - first], np.mean, method="percentile", rng=0)
    assert found == pytest.approx(expected.confidence_interval, abs=0.08)
    copies = [tuple(np.tile(x, 9) for x in ratio) for ratio in ((second, ones), (first, ones))]
    assert interval(np.tile(np.arange(80), 9), *copies) == pytest.approx(found)
    assert interval(np.arange(80) % 4, (second, ones)) is None


def test_aligners_differ_as_evaluate_says_of_its_baseline(run, tmp_path):
    rows = pm.read_alignments(EXAMPLES / "references" / "fn3.fa")[0].rows
    path = written(tmp_path, "".join(f">s\n{row}\n" for row in rows[:20] + rows[:1] + rows[20:21]))
    expected = pm.load("protein").evaluate(pm.read_alignments(path, pairs=True))
    arguments = "evaluate", "--pairs", path, "--model", "BLOSUM62", "--model", "protein"
    result = json.loads(run(*arguments, "--json").stdout)
    assert [result[x] for x in ("models", "examples", "groups")] == [
        ["BLOSUM62", "protein"],
        11,
        10,
    ]
    first, second = result["measures"]["q"]
    gain, (low, high) = expected["q"] - expected["blosum62"], expected["gain_interval"]
    assert (first["value"], second["difference"]) == pytest.approx((expected["blosum62"], gain))
    assert second["interval"] == pytest.approx([low, high])
    line = f"protein {expected['q']:.2f} {gain:+.2f} {low:+.2f} to {high:+.2f}"
    assert run(*arguments).stdout.splitlines()[-1].split() == line.split()


def folders():
    examples = pm.read_structures(EXAMPLES / "trna.dbn")
    return examples, pm.Folder("g5").fit(examples[:5], "generative"), pm.load("rna")


def labelers(name, kind):
    examples = pm.read_labels(EXAMPLES / name)
    return examples, *(pm.Labeler(kind).fit(some) for some in (examples[:2], examples))


@pytest.mark.parametrize(
    ("make", "measures"),
    [
        (folders, {"f1", "sensitivity", "precision"}),
        (lambda: labelers("entities.conll", "text"), {"f1", "accuracy"}),
        (lambda: labelers("topology.3line", "window"), {"accuracy"}),
    ],
)
def test_every_task_is_compared_by_its_own_measures(make, measures):
    examples, worse, better = make()
    result = pm.compare({"worse": worse, "better": better, "same": worse}, examples)
    assert (set(result["measures"]), result["models"]) == (measures, ["worse", "better", "same"])
    own = [model.evaluate(examples) for model in (worse, better, worse)]
    for measure, rows in result["measures"].items():
        assert [row["value"] for row in rows] == pytest.approx([x[measure] for x in own])
        low, high = rows[1]["interval"]
        assert 0 <= low < rows[1]["difference"] < high
        assert rows[2]["interval"] == [0, 0]
    few = pm.compare([worse, better], examples, groups=np.arange(len(examples)) % 3)
    assert few["groups"] == 3
    assert all(rows[1]["interval"] is None for rows in few["measures"].values())


def test_models_of_two_tasks_or_a_single_one_are_refused(run):
    result = run("evaluate", EXAMPLES / "trna.dbn", "--model", "rna", "--model", "protein")
    assert "different tasks: fold and align" in result.stderr
    with pytest.raises(pm.InputError, match="two or more models"):
        pm.compare([pm.load("rna")], [])
