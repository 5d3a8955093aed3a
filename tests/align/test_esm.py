"""The ESM-2 embedder, on the smallest model. All but the first test need the `esm` extra."""

import subprocess
import sys

import numpy as np
import pytest
lazy import torch
lazy import transformers
lazy from safetensors.torch import load_file, save_file

import pymagic as pm
from pymagic.align.esm import DEFAULT_MODEL

from .test_sums import protein

SMALL = "facebook/esm2_t6_8M_UR50D"


def test_without_the_extra_the_error_gives_the_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(pm.InputError, match=r'pip install "\.\[esm\]"'):
        pm.load("protein-esm").align("ACD", "ACE")


@pytest.fixture(scope="module")
def esm():
    return pm.ESM(SMALL)


def test_a_padded_batch_gives_the_models_own_hidden_states(esm):
    sequences = [protein(30), protein(90, 1), "MKXUB*J"]
    tokenizer, whole = (
        x.from_pretrained(SMALL) for x in (transformers.EsmTokenizer, transformers.EsmModel)
    )
    for sequence, found in zip(sequences, esm(sequences), strict=True):
        tokens = tokenizer(sequence.replace("*J", "XX"), return_tensors="pt")
        with torch.inference_mode():
            states = whole(**tokens, output_hidden_states=True).hidden_states
        expected = torch.cat([states[k][0, 1:-1] for k in esm._loaded[2]], -1)
        np.testing.assert_allclose(found, expected, rtol=2e-3, atol=1e-3)


def test_a_protein_longer_than_the_window(esm):
    sequence = protein(1300)
    long, head, tail = esm([sequence, sequence[:1022], sequence[-1022:]])
    assert len(long) == 1300
    np.testing.assert_allclose(long[:278], head[:278], rtol=2e-3, atol=1e-3)
    np.testing.assert_allclose(long[-278:], tail[-278:], rtol=2e-3, atol=1e-3)


def test_the_cache_spares_the_model(esm, tmp_path, monkeypatch):
    (first,) = pm.ESM(SMALL, cache=tmp_path)(["HEAGAWGHEE"])
    monkeypatch.setitem(sys.modules, "torch", None)
    assert np.array_equal(pm.ESM(SMALL, cache=tmp_path)(["HEAGAWGHEE"])[0], first)
    with pytest.raises(pm.InputError):
        pm.ESM(SMALL, layers=[1], cache=tmp_path)(["HEAGAWGHEE"])


def test_a_saved_model_remembers_a_folder_of_weights(esm, tmp_path):
    esm._loaded[0].save_pretrained(tmp_path / "weights")
    transformers.EsmModel.from_pretrained(SMALL).save_pretrained(tmp_path / "weights")
    model = pm.Aligner("embedding", embedder=pm.ESM(tmp_path / "weights"))
    model.fit([("HEAGAWGHE-E", "--P-AW-HEAE")], epochs=2).save(tmp_path / "m")
    pair = protein(20), protein(25, 1)
    assert np.array_equal(pm.load(tmp_path / "m").posterior(*pair), model.posterior(*pair))
    with pytest.raises(pm.InputError, match="cannot load"):
        pm.ESM(tmp_path)(["ACD"])


@pytest.mark.parametrize("fault", ["missing", "shape", "cut"])
def test_incomplete_weights_are_refused(esm, tmp_path, fault):
    for part in esm._loaded[:2]:
        part.save_pretrained(tmp_path)
    weights = load_file(path := tmp_path / "model.safetensors")
    key = next(key for key in weights if "layer.3" in key and key.endswith("dense.weight"))
    cut = weights.pop(key)[:5].clone()
    save_file(weights | ({key: cut} if fault == "shape" else {}), path)
    if fault == "cut":
        path.write_bytes(path.read_bytes()[:9000])
    message = "weights are missing" if fault == "missing" else "cannot load"
    with pytest.raises(pm.InputError, match=message):
        pm.ESM(tmp_path)(["ACD"])


def test_the_default_model_is_asked_for_by_its_commit(monkeypatch):
    def offline(name, revision):
        raise OSError(f"{name}@{revision}")

    monkeypatch.setattr(transformers.EsmTokenizer, "from_pretrained", offline)
    with pytest.raises(pm.InputError, match=f"{DEFAULT_MODEL}@6fbf070e65b0b7291e7bbcd4511"):
        pm.ESM()(["ACD"])


def test_the_command_ends_quietly(esm, tmp_path):
    model = pm.Aligner("embedding", embedder=esm).fit([("HEAGAWGHE-E", "--P-AW-HEAE")], epochs=1)
    model.save(tmp_path / "m")
    command = [sys.executable, "-m", "pymagic", "align", "-", "--model", tmp_path / "m"]
    result = subprocess.run(command, input=b">a\nHEAGAW\n>b\nHEAW\n", capture_output=True)
    assert (result.returncode, b"leaked" in result.stderr) == (0, False)
