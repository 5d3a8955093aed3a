"""The shipped aligners: their accuracy, their calibration, and fine-tuning the large one."""

import subprocess
import sys

import numpy as np
import pytest

import pymagic as pm
from pymagic.align.references import draw_pairs

from ..conftest import ROOT

FAMILY = ROOT / "examples" / "references" / "pkinase.fa"


def test_the_large_model_is_fine_tuned_in_its_last_layers_without_pytorch(tmp_path):
    code = "import sys; sys.modules['torch'] = None; from pymagic.cli import main; main()"
    options = "--from", "protein-large", "--epochs", "2", "-o", tmp_path / "mine", "--quiet"
    family = tmp_path / "family.fa"
    rows = pm.read_alignments(FAMILY)[0].rows[:16]
    family.write_text("".join(f">{k}\n{row}\n" for k, row in enumerate(rows)))
    subprocess.run([sys.executable, "-c", code, "train", "align", family, *options], check=True)
    shipped, tuned = pm.load("protein-large"), pm.load(tmp_path / "mine")
    network, direct = shipped._encoder.network, len(shipped._layout.names)
    changes = network.split(tuned._theta[direct:] - shipped._theta[direct:])[0]
    assert [change.any() for change in changes] == [False] * 13 + [True] * 3
    references = pm.read_alignments(family)
    assert tuned.evaluate(references)["q"] > shipped.evaluate(references)["q"]
    assert "local_offset" not in tuned.training  # that calibration was of other weights
    assert np.array_equal(shipped.fit(references, epochs=2)._theta, tuned._theta)


def test_local_mode_adds_the_recorded_offset_for_each_letter():
    model, sequence = pm.load("protein-large"), "MKVLAAGIVGLLLAQWSHPQFEK"
    whole = model.align(sequence, sequence)
    expected = whole.score + 2 * len(sequence) * model.training["local_offset"]
    assert model.with_mode("local").score(whole) == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(("mode", "modesty"), [("global", 0.05), ("local", 0.2)])
@pytest.mark.parametrize("name", ["protein", "protein-large"])
def test_stated_probabilities_are_about_right_on_new_families(data, name, mode, modesty):
    model, stated, right = pm.load(name).with_mode(mode), [], []
    references = pm.read_alignments(data / "protein" / "dev_pairs.fa", pairs=True)[::8]
    for pair in draw_pairs(references, model._layout.alphabet):
        table, assessed = model.posterior(*pair.texts), pair.partners > 0
        stated += [*table.max(axis=1)[assessed]]
        right += [*(table.argmax(axis=1) + 1 == pair.partners)[assessed]]
    assert -0.06 < np.mean(right) - np.mean(stated) < modesty


def test_each_model_beats_the_simpler_one_on_new_families(data):
    references = pm.read_alignments(data / "protein" / "dev_pairs.fa", pairs=True)[::2]
    names = "BLOSUM62", "protein-matrix", "protein", "protein-large"
    assert np.diff([pm.load(name).evaluate(references)["q"] for name in names]).min() > 0.5


def test_nucleotide_beats_the_usual_matrix_on_new_rna_families(data):
    families = pm.read_alignments(data / "rna" / "alignments" / "dev.sto.gz")
    ours, usual = (pm.load(name).evaluate(families)["q"] for name in ("nucleotide", "NUC.4.4"))
    assert ours > usual + 3


def test_secondary_structure_is_right_for_most_of_cb513(data):
    examples = pm.read_labels(data / "labeling" / "protein_ss" / "cb513.ss3.3line")
    assert pm.load("protein-ss").evaluate(examples)["accuracy"] > 71
