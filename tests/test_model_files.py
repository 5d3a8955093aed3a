import copy
import hashlib
import json
import lzma
import pickle
import zipfile

import numpy as np
import pytest

import pymagic as pm
from pymagic.core import modelfile

from .conftest import ROOT
from .predictions import predictions, vectors

SAVED = sorted((ROOT / "tests" / "models").glob("*.model"))
RELEASED = sorted((ROOT / "tests" / "models").glob("*/*.model"))


@pytest.fixture
def path(tmp_path):
    model = pm.Aligner("simple")
    model.weights = {"match": 1, "gap": -2}
    model.save(tmp_path / "m")
    return tmp_path / "m"


@pytest.mark.parametrize("saved", SAVED, ids=lambda path: path.stem)
def test_a_file_of_each_released_kind_opens_whole(saved):
    """Each file has the weights that it held by name beside it. Never regenerate them."""
    assert pm.load(saved).weights == json.loads(saved.with_suffix(".json").read_text())


@pytest.mark.parametrize("saved", RELEASED, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_model_predicts_as_in_the_release_that_saved_it(saved, isa):
    """Each file has that release's `predictions` beside it. Never regenerate them."""
    model = pm.load(saved)
    expected = json.loads(lzma.decompress(saved.with_suffix(".json.xz").read_bytes()))
    assert hashlib.sha256(json.dumps(model.weights).encode()).hexdigest() == expected["weights"]
    found = predictions(model)
    assert found["outputs"] == expected["outputs"]
    for what, tolerance in (("scores", 1e-3), ("probabilities", 1e-4)):
        for name, values in expected[what].items():
            np.testing.assert_allclose(found[what][name], values, 0, tolerance, err_msg=name)


def test_a_copy_or_a_pickle_keeps_the_embedder():
    model = pm.load(ROOT / "tests" / "models" / "0.2.0" / "align-embedding.model")
    model.embedder = vectors
    for twin in (copy.copy(model), copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        assert twin.align("HEAGAW", "PAWHE").score == model.align("HEAGAW", "PAWHE").score


@pytest.mark.parametrize("precision", [np.float16, np.float32, np.float64])
def test_weights_take_no_more_room_than_their_precision_needs(path, precision):
    weights = np.random.default_rng(0).normal(size=100_000).astype(precision)
    modelfile.write(path, modelfile.read(path)._replace(weights=weights.astype(float)))
    assert np.array_equal(modelfile.read(path).weights, weights)
    assert path.stat().st_size < weights.nbytes + 1000


def test_no_cut_or_altered_byte_goes_unnoticed(path):
    whole, expected = path.read_bytes(), pm.load(path)
    for place in range(len(whole)):
        for damaged in (
            whole[:place],
            whole[:place] + bytes([whole[place] ^ 4]) + whole[place + 1 :],
        ):
            path.write_bytes(damaged)
            try:
                model = pm.load(path)
            except pm.InputError:
                continue
            assert (model.weights, model.describe()) == (expected.weights, expected.describe())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"weights": np.array([1, np.nan, 0])}, "must be a number"),
        ({"weights": np.zeros(4)}, "number of weights"),
        ({"task": "paint"}, "unknown task"),
        ({"settings": {"colour": "red"}}, "not a usable model"),
    ],
)
def test_contents_that_make_no_sense_are_refused(path, change, message):
    modelfile.write(path, modelfile.read(path)._replace(**change))
    with pytest.raises(pm.InputError, match=message):
        pm.load(path)


def test_a_newer_format_asks_for_an_upgrade(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("model.json", json.dumps({"pymagic_format": modelfile.FORMAT + 1}))
    with pytest.raises(pm.InputError, match="upgrade"):
        pm.load(path)


def test_an_unknown_name_lists_the_shipped_models():
    with pytest.raises(pm.InputError, match=r"no shipped model \(.*protein"):
        pm.load("protien")


def test_a_model_with_a_damaged_start_is_not_read_as_a_matrix(tmp_path):
    pm.load("BLOSUM62").save(path := tmp_path / "model")
    path.write_bytes(b"\xff" + path.read_bytes()[1:])
    with pytest.raises(pm.InputError, match="or a damaged one"):
        pm.load(path)
