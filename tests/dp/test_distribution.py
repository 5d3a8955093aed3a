"""What the results of all three functions have in common."""

import pickle

import numpy as np
import pytest

import pymagic as pm
from pymagic import dp

pytestmark = pytest.mark.parametrize(
    "make",
    [dp.alignment, dp.pairing, lambda table: dp.chain(table, np.eye(6))],
    ids=["alignment", "pairing", "chain"],
)

TABLE = np.random.default_rng(0).integers(-3, 4, (6, 6)).astype(float)


def test_any_array_of_numbers_gives_the_same_result(make):
    strided = TABLE.repeat(2, axis=1)[:, ::2]
    forms = [TABLE.astype(x) for x in ("f4", "i1", ">f8")]
    for table in [*forms, np.asfortranarray(TABLE), strided, TABLE.tolist(), np.ma.array(TABLE)]:
        assert np.array_equal(make(table).marginals, make(TABLE).marginals)


def test_a_mask_is_not_ignored(make):
    with pytest.raises(pm.InputError, match="masked"):
        make(np.ma.masked_less(TABLE, 0))


def test_no_caller_can_change_a_result(make):
    d = make(table := TABLE.copy())
    table += 1
    assert d.log_partition == make(TABLE).log_partition
    for result in (d.marginals, *d.gradients):
        with pytest.raises(ValueError, match="read-only"):
            result += 1


def test_a_distribution_and_a_batch_pickle(make):
    d, batch = pickle.loads(pickle.dumps((make(TABLE), make([TABLE.T, TABLE]))))
    assert d.best().score == batch.best()[1].score == make(TABLE).best().score
    assert np.array_equal(batch.gradients[1][0], make(TABLE).gradients[0])
