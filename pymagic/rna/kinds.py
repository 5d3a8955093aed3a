"""The kinds of model: a grammar with its weights, and perhaps a network."""

import os
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np

from pymagic.core.errors import InputError
from pymagic.core.space import Floats, Indices
from pymagic.core.text import reading
from pymagic.dp.parsing import ScoredGrammar
from pymagic.nn import BoundNetwork
from pymagic.rna import grammar, loops
from pymagic.rna.network import Network
from pymagic.rna.program import Program

_GRAMMARS = Path(__file__).parent / "grammars"
KINDS = ("loops", "g6", "g6-stacked", "g3", "g4", "g5")
MAX_GRAMMAR_CHARACTERS = 100_000


@dataclass(frozen=True, eq=False)
class Kind:
    name: str
    text: str | None
    """The grammar, unless this is `loops`."""
    program: Program
    network: Network | None = None

    @property
    def min_hairpin(self) -> int:
        return self.program.grammar.min_hairpin

    @property
    def exhaustive(self) -> bool:
        """Whether every nested structure is known to have exactly one parse."""
        return self.name == "loops" or (self.name in KINDS and self.min_hairpin >= 2)

    @cached_property
    def names(self) -> list[str]:
        return self.program.names + (self.network.names() if self.network else [])

    @cached_property
    def uniform(self) -> ScoredGrammar:
        return self.program.scored(np.zeros(len(self.program.names)))

    def groups(self) -> Indices | None:
        """Number each weight by its nonterminal, if the grammar can be a stochastic one."""
        lines = (self.text or ":").splitlines()
        if self.network or any(":" in line.partition("#")[0] for line in lines):
            return None
        if any(" : " in name for name in self.names):  # a production with several tables
            return None
        return np.unique([name.partition(" ->")[0] for name in self.names], return_inverse=True)[1]

    def bind(self, theta: Floats) -> tuple[ScoredGrammar, BoundNetwork | None]:
        """Return the grammar and any network under these weights."""
        split = len(self.program.names)
        network = self.network.bind(theta[split:]) if self.network else None
        return self.program.scored(theta[:split]), network


@lru_cache(maxsize=16)
def compiled(text: str | None, min_hairpin: int) -> Program:
    """Return the program of a grammar's text, or of `loops` for None."""
    rules, start = (loops.rules(), loops.START) if text is None else grammar.read(text)
    return rules.compile(start, min_hairpin)


def find(kind: str | os.PathLike[str], min_hairpin: int, network: Network | None) -> Kind:
    """Return a kind by its name, by a grammar's text, or by the file that holds one."""
    if kind == "loops":
        return Kind("loops", None, compiled(None, min_hairpin), network)
    if isinstance(kind, str) and (not kind.strip() or any(m in kind for m in ("->", "→", "\n"))):
        return Kind("grammar", kind, compiled(kind, min_hairpin), network)
    name = str(kind) if kind in KINDS else "grammar"
    if name == "grammar" and not (isinstance(kind, str | os.PathLike) and os.path.exists(kind)):
        raise InputError(
            f"unknown kind {kind!r:.80}: choose from {', '.join(KINDS)}, "
            "or give a grammar as text or as a file"
        )
    with reading(kind if name == "grammar" else _GRAMMARS / f"{name}.grammar") as stream:
        text = stream.read(MAX_GRAMMAR_CHARACTERS + 1)
        if len(text) > MAX_GRAMMAR_CHARACTERS:
            raise InputError(f"a grammar may have {MAX_GRAMMAR_CHARACTERS:,} characters")
        return Kind(name, text, compiled(text, min_hairpin), network)
