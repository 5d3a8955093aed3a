"""Alphabets, and sequences as the codes that the kernels read."""

from collections.abc import Callable
from difflib import get_close_matches
from itertools import repeat
from string import ascii_uppercase
from typing import Any, Protocol

from Bio.Seq import MutableSeq, Seq, UndefinedSequenceError
from Bio.SeqRecord import SeqRecord

from pymagic.core.errors import InputError
from pymagic.core.molecules import AMINO_ACIDS as AMINO_ACIDS
from pymagic.core.molecules import (
    MODIFIED_BASES,
    NOT_PROTEIN,
    NUCLEOTIDES,
    any_looks_nucleic,
    looks_nucleic,
)


class Named(Protocol):
    """A sequence with its name, such as a `pymagic.Record`."""

    @property
    def name(self) -> str: ...
    @property
    def sequence(self) -> str: ...


type Sequence = str | Seq | MutableSeq | SeqRecord | Named

MAX_LENGTH = 1_000_000
GAPS = "-.~"
WITHOUT_GAPS = str.maketrans("", "", GAPS)

_NAMED = {"protein": AMINO_ACIDS, "dna": "ACGT", "rna": "ACGU"}
_PROTEIN_ALIASES = {"B": "D", "Z": "E", "J": "L", "U": "C", "O": "K", "X": "", "*": ""}
_NUCLEOTIDE_ALIASES = {"T": "U", "U": "T", **dict.fromkeys("NRYSWKMBDHVX", "")}
_UNKNOWN = 255


class Alphabet:
    """The letters that have scores, and how other letters are read.

    Letter k has code k. The code after the last is a wildcard, which scores 0 against anything.
    """

    def __init__(self, name: str) -> None:
        if not isinstance(name, str):
            raise InputError(f"alphabet must be protein, dna, rna or a string of letters: {name!r}")
        self.name = name.lower() if name.lower() in _NAMED else name
        self.letters = letters = _NAMED.get(self.name, name)
        for letter in letters:
            if not "!" <= letter <= "}" or letter in GAPS:
                raise InputError(f"an alphabet takes ASCII letters and signs, but not {letter!r}")
            if letters.count(letter) > 1:
                raise InputError(f"the alphabet {name!r} has {letter!r} more than once")
        if letters.islower() and (near := get_close_matches(letters, _NAMED, 1, 0.8)):
            raise InputError(f"unknown alphabet {name!r}: did you mean {near[0]}?")
        if len(letters) < 2:
            raise InputError("an alphabet needs at least two letters")
        self.is_protein = set(letters) >= set(AMINO_ACIDS)
        self.is_nucleotide = set("ACG") <= set(letters) <= set(NUCLEOTIDES + "*")
        # Biopython's match and mismatch scores are for every letter, and so for any molecule.
        self.only_protein = self.is_protein and not letters.startswith(ascii_uppercase + "*")
        aliases = _NUCLEOTIDE_ALIASES if self.name in ("dna", "rna") else {}
        self.codes = {letter: code for code, letter in enumerate(letters)}
        for alias, letter in (_PROTEIN_ALIASES if self.is_protein else aliases).items():
            if alias not in letters:
                self.codes[alias] = letters.index(letter) if letter else len(letters)
        # These have no row of their own in a matrix of the scores.
        spellings = {"?": self.codes["X"]} if self.is_protein else {}
        if self.is_nucleotide and (base := self.codes.get("T", self.codes.get("U"))) is not None:
            unknown = self.codes.get("N", len(letters))
            spellings = {"T": base, "U": base, **dict.fromkeys(f"?{MODIFIED_BASES}", unknown)}
        table = bytearray([_UNKNOWN]) * 256
        for case in (str.swapcase, str):
            for letter, code in (spellings | self.codes).items():
                table[ord(case(letter))] = code
        self._table = bytes(table)

    def encode(self, sequence: Sequence, label: str, *, gapped: bool = False) -> bytes:
        """Return the codes of a sequence, or of the letters of a `gapped` row.

        `label` names it in an error. A protein may end in ".", which is read as the stop "*".
        """
        given = sequence if type(sequence) is str else text_of(sequence, label)
        text = given.translate(WITHOUT_GAPS) if gapped else given
        codes = (
            text.encode() if text.isascii() else text.encode("utf-8", "surrogatepass")
        ).translate(self._table)
        if (unknown := _UNKNOWN in codes) and self.is_protein and text[-1] == "." and text != ".":
            codes = codes[:-1] + b"*".translate(self._table)
            unknown = _UNKNOWN in codes
        if unknown:
            wrong = text[codes.index(_UNKNOWN)]
            cause = f"is not in the {self.name} alphabet"
            if wrong in GAPS:
                cause = "is a gap; give sequences without gaps"
            fault = f", position {given.index(wrong) + 1}: {wrong!r} {cause}"
        elif not codes:
            fault = " is empty"
        elif len(codes) > MAX_LENGTH:
            fault = f" has {len(codes):,} letters; the limit is {MAX_LENGTH:,}"
        elif self.only_protein and "L" not in text and looks_nucleic(text):
            fault = (
                f" {NOT_PROTEIN}; use the model nucleotide, or train with the alphabet dna or rna"
            )
        else:
            return codes
        raise InputError(_describe(sequence, label) + fault)

    def encode_all(self, sequences: list[Any], label: Callable[[int], str]) -> list[bytes]:
        """Encode many sequences. `label` names one, by its number from 1, in an error."""
        if set(map(type, sequences)) == {str} and all(map(str.isascii, sequences)):
            # Plain strings are encoded in bulk, unless one of them needs a closer look.
            encoded = [*map(bytes.translate, map(str.encode, sequences), repeat(self._table))]
            usual = all(encoded) and max(map(len, encoded)) <= MAX_LENGTH
            usual = usual and _UNKNOWN not in b"".join(encoded)
            if usual and not (self.only_protein and any_looks_nucleic(sequences)):
                return encoded
        encoded = []
        for sequence in sequences:
            try:
                encoded.append(self.encode(sequence, ""))
            except InputError as error:
                raise InputError(f"{label(len(encoded) + 1)}{error}") from None
        return encoded


def as_biopython(sequence: Any) -> Any:
    """Turn a `Named` sequence into a `SeqRecord`, which an `Alignment` can hold. Others pass."""
    if isinstance(sequence, str) or not isinstance(getattr(sequence, "sequence", None), str):
        return sequence
    description = getattr(sequence, "header", "")
    return SeqRecord(Seq(sequence.sequence.encode()), sequence.name, sequence.name, description)


def _describe(sequence: Any, label: str) -> str:
    name = sequence.id if isinstance(sequence, SeqRecord) else getattr(sequence, "name", "")
    return f"{label} ({name})" if name and name != "<unknown id>" else label


def text_of(sequence: Any, label: str) -> str:
    """Return the letters of any `Sequence`."""
    if isinstance(sequence, str):
        return sequence
    if isinstance(text := getattr(sequence, "sequence", None), str):
        return text
    letters = sequence.seq if isinstance(sequence, SeqRecord) else sequence
    if not isinstance(letters, Seq | MutableSeq):
        kinds = "a str, Seq, SeqRecord or Record"
        raise InputError(f"{label} must be {kinds}, not {type(letters).__name__}")
    try:
        return bytes(letters).decode("utf-8", "replace")
    except UndefinedSequenceError:
        raise InputError(f"{_describe(sequence, label)} has a length but no letters") from None
