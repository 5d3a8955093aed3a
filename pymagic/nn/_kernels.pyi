from typing import Any

from numpy.typing import NDArray

from pymagic.nn import Layer, Singles

def bounded(values: Singles, limit: float) -> bool: ...

class Layers:
    def __init__(
        self, layers: list[Layer], weights: list[Singles], biases: list[Singles], margin: int
    ) -> None: ...
    def run(
        self, sequences: list[Any], keep: Any = ()
    ) -> tuple[list[NDArray[Any]], list[slice]]: ...
