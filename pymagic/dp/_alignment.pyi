from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

type _Floats = NDArray[np.float64]
type _Residues = list[NDArray[np.float32]] | None
type _Path = tuple[NDArray[np.intp], float, float]

MATCH: np.dtype[np.void]

class Scoring:
    def __init__(
        self,
        scores: _Floats | Sequence[_Floats],
        *,
        local: bool,
        largest: float,
        best_pair: float,
        best_gap: float,
        tables: list[NDArray[Any] | None] | None = None,
        letters: int = 0,
        rank: int = 0,
        direction: _Floats | Sequence[_Floats] | None = None,
        unit: float = 1,
        largest_extend: float = 0,
    ) -> None: ...

class Problems:
    def __init__(
        self,
        firsts: list[bytes],
        seconds: list[bytes],
        reference: list[NDArray[np.int32]] | None = None,
        residues: _Residues = None,
        gradient: _Residues = None,
    ) -> None: ...

class Paths:
    def __init__(
        self,
        scoring: Scoring,
        problems: Problems,
        method: str,
        threshold: float = 0,
        seeds: NDArray[np.uint64] | None = None,
        draws: int = 1,
    ) -> None: ...
    def results(self) -> list[_Path]: ...
    def counts(self) -> _Floats: ...

def one_path(
    scoring: Scoring, a: bytes, b: bytes, residues: _Residues, method: str, threshold: float
) -> _Path: ...
def path_score(
    scoring: Scoring,
    a: bytes,
    b: bytes,
    residues: _Residues,
    i: int,
    j: int,
    steps: NDArray[np.uint8],
) -> float: ...
def sums(
    scoring: Scoring, problems: Problems, agree: bool, exact: bool
) -> tuple[_Floats, _Floats]: ...
def dense_sums(scoring: Scoring, problems: Problems) -> tuple[float, tuple[_Floats, ...]]: ...
def sparse_marginals(
    scoring: Scoring, problems: Problems, threshold: float
) -> tuple[NDArray[np.void], NDArray[np.int64]]: ...
def ordered_products(
    scoring: Scoring,
    problems: Problems,
    scale: _Floats,
    feature: NDArray[np.int32],
    features: int,
    exact: bool,
) -> _Floats: ...
def probabilities(
    scoring: Scoring, a: bytes, b: bytes, residues: _Residues, reference: NDArray[np.int32] | None
) -> _Floats: ...
def fill_scores(
    scoring: Scoring,
    queries: list[bytes],
    query_residues: _Residues,
    rows: NDArray[np.intp],
    targets: list[bytes],
    target_residues: _Residues,
    columns: NDArray[np.intp],
    out: _Floats,
) -> None: ...
