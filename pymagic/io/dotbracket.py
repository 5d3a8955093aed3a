"""FASTA, with or without lines of dot-bracket after each sequence, as RNAfold reads and writes."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, count, islice, repeat
from string import ascii_letters
from typing import NamedTuple

from pymagic.core.errors import InputError
from pymagic.core.text import only
from pymagic.io.fasta import WRAP_WIDTHS, ambiguous_wrapping, tidy, without_positions
from pymagic.rna.structure import Structure, check_sequence, label

_NUMBER = r"\s*(?:score\s*=\s*)?[-+−]?(?:\d[\d.,]*|inf)"
_ENERGY = re.compile(rf"\s*\({_NUMBER}[^()]*\)$|(?:\s{_NUMBER})+$")
_SUMMARY = re.compile(rf"\s(?:\[{_NUMBER}\]|\{{{_NUMBER}[^{{}}]*\}})$|^frequency of mfe ")
"""What RNAfold -p adds after a structure: the ensemble, its centroid and its MEA structure."""
_SUBOPTIMAL = re.compile(r"\s+-?\d+\.\d+\s+\d+\.\d+$")
_MARKS = re.compile(r"[][(){}<>.,:_~|A-Za-z-]+")
_PUNCTUATION = re.compile(r"[][(){}<>.,:_~|x-]")
_BRACKETS = ".()[]{}<>"
_WORDS = re.compile(r"[ACGTUNXRYSWKMBDHV]{1,19}", re.IGNORECASE)
_MOST_BARE_LINES = 100_000


class Entry(NamedTuple):
    name: str
    sequence: str
    marks: str | None = None
    line: int = 0

    def where(self, index: int) -> str:
        return (f"line {self.line}, " if self.line else "") + label(self.name, index)

    def structure(self, index: int) -> Structure:
        try:
            if self.marks is None:
                check_sequence(self.sequence)
                raise InputError("it has no structure")
            return Structure.from_dot_bracket(self.sequence, self.marks, self.name)
        except InputError as error:
            raise InputError(f"{self.where(index)}: {error}") from None


@dataclass
class _Record:
    name: str | None = None
    line: int = 0
    sequence: list[tuple[int, str]] = field(default_factory=list)
    structures: list[list[str]] = field(default_factory=list)
    length: int = 0
    missing: int = 0
    """How many marks the last structure still lacks."""
    numbered: bool = False
    """Whether its lines count their positions, which makes them one sequence."""

    def entries(self) -> Iterator[Entry]:
        if self.name is None:
            self._check_title()
        if self.name is None and not self.structures and not self.numbered:
            self._check_wrapping()  # bare lines are a sequence each
            yield from (Entry("", letters, None, line) for line, letters in self.sequence)
            return
        line = self.line or self.sequence[0][0]
        sequence = "".join(letters for _, letters in self.sequence)
        for marks in self.structures or [[]]:
            yield Entry(self.name or "", sequence, "".join(marks) or None, line)

    def _check_title(self) -> None:
        """Refuse a word such as "tRNA" above plain bases, though all its letters are codes."""
        if len(self.sequence) < 2:
            return
        (line, word), (_, after) = self.sequence[:2]
        if not _WORDS.fullmatch(word) or after.upper().strip("ACGTUN"):
            return
        codes = sum(letter not in "ACGTUN" for letter in word.upper())
        fits = self.structures and sum(map(len, self.structures[0])) == self.length - len(word)
        if 7 * codes > len(word) or (word.istitle() and not after.istitle()) or fits:
            raise InputError(
                f"line {line}: {word!r} may be a title or a sequence; start a title with '#', "
                "or put a line that starts with '>' above each sequence"
            )

    def _check_wrapping(self) -> None:
        *full, last = [len(letters) for _, letters in self.sequence] or [0]
        if len(full) > 1 and len(set(full)) == 1 and full[0] in WRAP_WIDTHS and last < full[0]:
            raise ambiguous_wrapping(full[0])


def _without_title(numbered: Iterator[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """Return the lines, less those above the first header if none of them may be a sequence."""
    above = []
    for number, line in islice(numbered, _MOST_BARE_LINES):
        letters = "".join(line.split()).upper()
        if letters.startswith(">"):
            return chain([(number, line)], numbered)
        above.append((number, line))
        mostly_bases = sum(map(letters.count, "ACGTUN")) > 0.8 * len(letters)
        if letters[:1] not in "#;" and (mostly_bases or re.search(r"[A-Za-z]{20}", line)):
            break
    return chain(above, numbered)


def _records(lines: Iterator[tuple[int, str]]) -> Iterator[_Record]:
    record, annotated = _Record(), False
    for number, line in _without_title(lines):
        after = bool(record.structures) and record.missing <= 0 and not line.startswith(">")
        marks = (
            "".join(_ENERGY.sub("", line).split())
            if record.sequence and line.strip(_BRACKETS) and not line.isalpha()
            else line
        )
        if line.startswith("#Name:"):  # bpRNA's .st, which goes on to annotate the structure
            yield record
            record, annotated = _Record(line[6:].strip(), number), True
        elif not line or line[0] in "#;" or (after and (annotated or _SUMMARY.search(line))):
            continue
        elif record.sequence and _are_marks(marks, record):
            if record.missing <= 0:
                record.structures.append([])
                record.missing = record.length
            record.structures[-1].append(marks)
            record.missing -= len(marks)
        elif line[0] == ">":
            yield record
            record, annotated = _Record(line[1:].strip(), number), False
        else:
            if record.structures:
                yield record
                record = _Record()
            elif record.name is None and len(record.sequence) >= _MOST_BARE_LINES:
                yield record  # too many to be one wrapped sequence, so they need not be held
                record = _Record()
            letters = line
            if not line.isalpha():
                words = _SUBOPTIMAL.sub("", line).split()
                letters = "".join(without_positions(words))
                if letters != "".join(words):  # the numbers may count lines, or something else
                    start, end = str(record.length + 1), str(record.length + len(letters))
                    record.numbered = words[0] == start or words[-1] == end
            record.sequence.append((number, letters))
            record.length += len(letters)
    yield record


def _are_marks(text: str, record: _Record) -> bool:
    """Tell a line of a structure from a header or a sequence. Letters can mark pseudoknots."""
    if record.missing > 0 and _MARKS.fullmatch(text):
        return text[0] != ">" or (
            len(text) <= record.missing and any("<" in part for part in record.structures[-1])
        )
    if text.startswith(">"):
        return False
    if re.fullmatch(r"[A-Za-z-]+", text):  # bases, perhaps with the gaps of an alignment
        return len(text) == record.length and not text.strip("x")
    if not text.strip(_BRACKETS):
        return True
    return 2 * len(_PUNCTUATION.findall(text)) >= len(text) or bool(
        re.search(r"[()]", text) and _MARKS.fullmatch(text)
    )


def _are_plain(lines: list[str]) -> bool:
    """Whether each three lines are a header, bases, and as many brackets."""
    return (
        len(lines) % 3 == 0
        and all(map(str.startswith, lines[::3], repeat(">")))
        and all(lines)
        and list(map(len, lines[1::3])) == list(map(len, lines[2::3]))
        and only("".join(lines[1::3]), ascii_letters.encode())
        and only("".join(lines[2::3]), b".()[]{}")
    )


def read(texts: Iterable[str]) -> Iterator[Entry]:
    """Give an entry for each structure, and one for each sequence that has none.

    The texts are cut before headers, or if there are none, between lines. They are taken in bulk
    while they are plain, and line by line from the first that is not.
    """
    groups, first = (text.removesuffix("\n").split("\n") for text in texts), 1
    for lines in groups:
        if not _are_plain(lines):
            rest = enumerate(map(tidy, chain(lines, chain.from_iterable(groups))), first)
            yield from (entry for record in _records(rest) for entry in record.entries())
            return
        names = (tidy(header)[1:].strip() for header in lines[::3])
        yield from map(Entry, names, lines[1::3], lines[2::3], count(first, 3))
        first += len(lines)
