from typing import Any

import numpy as np
from numpy.typing import NDArray

type _Ints = NDArray[np.int32]
type _Longs = NDArray[np.int64]

MAX_VALUE: float
VIEWS: dict[str, int]

def encode_letters(sequences: list[str], table: _Ints) -> tuple[_Longs, _Ints, bool]: ...

class Vocabulary:
    names: list[str]
    def __init__(self, text: str | None = None, cuts: _Longs | None = None) -> None: ...
    def joined(self, numbers: _Longs) -> tuple[str, _Ints]: ...

def encode_given(
    sequences: list[Any], vocabulary: Vocabulary
) -> tuple[_Longs, _Longs, _Ints, NDArray[np.float64] | None]: ...

class Templates:
    def __init__(
        self, names: list[str], columns: int, views: _Ints, terms: _Ints, term_starts: _Ints
    ) -> None: ...
    def encode(
        self, sequences: list[Any], vocabulary: Vocabulary
    ) -> tuple[_Longs, _Longs, _Ints]: ...

def count_attributes(
    offsets: _Longs, attributes: _Ints, labels: _Ints, attribute_count: int, label_count: int
) -> tuple[_Longs, NDArray[np.uint8]]: ...
def renumber(attributes: _Ints, numbers: _Ints) -> None: ...
def add_at(
    target: NDArray[np.float64], to: _Ints, source: NDArray[np.float64], origin: _Ints
) -> None: ...
def make_labelings[Labels: list[str]](
    cls: type[Labels], batch: object, names: tuple[str, ...], path: _Ints, starts: _Longs
) -> list[Labels]: ...
