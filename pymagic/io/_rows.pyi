import numpy as np
from numpy.typing import NDArray

from pymagic.io.pairwise import Result

def spell(
    first: str, second: str, coordinates: NDArray[np.intp]
) -> tuple[str, str, str, int, int]: ...
def as_cell(name: str) -> str: ...
def table_row(result: Result) -> str: ...
