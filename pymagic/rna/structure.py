"""An RNA sequence with its base pairs."""

import re
from collections.abc import Iterable, Sized
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from pymagic.core.errors import InputError, check_list
from pymagic.core.text import only
from pymagic.dp.parsing import Codes
from pymagic.rna._brackets import layers as layers
from pymagic.rna._brackets import read_brackets as read_brackets
from pymagic.rna._brackets import write_brackets

type Pair = tuple[int, int]

_AMBIGUOUS = "RYSWKMBDHV"
_NO_BASE = re.compile(f"[^ACGUTNX{_AMBIGUOUS}?Ψψ]", re.IGNORECASE | re.ASCII)
_MASK_MODIFIED = str.maketrans("IPip", "NNNN")  # inosine and pseudouridine
_CODES = bytes("ACGU".find(chr(byte).upper().replace("T", "U")) % 5 for byte in range(128))
_CODES = _CODES.ljust(256)


def check_sequence(sequence: str) -> None:
    """Refuse anything but bases, ambiguity codes and modified bases, in either case."""
    if not sequence:
        raise InputError("the sequence is empty")
    if only(sequence, b"ACGUTacgut"):
        return
    upper = sequence.upper()
    nucleic = 3 * sum(map(upper.count, "ACGUTΨ")) >= 2 * len(upper)  # else I and P are amino acids
    if wrong := _NO_BASE.search(sequence.translate(_MASK_MODIFIED) if nucleic else sequence):
        hint = "; is this a protein?" if wrong[0] in "EFILPQefilpq" else ""
        hint = "; remove the gaps" if wrong[0] in "-." else hint
        raise InputError(f"position {wrong.end()}: {wrong[0]!r} is not a nucleotide{hint}")
    if len(upper) >= 20 and "U" not in upper and 2 * sum(map(upper.count, _AMBIGUOUS)) > len(upper):
        raise InputError("most letters are not A, C, G, T or U; is this a protein?")


def check_same_length(sequence: Sized, text: str, what: str = "structure") -> None:
    """Refuse a line of dot-bracket or constraint symbols that is not as long as its sequence."""
    if len(text) != len(sequence):
        raise InputError(f"the {what} has {len(text):,} characters for {len(sequence):,} bases")


def encode(sequence: str) -> Codes:
    """Number the bases of a checked sequence: ACGU as 0 to 3, T as U, and any other as 4."""
    return np.frombuffer(sequence.encode("ascii", "replace").translate(_CODES), np.uint8)


def unpack(record: Any) -> tuple[str, str]:
    """Return the name and the letters of a str, Seq, SeqRecord, Record or Structure."""
    if isinstance(record, str):
        return "", record.strip()
    if isinstance(getattr(record, "sequence", None), str) and hasattr(record, "name"):
        return record.name, record.sequence
    if hasattr(record, "seq") and hasattr(record, "id"):
        return "" if record.id == "<unknown id>" else str(record.id), str(record.seq or "").strip()
    if hasattr(record, "reverse_complement"):
        return "", str(record).strip()
    raise InputError(f"expected a sequence as a str, Seq or SeqRecord, not {record!r:.60}")


@dataclass
class Structure:
    """An RNA sequence with its base pairs: a reference, or a prediction.

    Attributes
    ----------
    sequence : str
        The letters as they were given.
    pairs : list of (int, int)
        Positions from 0, with i < j, sorted. Those of a reference may cross.
    name : str
    score : float or None
        The model's score of a prediction. Higher is better; it is not an energy.
    conditions : dict
        The `max_span`, `constraint`, `reactivities` and `probe` that a prediction was made with,
        as keyword arguments for `Folder.posterior`.
    family : str
        The alignment that it is a row of, if any. Splits keep a family together.

    Examples
    --------
    >>> Structure.from_dot_bracket("GGGAAACCC", "((.....))").pairs
    [(0, 8), (1, 7)]
    """

    sequence: str
    pairs: list[Pair]
    name: str = ""
    score: float | None = None
    conditions: dict[str, Any] = field(default_factory=dict, compare=False, repr=False)
    family: str = field(default="", compare=False, repr=False)

    @classmethod
    def from_dot_bracket(cls, sequence: str, dot_bracket: str, name: str = "") -> Self:
        """Build a structure from dot-bracket or WUSS notation, with any pseudoknots."""
        check_sequence(sequence)
        check_same_length(sequence, dot_bracket)
        return cls(sequence, read_brackets(dot_bracket), name)

    @classmethod
    def from_pairs(cls, sequence: str, pairs: Iterable[Pair], name: str = "") -> Self:
        """Build a structure from pairs of positions counted from 0, in any order."""
        check_sequence(sequence)
        try:
            ordered = sorted((min(i, j).__index__(), max(i, j).__index__()) for i, j in pairs)
        except AttributeError, TypeError, ValueError:
            raise InputError("a structure is dot-bracket text, or pairs of whole numbers") from None
        seen: set[int] = set()
        for place in (place for pair in ordered for place in pair):
            if place in seen or not 0 <= place < len(sequence):
                cause = "is paired twice" if place in seen else "lies outside the sequence"
                raise InputError(f"position {place + 1} {cause}")
            seen.add(place)
        return cls(sequence, ordered, name)

    @property
    def dot_bracket(self) -> str:
        """The structure as text. Pairs that cross take [], {}, <>, and then Aa to Zz."""
        return write_brackets(self.pairs, len(self.sequence))

    def __str__(self) -> str:
        """The lines that RNAfold would write, with a score in place of the energy."""
        header = f">{' '.join(self.name.splitlines())}\n" if self.name else ""
        score = "" if self.score is None else f" (score={round(self.score, 2) + 0:.2f})"
        return f"{header}{self.sequence}\n{self.dot_bracket}{score}"


def label(name: str, index: int | None = None) -> str:
    """Name a record for a message."""
    number = "" if index is None else f" {index + 1}"
    return f"record{number} {name!r:.80}" if name else f"sequence{number}"


def as_references(examples: Iterable[Any]) -> list[Structure]:
    """Check structures, or (sequence, dot-bracket or pairs) tuples."""
    references = []
    for index, example in enumerate(check_list("an RNA model", "structures", examples)):
        name = ""
        try:
            if isinstance(example, Structure):
                example = example, example.pairs
            if not (isinstance(example, tuple | list) and len(example) == 2):
                raise InputError(f"expected a sequence with its structure, not {example!r:.60}")
            (name, sequence), pairs = unpack(example[0]), example[1]
            if isinstance(pairs, str):
                references.append(Structure.from_dot_bracket(sequence, pairs.strip(), name))
            else:
                references.append(Structure.from_pairs(sequence, pairs, name))
        except InputError as error:
            raise InputError(f"{label(name, index)}: {error}") from None
    return references
