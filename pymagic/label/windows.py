"""The kinds whose attributes come from the symbols around a position: `hmm` and `window`."""

import copy
from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from pymagic.core.errors import InputError, check_count
from pymagic.core.space import Floats, Hyperparameters
from pymagic.dp import _chain
from pymagic.dp._chain import Inputs
from pymagic.label._encoding import MAX_VALUE
from pymagic.label.alphabet import Alphabet, parse_symbols
from pymagic.label.attributes import EmissionWeights, Kind, Required
from pymagic.label.examples import BadSequence, is_pair
from pymagic.label.states import Codes, States

MAX_RADIUS = 1000
MAX_ATTRIBUTES = 20_000_000
OTHER, BEYOND = "<other>", "<none>"

# Residues by how they pack and turn: apolar, small, polar or charged, and breakers of helices.
_PACKING = {"h": "VILFMYWC", "a": "AT", "p": "DEKNQRSH", "g": "GP"}
_BURIAL = {"h": "VILFMYWCA"}

_SAVED_FIELDS = ("offsets", "shifts", "stiffness", "phased", "classes")
"""The keys under which a model file stores the fields of a `Pattern`."""


class Pattern(NamedTuple):
    """The symbols at `offsets`, taken together; one template for each of `shifts`."""

    offsets: Sequence[int]
    shifts: Sequence[int]
    penalty_scale: float = 1.0
    phased: bool = False
    """Whether each phase, such as the first position of a segment, also has weights of its own."""
    classes: dict[str, str] | None = None
    """If given, a symbol is seen only as its class, or as "-" if it has none."""


class WithNumbers:
    """Symbols with a row of numbers for each."""

    def __init__(self, symbols: Any, numbers: Any) -> None:
        try:
            self.numbers = np.asarray(numbers, np.float64)
        except (TypeError, ValueError) as error:
            raise ValueError(f"what follows a residue must be numbers: {error}") from None
        if self.numbers.ndim == 1:
            self.numbers = self.numbers[:, None]
        if self.numbers.ndim != 2 or len(self.numbers) != len(symbols):
            shape = self.numbers.shape
            raise ValueError(f"numbers of shape {shape} for {len(symbols):,} positions")
        self.symbols = symbols

    def __len__(self) -> int:
        return len(self.numbers)


class SymbolKind(Kind):
    """Every attribute has a weight for every label."""

    def __init__(self, *, alphabet: Any = None) -> None:
        self.alphabet = None if alphabet is None else Alphabet(alphabet)
        self.patterns = [Pattern([0], [0])]
        self.compositions: list[int] = []
        self.numbers = self.number_radius = 0
        self.takes_words = self.alphabet is not None and not self.alphabet.single_letters

    def parse(self, sequence: Any) -> Any:
        if isinstance(sequence, str):
            return sequence.split() if self.takes_words else sequence
        return parse_symbols(sequence)

    def learn(
        self, sequences: list[Any], codes: Codes, label_count: int, required: Required
    ) -> tuple[Self, Inputs]:
        learned = copy.copy(self)
        symbols = [s.symbols if isinstance(s, WithNumbers) else s for s in sequences]
        learned.alphabet = self.alphabet or Alphabet.of(symbols, self._symbols_in(required))
        learned.choose_features(learned.alphabet, sequences)
        learned._compile(learned.alphabet)
        return learned, learned.encode(sequences)

    def _symbols_in(self, required: Required) -> list[str]:
        prefix = "residue[0]="
        names = {name.removeprefix(prefix) for name, _ in required if name.startswith(prefix)}
        return list(names - {OTHER, BEYOND})

    def choose_features(self, alphabet: Alphabet, sequences: list[Any]) -> None:
        """Set `patterns`, the radii of the `compositions`, and how many `numbers` there are."""

    def _values(self, pattern: Pattern) -> list[str]:
        return ["-", *pattern.classes] if pattern.classes else self._symbols

    def _compile(self, alphabet: Alphabet) -> None:
        self._alphabet, self._symbols = alphabet, [*alphabet.symbols, OTHER, BEYOND]
        self.takes_words = not alphabet.single_letters
        reaches = [max(map(abs, p.offsets)) + max(map(abs, p.shifts)) for p in self.patterns]
        sizes = [len(self._values(p)) ** len(p.offsets) for p in self.patterns]
        # The attributes are numbered in groups: each template, each composition, then the numbers.
        templates = [(k, shift) for k, p in enumerate(self.patterns) for shift in p.shifts]
        self._group_sizes = [sizes[k] for k, _ in templates]
        self._group_sizes += [len(self._symbols)] * len(self.compositions)
        self._group_sizes.append(self.numbers * (2 * self.number_radius + 1))
        if max([*reaches, *self.compositions, self.number_radius]) > MAX_RADIUS:
            raise InputError(f"a radius is limited to {MAX_RADIUS:,}")
        if sum(self._group_sizes) > MAX_ATTRIBUTES:
            raise InputError(f"the window would have more than {MAX_ATTRIBUTES:,} attributes")
        rows = np.cumsum([0, *self._group_sizes]).tolist()

        term_codes = []
        for pattern in self.patterns:
            codes = np.arange(len(self._symbols))
            if pattern.classes:
                groups = enumerate(pattern.classes.values(), 1)
                numbers = {symbol: k for k, members in groups for symbol in members}
                codes = np.array([numbers.get(symbol.upper(), 0) for symbol in self._symbols])
            base = len(self._values(pattern))
            term_codes += [codes * base**power for power in reversed(range(len(pattern.offsets)))]
        self._window = _chain.Window(
            max(reaches),
            np.cumsum([0] + [len(p.offsets) for p in self.patterns], dtype=np.int32),
            np.array([offset for p in self.patterns for offset in p.offsets], np.int32),
            np.array(term_codes, np.int32),
            np.array([*zip(*templates, strict=True), rows[: len(templates)]], np.int32),
            np.array([self.compositions, rows[len(templates) : -2]], np.int32),
            (self.numbers, self.number_radius, rows[-2]),
        )

    def encode(self, sequences: list[Any]) -> Inputs:
        starts, symbols = self._alphabet.encode(sequences)
        return Inputs(starts, self._window, symbols)

    def attribute_names(self) -> Sequence[str]:
        names: list[str] = []
        for pattern in self.patterns:
            view = "class" if pattern.classes else "residue"
            values = [" ".join(v) for v in product(*[self._values(pattern)] * len(pattern.offsets))]
            for shift in pattern.shifts:
                template = "|".join(f"{view}[{offset + shift}]" for offset in pattern.offsets)
                names += [f"{template}={value}" for value in values]
        for radius in self.compositions:
            names += [f"share[-{radius}..{radius}]={symbol}" for symbol in self._symbols]
        for offset in range(-self.number_radius, self.number_radius + 1):
            names += [f"number{k + 1}[{offset}]" for k in range(self.numbers)]
        return names

    def state(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        settings = {
            "alphabet": self._alphabet.symbols,
            "patterns": [dict(zip(_SAVED_FIELDS, p, strict=True)) for p in self.patterns],
            "boxes": self.compositions,
            "numbers": self.numbers,
            "number_radius": self.number_radius,
        }
        return settings, {}

    def restore(self, settings: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> None:
        self.patterns = [Pattern(*(p[k] for k in _SAVED_FIELDS)) for p in settings["patterns"]]
        self.compositions = [check_count("a radius", radius) for radius in settings["boxes"]]
        self.numbers = check_count("numbers", settings["numbers"], 0)
        self.number_radius = check_count("number_radius", settings["number_radius"], 0)
        if any(len(pattern.offsets) > 24 for pattern in self.patterns):
            raise ValueError("a pattern is too long")
        self.alphabet = Alphabet(settings["alphabet"])
        self._compile(self.alphabet)


class Hmm(SymbolKind):
    """A weight per label and symbol. A symbol outside the alphabet is missing data."""

    defaults = Hyperparameters(l2=0.1, ridge=0.3, tolerance=1e-7, iterations=1000)
    has_end, generative = False, True

    def emission_weights(self, states: States) -> EmissionWeights:
        count = self._alphabet.other
        attributes, labels = np.indices((count, len(states.labels)), np.int32).reshape(2, -1)
        return EmissionWeights(attributes, labels, count + 2)

    def attribute_names(self) -> Sequence[str]:
        return self._alphabet.symbols

    def _symbols_in(self, required: Required) -> list[str]:
        return [name for name, _ in required]

    def restore(self, settings: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> None:
        super().restore(settings, arrays)
        if self.patterns != [Pattern([0], [0])] or self.compositions or self.numbers:
            raise ValueError("the kind hmm sees one symbol at a time")


class Window(SymbolKind):
    """The residues around a position, alone and together, and any numbers that come with them."""

    defaults = Hyperparameters(l2=10.0, ridge=30.0, tolerance=5e-5, iterations=1000)

    def __init__(
        self, *, alphabet: Any = None, radius: int = 8, context: bool = True, phases: int = 4
    ) -> None:
        super().__init__(alphabet=alphabet)
        self.radius, self.context = check_count("radius", radius, 0), bool(context)
        self.phases = check_count("phases", phases)
        if radius > MAX_RADIUS:
            raise InputError(f"radius is limited to {MAX_RADIUS:,}")

    def parse(self, sequence: Any) -> Any:
        if isinstance(sequence, str):
            return sequence.split() if self.takes_words else sequence
        if isinstance(sequence, np.ndarray) and sequence.dtype.kind == "f" and sequence.ndim:
            return WithNumbers("X" * len(sequence), sequence)
        if is_pair(sequence) and _holds_numbers(sequence[1]):
            return WithNumbers(super().parse(sequence[0]), sequence[1])
        if isinstance(sequence, list) and sequence and isinstance(sequence[0], tuple):
            rows = [token[1:] if isinstance(token, tuple) else () for token in sequence]
            return WithNumbers(super().parse(sequence), rows)
        return super().parse(sequence)

    def choose_features(self, alphabet: Alphabet, sequences: list[Any]) -> None:
        def around(span: int, radius: int) -> list[int]:
            """Return the shifts at which a pattern lies within the radius."""
            radius = min(radius, self.radius)
            return list(range(-radius, radius - span + 1))

        self.numbers, self.number_radius = _width(sequences[0]) if sequences else 0, self.radius
        near = around(0, 4)
        patterns = [Pattern([0], near, 1, True)]
        patterns.append(Pattern([0], [s for s in around(0, self.radius) if s not in near]))
        if self.context and alphabet.other <= 32:
            self.compositions = [
                k * self.radius for k in (1, 3, 8, 25) if 0 < k * self.radius <= MAX_RADIUS
            ]
            if alphabet.other <= 6:
                patterns.append(Pattern([0, 1, 2], around(2, 3), 2, True))
            else:
                patterns += [Pattern([0, gap], around(gap, 3), 30) for gap in (1, 2, 3, 4)]
            if len(set("DEFHIKLMPQRSVWY") & {s.upper() for s in alphabet.symbols}) > 10:
                patterns.append(Pattern([0, 1, 2, 3], around(3, 4)[::2], 10, True, _PACKING))
                patterns.append(Pattern(list(range(9)), around(8, 8)[::4], 10, True, _BURIAL))
        self.patterns = [pattern for pattern in patterns if pattern.shifts]

    def encode(self, sequences: list[Any]) -> Inputs:
        for index, sequence in enumerate(sequences):
            if _width(sequence) != self.numbers and len(sequence):
                cause = f"{_width(sequence)} numbers a position, and the model takes {self.numbers}"
                raise BadSequence(index, None, cause)
        symbols = [s.symbols if isinstance(s, WithNumbers) else s for s in sequences]
        starts, codes = self._alphabet.encode(symbols)
        if not self.numbers:
            return Inputs(starts, self._window, codes)
        parts = [np.empty((0, self.numbers)), *(s.numbers for s in sequences if len(s))]
        numbers: Floats = np.ascontiguousarray(np.concatenate(parts))
        if not (usable := (np.abs(numbers) <= MAX_VALUE).all(axis=1)).all():
            cause = f"every number must be finite and within ±{MAX_VALUE:g}"
            raise BadSequence.at(int(usable.argmin()), starts, cause)
        return Inputs(starts, self._window, codes, numbers)

    def emission_weights(self, states: States) -> EmissionWeights:
        templates = [pattern for pattern in self.patterns for _ in pattern.shifts]
        others = [0.02] * len(self.compositions) + [0.1]  # the compositions, and the numbers
        penalty_scale = [p.penalty_scale for p in templates] + others
        phased = np.repeat([p.phased for p in templates] + [False] * len(others), self._group_sizes)
        has = np.zeros((len(phased), len(states.labels), states.phases), bool)
        has[:, :, 0], has[phased] = True, True
        attributes, labels, phases = np.array(has.nonzero(), np.int32)
        scales = np.repeat(penalty_scale, self._group_sizes)[attributes] * np.where(phases, 3, 1)
        return EmissionWeights(attributes, labels, len(phased), phases - 1, scales)

    def _compile(self, alphabet: Alphabet) -> None:
        super()._compile(alphabet)
        self.columns = self.numbers + 1


def _width(sequence: Any) -> int:
    return int(sequence.numbers.shape[1]) if isinstance(sequence, WithNumbers) else 0


def _holds_numbers(value: Any) -> bool:
    """Tell the second half of (sequence, numbers) from the second of two tokens."""
    return isinstance(value, list) or getattr(value, "ndim", 0) > 0
