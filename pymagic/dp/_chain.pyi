from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

type _Ints = NDArray[np.int32]
type _Longs = NDArray[np.int64]
type _Floats = NDArray[np.float64]
type _Scores = tuple[_Floats, _Floats | None, _Ints | None]

MAX_STATES: int

class Chain:
    width: int
    stride: int
    transitions: int
    size: int
    def __init__(
        self,
        column_of_state: _Ints,
        label_of_column: _Ints,
        dense_rows: int,
        sparse_starts: _Ints,
        sparse_columns: _Ints,
    ) -> None: ...
    def empty(self) -> _Floats: ...
    def transition_table(self, params: _Floats) -> _Floats: ...

class Window:
    def __init__(
        self,
        reach: int,
        term_starts: _Ints,
        term_offsets: _Ints,
        term_codes: _Ints,
        templates: _Ints,
        compositions: _Ints,
        numbers: tuple[int, int, int],
    ) -> None: ...

class Inputs:
    starts: _Longs
    positions: int
    offsets: _Longs
    attributes: _Ints
    values: _Floats | None
    window: Window | None
    symbols: _Ints
    numbers: _Floats | None
    def __init__(
        self,
        starts: _Longs,
        window: Window | None = None,
        symbols: _Ints | None = None,
        numbers: _Floats | None = None,
        offsets: _Longs | None = None,
        attributes: _Ints | None = None,
        values: _Floats | None = None,
    ) -> None: ...
    def __len__(self) -> int: ...

def run(
    kernel: Literal["best", "sums", "count", "local", "emissions", "sample_differences"],
    chain: Chain,
    inputs: Inputs,
    weights: _Scores | None = None,
    **arrays: Any,
) -> _Floats: ...
def perceptron_pass(
    chain: Chain,
    inputs: Inputs,
    indices: _Longs,
    rates: _Floats,
    reference: _Ints,
    trainable: NDArray[np.uint8],
    params: _Floats,
    delayed: _Floats,
) -> int: ...
