"""Alphabets, and sequences as the codes that the kernels read."""

from collections.abc import Callable, Iterable
from difflib import get_close_matches
from typing import Any

from Bio.Seq import MutableSeq, Seq, UndefinedSequenceError
from Bio.SeqRecord import SeqRecord

from pymagic.core.errors import InputError

type Sequence = str | Seq | MutableSeq | SeqRecord

MAX_LENGTH = 1_000_000
GAPS = "-.~"
AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"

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
        aliases = _NUCLEOTIDE_ALIASES if self.name in ("dna", "rna") else {}
        self.codes = {letter: code for code, letter in enumerate(letters)}
        for alias, letter in (_PROTEIN_ALIASES if self.is_protein else aliases).items():
            if alias not in letters:
                self.codes[alias] = letters.index(letter) if letter else len(letters)
        table = bytearray([_UNKNOWN]) * 256
        for case in (str.swapcase, str):
            for letter, code in self.codes.items():
                table[ord(case(letter))] = code
        self._table = bytes(table)

    def encode(self, sequence: Sequence, label: str) -> bytes:
        """Return the codes of a sequence. `label` names it in an error."""
        text = text_of(sequence, label)
        codes = text.encode("utf-8", "surrogatepass").translate(self._table)
        if _UNKNOWN not in codes and 0 < len(codes) <= MAX_LENGTH:
            return codes
        place = _describe(sequence, label)
        if not codes:
            raise InputError(f"{place} is empty")
        if len(codes) > MAX_LENGTH:
            raise InputError(f"{place} has {len(codes):,} letters; the limit is {MAX_LENGTH:,}")
        position = codes.index(_UNKNOWN)
        cause = f"is not in the {self.name} alphabet"
        if text[position] in GAPS:
            cause = "is a gap; give sequences without gaps"
        raise InputError(f"{place}, position {position + 1}: {text[position]!r} {cause}")

    def encode_all(self, sequences: Iterable[Sequence], label: Callable[[int], str]) -> list[bytes]:
        """Encode many sequences. `label` names one, by its number from 1, in an error."""
        encoded: list[bytes] = []
        for sequence in sequences:
            try:
                encoded.append(self.encode(sequence, ""))
            except InputError as error:
                raise InputError(f"{label(len(encoded) + 1)}{error}") from None
        return encoded


def _describe(sequence: Any, label: str) -> str:
    named = isinstance(sequence, SeqRecord) and sequence.id != "<unknown id>"
    return f"{label} ({sequence.id})" if named else label


def text_of(sequence: Any, label: str) -> str:
    if isinstance(sequence, str):
        return sequence
    letters = sequence.seq if isinstance(sequence, SeqRecord) else sequence
    if not isinstance(letters, Seq | MutableSeq):
        raise InputError(f"{label} must be a str, Seq or SeqRecord, not {type(letters).__name__}")
    try:
        return bytes(letters).decode("utf-8", "replace")
    except UndefinedSequenceError:
        raise InputError(f"{_describe(sequence, label)} has a length but no letters") from None
