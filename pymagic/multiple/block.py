"""Sequences that are aligned with each other, and that further steps move only as a whole."""

import re
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

type Columns = NDArray[np.int32]
type Singles = NDArray[np.float32]


class Member(NamedTuple):
    """A sequence, with its place in the input."""

    number: int
    codes: bytes
    text: str


class Tree(NamedTuple):
    """A guide tree as Newick, in which a leaf is its member's number in braces."""

    newick: str
    height: float = 0.0

    @classmethod
    def leaf(cls, member: Member) -> Self:
        return cls(f"{{{member.number}}}")

    def joined(self, other: Tree, height: float) -> Tree:
        height = max(height, self.height, other.height)
        branches = (f"{x.newick}:{height - x.height:.5f}" for x in (self, other))
        return Tree("({},{})".format(*branches), height)

    def with_leaves(self, beside: dict[int, list[int]]) -> Tree:
        """Put further members at no distance from some leaves."""

        def expand(leaf: re.Match[str]) -> str:
            same = [leaf[0], *(f"{{{k}}}" for k in beside.get(int(leaf[1]), ()))]
            return f"({':0,'.join(same)}:0)" if len(same) > 1 else leaf[0]

        return Tree(re.sub(r"\{(\d+)\}", expand, self.newick), self.height)


class Block(NamedTuple):
    """An alignment of one or more sequences.

    Attributes
    ----------
    members
        In an order that keeps close relatives together.
    columns, confidence
        For the residues of all members, end to end: the column, and the probability of being
        rightly aligned to another residue of it.
    """

    members: list[Member]
    columns: Columns
    confidence: Singles
    width: int
    tree: Tree

    @classmethod
    def of(cls, member: Member) -> Self:
        length = len(member.codes)
        columns, confidence = np.arange(length, dtype=np.int32), np.ones(length, np.float32)
        return cls([member], columns, confidence, length, Tree.leaf(member))

    def starts(self) -> NDArray[np.int64]:
        """Return where each member's residues start, and then the number of them all."""
        return np.cumsum([0, *(len(member.codes) for member in self.members)])
