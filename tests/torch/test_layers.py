"""The PyTorch layers: their derivatives numerically, and their values against `dp`."""

import numpy as np
import pytest

import pymagic as pm
from pymagic import dp

torch = pytest.importorskip("torch")
layers = pytest.importorskip("pymagic.torch")

PRECISION = {"eps": 1e-6, "atol": 1e-6, "rtol": 1e-5}


def by_position(mode):
    return lambda library, match, *gaps: library.alignment(match, gaps[:2], gaps[2:], mode)


CASES = {
    "alignment": (lambda library, *x: library.alignment(*x), [(3, 4), (), ()]),
    "gaps by position": (by_position("global"), [(3, 2), (4,), (3,), (4,), ()]),
    "local": (by_position("local"), [(3, 3), (4,), (4,), (4,), (4,)]),
    "pairing": (lambda library, x: library.pairing(x, min_hairpin=1), [(6, 6)]),
    "chain": (lambda library, *x: library.chain(*x), [(4, 3), (3, 3), (3,), (3,)]),
    "batch": (lambda library, *x: library.chain(*x), [(2, 3, 2), (2, 2)]),
}


def inputs(shapes, dtype=torch.float64):
    rng = np.random.default_rng(0)
    return [torch.tensor(rng.normal(size=x), dtype=dtype, requires_grad=True) for x in shapes]


@pytest.mark.parametrize("result", ["log_partition", "marginals"])
@pytest.mark.parametrize("case", CASES)
def test_first_and_second_derivatives(case, result):
    make, shapes = CASES[case]

    def function(*scores):
        return getattr(make(layers, *scores), result)

    torch.manual_seed(0)
    assert torch.autograd.gradcheck(function, inputs(shapes), **PRECISION)
    assert torch.autograd.gradgradcheck(function, inputs(shapes), **PRECISION)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("case", CASES)
def test_values_are_those_of_dp(case, dtype):
    make, shapes = CASES[case]
    scores = inputs(shapes, dtype)
    found, expected = make(layers, *scores), make(dp, *(x.detach().numpy() for x in scores))
    assert found.log_partition.dtype == found.marginals.dtype == dtype
    np.testing.assert_allclose(found.log_partition.detach(), expected.log_partition, rtol=1e-6)
    np.testing.assert_allclose(found.marginals.detach(), expected.marginals, atol=1e-6)
    found.log_partition.sum().backward()
    marginals = found.marginals.triu() if case == "pairing" else found.marginals
    torch.testing.assert_close(scores[0].grad, marginals)


def test_forbidden_parts_have_no_gradient_and_no_nan():
    (scores,) = inputs([(4, 5)])
    masked = scores.masked_fill(torch.eye(4, 5, dtype=bool), -torch.inf)
    d = layers.alignment(masked)
    (d.log_partition + d.marginals.square().sum()).backward()
    assert scores.grad.isfinite().all()
    assert scores.grad[0, 1] != 0
    assert not d.marginals.diagonal().any()


def test_a_list_of_tables_is_a_batch_that_shares_its_gaps():
    first, second, gap = inputs([(3, 4), (5, 2), ()])
    batch = layers.alignment([first, second], gap_open=gap)
    assert [x.shape for x in batch.marginals] == [(3, 4), (5, 2)]
    together = torch.autograd.grad(batch.log_partition.sum(), gap)
    alone = sum(layers.alignment(x, gap).log_partition for x in (first, second))
    torch.testing.assert_close(together, torch.autograd.grad(alone, gap))


def test_bad_scores_are_refused():
    with pytest.raises(pm.InputError, match="nan"):
        layers.pairing(torch.full((5, 5), torch.nan))


@pytest.mark.parametrize("result", ["log_partition", "marginals"])
def test_a_result_first_read_without_gradients_still_has_them(result):
    (scores,) = inputs([(6, 6)])
    d = layers.pairing(scores)
    with torch.no_grad():
        getattr(d, result)
        assert not getattr(layers.pairing(scores), result).requires_grad
    getattr(d, result).sum().backward()
    assert scores.grad.any()


@pytest.mark.parametrize("case", CASES)
def test_an_infinite_gradient_passes_through_as_nan(case):
    make, shapes = CASES[case]
    scores = inputs(shapes)
    (make(layers, *scores).marginals * torch.inf).sum().backward()
    assert scores[0].grad.isnan().all()
