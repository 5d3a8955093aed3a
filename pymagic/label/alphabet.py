"""The symbols of the `hmm` and `window` kinds: residues, tokens or whole numbers."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, repeat
from string import ascii_letters
from typing import Any

import numpy as np

from pymagic.core.errors import InputError
from pymagic.label._encoding import encode_letters
from pymagic.label.examples import BadSequence, as_letters
from pymagic.label.states import Codes, Starts

_RESIDUES = frozenset(ascii_letters + "*")


def plain_symbols(sequence: Any) -> Any:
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
    the alphabet has both.
    """

    def __init__(self, symbols: Iterable[Any]) -> None:
        if not isinstance(symbols, Iterable):
            raise InputError(f"an alphabet is a string or a list of symbols, not {symbols!r:.60}")
        self.symbols = [str(symbol) for symbol in symbols]
        self.other = len(self.symbols)
        exact = {symbol: number for number, symbol in enumerate(self.symbols)}
        if len(exact) < self.other:
            raise InputError("the alphabet names a symbol twice")
        self.lettered = all(len(symbol) == 1 for symbol in exact)
        self._residues = bool(exact) and all(map(_is_residue, exact))
        self._numbers = exact
        if self.lettered:
            known = {symbol.upper() for symbol in exact}
            twins = str.maketrans("TUtu", "UTut") if set("ACG") <= known <= set("ACGTUN") else {}
            loose = {symbol.translate(twins): number for symbol, number in exact.items()} | exact
            self._numbers = {symbol.swapcase(): n for symbol, n in loose.items()} | loose
        letters = [symbol for symbol in self._numbers if len(symbol) == 1]
        self._letters = np.full(max([255, *map(ord, letters)]) + 2, -1, np.int32)
        self._letters[list(map(ord, _RESIDUES))] = self.other
        self._letters[[ord(c) for c in letters]] = [self._numbers[c] for c in letters]
        self._counts_up = self.symbols == [str(number) for number in range(self.other)]

    @classmethod
    def of(cls, sequences: Sequence[Any], kept: Sequence[str]) -> Alphabet:
        """Add their symbols to `kept`. Among letters, a digit or a sign is taken for a slip."""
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
        if found.union(kept) <= _RESIDUES:  # in a list or a column, where case means as little
            found = set(map(str.upper, found))
        found.update(kept)
        if letters and (words := [symbol for symbol in found if len(symbol) > 1]):
            index = [isinstance(sequence, str) for sequence in sequences].index(True)
            cause = f"this has residues, and other sequences have tokens such as {min(words)!r:.40}"
            raise BadSequence(index, None, cause)
        residues = sum(n for letter, n in letters.items() if _is_residue(letter))
        keep = _is_residue if 2 * residues > letters.total() else lambda c: not c.isspace()
        found.update(c.upper() if c.isascii() else c for c in letters if keep(c))
        return cls(sorted(found, key=lambda s: (s.isdecimal() and len(s), s)))

    def encode(self, sequences: list[Any]) -> tuple[Starts, Codes]:
        if all(map(isinstance, sequences, repeat(str))):
            starts, codes, faulty = encode_letters(sequences, self._letters)
        else:
            starts = np.cumsum([0, *map(len, sequences)], dtype=np.int64)
            codes = self._encode_mixed(sequences)
            faulty = codes.min(initial=0) < 0
        if faulty:
            fault = BadSequence.at(int(codes.argmin()), starts, "")
            symbol = sequences[fault.index][fault.position]
            fault.cause = f"{str(symbol)!r:.40} is not a residue, and not in the model's alphabet"
            raise fault
        return starts, codes

    def _encode_mixed(self, sequences: list[Any]) -> Codes:
        if all(isinstance(sequence, list) for sequence in sequences):
            for index, sequence in enumerate(sequences):
                _check_tokens(index, sequence)
            known, unknown = self._numbers, self.other
            if self._residues:  # a word or a sign is as wrong in a list as in a string
                known, unknown = dict.fromkeys(_RESIDUES, self.other) | known, -1
            numbers = map(known.get, chain.from_iterable(sequences), repeat(unknown))
            return np.fromiter(numbers, np.int32)
        if all(isinstance(s, np.ndarray) for s in sequences):
            given = np.concatenate(sequences) if len(sequences) > 1 else sequences[0]
            if self._counts_up and given.min(initial=0) >= 0 and given.max(initial=0) < self.other:
                return np.asarray(given.astype(np.int32))
            values, places = np.unique(given, return_inverse=True)
            return np.array([self._numbers.get(str(v), -1) for v in values], np.int32)[places]
        parts = []
        for index, sequence in enumerate(sequences):
            try:
                parts.append(self.encode([sequence])[1])
            except BadSequence as fault:
                raise BadSequence(index, fault.position, fault.cause) from None
        return np.concatenate(parts)


def _is_residue(letter: str) -> bool:
    return letter in _RESIDUES


def _check_tokens(index: int, tokens: list[Any]) -> None:
    if not all(map(isinstance, tokens, repeat(str))):
        position = [isinstance(token, str) for token in tokens].index(False)
        raise BadSequence(index, position, f"expected a string, not {tokens[position]!r:.40}")
