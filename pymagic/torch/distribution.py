"""The derivatives of log Z as autograd functions: the marginals, and then their covariance."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from pymagic import dp
from pymagic.core.errors import InputError
from pymagic.core.seeds import Seed
from pymagic.dp.distribution import is_batch, one_or_batch

try:
    import torch
    from torch import Tensor
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        'pymagic.torch needs PyTorch: run pip install torch, or pip install ".[torch]" in a clone',
        name="torch",
    ) from error

_STEP = 1e-4
"""The step of the central difference that gives the derivative of a covariance."""


def _array(value: Any) -> Any:
    if not isinstance(value, Tensor):
        return value
    return (value.detach().double() if value.is_floating_point() else value).numpy(force=True)


class _Problem(NamedTuple):
    """A distribution on arrays, and how to make it again from other scores."""

    arrays: dp.Distribution[Any]
    make: Callable[..., dp.Distribution[Any]]

    def hessian_times(self, directions: Sequence[Tensor]) -> Sequence[Any]:
        arrays = [_array(x) for x in directions]
        if not all(np.isfinite(x).all() for x in arrays):  # as after an overflow in a later layer
            return [np.full_like(x, np.nan) for x in arrays]
        return self.arrays._sums(arrays)[1]

    def third_derivative(self, first: Sequence[Tensor], second: Sequence[Tensor]) -> list[Any]:
        """Return the derivative of the Hessian times `first`, as the scores move along `second`."""
        directions = [_array(x) for x in second]
        step = _STEP / (max(np.abs(x).max() for x in directions) or 1)

        def at(size: float) -> Sequence[Any]:
            scores = (x + size * d for x, d in zip(self.arrays.scores, directions, strict=True))
            return self._replace(arrays=self.make(*scores)).hessian_times(first)

        return [(x - y) / (2 * step) for x, y in zip(at(step), at(-step), strict=True)]


def _like(scores: Sequence[Tensor], arrays: Sequence[Any]) -> tuple[Tensor, ...]:
    return tuple(x.new_tensor(array) for x, array in zip(scores, arrays, strict=True))


class _Function(torch.autograd.Function):  # type: ignore[misc]
    """A function of a `_Problem`, and of the tensors that it was made from."""

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        ctx.problem = inputs[0]
        ctx.save_for_backward(*inputs[1:])


class _LogPartition(_Function):
    @staticmethod
    def forward(problem: _Problem, *scores: Tensor) -> Tensor:
        return scores[0].new_tensor(problem.arrays.log_partition)

    @staticmethod
    def backward(ctx: Any, factor: Tensor) -> tuple[Tensor | None, ...]:
        return None, *(factor * x for x in _Gradients.apply(ctx.problem, *ctx.saved_tensors))


class _Gradients(_Function):
    @staticmethod
    def forward(problem: _Problem, *scores: Tensor) -> tuple[Tensor, ...]:
        return _like(scores, problem.arrays.gradients)

    @staticmethod
    def backward(ctx: Any, *directions: Tensor) -> tuple[Tensor | None, ...]:
        return None, *_HessianTimes.apply(ctx.problem, *ctx.saved_tensors, *directions)


class _HessianTimes(_Function):
    """It takes the scores, and then a direction for each."""

    @staticmethod
    def forward(problem: _Problem, *tensors: Tensor) -> tuple[Tensor, ...]:
        directions = tensors[len(tensors) // 2 :]
        return _like(directions, problem.hessian_times(directions))

    @staticmethod
    @torch.autograd.function.once_differentiable  # type: ignore[untyped-decorator]
    def backward(ctx: Any, *second: Tensor) -> tuple[Tensor | None, ...]:
        problem, first = ctx.problem, ctx.saved_tensors[len(second) :]
        in_scores, in_first = problem.third_derivative(first, second), problem.hessian_times(second)
        return None, *_like(first, in_scores), *_like(first, in_first)


class Distribution:
    """A `pymagic.dp.Distribution` whose `log_partition` and `marginals` are tensors.

    They have gradients if those were on when it was made, even if first read under `no_grad`.
    """

    def __init__(self, problem: _Problem, arguments: Sequence[Any]) -> None:
        self._problem, first = problem, arguments[0]
        self._with_gradients = torch.is_grad_enabled()
        if not (isinstance(first, Tensor) and first.is_floating_point()):
            first = torch.zeros((), dtype=torch.float64)
        self._scores = [
            given.to(first).expand(array.shape)
            if isinstance(given, Tensor)
            else first.new_tensor(array)
            for given, array in zip(arguments, problem.arrays.scores, strict=True)
        ]

    @cached_property
    def log_partition(self) -> Tensor:
        """log Z, whose gradient is the expected count of each part."""
        with torch.set_grad_enabled(self._with_gradients):
            return _LogPartition.apply(self._problem, *self._scores)

    @cached_property
    def marginals(self) -> Tensor:
        """The probability of each part, whose gradient is the covariance of the parts."""
        with torch.set_grad_enabled(self._with_gradients):
            gradients = _Gradients.apply(self._problem, *self._scores)
            return self._problem.arrays._as_marginals(gradients[0])

    def best(self) -> Any:
        """Return the output with the highest score, in NumPy's arrays."""
        return self._problem.arrays.best()

    def sample(self, count: int = 1, seed: Seed = None) -> list[Any]:
        """Draw outputs, in NumPy's arrays."""
        return self._problem.arrays.sample(count, seed)


class Batch(list[Distribution]):
    """Several distributions. The forward pass runs on several threads."""

    def __init__(self, items: list[Distribution], arrays: dp.Batch[Any], stacked: bool) -> None:
        super().__init__(items)
        self._arrays, self._stacked = arrays, stacked
        self.best, self.sample = arrays.best, arrays.sample

    def _computed(self) -> Batch:
        """Fill the cache of every item, on the batch's threads."""
        _ = self._arrays.log_partition
        return self

    @property
    def log_partition(self) -> Tensor:
        return torch.stack([item.log_partition for item in self._computed()])

    @property
    def marginals(self) -> Any:
        """One tensor if the scores were one, and otherwise a list."""
        marginals = [item.marginals for item in self._computed()]
        return torch.stack(marginals) if self._stacked else marginals


def differentiable(
    make: Callable[..., Any], first: Any, others: Sequence[Any], threads: int | None
) -> Distribution | Batch:
    """Apply a function of `dp` to tensors. `make` takes an argument for each array of scores."""
    shared, batch = [_array(x) for x in others], is_batch(first)
    tables = list(first) if batch else [first]
    if not tables:
        raise InputError("the batch is empty")
    given = [_array(x) for x in tables]
    if not batch:
        return Distribution(_Problem(make(*given, *shared), make), [first, *others])
    arrays = one_or_batch(lambda table: make(table, *shared), given, threads)
    items = [
        Distribution(_Problem(own, make), [table, *others])
        for own, table in zip(arrays, tables, strict=True)
    ]
    return Batch(items, arrays, isinstance(first, Tensor))
