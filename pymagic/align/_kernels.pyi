from typing import Any

import numpy as np
from Bio.Align import Alignment
from numpy.typing import NDArray

from pymagic.align.network import Traits
from pymagic.core.space import Floats

class Scoring:
    def __init__(
        self,
        letters: int,
        scores: Floats,
        tables: list[NDArray[Any] | None],
        local: bool,
        rank: int,
        tangent: bool,
        unit: float,
        largest: float,
        largest_extend: float,
        best_pair: float,
        best_gap: float,
    ) -> None: ...

class Problems:
    def __init__(
        self,
        firsts: list[bytes],
        seconds: list[bytes],
        marks: list[NDArray[np.int32]] | None = None,
        traits: list[Traits] | None = None,
        credit: list[Traits] | None = None,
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
    def alignments(self, firsts: list[Any], seconds: list[Any]) -> list[Alignment]: ...
    def counts(self) -> Floats: ...

def align(
    scoring: Scoring,
    a: bytes,
    b: bytes,
    traits: list[Traits] | None,
    method: str,
    threshold: float,
    first: Any,
    second: Any,
) -> Alignment: ...
def path_score(
    scoring: Scoring,
    a: bytes,
    b: bytes,
    traits: list[Traits] | None,
    i: int,
    j: int,
    steps: NDArray[np.uint8],
) -> float: ...
def sums(
    scoring: Scoring, problems: Problems, agree: bool, exact: bool
) -> tuple[Floats, Floats]: ...
def ordered_products(
    scoring: Scoring,
    problems: Problems,
    scale: Floats,
    feature: NDArray[np.int32],
    features: int,
    exact: bool,
) -> Floats: ...
def probabilities(
    scoring: Scoring,
    a: bytes,
    b: bytes,
    traits: list[Traits] | None,
    marks: NDArray[np.int32] | None,
) -> Floats: ...
def fill_scores(
    scoring: Scoring,
    queries: list[bytes],
    query_traits: list[Traits] | None,
    rows: NDArray[np.int64],
    targets: list[bytes],
    target_traits: list[Traits] | None,
    columns: NDArray[np.int64],
    out: Floats,
) -> None: ...
