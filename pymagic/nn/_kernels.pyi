from typing import Any

from pymagic.nn.network import Layer, Singles

def bounded(values: Singles, limit: float) -> bool: ...

class Layers:
    def __init__(
        self, layers: list[Layer], kernels: list[Singles], biases: list[Singles], padding: int
    ) -> None: ...
    def forward(
        self, sequences: list[Any], masks: dict[int, Singles], first_kept: int
    ) -> tuple[list[Any], list[slice]]: ...
