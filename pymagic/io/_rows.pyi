import numpy as np
from numpy.typing import NDArray

def spell(
    first: str, second: str, coordinates: NDArray[np.intp]
) -> tuple[str, str, str, int, int]: ...
