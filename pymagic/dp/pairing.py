"""Nested base pairs under any scores: Nussinov's recurrence, as a grammar.

S[i,j) = S[i+1,j) + Σ_k exp(score[i,k]) S[i+1,k) S[k+1,j),    and S[i,i) = 1
"""

from collections.abc import Sequence
from functools import lru_cache
from operator import length_hint
from typing import Any, NamedTuple

import numpy as np

from pymagic.core.errors import InputError, check_count
from pymagic.core.space import Floats, Indices
from pymagic.dp.distribution import Distribution, as_scores, one_or_batch
lazy from pymagic.dp import parsing
lazy from pymagic.dp.grammar import EMPTY, PAIR, SPLIT, STEP, compile_grammar, make_rule
lazy from pymagic.dp.parsing import DOUBLE, DUAL, LOGS, MAX_DOUBLE, Problem, ScoredGrammar

MAX_LENGTH = 10_000

_LARGEST_IN_ODDS = 200
"""A larger score could make the product of two scale factors underflow unnoticed."""


@lru_cache(maxsize=16)
def nested_structures(min_hairpin: int) -> ScoredGrammar:
    """Return the grammar with one parse for each nested structure, and no scores of its own."""
    rules = [
        make_rule(STEP, "S", "S", left=1),
        make_rule(PAIR, "P", "S"),
        make_rule(SPLIT, "S", "P", "S"),
        make_rule(EMPTY, "S"),
    ]
    return parsing.with_scores(compile_grammar(rules, "S", min_hairpin, pairable=-1), np.zeros(1))


class Pairs(NamedTuple):
    """A nested structure: its score, and a row (i, j) for each pair, with i < j, sorted."""

    score: float
    pairs: Indices


class PairingDistribution(Distribution[Pairs]):
    """The nested structures of one sequence, as `pairing` returns them."""

    def __init__(self, scores: Any, min_hairpin: int) -> None:
        if (n := length_hint(scores) if getattr(scores, "ndim", 1) else 0) > MAX_LENGTH:
            raise InputError(f"pairing takes at most {MAX_LENGTH:,} positions, not {n:,}")
        self.scores = (as_scores("scores", scores, (n or None, n or None)),)
        self._grammar = nested_structures(min(min_hairpin, n))

    @staticmethod
    def _as_marginals(gradient: Any) -> Any:
        return gradient + gradient.T

    def _sums(self, directions: Sequence[Floats] | None) -> tuple[float, tuple[Floats, ...]]:
        problem, result = _problem(self.scores[0]), np.zeros_like(self.scores[0])
        semiring, arrays = DOUBLE, {"probabilities": result}
        if directions is not None:
            values = np.ascontiguousarray(directions[0], np.float64)
            semiring, arrays = DUAL, {"pair_values": values, "pair_covariances": result}
        return parsing.sums(self._grammar, problem, self._wide(semiring), **arrays)[0], (result,)

    def _best(self) -> Pairs:
        """A pair that gains nothing is never needed, and forbidden pairs cost no time."""
        (scores,) = self.scores
        return self._trace(np.where(scores > 0, scores, -np.inf), MAX_DOUBLE, 1, 0)[0]

    def _sample(self, count: int, seed: int) -> list[Pairs]:
        return self._trace(self.scores[0], self._wide(DOUBLE), count, seed)

    def _wide(self, semiring: int) -> int:
        return LOGS if np.triu(self.scores[0] > _LARGEST_IN_ODDS, 1).any() else semiring

    def _trace(self, scores: Floats, semiring: int, count: int, seed: int) -> list[Pairs]:
        parses = parsing.trace(self._grammar, _problem(scores), semiring, count, seed)
        assert parses is not None  # the structure without pairs is always possible
        rows, i = np.nonzero(parses.partners > np.arange(len(scores)))
        pairs = np.column_stack([i, parses.partners[rows, i]])
        each = np.split(pairs, np.searchsorted(rows, np.arange(1, count)))
        return list(map(Pairs, parses.scores.tolist(), each, strict=True))


def _problem(scores: Floats) -> Problem:
    return Problem(np.zeros(len(scores), np.uint8), len(scores), pair_scores=scores)


def pairing(scores: Any, min_hairpin: int = 3, threads: int | None = None) -> Any:
    """Return the distribution over the nested structures of a sequence, or a `Batch` of several.

    Each structure counts once, and scores the sum over its pairs. `marginals` and
    `covariance_times` are symmetric; `best` and `sample` give a `.score` and `.pairs`.

    Parameters
    ----------
    scores : (n, n) array, or a list of them
        The score of pairing i with j, read above the diagonal; -inf forbids the pair. n may be up
        to 10,000.
    min_hairpin
        The fewest positions between the two sides of a pair.
    threads
        For a batch; all cores by default.

    Examples
    --------
    >>> pairing(np.fliplr(np.eye(7))).best().pairs.tolist()
    [[0, 6], [1, 5]]
    """
    min_hairpin = check_count("min_hairpin", min_hairpin, least=0)
    return one_or_batch(lambda table: PairingDistribution(table, min_hairpin), scores, threads)
