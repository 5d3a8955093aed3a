"""One sequence to fold, checked together with its constraint and its probing data."""

import copy
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pymagic.core.errors import InputError, check_choice, check_count
from pymagic.dp.parsing import Parses, Problem
from pymagic.rna import evidence
from pymagic.rna.decoding import pairs_of
from pymagic.rna.kinds import Kind
from pymagic.rna.structure import Structure, check_sequence, encode, label, unpack

MAX_LENGTH = 10_000
"""The longest sequence that folds without `max_span`, which takes about 4 GB."""
MAX_BAND = 50_000_000
"""The most that length · (max_span + 100) may be past that length, which takes about as much."""


def _check_size(kind: Kind, length: int, span: int) -> None:
    if length <= MAX_LENGTH:
        return
    if not kind.program.grammar.banded:
        raise InputError(
            f"{length:,} bases; this grammar folds at most {MAX_LENGTH:,}, with or without max_span"
        )
    widest = MAX_BAND // length - 100
    if span > widest >= 10:
        raise InputError(
            f"{length:,} bases; past {MAX_LENGTH:,}, give max_span (--max-span) "
            f"of at most {widest:,}, such as {min(widest, 300)}"
        )
    if span > widest:
        raise InputError(f"{length:,} bases are too many at any max_span; fold them in windows")


class Query:
    def __init__(
        self,
        kind: Kind,
        record: Any,
        index: int | None = None,
        max_span: int | None = None,
        constraint: str | None = None,
        reactivities: ArrayLike | None = None,
        probe: str = "shape",
    ) -> None:
        limit = None if max_span is None else check_count("max_span", max_span)
        check_choice("probe", probe, evidence.PROBES)
        self.name, self.index = "", index
        self.conditions: dict[str, Any] = {} if limit is None else {"max_span": limit}
        try:
            self.name, self.sequence = unpack(record)
            span = min(len(self.sequence), limit or len(self.sequence))
            check_sequence(self.sequence)
            _check_size(kind, len(self.sequence), span)
            codes, constraints, self.probing = encode(self.sequence), None, None
            if constraint is not None:
                constraints = evidence.read_constraint(constraint, codes, kind.min_hairpin, span)
                self.conditions["constraint"] = constraint
            if reactivities is not None:
                self.probing = evidence.pairing_scores(reactivities, codes, probe)
                self.conditions.update(reactivities=copy.copy(reactivities), probe=probe)
        except InputError as error:
            raise InputError(f"{label(self.name, index)}: {error}") from None
        self.problem = Problem(codes, span, constraints)

    def with_evidence(self, problem: Problem) -> Problem:
        """Add the probing data to the scores of pairs, as probing[i] · 1 + 1 · probing[j]."""
        if self.probing is None:
            return problem
        ones = np.ones_like(self.probing)
        opening, closing = np.column_stack([self.probing, ones]), np.vstack([ones, self.probing])
        if problem.opening is not None and problem.closing is not None:
            opening = np.hstack([problem.opening, opening])
            closing = np.vstack([problem.closing, closing])
        return problem._replace(opening=opening, closing=closing)

    def required[Result](self, result: Result | None) -> Result:
        """Return what the kernels found, unless the sequence has no structure at all."""
        if result is None:
            free = self.problem.constraints is None
            cause = "has a parse in the grammar" if free else "meets the constraint"
            raise InputError(f"{label(self.name, self.index)}: no structure {cause}")
        return result

    def structures(self, parses: Parses | None) -> list[Structure]:
        """Wrap parses, and take the probing data's term out of their scores."""
        partners, scores = self.required(parses)
        if self.probing is not None:
            scores -= [self.probing[row >= 0].sum(dtype=np.float64) for row in partners]
        return [
            Structure(self.sequence, pairs_of(row), self.name, score, self.conditions)
            for row, score in zip(partners, scores.tolist(), strict=False)
        ]
