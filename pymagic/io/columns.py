"""CoNLL columns: a token a line, the label last, and a blank line after each sentence."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, islice

from pymagic.core.errors import InputError
from pymagic.core.text import table_rows
from pymagic.label.entities import marks_entities
from pymagic.label.examples import UNKNOWN, Labeled

type Row = list[str]
type Sentence = tuple[Sequence[int], list[list[str]]]
"""The line of each token, counted from 0, and the columns."""

_TOKEN_TITLES = {"word", "words", "token", "tokens", "form", "residue", "symbol", "text"}
_LABEL_TITLES = {"label", "labels", "tag", "tags", "ner", "ne", "chunk", "class", "pos", "entity"}
_DOCUMENT = "-DOCSTART-"
_QUOTED = re.compile(r'"([^"]|"")+"')
_COMMENT = re.compile(r"# ?[\w.]+ ?[=:] |# new(doc|par)")
_ENTITY_IN_MISC = re.compile(r"(?i)(?:^|\|)(?:name|ner?)=([^|]+)")
_NO_WORD = re.compile(r"\d+[-.][1-9]\d*")  # CoNLL-U numbers contractions and empty nodes so
_HEAD_LINES, _HEAD_SENTENCES = 300, 100


class Columns:
    """The sentences of a file.

    With `inputs` None, the last column is the label. Otherwise a token is its first `inputs`
    columns, which one more may follow; with 0 it is the first of any number. A further column is
    the reference if it has any of a model's `labels`.
    """

    def __init__(
        self, text: str, source: str, inputs: int | None, labels: Collection[str] = ()
    ) -> None:
        self._text, self._table = text, _Table(text)
        self.records: list[Labeled] = []
        self._lines: list[Sequence[int]] = []
        sentences = _without_numbering(self._table.sentences(text), inputs)
        if not (head := list(islice(sentences, _HEAD_SENTENCES))):
            raise InputError("the file holds no sequences")
        first, width = head[0][0][0] + 1, len(head[0][1])
        if inputs is None and width == 1:
            raise InputError(f"line {first}: expected a token and then its label, in columns")
        if inputs and width - inputs not in (0, 1):
            raise InputError(
                f"line {first}: {width} column(s), but the model takes {inputs}, "
                "which a label may follow"
            )
        if width > 1 and _has_entities(head, 0) and not _has_entities(head, -1):
            raise InputError("the labels come first: put the token first and the label last")
        taken = width - 1 if inputs is None else max(inputs, 1)
        lasts = chain.from_iterable(columns[-1] for _, columns in head)
        labelled = inputs is None or (width > taken and not set(labels).isdisjoint(lasts))
        for number, (lines, columns) in enumerate(chain(head, sentences), 1):
            tokens = columns[0] if taken == 1 else list(zip(*columns[:taken], strict=True))
            record = tuple.__new__(Labeled, (tokens, columns[-1] if labelled else []))
            record.name = str(number)
            record.origin = f"{source}: the sentence at line {lines[0] + 1}"
            self.records.append(record)
            self._lines.append(lines)

    def with_labels(self, labelings: Sequence[Sequence[str] | None], spaced: bool) -> Iterator[str]:
        """Yield the file with these labels as one more column."""
        text, separator = self._text.removesuffix("\n") + "\n", self._table.separator
        if any(f"{sign}\n" in text for sign in {" ", "\t", separator}):
            text = "\n".join([x.rstrip(" \t" + separator) or x for x in text.split("\n")])
        added = ["\0"] * text.count("\n")  # the lines that keep this mark get no column
        for number, label in self._table.other_lines.items():
            added[number] = label
        for numbers, labels in zip(self._lines, labelings, strict=True):
            labels = [UNKNOWN] * len(numbers) if labels is None else labels
            if separator in ",;":
                labels = [_quoted(label, separator) for label in labels]
            if isinstance(numbers, range):
                added[numbers.start : numbers.stop] = labels
                continue
            for number, label in zip(numbers, labels, strict=True):
                added[number] = label
        template = text.replace("%", "%%").replace("\n", f"{separator}%s\n")
        yield (template % tuple(added)).replace(f"{separator}\0", "")


class _Table:
    """The separator, width and title rows of a file, as its first lines show them."""

    def __init__(self, text: str) -> None:
        lines = text.split("\n", _HEAD_LINES)[:_HEAD_LINES]
        self.separator = _separator(lines)
        rows = list(map(self._fields, lines))
        tokens = [row for row in rows if row and not row[0].startswith(("#", _DOCUMENT))]
        widths = Counter(map(len, tokens if len(tokens) < 4 else tokens[1:]))
        self.width = max(widths, key=widths.__getitem__, default=max(map(len, rows)))
        lasts = Counter(row[-1] for row in tokens if len(row) == self.width)
        titles = Counter(row[-1] for row in tokens if _is_header(row))
        self._labels = set(lasts - titles)
        self._entities = marks_entities(x for x in self._labels if lasts[x] > 1 or "-" in x)
        self._start = self._below_titles(rows)
        self.other_lines: dict[int, str] = {}
        """What the new column holds in headers and document marks, since conlleval wants it."""

    def _fields(self, line: str) -> Row:
        """Split a line. Only spaces and tabs count as blank, and a token may be blank."""
        if self.separator == " ":
            fields = line.replace("\t", " ").split(" ")
        elif self.separator == "\t":  # a spreadsheet may quote a field, but a lone " is a token
            fields = [x.strip(" ") for x in line.split("\t")]
            fields = [x[1:-1].replace('""', '"') if _QUOTED.fullmatch(x) else x for x in fields]
        else:
            fields = [x.strip(" ") for x in next(table_rows([line], self.separator), [])]
        return list(filter(None, fields))

    def _below_titles(self, rows: list[Row]) -> int:
        """Return the first line after a spreadsheet's `sep=` and any title."""
        start = 0
        for number in islice((k for k, row in enumerate(rows[:-1]) if row), 4):
            row, stands_apart = rows[number], not rows[number + 1]
            if self._is_header(row):
                return number
            if row[0].startswith(("#", _DOCUMENT)) or row[-1] == "O" or marks_entities(row[-1:]):
                continue
            if len(row) == self.width:  # only among entities is a word surely no label
                is_word = (
                    row[-1].isalnum() and not row[-1].isupper() and not any(rows[start:number])
                )
                is_title = self._entities and (stands_apart or is_word)
            else:
                is_phrase = len(row) > self.width or " " in row[0] or row[0].startswith("sep=")
                is_title = (stands_apart or is_phrase) and row[-1] not in self._labels
            start = number + 1 if is_title else start
        return start

    def _is_header(self, row: Row) -> bool:
        return row[-1] not in self._labels and _is_header(row)

    def _is_comment(self, line: str, row: Row) -> bool:
        """Tell a comment above a sentence from a first token that starts with "#"."""
        if not row[0].startswith("#") or len(row) != self.width:
            return row[0].startswith("#")
        if row[-1] in self._labels or marks_entities(row[-1:]):
            return False
        return bool(_COMMENT.match(line)) or (self._entities and row[0] == "#")

    def sentences(self, text: str) -> Iterator[Sentence]:
        first, step, separator = 0, self.width + 1, self.separator
        signs = (
            ["\t"] if separator == " " else ['"', f" {separator}", f"{separator} ", " \n", "\n "]
        )
        signs = [x for x in (*signs, _DOCUMENT) if x in text]  # of lines that need tidying
        for block in text.split("\n\n"):
            # Most sentences can be split at once, with each line end as a field of its own.
            fields = block.replace("\n", f"{separator}\n{separator}").split(separator)
            count = block.count("\n") + 1
            lines = range(first, first + count)
            first += count + 1
            columns = [fields[k::step] for k in range(self.width)]
            if (
                not (signs and any(sign in f"\n{block}\n" for sign in signs))
                and lines[0] > self._start
                and len(fields) == count * step - 1
                and fields[self.width :: step].count("\n") == count - 1
                and all(fields)
                and not block.startswith("#")
                and (self.width == 1 or self._labels.issuperset(columns[-1]))
            ):
                yield lines, columns
            else:
                yield from self._line_by_line(zip(lines, block.split("\n"), strict=True))

    def _line_by_line(self, lines: Iterator[tuple[int, str]]) -> Iterator[Sentence]:
        rows: dict[int, Row] = {}
        for number, line in chain(lines, [(0, "")]):
            row = self._fields(line) if number >= self._start else []
            if len(row) == self.width - 1 > 0 and line[0] in (" ", self.separator):
                row = [" ", *row]
            if row and (row[0] == _DOCUMENT or self._is_header(row)):
                self.other_lines[number] = "O" if row[0] == _DOCUMENT else "label"
                _check_order(row)
            elif row and (rows or not self._is_comment(line, row)):
                if len(row) != self.width:
                    raise InputError(
                        f"line {number + 1}: {len(row)} column(s) in {line!r:.60}, "
                        f"where most lines have {self.width}"
                    )
                rows[number] = row
                continue
            if rows:
                self._labels.update(row[-1] for row in rows.values())
                yield list(rows), list(map(list, zip(*rows.values(), strict=True)))
            rows = {}


def _separator(lines: list[str]) -> str:
    if named := re.match(r'"?sep=([,;\t])', lines[0]):
        return named[1]
    lines = [x for x in map(str.strip, lines) if x and not x.startswith(("# ", _DOCUMENT))]
    lines = lines[min(len(lines) // 3, 3) :]  # titles come first

    def usual(separator: str) -> bool:
        return 4 * sum(separator in line for line in lines) >= 3 * len(lines)

    if lines and usual("\t"):
        return "\t"
    return next((x for x in ",;" if lines and usual(x) and (not usual(" ") or usual(f"{x} "))), " ")


def _quoted(field: str, separator: str) -> str:
    return '"' + field.replace('"', '""') + '"' if separator in field or '"' in field else field


def _titles(row: Row) -> list[str]:
    return [re.split("[_ ]", name.lower().lstrip("#"))[-1] for name in row]  # as in ner_tags


def _is_header(row: Row) -> bool:
    names = _titles(row)
    named = _TOKEN_TITLES.intersection(names) and _LABEL_TITLES.intersection(names)
    return bool(named) and not re.match("[BIESLU][-_]|O$", row[-1])  # a label such as B_ENTITY


def _check_order(header: Row) -> None:
    if re.match("(?i)sent", header[0]):
        raise InputError(f"drop the column {header[0]!r}, and put a blank line after each sentence")
    names = [name for name in _titles(header) if name not in ("id", "index", "position")]
    if header[0] != _DOCUMENT and (names[0] not in _TOKEN_TITLES or names[-1] not in _LABEL_TITLES):
        raise InputError(
            f"the columns are {', '.join(header)}: put the token first and the label last"
        )


def _has_entities(sentences: list[Sentence], column: int) -> bool:
    values = {value for _, columns in sentences for value in columns[column]}
    return "O" in values and marks_entities(values)


def _without_numbering(sentences: Iterator[Sentence], inputs: int | None) -> Iterator[Sentence]:
    """Drop a first column that numbers the tokens, and any after a column of entities."""
    head = list(islice(sentences, _HEAD_SENTENCES))
    sentences, width = chain(head, sentences), len(head[0][1]) if head else 0
    if width < 2 + (not inputs) or 2 * sum(_counts(x[0]) for _, x in head) < len(head):
        return sentences
    if width >= 10:
        return _conllu(list(sentences))
    last = next((k for k in range(width - 1, 1, -1) if _has_entities(head, k)), width - 1)
    return ((lines, columns[1 : last + 1]) for lines, columns in sentences)


def _conllu(sentences: list[Sentence]) -> Iterator[Sentence]:
    """Keep the word and its label: the entity in MISC if the file has any, or else UPOS."""
    named = any(_ENTITY_IN_MISC.search(x) for _, columns in sentences for x in columns[9])

    def label(row: Sequence[str]) -> str:
        if len(row) > 10:  # as `pymagic label` writes it
            return row[-1]
        return (_ENTITY_IN_MISC.findall(row[9]) or ["O"])[0] if named else row[3]

    for lines, columns in sentences:
        rows = zip(lines, zip(*columns, strict=True), strict=True)
        words = {line: row for line, row in rows if not _NO_WORD.fullmatch(row[0])}
        if words:
            yield list(words), [[x[1] for x in words.values()], list(map(label, words.values()))]


def _counts(column: Sequence[str]) -> bool:
    if not column[0][0].isdecimal():
        return False
    numbers = [x for x in column if not _NO_WORD.fullmatch(x)]
    first = int(column[0] != "0")
    return bool(numbers) and numbers == [str(k + first) for k in range(len(numbers))]
