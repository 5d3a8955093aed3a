"""Pairs of sequences with their references, as the `Space` that learners work on."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NoReturn, Self

import numpy as np

from pymagic.align.counting import log_odds
from pymagic.align.encoders import Inputs
from pymagic.align.kinds import Layout
from pymagic.align.network import Network
from pymagic.align.references import Pair
from pymagic.core.errors import InputError
from pymagic.core.parallel import thread_map
from pymagic.core.space import (
    CovarianceProduct,
    Direction,
    Expectation,
    Floats,
    Hyperparameters,
    Indices,
    Outputs,
    Rows,
    Space,
)
from pymagic.dp._alignment import Paths, Problems, Scoring, ordered_products, sums
from pymagic.dp.alignment_batches import CHUNK_CELLS, pair_chunks
from pymagic.dp.alignment_scoring import RESIDUE_EXTRAS, Residues
from pymagic.nn.batch import Job, NetworkBatch

type Kernel = Callable[[Problems, slice], tuple[Floats, Floats]]
"""Runs on a chunk, and gives values (a column per pair) and counts by part (a row per pair)."""

_NETWORK_DEFAULTS = {"context": (12.0, 2 / 15), "embedding": (3.0, 0.07), "frozen": (100.0, 0.02)}
"""The scales of the penalty and of the learning rate on the network's weights.

A network with frozen layers is a trained one, and moves less, so as to keep what it knows.
"""
_LEAST_STEPS = 300


class AlignmentSpace(Space):
    """An output is a path. Its loss is the number of trusted pairs that it misses.

    Unless `exact`, sums run in single precision wherever its range suffices. A space of one pair
    may have fixed `residues`.
    """

    chunk_cells = CHUNK_CELLS

    def __init__(
        self,
        layout: Layout,
        pairs: list[Pair],
        prior: Floats,
        threads: int,
        exact: bool = False,
        residues: list[Residues] | None = None,
    ) -> None:
        self.layout, self.prior, self.threads, self.exact = layout, prior, threads, exact
        self.residues = residues
        self.rank = residues[0].shape[1] - RESIDUE_EXTRAS if residues else 0
        self._set_pairs(pairs, np.array([pair.sample_weight for pair in pairs]))
        # A few pairs say much about gaps, and little about any one entry of a matrix.
        scale = np.full(self.dimension, 0.02)
        if layout.pair_weights > 2:
            scale[: layout.pair_weights] = 1.0 if layout.alphabet.is_protein else 0.05
        self.defaults = Hyperparameters(
            l2=20.0, penalty_scale=scale, tolerance=1e-4, iterations=200, full_covariance=True
        )

    def _set_pairs(self, pairs: list[Pair], sample_weight: Floats) -> None:
        self.pairs, self.sample_weight = pairs, sample_weight
        self.trusted = np.array([np.count_nonzero(pair.partners) for pair in pairs], float)
        self.chunks = pair_chunks(self.costs(), self.chunk_cells)

    def costs(self) -> Floats:
        return np.array([len(pair.a) * len(pair.b) for pair in self.pairs], float)

    def sizes(self) -> Floats:
        return self.trusted

    def fingerprint(self) -> Iterator[Any]:
        for pair in self.pairs:
            yield from (pair.a, pair.b, pair.partners)

    def take(self, indices: Indices) -> Self:
        part = copy.copy(self)
        part._set_pairs([self.pairs[index] for index in indices], self.sample_weight[indices])
        return part

    def features(self, theta: Floats) -> Rows:
        return self._outputs(theta, "agreeing").features

    def best(self, theta: Floats, loss: float = 0.0) -> Outputs:
        return self._outputs(theta, "best", reference_score=-loss)

    def sample(self, theta: Floats, rng: np.random.Generator) -> Outputs:
        return self._outputs(theta, "sample", rng.integers(2**64, size=len(self), dtype=np.uint64))

    def expect(self, theta: Floats, agree: bool = False) -> Expectation:
        job = self._sum_job(self.layout.scoring(theta, self.rank), agree)
        totals, mean = self._batch(theta).rows(job)
        return Expectation(totals[0], mean)

    def negative_log_likelihood(self, theta: Floats) -> tuple[float, Floats]:
        scoring = self.layout.scoring(theta, self.rank)
        jobs = (self._sum_job(scoring, agree) for agree in (False, True))
        totals, gradient = self._batch(theta).weighted_sum(self.sample_weight, *jobs)
        return float(self.sample_weight @ totals[0]), gradient

    def covariance_times(self, theta: Floats, direction: Direction) -> CovarianceProduct:
        if accuracy := isinstance(direction, str):
            scale = 1 / np.maximum(self.trusted, 1)
            scoring = self.layout.scoring(theta, self.rank, 0 * theta, reference_direction=1.0)
        else:  # scaling keeps the derivatives within single precision
            scale = np.full(len(self), np.abs(direction).max() or 1.0)
            scoring = self.layout.scoring(theta, self.rank, direction / scale[0])
        job = self._job(lambda problems, _: sums(scoring, problems, False, self.exact), accuracy)

        def scaled(chunk: slice, outputs: list[Residues], gradients: list[Residues]) -> Any:
            totals, features = job(chunk, outputs, gradients)
            for gradient, factor in zip(gradients, scale[chunk].repeat(2), strict=False):
                gradient *= factor
            return totals[1] * scale[chunk], features * scale[chunk, None]

        return CovarianceProduct(*self._batch(theta).rows(scaled))

    def weights_from_counts(self, counts: Floats) -> Floats:
        return log_odds(self.layout, counts)

    def covariance(self, theta: Floats, scale: Floats) -> Floats:
        """One kernel gives the block of the substitution scores, and a product each other row."""
        layout, scale = self.layout, scale.astype(float)
        scoring, count = layout.scoring(theta, self.rank), layout.pair_weights * layout.linear
        # Second moments cancel heavily, so even an estimate needs double precision here.
        precise = copy.copy(self)
        precise.exact = True
        matrix = np.empty((self.dimension, self.dimension))

        def work(chunk: slice) -> Floats:
            problems, features = self._problems(chunk, False), layout.weight_of
            return ordered_products(scoring, problems, scale[chunk], features, count, self.exact)

        if count:
            ordered = sum(thread_map(work, self.chunks, self.threads), np.zeros((count, count)))
            mean = precise.expect(theta).mean[:, :count]
            squares = ordered + ordered.T + np.diag(scale @ mean)
            matrix[:count, :count] = squares - mean.T * scale @ mean
        for other in range(count, self.dimension):
            product = precise.covariance_times(theta, np.eye(1, self.dimension, other)[0])
            matrix[other] = matrix[:, other] = scale @ product.covariance
        return np.asarray((matrix + matrix.T) / 2)

    def _outputs(self, theta: Floats, method: str, seeds: Any = None, **options: Any) -> Outputs:
        scoring = self.layout.scoring(theta, self.rank, **options)

        def kernel(problems: Problems, chunk: slice) -> tuple[Floats, Floats]:
            own = None if seeds is None else seeds[chunk]
            counts = Paths(scoring, problems, method, seeds=own).counts()
            return counts[:, -1].copy(), counts

        hits, features = self._batch(theta).rows(self._job(kernel, True))
        return Outputs(features, self.trusted - hits)

    def _batch(self, theta: Floats) -> NetworkBatch:
        return NetworkBatch(None, lambda _: (), self.chunks, self.dimension, self.threads)

    def _sum_job(self, scoring: Scoring, agree: bool) -> Job:
        return self._job(lambda problems, _: sums(scoring, problems, agree, self.exact), agree)

    def _job(self, kernel: Kernel, with_references: bool) -> Job:
        def job(chunk: slice, outputs: list[Residues], gradients: list[Residues]) -> Any:
            embedded = outputs or self.residues, gradients or None
            values, counts = kernel(self._problems(chunk, with_references, *embedded), chunk)
            return values, self.layout.features(counts)

        return job

    def _problems(self, chunk: slice, with_references: bool, *embedded: Any) -> Problems:
        pairs = self.pairs[chunk]
        references = [pair.partners for pair in pairs] if with_references else None
        return Problems([x.a for x in pairs], [x.b for x in pairs], references, *embedded)


class NetworkSpace(AlignmentSpace):
    """The weights are the layout's and then a network's; φ is the gradient of the score."""

    linear = False
    chunk_cells = 6e5  # so that threads share even a minibatch
    dropout_seeds: Any = None

    def __init__(
        self,
        layout: Layout,
        pairs: list[Pair],
        prior: Floats,
        threads: int,
        network: Network,
        inputs: Inputs,
    ) -> None:
        super().__init__(layout, pairs, prior, threads)
        self.network, self.inputs, self.rank = network, inputs, network.rank
        direct = len(layout.names)
        scales = _NETWORK_DEFAULTS["frozen" if network.frozen else layout.kind]
        penalties, rates = (np.full(self.dimension, x) for x in scales)
        penalties[:direct], rates[:direct] = np.asarray(self.defaults.penalty_scale)[:direct], 1 / 3
        epochs = min(max(4, _LEAST_STEPS * 32 // max(len(pairs), 1)), 60)
        self.defaults = Hyperparameters(
            l2=20.0, penalty_scale=penalties, iterations=0, epochs=epochs, learning_rate_scale=rates
        )

    def fingerprint(self) -> Iterator[Any]:
        yield from super().fingerprint()
        seen: set[str] = set()
        for pair in self.pairs:
            if not seen.issuperset(pair.texts):
                seen.update(pair.texts)
                yield from self.inputs(pair)

    def take(self, indices: Indices) -> Self:
        part = super().take(indices)
        if self.dropout_seeds is not None:
            part.dropout_seeds = self.dropout_seeds[indices]
        return part

    def with_dropout(self, rng: np.random.Generator) -> Self:
        noisy = copy.copy(self)
        if self.network.dropout or self.network.input_dropout:
            noisy.dropout_seeds = rng.integers(1 << 63, size=len(self))
        return noisy

    def covariance_times(self, theta: Floats, direction: Direction) -> CovarianceProduct:
        if not isinstance(direction, str):
            self.covariance(theta, self.sample_weight)
        return super().covariance_times(theta, direction)

    def covariance(self, theta: Floats, scale: Floats) -> NoReturn:
        raise InputError(
            f"the {self.layout.kind} kind has no covariance over its network's weights"
        )

    def _batch(self, theta: Floats) -> NetworkBatch:
        return replace(
            super()._batch(theta),
            network=self.network.bind(theta[len(self.layout.names) :]),
            inputs=lambda index: self.inputs(self.pairs[index]),
            dropout_seeds=self.dropout_seeds,
        )
