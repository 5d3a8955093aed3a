"""FASTA, with or without lines of dot-bracket after each sequence, as RNAfold reads and writes."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from pymagic.core.errors import InputError
from pymagic.io import residues
from pymagic.io.fasta import COMMENTS, refuse_word_apart, tidy
from pymagic.rna.structure import Structure, check_sequence, label, read_brackets

_NUMBER = r"\s*(?:score\s*=\s*)?[-+−]?(?:\d[\d.,]*|inf)"
_ENERGY = re.compile(rf"\s*\({_NUMBER}[^()]*\)$|(?:\s{_NUMBER})+$")
_SUMMARY = re.compile(rf"\s(?:\[{_NUMBER}\]|\{{{_NUMBER}[^{{}}]*\}})$|^frequency of mfe ")
"""What RNAfold -p adds after a structure: the ensemble, its centroid and its MEA structure."""
_SUBOPTIMAL = re.compile(r"\s+-?\d+\.\d+\s+\d+\.\d+$")
_NOTATION = re.compile(r"[][(){}<>.,:_~|A-Za-z-]+")
_PUNCTUATION = re.compile(r"[][(){}<>.,:_~|x-]")
_BRACKETS = ".()[]{}<>"
_GAPS = "-._~"
_MOST_BARE_LINES = 100_000


class Entry(NamedTuple):
    """A sequence, and the dot-bracket line that follows it."""

    name: str
    sequence: str
    brackets: str | None = None
    line: int = 0

    def where(self, index: int) -> str:
        return (f"line {self.line}, " if self.line else "") + label(self.name, index)

    def structure(self, index: int) -> Structure:
        try:
            if self.brackets is None:
                check_sequence(self.sequence)
                raise InputError("it has no structure")
            return Structure.from_dot_bracket(self.sequence, self.brackets, self.name)
        except InputError as error:
            raise InputError(f"{self.where(index)}: {error}") from None


def without_gaps(name: str, row: str, dot_bracket: str) -> Structure:
    """Return the bases of an alignment's row, with the pairs of which it has both."""
    places = {c: k for k, c in enumerate(c for c, letter in enumerate(row) if letter not in _GAPS)}
    sequence = "".join(row[column] for column in places)
    check_sequence(sequence)
    pairs = read_brackets(dot_bracket)
    kept = [(places[i], places[j]) for i, j in pairs if i in places and j in places]
    return Structure(sequence, kept, name)


@dataclass
class _Record:
    name: str | None = None
    line: int = 0
    sequence: list[tuple[int, str]] = field(default_factory=list)
    structures: list[list[str]] = field(default_factory=list)
    length: int = 0
    missing: int = 0
    """How many characters the last structure still lacks."""

    def entries(self, before_header: bool = False) -> Iterator[Entry]:
        lines, name = [line for _, line in self.sequence], self.name or ""
        if self.name is None and not self.structures:
            if lines and (not before_header or any(map(residues.may_be_sequence, lines))):
                yield from self._bare(lines)
            return
        line = self.line or self.sequence[0][0]
        try:
            sequence = residues.join_lines(lines)
            for brackets in map("".join, self.structures or [[]]):
                if len(brackets) == len(sequence) and any(gap in sequence for gap in _GAPS):
                    structure = without_gaps(name, sequence, brackets)
                    yield Entry(name, structure.sequence, structure.dot_bracket, line)
                else:
                    yield Entry(name, sequence, brackets or None, line)
        except InputError as error:
            raise InputError(f"line {line}, {label(name)}: {error}") from None

    def _bare(self, lines: list[str]) -> Iterator[Entry]:
        found = zip(self.sequence, residues.bare_sequences(lines), strict=False)
        entries = [Entry("", letters, None, line) for (line, _), letters in found if letters]
        *full, last = [len(entry.sequence) for entry in entries] or [0]
        even = len(full) > 1 and len(set(full)) == 1
        if even and full[0] in residues.WRAP_WIDTHS and last < full[0]:
            raise residues.ambiguous_wrapping(full[0])
        return iter(entries)


def read(texts: Iterable[str]) -> Iterator[Entry]:
    """Give an entry for each structure, and one for each sequence that has none."""
    lines = (line for text in texts for line in _lines(text))
    record, annotated = _Record(), False
    for number, line in enumerate(map(tidy, lines), 1):
        after = bool(record.structures) and record.missing <= 0 and not line.startswith(">")
        brackets = (
            "".join(_ENERGY.sub("", line).split())
            if record.sequence and line.strip(_BRACKETS) and not line.isalpha()
            else line
        )
        if line.startswith("#Name:"):  # bpRNA's .st, which goes on to annotate the structure
            yield from record.entries()
            record, annotated = _Record(line[6:].strip(), number), True
        elif (
            not line
            or line.startswith(COMMENTS)
            or (after and (annotated or _SUMMARY.search(line)))
        ):
            continue
        elif record.sequence and _is_structure(brackets, record):
            if record.missing <= 0:
                record.structures.append([])
                record.missing = record.length
            record.structures[-1].append(brackets)
            record.missing -= len(brackets)
        elif line[0] == ">":
            yield from record.entries(before_header=True)
            record, annotated = _Record(line[1:].strip(), number), False
        else:
            if record.structures:
                yield from record.entries()
                record = _Record()
            elif record.name is None and len(record.sequence) >= _MOST_BARE_LINES:
                yield from record.entries()  # too many to be one wrapped sequence
                record = _Record()
            line = line if line.isalpha() else _SUBOPTIMAL.sub("", line)
            record.sequence.append((number, line))
            record.length += len("".join(residues.without_positions(line).split()))
    yield from record.entries()


def _lines(text: str) -> list[str]:
    refuse_word_apart(text)
    return text.removesuffix("\n").split("\n")


def _is_structure(text: str, record: _Record) -> bool:
    """Tell a line of a structure from a header or a sequence. Letters can mark pseudoknots."""
    if record.missing > 0 and _NOTATION.fullmatch(text):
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
        re.search(r"[()]", text) and _NOTATION.fullmatch(text)
    )
