"""Reference alignments, and the weighted pairs that training and evaluation draw from them."""

import re
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from Bio.Align import Alignment, MultipleSeqAlignment
from numpy.typing import NDArray

from pymagic.align.alphabet import GAPS, WITHOUT_GAPS, Alphabet, text_of
from pymagic.align.limits import check_cells
from pymagic.core.errors import InputError, InputWarning
from pymagic.core.molecules import looks_nucleic

PAIR_BUDGET = 4000
"""Families share this many pairs evenly, but each may give at least `LEAST_PAIR_CAP`."""
LEAST_PAIR_CAP = 6

_TWO_CASES = re.compile(r"[^a-z]{9,}+[^A-Z]{9,}+|[^A-Z]{9,}+[^a-z]{9,}+")


@dataclass(frozen=True)
class Reference:
    """An alignment of two or more sequences, in which a pair of upper-case letters is trusted.

    Attributes
    ----------
    rows : tuple of str
        The sequences with their gaps, all of one length.
    names : tuple of str
    source : str
        Where it came from, for messages.
    """

    rows: tuple[str, ...]
    names: tuple[str, ...]
    source: str = ""

    def __post_init__(self) -> None:
        if len(self.rows) < 2:
            raise InputError(f"an alignment needs two sequences, and this has {len(self.rows)}")
        width = len(self.rows[0])
        for name, row in zip(self.names, self.rows, strict=True):
            if len(row) != width:
                raise InputError(
                    f"record {name} has {len(row):,} columns, but {self.names[0]} has "
                    f"{width:,}; the rows of an alignment must be of one length"
                )

    @property
    def sequences(self) -> tuple[str, ...]:
        """The rows without their gaps."""
        return tuple(row.translate(WITHOUT_GAPS) for row in self.rows)


class Pair(NamedTuple):
    """Two encoded sequences, and what is known of their alignment."""

    a: bytes
    b: bytes
    partners: NDArray[np.int32]
    """For each letter of a, the position from 1 of its trusted partner in b, or 0."""
    sample_weight: float = 1.0
    family: int = 0
    texts: tuple[str, ...] = ()
    """The two sequences as they were written."""


def interpret_case(references: list[Reference]) -> list[Reference]:
    """Lower case means "not assessed", unless it cannot be such a mark."""
    if all(row == row.upper() for reference in references for row in reference.rows):
        return references
    if all(row == row.lower() for reference in references for row in reference.rows):
        return list(map(_upper, references))
    references = [_upper(x) if _has_case_as_annotation(x) else x for x in references]
    mixed = [x for x in references if not all(map(str.isupper, x.rows))]
    unclear = all(
        looks_nucleic(x.sequences[0]) or all(map(_TWO_CASES.fullmatch, x.rows)) for x in mixed
    )
    if unclear and (left_out := sum(map(_aligned_lower_case, mixed))):
        message = (
            f"{mixed[0].source}: {left_out:,} aligned letters are in lower case, so they are "
            "not assessed; write them in upper case to trust them"
        )
        warnings.warn(message, InputWarning, 3)
    return references


def _upper(reference: Reference) -> Reference:
    return replace(reference, rows=tuple(row.upper() for row in reference.rows))


def _has_case_as_annotation(reference: Reference) -> bool:
    """Whether case sets whole rows apart; or in nucleotides, two genes or soft-masked repeats.

    A mark of trust would hold for whole columns, and repeats do not.
    """
    rows = reference.rows
    upper, lower = sum(map(str.isupper, rows)), sum(map(str.islower, rows))
    if upper + lower == len(rows):
        return bool(upper and lower)
    if not looks_nucleic(reference.sequences[0]) or any("." in row for row in rows):  # A2M
        return False
    return all(map(_TWO_CASES.fullmatch, rows)) or has_mixed_column(rows)


def has_mixed_column(rows: Iterable[str]) -> bool:
    """Whether some column has letters in both cases."""
    return any(x not in (x.upper(), x.lower()) for x in map("".join, zip(*rows, strict=True)))


def _aligned_lower_case(reference: Reference) -> int:
    """Count the lower-case letters that share their column with another letter."""
    text = "".join(reference.rows).encode("ascii", "replace")
    letters = np.frombuffer(text, np.uint8).reshape(len(reference.rows), -1)
    shared = _IS_LETTER[letters].sum(axis=0) > 1
    return int(np.sum((_IS_LETTER & ~_IS_TRUSTED)[letters[:, shared]]))


def as_references(examples: Iterable[Any]) -> list[Reference]:
    """Accept references, Biopython's alignments, and tuples of gapped sequences."""
    if isinstance(examples, Reference | Alignment | MultipleSeqAlignment):
        examples = [examples]
    if isinstance(examples, str) or not isinstance(examples, Iterable):
        raise InputError(f"expected references, as read_alignments returns them: {examples!r:.60}")
    given = list(examples)
    others = {k: _convert(x, k + 1) for k, x in enumerate(given) if not isinstance(x, Reference)}
    for index, reference in zip(others, interpret_case(list(others.values())), strict=True):
        given[index] = reference
    return given


def _convert(example: Any, number: int) -> Reference:
    try:
        if not isinstance(example, Alignment | MultipleSeqAlignment | tuple | list):
            raise InputError(f"expected an alignment or a tuple of its rows, not {example!r:.60}")
        rows = tuple(text_of(row, "each row") for row in example)
        return Reference(rows, tuple(str(k + 1) for k in range(len(rows))), f"example {number}")
    except InputError as error:
        raise InputError(f"example {number}: {error}") from None


def draw_pairs(references: list[Reference], alphabet: Alphabet) -> list[Pair]:
    """Turn references into pairs.

    A family of n sequences holds about n − 1 independent comparisons, so its pairs together count
    as that many at most.
    """
    cap = max(LEAST_PAIR_CAP, PAIR_BUDGET // max(len(references), 1))
    pairs, unused = [], []
    for family, reference in enumerate(references):
        texts = reference.sequences
        codes = [
            alphabet.encode(row, f"{reference.source}: record {name}", gapped=True)
            for name, row in zip(reference.names, reference.rows, strict=True)
        ]
        found = []
        for first, second in _choose_pairs(len(codes), cap):
            check_cells(len(codes[first]), len(codes[second]), "posterior", reference.source)
            partners = _trusted_partners(reference.rows[first], reference.rows[second])
            if partners.any():
                pair = Pair(codes[first], codes[second], partners, 1.0, family)
                found.append(pair._replace(texts=(texts[first], texts[second])))
        if not found:
            unused.append(f"{reference.source}, record {reference.names[0]}")
        pairs += [x._replace(sample_weight=min(1.0, (len(codes) - 1) / len(found))) for x in found]
    if unused:
        cause = f"no upper-case letters are aligned in {len(unused):,} of {len(references):,}"
        if not pairs:
            raise InputError(f"{cause} references, the first being {unused[0]}")
        warnings.warn(f"{cause} references, which are left out; see {unused[0]}", InputWarning, 4)
    return pairs


def _choose_pairs(count: int, cap: int) -> Iterator[tuple[int, int]]:
    """Yield all pairs, or `cap` of them that use the sequences evenly."""
    if count * (count - 1) // 2 <= cap:
        yield from combinations(range(count), 2)
        return
    ring = np.random.default_rng(count).permutation(count).tolist()
    for k in range(cap):
        lap, place = divmod(k, count)
        yield ring[place], ring[(place + lap + 1) % count]


def _trusted_partners(first: str, second: str) -> NDArray[np.int32]:
    rows = np.frombuffer((first + second).encode(), np.uint8).reshape(2, -1)
    present = _IS_LETTER[rows]
    trusted = _IS_TRUSTED[rows].all(axis=0)
    return np.asarray((np.cumsum(present[1]) * trusted)[present[0]], np.int32)


_IS_LETTER = np.array([chr(code) not in GAPS for code in range(128)])
_IS_TRUSTED = _IS_LETTER & np.array([not chr(code).islower() for code in range(128)])
