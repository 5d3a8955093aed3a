"""The best parse, sampled parses and inside-outside sums of one sequence under a grammar."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pymagic.core.errors import InputError
from pymagic.core.space import Floats
from pymagic.dp._grammar import parse
from pymagic.dp.grammar import Grammar, Ints

type Codes = NDArray[np.uint8]

MAX_SAMPLED_BASES = 200_000_000

MAX_SINGLE, MAX_DOUBLE, SINGLE, DOUBLE, DUAL, LOGS = range(6)
"""The semirings. MAX finds the best parse. A sum that runs out of range restarts in a later one.
DUAL and LOGS carry derivatives, for covariances."""

FREE, UNPAIRED, PAIRED, OPENS, CLOSES = range(-1, -6, -1)
"""The constraints on a base, other than a partner."""


class ScoredGrammar(NamedTuple):
    """A grammar with the score of each of its parts, and exp(score)."""

    grammar: Grammar
    scores: Floats
    odds: Floats


def with_scores(grammar: Grammar, scores: Floats) -> ScoredGrammar:
    with np.errstate(over="ignore"):
        return ScoredGrammar(grammar, scores, np.exp(scores))


class Problem(NamedTuple):
    """A sequence to parse, with any constraints and any scores of its pairs.

    The pair (i, j) scores opening[i] @ closing[:, j] + its entry in `pair_scores`. An array over
    pairs is square and indexed [i, j] if `span`, the most bases that a pair may cover, is the whole
    length. Otherwise it has `span` columns, and is indexed [i, j - i].
    """

    codes: Codes
    span: int
    constraints: Ints | None = None
    opening: NDArray[np.float32] | None = None
    closing: NDArray[np.float32] | None = None
    pair_scores: Floats | None = None

    def pair_zeros(self) -> Floats:
        return np.zeros((len(self.codes), min(self.span, len(self.codes))))


class Parses(NamedTuple):
    partners: Ints
    """A row for each parse, with -1 for an unpaired base."""
    scores: Floats


def trace(
    scored: ScoredGrammar,
    problem: Problem,
    semiring: int = MAX_SINGLE,
    count: int = 1,
    seed: int = 0,
    counts: Floats | None = None,
) -> Parses | None:
    """Return the best parse or, in the semiring of a sum, `count` samples; None if there is none.

    The parts that they use are added to `counts`.
    """
    if count * len(problem.codes) > MAX_SAMPLED_BASES:
        raise InputError(f"one call draws at most {MAX_SAMPLED_BASES:,} bases; take fewer samples")
    partners, scores = np.empty((count, len(problem.codes)), np.int32), np.empty(count)
    total, *_ = parse(
        scored,
        problem,
        semiring,
        seed=seed,
        partners=partners,
        parse_scores=scores,
        parse_counts=counts,
    )
    return None if total == -np.inf else Parses(partners, scores)


def sums(
    scored: ScoredGrammar, problem: Problem, semiring: int, **arrays: Any
) -> tuple[float, float]:
    """Return log Z, which is -inf if there is no parse, and E[u]; and fill the arrays given.

    `counts` takes the expected count of each part, and `probabilities` that of each pair. In DUAL
    or LOGS, `part_values` and `pair_values` define u, and `part_covariances` and `pair_covariances`
    take its covariances with those counts. The arrays to fill must start as zeros.
    """
    return parse(scored, problem, semiring, **arrays)[:2]
