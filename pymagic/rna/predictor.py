"""From a checked sequence to its structures, under fixed weights."""

from typing import Any

import numpy as np

from pymagic.core.errors import InputError
from pymagic.core.parallel import chunks, thread_map
from pymagic.core.space import Floats
from pymagic.rna import decoding, engine, metrics
from pymagic.rna.engine import SINGLE, UNPAIRED, Strand
from pymagic.rna.kinds import Kind
from pymagic.rna.program import Ints
from pymagic.rna.query import Query
from pymagic.rna.space import Example
from pymagic.rna.structure import Structure
lazy from pymagic.selection.significance import ScoreDistribution

MAX_SAMPLED_BASES = 200_000_000

GAMMAS = (3.0, 2.0, 4.0, 1.5, 6.0, 1.0, 8.0)
"""The trade-offs that training chooses from, the default first."""
_GAMMA_EXAMPLES = 300
_CHUNK_CELLS = 40_000


def _check_draws(name: str, count: int, length: int) -> None:
    if count * length > MAX_SAMPLED_BASES:
        raise InputError(f"one call draws at most {MAX_SAMPLED_BASES:,} bases; lower {name}")


class Predictor:
    """Weights laid out for the kernels. A `gamma` of None asks for the best structure."""

    def __init__(self, kind: Kind, theta: Floats) -> None:
        self.kind, self.theta, self.scorer = kind, theta, kind.scorer(theta)

    def see(self, strand: Strand) -> Strand:
        """Add any network's scores of pairs."""
        return self.scorer.see(strand)[0]

    def fold(self, query: Query, gamma: float | None) -> Structure:
        strand = self.see(query.strand)
        informed = query.with_evidence(strand)
        if gamma is None:
            parse = query.possible(engine.best(self.scorer.weighed, informed))
            return query.result(parse.partners[0], parse.scores[0])
        partners = decoding.most_accurate(self.kind, strand, self._sum(query, informed), gamma)
        pairs = decoding.pairs_of(partners)
        return Structure(query.sequence, pairs, query.name, self.score(strand, partners))

    def fold_all(
        self, queries: list[Query], gamma: float | None, threads: int | None
    ) -> list[Structure]:
        costs = [len(query.sequence) * query.strand.span / 2 + 2000 for query in queries]
        folded = thread_map(
            lambda chunk: [self.fold(query, gamma) for query in queries[chunk]],
            chunks(costs, _CHUNK_CELLS),
            threads,
        )
        return [structure for chunk in folded for structure in chunk]

    def posterior(self, query: Query) -> tuple[Any, Any, Floats]:
        """Return i, j and the probability of each possible pair."""
        strand = query.with_evidence(self.see(query.strand))
        return decoding.listed(strand, self._sum(query, strand))

    def sample(self, query: Query, count: int, rng: np.random.Generator) -> list[Structure]:
        _check_draws("count", count, len(query.sequence))
        strand, seed = query.with_evidence(self.see(query.strand)), int(rng.integers(1 << 63))
        parses = query.possible(engine.sample(self.scorer.weighed, strand, SINGLE, count, seed))
        return list(map(query.result, parses.partners, parses.scores.tolist(), strict=False))

    def score(self, seen: Strand, partners: Ints) -> float:
        demands = np.where(partners < 0, np.int32(UNPAIRED), partners)
        bound = Strand(seen.codes, seen.span, demands, seen.opening, seen.closing, seen.pair_scores)
        parse = engine.best(self.scorer.weighed, bound)
        return -np.inf if parse is None else float(parse.scores[0])

    def all_scores(
        self, plain: Strand, samples: int, rng: np.random.Generator
    ) -> ScoreDistribution:
        """A network's scores are constants on the pairs, and so a direction like any other."""
        uniform, program, seen = self.kind.uniform, self.kind.program, self.see(plain)
        n, parts = len(plain.codes), program.part_values(self.theta[: len(program.names)])
        _check_draws("samples", samples, n)
        values = np.zeros((n, n))
        if seen.opening is not None and seen.closing is not None:
            values = np.ascontiguousarray((seen.opening @ seen.closing)[:n, :n], float)
        by_part, by_pair = np.zeros(len(parts)), plain.over_pairs()
        arrays = {"part_covariances": by_part, "pair_covariances": by_pair, "pair_values": values}
        mean = engine.total(uniform, plain, engine.DUAL, part_values=parts, **arrays)[1]
        drawn = engine.sample(uniform, plain, SINGLE, samples, int(rng.integers(1 << 63)))
        best = engine.best(self.scorer.weighed, seen)
        assert drawn and best  # the caller has found a parse
        draws = np.array([self.score(seen, partners) for partners in drawn.partners])
        variance = by_part @ parts + (by_pair * values).sum()
        return ScoreDistribution(float(best.scores[0]), mean, float(variance), draws)

    def best_gamma(self, examples: list[Example], threads: int) -> float:
        """Return the gamma with the best F1 on a part of the examples."""

        def measure(example: Example) -> list[float]:
            strand = self.see(example.strand)
            p, truth = strand.over_pairs(), decoding.pairs_of(example.partners)
            engine.total(self.scorer.weighed, strand, SINGLE, probabilities=p)
            each = (decoding.most_accurate(self.kind, strand, p.copy(), g) for g in GAMMAS)
            return [metrics.compare(decoding.pairs_of(partners), truth)[2] for partners in each]

        part = examples[:: -(-len(examples) // _GAMMA_EXAMPLES)]
        return GAMMAS[int(np.argmax(np.sum(thread_map(measure, part, threads), axis=0)))]

    def _sum(self, query: Query, strand: Strand) -> Floats:
        probabilities = strand.over_pairs()
        total = engine.total(self.scorer.weighed, strand, SINGLE, probabilities=probabilities)[0]
        return query.possible(None if total == -np.inf else probabilities)
