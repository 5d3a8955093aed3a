"""CoNLL columns: a token a line, the label last, and a blank line after each sentence."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby, islice, pairwise

from pymagic.errors import InputError
from pymagic.label.examples import UNKNOWN, Labeled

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
        self._marks = [number for number, row in enumerate(rows) if row and row[0] == _MARK]
        width = _set_aside_all_but_tokens(lines, rows)
        first = next((number for number, row in enumerate(rows) if row), 0)
        if width > 1 and _is_title(rows[first]):
            self._title, rows[first] = first, []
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
        cuts = [0]
        for _, run in groupby(rows, bool):
            cuts.append(cuts[-1] + len(list(run)))
        for start, stop in pairwise(cuts):
            if not rows[start]:
                continue
            fields = list(zip(*rows[start:stop], strict=True))
            tokens = list(fields[0] if taken == 1 else zip(*fields[:taken], strict=True))
            record = Labeled(tokens, list(fields[-1]) if labelled else [])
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


def _is_title(row: list[str]) -> bool:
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


def _split(lines: list[str]) -> tuple[str, list[list[str]]]:
    """Return the separator, and the fields of each line. Only spaces and tabs count as blank."""
    head = list(islice((line for line in lines if line.strip()), 200))

    def usual(separator: str) -> bool:
        return 4 * sum(separator in line.strip() for line in head) >= 3 * len(head)

    if usual("\t"):
        rows = [[f.strip(" ") for f in line.split("\t") if f.strip(" ")] for line in lines]
        for row, line in zip(rows, lines, strict=True):
            if '"' in line:  # as a spreadsheet quotes; a lone " is a token
                row[:] = [f[1:-1].replace('""', '"') if _QUOTED.fullmatch(f) else f for f in row]
        return "\t", rows
    for separator in ",;":
        if usual(separator) and (not usual(" ") or usual(separator + " ")):
            try:
                quoted = [next(csv.reader([line], delimiter=separator), []) for line in lines]
            except csv.Error as error:
                raise InputError(f"not a table: {error}") from None
            return separator, [[f.strip(" ") for f in row if f.strip(" ")] for row in quoted]
    rows = [line.replace("\t", " ").split(" ") for line in lines]
    return " ", [list(filter(None, row)) if "" in row else row for row in rows]


def _set_aside_all_but_tokens(lines: list[str], rows: list[list[str]]) -> int:
    """Empty the rows of comments and document marks; return the width of all the others.

    "#" is also a token, so a comment stands before a sentence and does not look like a token.
    """
    widths = Counter(len(row) for row in rows if row and row[0][0] != "#")
    width = max(widths, key=widths.__getitem__, default=max(map(len, rows)))
    for number, row in enumerate(rows):
        if not row or (len(row) == width and row[0][0] not in "#-"):
            continue
        opens = not (number and rows[number - 1])
        comment = row[0][0] == "#" and (len(row) != width or _COMMENT.match(lines[number]))
        if row[0] == _MARK or (opens and comment):
            rows[number] = []
        elif len(row) != width:
            raise InputError(
                f"line {number + 1}: {len(row)} column(s) in {lines[number]!r:.60}, "
                f"where most lines have {width}"
            )
    return width
