"""The kinds whose attributes are names in a vocabulary: `given` and `text`."""

import copy
import re
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from pymagic.core.errors import InputError, check_choice, check_count
from pymagic.core.space import Hyperparameters
from pymagic.dp._chain import Inputs
from pymagic.label import _encoding
from pymagic.label._encoding import Vocabulary
from pymagic.label.attributes import EmissionWeights, Kind, Required
from pymagic.label.examples import as_letters
from pymagic.label.states import Codes, States

MAX_OFFSET = 100

_WORD_TEMPLATES = """
    bias word[0] lower[-2] lower[-1] lower[0] lower[1] lower[2]
    shape[-2] shape[-1] shape[0] shape[1] shape[2] shape[-1]|shape[0]|shape[1]
    prefix2[0] prefix3[0] prefix4[0] prefix5[0] suffix1[0] suffix2[0] suffix3[0] suffix4[0]
    suffix2[-1] suffix2[1] lower[-1]|lower[0] lower[0]|lower[1]
    lower[-1]|shape[0] shape[0]|lower[1] lower[-2]|lower[-1]|shape[0]
"""
_COLUMN_TEMPLATES = """
    c[-2] c[-1] c[0] c[1] c[2] c[-2]|c[-1] c[-1]|c[0] c[0]|c[1] c[1]|c[2]
    c[-2]|c[-1]|c[0] c[-1]|c[0]|c[1] c[0]|c[1]|c[2] c[-1]|lower[0] lower[0]|c[1] lower[-1]|c[0]
"""
PRESETS = {
    "S1": ["word[0]"],
    "S2": ["word[-1]", "word[0]", "word[1]"],
    "words": _WORD_TEMPLATES.split(),
}
_TERM = re.compile(r"(?:(word|lower|shape)|(prefix|suffix|column)([1-9]\d?))\[([+-]?\d{1,9})\]")


class VocabularyKind(Kind):
    """An attribute has a weight for each label that it was seen with.

    One that occurs at least `common` times has a weight for every label, so that it can
    penalise a label too. One that occurs fewer than `min_count` times has none.
    """

    def __init__(self, *, min_count: int | None = None, common: int | None = None) -> None:
        self.min_count = None if min_count is None else check_count("min_count", min_count)
        self.common = None if common is None else check_count("common", common)

    @abstractmethod
    def _encode(self, sequences: list[Any], vocabulary: Vocabulary) -> Inputs: ...

    def parse_all(self, records: Sequence[Any]) -> list[Any]:
        for record in records:
            if type(record) is not list:
                return super().parse_all(records)
        return [*records]

    def encode(self, sequences: list[Any]) -> Inputs:
        return self._encode(sequences, self._vocabulary)

    def learn(
        self, sequences: list[Any], codes: Codes, label_count: int, required: Required
    ) -> tuple[Self, Inputs]:
        growing = Vocabulary()
        inputs = self._encode(sequences, growing)
        named = _encoding.encode_given([[[name for name, _ in required]]], growing)[2]
        names = growing.names
        counts, seen = _encoding.count_attributes(
            inputs.offsets, inputs.attributes, codes, len(names), label_count
        )
        owners = np.array([label for _, label in required], int)
        np.bitwise_or.at(seen, (named, owners // 8), (128 >> owners % 8).astype(np.uint8))
        wanted = counts >= (self.min_count or 1)
        wanted[named] = True
        every = ~seen.any(axis=1)  # at unlabelled positions only
        if self.common:
            every |= counts >= self.common
        seen[every] = np.packbits(np.ones(label_count, bool))
        # Dense storage is faster for an attribute that is frequent or has most of the labels.
        filled = np.bitwise_count(seen).sum(axis=1, dtype=np.int64)
        dense = (counts * filled >= 4 * label_count) | (3 * filled > label_count)
        order = np.argsort(np.where(dense, -counts, 0), kind="stable")
        order = order[wanted[order]]
        numbers = np.full(len(names), -1, np.int32)
        numbers[order] = np.arange(len(order))
        _encoding.renumber(inputs.attributes, numbers)

        learned = copy.copy(self)
        learned._adopt(*growing.joined(order), seen.take(order, 0), int(dense[order].sum()))
        return learned, inputs

    def _adopt(
        self, text: str, lengths: NDArray[np.int32], seen: NDArray[np.uint8], dense_rows: int
    ) -> None:
        self._text, self._seen, self._dense_rows = text, seen, dense_rows
        self._cuts = np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])
        self._vocabulary = Vocabulary(text, self._cuts)

    def emission_weights(self, states: States) -> EmissionWeights:
        count = len(states.labels)
        if self._seen.shape[1] != (count + 7) // 8:
            raise ValueError("the attributes do not fit the labels")
        pairs = np.flatnonzero(np.unpackbits(self._seen, axis=1, count=count).view(bool))
        attributes = (pairs // count).astype(np.int32)
        if np.count_nonzero(np.diff(attributes, prepend=-1)) != len(self._seen):
            raise ValueError("an attribute has no weight")
        labels = (pairs % count).astype(np.int32)
        return EmissionWeights(attributes, labels, self._dense_rows)

    def attribute_names(self) -> Sequence[str]:
        return [self._text[start:stop] for start, stop in pairwise(self._cuts.tolist())]

    def state(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        arrays: dict[str, NDArray[Any]] = {
            "attribute_names": np.frombuffer(self._text.encode(errors="surrogatepass"), np.uint8),
            "attribute_lengths": np.diff(self._cuts).astype(np.int32),
            "attribute_labels": self._seen,
        }
        return {"dense_rows": self._dense_rows}, arrays

    def restore(self, settings: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> None:
        text = arrays["attribute_names"].tobytes().decode(errors="surrogatepass")
        lengths = arrays["attribute_lengths"].astype(np.int32)
        seen, dense_rows = arrays["attribute_labels"].astype(np.uint8), int(settings["dense_rows"])
        if not (
            seen.ndim == 2
            and lengths.shape == seen.shape[:1]
            and lengths.min(initial=0) >= 0
            and lengths.sum(dtype=np.int64) == len(text)
            and 0 <= dense_rows <= len(seen)
        ):
            raise ValueError("the attributes do not fit their names")
        self._adopt(text, lengths, seen, dense_rows)


class Given(VocabularyKind):
    """The user's own features, as python-crfsuite takes them."""

    defaults = Hyperparameters(l2=1.0, ridge=0.3, tolerance=1e-6, iterations=1000)
    has_start = has_end = False

    def check_record(self, sequence: Any) -> None:
        if not (isinstance(sequence, list) and all(isinstance(x, dict | list) for x in sequence)):
            raise ValueError("the kind given takes its features from Python, not from files")

    def parse(self, sequence: Any) -> Any:
        if type(sequence).__name__ == "ItemSequence":  # of python-crfsuite
            return sequence.items()
        if isinstance(sequence, dict | str | bytes) or not isinstance(sequence, Iterable):
            raise ValueError(f"expected the features of each position, not {sequence!r:.60}")
        return list(sequence)

    def _encode(self, sequences: list[Any], vocabulary: Vocabulary) -> Inputs:
        starts, offsets, attributes, values = _encoding.encode_given(sequences, vocabulary)
        return Inputs(starts, None, None, None, offsets, attributes, values)


class Text(VocabularyKind):
    """Templates over words and any further columns."""

    defaults = Hyperparameters(l2=0.3, ridge=0.3, tolerance=1e-4, iterations=1000)
    takes_words = True

    def __init__(
        self,
        *,
        templates: str | Sequence[str] = ("words", "columns"),
        min_count: int | None = None,
        common: int | None = None,
    ) -> None:
        super().__init__(min_count=min_count, common=common)
        if not isinstance(templates, str | list | tuple) or not templates:
            raise InputError(f"templates is a name or a list of templates, not {templates!r:.60}")
        self.templates = templates.split() if isinstance(templates, str) else list(templates)
        self._compile(None)

    def parse(self, sequence: Any) -> Any:
        if isinstance(sequence, str):
            return sequence.split()
        if as_letters(sequence) is not None or not isinstance(sequence, Iterable):
            raise ValueError(f"expected a list of tokens, not {sequence!r:.60}")
        return sequence.tolist() if isinstance(sequence, np.ndarray) else list(sequence)

    def learn(
        self, sequences: list[Any], codes: Codes, label_count: int, required: Required
    ) -> tuple[Self, Inputs]:
        token = next((sequence[0] for sequence in sequences if sequence), "")
        compiled = copy.copy(self)
        compiled._compile(len(token) if isinstance(token, tuple | list) and token else 1)
        # In a large set, the attributes seen once are half the model and add next to nothing.
        large = len(codes) > 100_000 and len(compiled.templates) > 10
        compiled.min_count = self.min_count or 1 + large
        compiled.common = self.common or max(10, label_count)
        return VocabularyKind.learn(compiled, sequences, codes, label_count, required)

    def _encode(self, sequences: list[Any], vocabulary: Vocabulary) -> Inputs:
        starts, offsets, attributes = self._compiled.encode(sequences, vocabulary)
        return Inputs(starts, None, None, None, offsets, attributes)

    def state(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        settings, arrays = super().state()
        return settings | {"templates": self.templates, "columns": self.columns}, arrays

    def restore(self, settings: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> None:
        super().restore(settings, arrays)
        self.templates = list(settings["templates"])
        self._compile(check_count("columns", settings["columns"]))

    def _compile(self, columns: int | None) -> None:
        """Expand the presets and compile the templates; with None, only check them."""
        expanded: list[str] = []
        for template in self.templates:
            if not isinstance(template, str):
                raise InputError(f"a template is a string, not {template!r:.60}")
            if template == "columns":
                for column in range(2, min(columns or 0, 99) + 1):
                    expanded += _COLUMN_TEMPLATES.replace("c[", f"column{column}[").split()
            else:
                expanded += PRESETS.get(template, [template])
        parsed = {template: _parse(template) for template in expanded}
        if columns is None:
            return
        views = sorted({view for terms in parsed.values() for view, _ in terms} | {(0, 0, 0)})
        if views[-1][0] >= columns or not parsed:
            raise InputError(f"the templates need more than the {columns} column(s) of the tokens")
        terms = [(views.index(view), at) for terms in parsed.values() for view, at in terms]
        self.templates, self.columns = list(parsed), columns
        self._compiled = _encoding.Templates(
            [f"{template}=" if terms else template for template, terms in parsed.items()],
            columns,
            np.array(views, np.int32),
            np.array(terms, np.int32).reshape(-1, 2),
            np.cumsum([0, *map(len, parsed.values())], dtype=np.int32),
        )


def _parse(template: str) -> list[tuple[tuple[int, int, int], int]]:
    """Return the view, as (column, view, size), and the offset of each term of a template."""
    terms = []
    for term in [] if template == "bias" else template.split("|"):
        match = _TERM.fullmatch(term)
        if match is None:
            examples = ["bias", "lower[0]", "shape[-1]|suffix3[0]", "column2[1]"]
            check_choice("template", template, [*PRESETS, "columns", *examples])
            continue
        name, size, offset = match[1] or match[2], int(match[3] or 0), int(match[4])
        if abs(offset) > MAX_OFFSET:
            raise InputError(f"template {template}: an offset is limited to ±{MAX_OFFSET}")
        view = (size - 1, 0, 0) if name == "column" else (0, _encoding.VIEWS[name], size)
        terms.append((view, offset))
    return terms
