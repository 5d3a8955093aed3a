"""Tell whether labels follow the sequences of a FASTA file."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from pymagic.core.errors import InputError
from pymagic.core.text import gathered
from pymagic.io._records import halved_widths
from pymagic.io.fasta import WRAP_WIDTHS, content_lines

_GLANCE, _RECORDS = 50_000, 20
_WIDEST_WRAP = 120
_REMEDY = "give the sequences alone, each on one line, or tell split with --as"


def _records(text: str) -> list[list[str]]:
    """Return each header, followed by its lines."""
    found: list[list[str]] = [[]]
    for line in content_lines(text):
        if line[0] == ">":
            found.append([line[1:].strip()])
        else:
            found[-1].append(line)
    return found[1:]


def bodies(text: str) -> list[list[str]]:
    """Return the lines under each header that has any."""
    return [record[1:] for record in _records(text) if len(record) > 1]


def seem_labelled(records: list[list[str]]) -> bool:
    """Whether most of these bodies hold labels. The last may be cut."""
    whole = records[:-1] or records
    fitting = list(filter(_has_labels, whole))
    return 2 * len(fitting) > len(whole) and _halves_differ(fitting)


def is_simpler(labels: Sequence[str], residues: str) -> bool:
    """Whether what would be the labels has half the runs, or half the letters, of the residues."""
    few_runs = 2 * len(list(groupby(labels))) < len(list(groupby(residues)))
    return few_runs or 2 * len(set(labels)) <= len(set(residues))


def stray_labels(records: list[list[str]]) -> int | None:
    """Find a body that is a sequence and its labels, where wrapping cannot explain it."""
    wraps = Counter([*WRAP_WIDTHS, *(len(lines[0]) for lines in records if len(lines) > 1)])
    for place, lines in enumerate(records):
        halved = len(lines) == 2 and len(lines[0]) == len(lines[1]) >= 20
        if halved and wraps[len(lines[0])] == 1 and is_simpler(lines[1], lines[0]):
            return place
    return None


def without_labels(blocks: Iterable[str]) -> Iterator[str]:
    """Pass on blocks of whole records, but refuse labels, which would pass for residues."""
    for number, block in enumerate(gathered(blocks, _GLANCE)):  # enough to show the wrapping
        if not number and _mostly_labelled(block):
            raise InputError(f"a line of labels or a structure follows each sequence; {_REMEDY}")
        if halved_widths(block).difference(WRAP_WIDTHS):
            records = _records(block)
            if (place := stray_labels([record[1:] for record in records])) is not None:
                raise InputError(
                    f"record {records[place][0]!r:.60}: its second line seems to be labels; "
                    f"{_REMEDY}"
                )
        yield block


def _mostly_labelled(head: str) -> bool:
    start = "\n>".join(head[:_GLANCE].split("\n>", _RECORDS)[:_RECORDS])
    records = [x for x in bodies(start) if len(x[0]) >= 20]
    widths = {len(x[0]) for x in records if len(x) == 2 and len(x[0]) == len(x[1])}
    return (len(widths) > 1 or max(widths, default=0) > _WIDEST_WRAP) and seem_labelled(records)


def _has_labels(lines: list[str]) -> bool:
    """Whether half of the lines can be labels, as many as the residues."""
    half = len(lines) // 2
    for residues, labels in ((lines[:half], lines[half:]), (lines[::2], lines[1::2])):
        letters = "".join(residues)
        for marks in ("".join(labels), " ".join(labels).split()):
            if letters and len(letters) == len(marks):
                return True
    return False


def _halves_differ(records: list[list[str]]) -> bool:
    """Tell labels from sequences that all happen to fill an even number of lines."""
    first, last = (set("".join(record[k] for record in records)) for k in (0, -1))
    return 3 * len(first & last) < 2 * len(first | last)
