from typing import Any

from numpy.typing import NDArray

from pymagic.rna.engine import Strand, Weighed

def parse(
    weighed: Weighed, strand: Strand, numbers: int, *, seed: int = 0, **arrays: NDArray[Any] | None
) -> tuple[float, float, int]: ...
