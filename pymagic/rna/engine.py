"""What the kernels compute for one sequence, under the scores of one program."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pymagic.core.space import Floats
from pymagic.rna._kernels import parse
from pymagic.rna.program import Ints, Program

type Codes = NDArray[np.uint8]
type Singles = NDArray[np.float32]

SINGLE, DOUBLE, DUAL, LOGS = range(4)
"""The numbers that a sum starts in; it widens by itself. DUAL is for covariances."""
_BEST = -1

FREE, UNPAIRED, PAIRED, OPENS, CLOSES = range(-1, -6, -1)
"""What may be demanded of a base, besides a partner."""


class Weighed(NamedTuple):
    program: Program
    scores: Floats
    odds: Floats


def weigh(program: Program, theta: Floats) -> Weighed:
    scores = program.part_values(theta) + program.barred
    with np.errstate(over="ignore"):
        return Weighed(program, scores, np.exp(scores))


class Strand(NamedTuple):
    """A sequence, what is demanded of it, and scores for its pairs beyond the program's.

    An array over pairs is square and indexed [i, j] if `span` covers the sequence. Otherwise it
    has `span` columns, and is indexed [i, j - i].
    """

    codes: Codes
    span: int
    demands: Ints | None = None
    opening: Singles | None = None
    closing: Singles | None = None
    """The pair (i, j) scores opening[i] @ closing[:, j]."""
    pair_scores: Floats | None = None

    def over_pairs(self) -> Floats:
        return np.zeros((len(self.codes), min(self.span, len(self.codes))))


class Parses(NamedTuple):
    partners: Ints
    """A row for each parse, with -1 for an unpaired base."""
    scores: Floats


def best(weighed: Weighed, strand: Strand, counts: Floats | None = None) -> Parses | None:
    """Return the best parse, or None if there is none, and add its parts to `counts`."""
    return _trace(weighed, strand, _BEST, 1, 0, counts)


def sample(
    weighed: Weighed,
    strand: Strand,
    numbers: int,
    draws: int,
    seed: int,
    counts: Floats | None = None,
) -> Parses | None:
    return _trace(weighed, strand, numbers, draws, seed, counts)


def _trace(
    weighed: Weighed, strand: Strand, numbers: int, draws: int, seed: int, counts: Floats | None
) -> Parses | None:
    partners, scores = np.empty((draws, len(strand.codes)), np.int32), np.empty(draws)
    arrays: dict[str, Any] = {"partners": partners, "parse_scores": scores, "parse_counts": counts}
    total = parse(weighed, strand, numbers, seed=seed, **arrays)[0]
    return None if total == -np.inf else Parses(partners, scores)


def total(weighed: Weighed, strand: Strand, numbers: int, **arrays: Any) -> tuple[float, float]:
    """Return log Z, which is -inf if there is no parse, and E[u]; and fill the arrays given.

    `counts` and `probabilities` take the expected uses of parts and of pairs. With DUAL numbers,
    `part_values` and `pair_values` define u, and `part_covariances` and `pair_covariances` take
    its covariances with those uses. All that are filled must start as zeros.
    """
    return parse(weighed, strand, numbers, **arrays)[:2]
