import numpy as np
from numpy.typing import NDArray

type _Singles = NDArray[np.float32]
type _Integers = NDArray[np.int32]

class Library:
    overlap: NDArray[np.float64]
    probabilities: _Singles
    def __init__(
        self,
        first: _Integers,
        scored: list[_Integers],
        matches: NDArray[np.void],
        spans: NDArray[np.int64],
    ) -> None: ...
    def consistency(
        self, start: int, stop: int, own: _Singles, via: _Singles, least: float, out: _Singles
    ) -> None: ...
    def mirror(self, values: _Singles) -> None: ...
    def join(
        self, values: _Singles, weight: _Singles, sets: NDArray[np.uint8], column: _Integers
    ) -> None: ...
    def support(self, values: _Singles, column: _Integers, weight: _Singles) -> _Singles: ...

def profile(
    matrix: _Singles,
    wildcard: int,
    rank: int,
    occupancy: float,
    gap_bonus: float,
    codes: list[bytes],
    residues: list[_Singles] | None,
    columns: list[_Integers],
    width: int,
) -> tuple[_Integers, bytes, _Singles, _Singles]: ...
def linkage(distances: NDArray[np.float64], by_size: bool) -> list[tuple[int, int, float]]: ...
