"""From a checked sequence to its structures, under fixed weights."""

from typing import Any

import numpy as np

from pymagic.core.parallel import chunks, thread_map
from pymagic.core.space import Floats
from pymagic.dp import parsing
from pymagic.dp.grammar import Ints
from pymagic.dp.parsing import DUAL, SINGLE, UNPAIRED, Problem
from pymagic.rna import decoding, metrics
from pymagic.rna._context import context_features
from pymagic.rna.kinds import Kind
from pymagic.rna.network import with_vectors
from pymagic.rna.query import Query
from pymagic.rna.space import Example
from pymagic.rna.structure import Structure
from pymagic.selection.significance import ScoreDistribution

GAMMAS = (3.0, 2.0, 4.0, 1.5, 6.0, 1.0, 8.0)
"""The trade-offs that training chooses from, the default first."""
_GAMMA_EXAMPLES = 300
_CHUNK_CELLS = 40_000


class Predictor:
    """Predictions under fixed weights. A `gamma` of None asks for the best structure."""

    def __init__(self, kind: Kind, theta: Floats) -> None:
        self.kind, self.theta = kind, theta
        self.grammar, self.network = kind.bind(theta)

    def with_network(self, problem: Problem) -> Problem:
        """Add any network's scores of pairs."""
        if self.network is None:
            return problem
        (outputs,) = self.network.forward([context_features(problem.codes)]).outputs
        return with_vectors(problem, outputs)

    def fold(self, query: Query, gamma: float | None) -> Structure:
        problem = self.with_network(query.problem)
        probed = query.with_evidence(problem)
        if gamma is None:
            return query.structures(parsing.trace(self.grammar, probed))[0]
        partners = decoding.most_accurate(self.kind, problem, self._sum(query, probed), gamma)
        pairs, score = decoding.pairs_of(partners), self.score(problem, partners)
        return Structure(query.sequence, pairs, query.name, score, query.conditions)

    def fold_all(
        self, queries: list[Query], gamma: float | None, threads: int | None
    ) -> list[Structure]:
        costs = [len(query.sequence) * query.problem.span / 2 + 2000 for query in queries]
        folded = thread_map(
            lambda chunk: [self.fold(query, gamma) for query in queries[chunk]],
            chunks(costs, _CHUNK_CELLS),
            threads,
        )
        return [structure for chunk in folded for structure in chunk]

    def posterior(self, query: Query) -> tuple[Any, Any, Floats]:
        """Return i, j and the probability of each possible pair."""
        problem = self._with_all_scores(query)
        return decoding.nonzero_pairs(problem, self._sum(query, problem))

    def sample(self, query: Query, count: int, rng: np.random.Generator) -> list[Structure]:
        problem, seed = self._with_all_scores(query), int(rng.integers(1 << 63))
        return query.structures(parsing.trace(self.grammar, problem, SINGLE, count, seed))

    def score(self, scored: Problem, partners: Ints) -> float:
        constraints = np.where(partners < 0, np.int32(UNPAIRED), partners)
        parse = parsing.trace(self.grammar, scored._replace(constraints=constraints))
        return -np.inf if parse is None else float(parse.scores[0])

    def score_distribution(
        self, plain: Problem, samples: int, rng: np.random.Generator
    ) -> ScoreDistribution:
        """Return the best score, and the mean, variance and samples of a uniform structure's."""
        uniform, program, scored = self.kind.uniform, self.kind.program, self.with_network(plain)
        n, parts = len(plain.codes), program.part_values(self.theta[: len(program.names)])
        values = np.zeros((n, n))
        if scored.opening is not None and scored.closing is not None:
            values = np.ascontiguousarray((scored.opening @ scored.closing)[:n, :n], float)
        by_part, by_pair = np.zeros(len(parts)), plain.pair_zeros()
        arrays = {"part_covariances": by_part, "pair_covariances": by_pair, "pair_values": values}
        mean = parsing.sums(uniform, plain, DUAL, part_values=parts, **arrays)[1]
        drawn = parsing.trace(uniform, plain, SINGLE, samples, int(rng.integers(1 << 63)))
        best = parsing.trace(self.grammar, scored)
        assert drawn and best  # the caller has found a parse
        draws = np.array([self.score(scored, partners) for partners in drawn.partners])
        variance = by_part @ parts + (by_pair * values).sum()
        return ScoreDistribution(float(best.scores[0]), mean, float(variance), draws)

    def best_gamma(self, examples: list[Example], threads: int) -> float:
        """Return the gamma with the best F1 on a part of the examples."""

        def measure(example: Example) -> list[float]:
            problem = self.with_network(example.problem)
            p, truth = problem.pair_zeros(), decoding.pairs_of(example.partners)
            parsing.sums(self.grammar, problem, SINGLE, probabilities=p)
            each = (decoding.most_accurate(self.kind, problem, p.copy(), g) for g in GAMMAS)
            return [metrics.compare(decoding.pairs_of(partners), truth)[2] for partners in each]

        part = examples[:: -(-len(examples) // _GAMMA_EXAMPLES)]
        return GAMMAS[int(np.argmax(np.sum(thread_map(measure, part, threads), axis=0)))]

    def _with_all_scores(self, query: Query) -> Problem:
        return query.with_evidence(self.with_network(query.problem))

    def _sum(self, query: Query, problem: Problem) -> Floats:
        probabilities = problem.pair_zeros()
        total = parsing.sums(self.grammar, problem, SINGLE, probabilities=probabilities)[0]
        return query.required(None if total == -np.inf else probabilities)
