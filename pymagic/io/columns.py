"""CoNLL columns: a token a line, the label last, and a blank line after each sentence."""

import csv
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import islice, repeat
from operator import contains

from pymagic.core.errors import InputError
from pymagic.io import _fields
from pymagic.label.examples import UNKNOWN, Labeled

type Row = tuple[str, ...]

_TOKEN_TITLES = {"word", "words", "token", "tokens", "form", "residue", "symbol", "text"}
_OTHER_TITLES = {"label", "labels", "tag", "tags", "ner", "ne", "chunk", "class", "pos", "entity"}
_MARK = "-DOCSTART-"
_QUOTED = re.compile(r'"([^"]|"")+"')
_COMMENT = re.compile(r"# ?[\w.]+ ?[=:] |# new(doc|par)")


class Columns:
    """The sentences of a file.

    With `inputs` None, the last column is the label. Otherwise a token is its first `inputs`
    columns, which one more may follow; with 0 it is the first of any number. A further column is
    the reference if it has any of a model's `labels`.
    """

    def __init__(
        self, lines: list[str], source: str, inputs: int | None, labels: Collection[str] = ()
    ) -> None:
        self._lines = lines
        self._separator, rows = _split(lines)
        self._title = None
        width, self._marks = _set_aside_all_but_tokens(lines, rows)
        first = next((number for number, row in enumerate(rows) if row), 0)
        if width > 1 and _is_title(rows[first]):
            self._title, rows[first] = first, ()
        if inputs is None and width == 1:
            raise InputError(f"line {first + 1}: expected a token and then its label, in columns")
        if inputs and width and width - inputs not in (0, 1):
            raise InputError(
                f"line {first + 1}: {width} column(s), but the model takes {inputs}, "
                "which a label may follow"
            )
        taken = width - 1 if inputs is None else max(inputs, 1)
        labelled = inputs is None or (
            width > taken and not set(labels).isdisjoint(row[-1] for row in rows if row)
        )

        self.records: list[Labeled] = []
        self._starts = []
        for start, tokens, lasts in _fields.sentences(rows, taken):
            record = tuple.__new__(Labeled, (tokens, lasts if labelled else []))
            record.name = str(len(self.records) + 1)
            record.origin = f"{source}: the sentence at line {start + 1}"
            self.records.append(record)
            self._starts.append(start)

    def with_labels(self, labelings: Sequence[Sequence[str] | None], spaced: bool) -> Iterator[str]:
        """Yield the file with these labels as one more column."""
        lines, separator = self._lines.copy(), self._separator
        padding = " \t" + separator
        for start, record, found in zip(self._starts, self.records, labelings, strict=True):
            labels = [UNKNOWN] * len(record.sequence) if found is None else found
            if separator in ",;":
                labels = [_quoted(label, separator) for label in labels]
            lines[start : start + len(labels)] = [
                f"{line.rstrip(padding)}{separator}{label}"
                for line, label in zip(lines[start : start + len(labels)], labels, strict=True)
            ]
        for number in self._marks:  # conlleval wants as many columns in these
            lines[number] = f"{lines[number].rstrip(padding)}{separator}O"
        if self._title is not None:
            lines[self._title] += f"{separator}label"
        yield "\n".join(lines) + ("\n" if lines[-1] else "")


def _quoted(field: str, separator: str) -> str:
    return '"' + field.replace('"', '""') + '"' if separator in field or '"' in field else field


def _unquoted(field: str) -> str:
    return field[1:-1].replace('""', '"') if _QUOTED.fullmatch(field) else field


def _is_title(row: Row) -> bool:
    names = [re.split("[_ ]", name.lower().lstrip("#"))[-1] for name in row]  # as in ner_tags
    if not row or re.match("[BIESLU][-_]", row[-1]):  # a label such as B_ENTITY
        return False
    if not (_TOKEN_TITLES.intersection(names) and _OTHER_TITLES.intersection(names)):
        return False
    if names[0] not in _TOKEN_TITLES or names[-1] not in _OTHER_TITLES:
        raise InputError(
            f"the columns are {', '.join(row)}: put the token first and the label last"
        )
    return True


def _split(lines: list[str]) -> tuple[str, list[Row]]:
    """Return the separator, and the fields of each line. Only spaces and tabs count as blank."""
    head = list(islice(filter(None, map(str.strip, lines)), 200))

    def usual(separator: str) -> bool:
        return 4 * sum(map(contains, head, repeat(separator))) >= 3 * len(head)

    if usual("\t"):
        rows = _fields.split_fields(lines, False)
        for number, line in enumerate(lines):
            if '"' in line:  # as a spreadsheet quotes; a lone " is a token
                rows[number] = tuple(map(_unquoted, rows[number]))
        return "\t", rows
    for separator in ",;":
        if usual(separator) and (not usual(" ") or usual(separator + " ")):
            try:
                quoted = [next(csv.reader([line], delimiter=separator), []) for line in lines]
            except csv.Error as error:
                raise InputError(f"not a table: {error}") from None
            return separator, [tuple(f.strip(" ") for f in row if f.strip(" ")) for row in quoted]
    return " ", _fields.split_fields(lines, True)


def _set_aside_all_but_tokens(lines: list[str], rows: list[Row]) -> tuple[int, list[int]]:
    """Empty the rows of comments and document marks; return the others' width, and the marks.

    "#" is also a token, so a comment stands before a sentence and does not look like a token.
    """
    widths, marks = _fields.widths(rows), []
    width = max(widths, key=widths.__getitem__) if widths else max(map(len, rows))
    for number in _fields.unusual(rows, width):
        row = rows[number]
        marks += [number] * (row[0] == _MARK)
        opens = not (number and rows[number - 1])
        comment = row[0][0] == "#" and (len(row) != width or _COMMENT.match(lines[number]))
        if row[0] == _MARK or (opens and comment):
            rows[number] = ()
        elif len(row) != width:
            raise InputError(
                f"line {number + 1}: {len(row)} column(s) in {lines[number]!r:.60}, "
                f"where most lines have {width}"
            )
    return width, marks
