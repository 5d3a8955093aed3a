"""The symbols of the kinds `hmm`, `window` and `network`: residues, tokens or whole numbers."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, repeat
from string import ascii_letters
from typing import Any

import numpy as np

from pymagic.core.errors import InputError
from pymagic.core.molecules import NOT_PROTEIN, is_protein_alphabet, looks_nucleic
from pymagic.label._encoding import encode_letters
from pymagic.label.examples import BadSequence, as_letters
from pymagic.label.states import Codes, Starts

_RESIDUES = frozenset(ascii_letters + "*")


def parse_symbols(sequence: Any) -> Any:
    """Return a string, an array of whole numbers, or a list of tokens."""
    if not isinstance(sequence, np.ndarray):
        if (letters := as_letters(sequence)) is not None:
            return letters
        if isinstance(sequence, dict | set) or not isinstance(sequence, Iterable):
            raise ValueError(f"expected residues or a list of tokens, not {sequence!r:.60}")
        sequence = list(sequence)
        if not (sequence and isinstance(sequence[0], int | np.integer)):
            return [t[0] if isinstance(t, tuple | list) and t else t for t in sequence]
        sequence = np.array(sequence)
    if sequence.dtype.kind not in "iuU" or sequence.shape[1:] not in [(), (1,)]:
        raise ValueError("an array of symbols holds one whole number or string for each position")
    return sequence.ravel().tolist() if sequence.dtype.kind == "U" else sequence.ravel()


class Alphabet:
    """Numbers the symbols from 0; `len(symbols)` stands for any other letter or token.

    Single letters match in either case, and among nucleotides U and T match each other, unless
    the alphabet has both. Among residues `?` is read as X, and a `.` that ends a protein as `*`.
    """

    def __init__(self, symbols: Iterable[Any]) -> None:
        if not isinstance(symbols, Iterable):
            raise InputError(f"an alphabet is a string or a list of symbols, not {symbols!r:.60}")
        self.symbols = [str(symbol) for symbol in symbols]
        self.other = len(self.symbols)
        exact = {symbol: number for number, symbol in enumerate(self.symbols)}
        if len(exact) < self.other:
            raise InputError("the alphabet names a symbol twice")
        self.single_letters = all(len(symbol) == 1 for symbol in exact)
        self._residues = bool(exact) and exact.keys() <= _RESIDUES
        self._is_protein = self._residues and is_protein_alphabet(exact)
        self._numbers, self._has_stop = exact, False
        if self.single_letters:
            known = {symbol.upper() for symbol in exact}
            twins = str.maketrans("TUtu", "UTut") if set("ACG") <= known <= set("ACGTUN") else {}
            loose = {symbol.translate(twins): number for symbol, number in exact.items()} | exact
            self._numbers = {symbol.swapcase(): n for symbol, n in loose.items()} | loose
            if self._residues:
                self._numbers["?"] = self._numbers.get("X", self.other)
                self._has_stop = not twins
        letters = [symbol for symbol in self._numbers if len(symbol) == 1]
        self._letters = np.full(max([255, *map(ord, letters)]) + 2, -1, np.int32)
        self._letters[list(map(ord, _RESIDUES))] = self.other
        self._letters[[ord(c) for c in letters]] = [self._numbers[c] for c in letters]
        self._is_range = self.symbols == [str(number) for number in range(self.other)]

    @classmethod
    def of(cls, sequences: Sequence[Any], required: Sequence[str]) -> Alphabet:
        """Collect the symbols. If most are letters, leave out the rest for `encode` to refuse."""
        found: set[str] = set()
        letters: Counter[str] = Counter()
        for index, sequence in enumerate(sequences):
            if isinstance(sequence, str):
                letters.update(set(sequence))
            elif isinstance(sequence, np.ndarray):
                found.update(map(str, np.unique(sequence).tolist()))
            else:
                _check_tokens(index, sequence)
                found.update(sequence)
        if found.union(required) <= _RESIDUES:  # in a list or a column, where case means as little
            found = set(map(str.upper, found))
        found.update(required)
        if letters and (words := [symbol for symbol in found if len(symbol) > 1]):
            index = [isinstance(sequence, str) for sequence in sequences].index(True)
            cause = f"this has residues, and other sequences have tokens such as {min(words)!r:.40}"
            raise BadSequence(index, None, cause)
        residues = sum(n for letter, n in letters.items() if letter in _RESIDUES)
        mostly = 2 * residues > letters.total()
        kept = letters.keys() & _RESIDUES if mostly else [c for c in letters if not c.isspace()]
        found.update(c.upper() if c.isascii() else c for c in kept)
        return cls(sorted(found, key=lambda s: (s.isdecimal() and len(s), s)))

    def encode(self, sequences: list[Any]) -> tuple[Starts, Codes]:
        if all(map(isinstance, sequences, repeat(str))):
            starts, codes, invalid = encode_letters(sequences, self._letters)
        else:
            starts = np.cumsum([0, *map(len, sequences)], dtype=np.int64)
            codes = self._encode_mixed(sequences)
            invalid = bool(codes.min(initial=0) < 0)
        if invalid and self._has_stop and any(map(_ends_in_dot, sequences)):
            return self.encode([x[:-1] + "*" if _ends_in_dot(x) else x for x in sequences])
        if invalid:
            error = BadSequence.at(int(codes.argmin()), starts, "")
            symbol = sequences[error.index][error.position]
            error.cause = f"{str(symbol)!r:.40} is not a residue, and not in the model's alphabet"
            raise error
        if self._is_protein:
            for index, sequence in enumerate(sequences):
                if "L" not in sequence and looks_nucleic("".join(sequence)):
                    raise BadSequence(index, None, f"the sequence {NOT_PROTEIN}")
        return starts, codes

    def _encode_mixed(self, sequences: list[Any]) -> Codes:
        if all(isinstance(sequence, list) for sequence in sequences):
            for index, sequence in enumerate(sequences):
                _check_tokens(index, sequence)
            known, unknown = self._numbers, self.other
            if self._residues:  # a list is checked as a string is
                known, unknown = dict.fromkeys(_RESIDUES, self.other) | known, -1
            numbers = map(known.get, chain.from_iterable(sequences), repeat(unknown))
            return np.fromiter(numbers, np.int32)
        if all(isinstance(s, np.ndarray) for s in sequences):
            given = np.concatenate(sequences) if len(sequences) > 1 else sequences[0]
            if self._is_range and given.min(initial=0) >= 0 and given.max(initial=0) < self.other:
                return np.asarray(given.astype(np.int32))
            values, places = np.unique(given, return_inverse=True)
            return np.array([self._numbers.get(str(v), -1) for v in values], np.int32)[places]
        parts = []
        for index, sequence in enumerate(sequences):
            try:
                parts.append(self.encode([sequence])[1])
            except BadSequence as error:
                raise BadSequence(index, error.position, error.cause) from None
        return np.concatenate(parts)


def _ends_in_dot(sequence: Any) -> bool:
    return isinstance(sequence, str) and sequence.endswith(".")


def _check_tokens(index: int, tokens: list[Any]) -> None:
    if not all(map(isinstance, tokens, repeat(str))):
        position = [isinstance(token, str) for token in tokens].index(False)
        raise BadSequence(index, position, f"expected a string, not {tokens[position]!r:.40}")
