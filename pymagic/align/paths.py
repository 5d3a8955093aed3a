"""A path that the user gives, as Biopython's coordinates, checked before a kernel sees it."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from pymagic.core.errors import InputError
from pymagic.core.space import Indices

MATCH, DELETE, INSERT = range(3)


class Path(NamedTuple):
    i: int
    j: int
    """The node where it starts."""
    steps: NDArray[np.uint8]

    @classmethod
    def checked(cls, coordinates: NDArray[Any], n: int, m: int) -> Self:
        corners = np.column_stack([(0, 0), coordinates, (n, m)]).astype(np.int64)
        down, across = np.diff(corners[:, 1:-1])
        if (np.diff(corners) < 0).any() or ((down > 0) & (across > 0) & (down != across)).any():
            raise InputError("the alignment's coordinates must run forward, within its sequences")
        kinds = np.select([across == 0, down == 0], [DELETE, INSERT], MATCH).astype(np.uint8)
        return cls(int(corners[0, 1]), int(corners[1, 1]), kinds.repeat(np.maximum(down, across)))

    def indices(self) -> tuple[Indices, Indices]:
        """Return the letter of each sequence in each column, or -1 for a gap."""
        first, second = (
            np.where(self.steps == gap, -1, start - 1 + np.cumsum(self.steps != gap))
            for start, gap in ((self.i, INSERT), (self.j, DELETE))
        )
        return first, second
