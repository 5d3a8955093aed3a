"""FASTA in which the labels follow the residues. Biopython would read them as more residues."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import dropwhile, islice, pairwise
from typing import NamedTuple

from pymagic.core.errors import InputError
from pymagic.io.fasta import tidy
from pymagic.io.glance import is_simpler, stray_labels
from pymagic.label.examples import UNKNOWN, Labeled

_COMMENTS = ("#", ";")
_NAMED_HEADER = re.compile(r">[^\s,;>=]")

type _Splits = dict[str, tuple[str, Sequence[str]]]


def is_fasta(lines: list[str]) -> bool:
    """Whether a header comes early, rather than a token such as ">" among columns."""
    filled = filter(None, map(tidy, lines))
    head = list(islice(dropwhile(lambda line: line.startswith(_COMMENTS), filled), 20))
    if head and _NAMED_HEADER.match(head[0]):
        return True
    return any(
        line.startswith(">") and after.isalnum() and (len(line) > 1 or len(after) > 30)
        for line, after in pairwise(head)
    )


class _Record(NamedTuple):
    header: str
    line: int
    body: list[str]

    @property
    def name(self) -> str:
        return f"line {self.line}, record {self.header!r:.60}"

    def splits(self) -> _Splits:
        """Return the residues and labels under each layout that fits."""
        rows = ["".join(row.split()) for row in self.body]
        half = len(rows) // 2
        found: _Splits = {}
        if len(rows) % 2 == 0:
            layouts = {"blocks": (rows[:half], rows[half:]), "turns": (rows[::2], rows[1::2])}
            for layout, (residues, labels) in layouts.items():
                if list(map(len, residues)) == list(map(len, labels)):
                    found[layout] = "".join(residues), "".join(labels)
        if not found and len(rows) > 1:
            residues_alone = "".join(rows[:-1])
            for labels_alone in (rows[-1], self.body[-1].split()):
                if len(labels_alone) == len(residues_alone):
                    return dict.fromkeys(["blocks", "turns"], (residues_alone, labels_alone))
        return found

    def misfit(self) -> InputError:
        lengths = [len("".join(row.split())) for row in self.body]
        if len(lengths) < 2:
            return InputError(f"{self.name}: there is no line of labels after the sequence")
        if len(lengths) == 2:
            return InputError(f"{self.name}: {lengths[1]:,} labels for {lengths[0]:,} residues")
        return InputError(
            f"{self.name}: its {len(lengths)} lines do not divide into residues and as many labels"
        )


class ThreeLine:
    """The records of a file. Given a model's labels, it takes plain FASTA too."""

    def __init__(
        self, lines: list[str], source: str, labels: Collection[str] | None, first_line: int = 1
    ) -> None:
        records = list(_records(lines, first_line))
        splits = [record.splits() for record in records]
        if labels is None or _have_labels(records, splits, {*labels, UNKNOWN}):
            pairs = _choose_layout(records, splits)
        else:
            sequences = ["".join("".join(record.body).split()) for record in records]
            pairs = [(sequence, UNKNOWN * len(sequence)) for sequence in sequences]
        self.records = [Labeled(*pair) for pair in pairs]
        for example, record in zip(self.records, records, strict=True):
            example.name, example.origin = record.header, f"{source}: {record.name}"

    def with_labels(self, labelings: Sequence[Sequence[str] | None], spaced: bool) -> Iterator[str]:
        """Yield the file with these labels, which replace any that it had."""
        for record, labels in zip(self.records, labelings, strict=True):
            if labels is None:  # it was skipped
                continue
            yield f">{record.name}\n{record.sequence}\n{(' ' if spaced else '').join(labels)}\n"


def _records(lines: list[str], first_line: int) -> Iterator[_Record]:
    record = None
    for number, line in enumerate(map(tidy, lines), first_line):
        if line.startswith(">"):
            if record:
                yield record
            record = _Record(line[1:].strip(), number, [])
        elif not line or (line.startswith(_COMMENTS) and not _may_be_labels(line, record)):
            continue
        elif record is None:
            raise InputError(f"line {number}: text before the first header; start it with #")
        else:
            record.body.append(line)
    if record:
        yield record


def _may_be_labels(line: str, record: _Record | None) -> bool:
    return record is not None and " " not in line and len(line) in map(len, record.body)


def _choose_layout(
    records: list[_Record], splits: list[_Splits]
) -> list[tuple[str, Sequence[str]]]:
    """Wrapped labels follow all the residues, or take turns with them; a file keeps to one way."""
    layouts = {"blocks", "turns"}
    for record, found in zip(records, splits, strict=True):
        layouts &= set(found)
        if not layouts:
            raise record.misfit()
    for record, found in zip(records, splits, strict=True):
        if len(layouts) > 1 and found["blocks"] != found["turns"]:
            raise InputError(
                f"{record.name}: cannot tell its lines of residues from its lines of labels; "
                "write each on one line"
            )
    return [found[min(layouts)] for found in splits]


def _have_labels(records: list[_Record], splits: list[_Splits], known: set[str]) -> bool:
    """Tell lines of labels from wrapped residues, by what most of the records look like."""
    telling = known - {"N", "X"}  # runs of those two are usual among residues

    def labelled(record: _Record, found: _Splits) -> bool:
        if len(record.body) < 2:
            return False
        first, last = record.body[0], "".join(record.body[-1].split())
        if set(first) <= known and len(first) > 10:  # the labels are no different from residues
            return False
        if any(set(labels) <= known for _, labels in found.values()):
            return True
        return len(last) > len(first) or (len(last) >= 20 and set(last) <= telling)

    marks = list(map(labelled, records, splits, strict=False))
    if 2 * sum(marks) >= len(records):
        return True
    # Another model's labels: wrapping would have given all lines but the last the same length.
    fitting = [
        record for record, found in zip(records, splits, strict=True) if found and record.body
    ]
    widths = {len(record.body[0]) for record in fitting}
    uneven = any(len(set(map(len, record.body[:-1]))) > 1 for record in fitting)
    if 2 * len(fitting) > len(records) and (
        uneven or (len(widths) > 1 and any(w % 10 for w in widths))
    ):
        return True
    if len(fitting) == len(records) and (
        any(width % 10 and width > 10 for width in widths) or all(map(_half_is_simpler, splits))
    ):
        raise InputError(
            f"{records[0].name}: cannot tell whether this is a wrapped sequence or has another "
            "model's labels; give the sequence alone, on one line"
        )
    stray = stray_labels([record.body for record in records])
    for place, found in enumerate(splits):
        own = (len(labels) > 10 and set(labels) <= telling for _, labels in found.values())
        if place == stray or (marks[place] and any(own)):
            raise InputError(
                f"{records[place].name}: this seems to have labels, and most records have none; "
                "remove them, or put each sequence on one line and give the others a line of ?"
            )
    return False


def _half_is_simpler(found: _Splits) -> bool:
    return any(is_simpler(labels, residues) for residues, labels in found.values())
