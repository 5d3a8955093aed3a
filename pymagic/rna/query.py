"""One sequence to fold, checked together with what the caller knows of it."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pymagic.core.errors import InputError, check_choice, check_count
from pymagic.rna import evidence
from pymagic.rna.decoding import pairs_of
from pymagic.rna.engine import Strand
from pymagic.rna.kinds import Kind
from pymagic.rna.program import Ints
from pymagic.rna.structure import Structure, check_sequence, encode, label, unpack

MAX_LENGTH = 10_000
"""The longest sequence that folds without `max_span`, which takes about 4 GB."""
MAX_BAND = 50_000_000
"""The most that length · (max_span + 100) may be past that length, which takes about as much."""


def _check_size(kind: Kind, length: int, span: int) -> None:
    if length <= MAX_LENGTH:
        return
    if not kind.program.banded:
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
        try:
            self.name, self.sequence = unpack(record)
            span = min(len(self.sequence), limit or len(self.sequence))
            check_sequence(self.sequence)
            _check_size(kind, len(self.sequence), span)
            codes, demands, self.gains = encode(self.sequence), None, None
            if constraint is not None:
                demands = evidence.demands(constraint, codes, kind.program.min_hairpin, span)
            if reactivities is not None:
                self.gains = evidence.pairing_scores(reactivities, codes, probe)
        except InputError as error:
            raise InputError(f"{label(self.name, index)}: {error}") from None
        self.strand = Strand(codes, span, demands)

    def with_evidence(self, strand: Strand) -> Strand:
        """Add the probing data to the scores of pairs, as gains[i] · 1 + 1 · gains[j]."""
        if self.gains is None:
            return strand
        ones = np.ones_like(self.gains)
        opening, closing = np.column_stack([self.gains, ones]), np.vstack([ones, self.gains])
        if strand.opening is not None and strand.closing is not None:
            opening, closing = (
                np.hstack([strand.opening, opening]),
                np.vstack([strand.closing, closing]),
            )
        return strand._replace(opening=opening, closing=closing)

    def possible[Result](self, result: Result | None) -> Result:
        """Return what the kernels found, unless the sequence has no structure at all."""
        if result is None:
            cause = (
                "has a parse in the grammar"
                if self.strand.demands is None
                else "meets the constraint"
            )
            raise InputError(f"{label(self.name, self.index)}: no structure {cause}")
        return result

    def result(self, partners: Ints, score: float) -> Structure:
        """Wrap a parse that was scored with the evidence, and leave the model's score alone."""
        if self.gains is not None:
            score -= self.gains[partners >= 0].sum(dtype=np.float64)
        return Structure(self.sequence, pairs_of(partners), self.name, float(score))
