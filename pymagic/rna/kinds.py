"""The kinds of model: a program, perhaps a network, and what training should know of them."""

import os
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pymagic.core.errors import InputError
from pymagic.core.space import Floats, Indices
from pymagic.core.text import reading
from pymagic.nn import BoundNetwork
from pymagic.rna import engine, grammar, loops
from pymagic.rna.engine import Strand, Weighed
from pymagic.rna.network import Activations, Network, activations
from pymagic.rna.program import Program

_GRAMMARS = Path(__file__).parent / "grammars"
KINDS = ("loops", "g6", "g6-stacked", "g3", "g4", "g5")
MAX_GRAMMAR_CHARACTERS = 100_000


class Scorer(NamedTuple):
    """A kind under one vector of weights."""

    weighed: Weighed
    network: BoundNetwork | None

    def see(self, strand: Strand, keep: Any = ()) -> tuple[Strand, Activations | None]:
        """Add the network's pair scores to a strand."""
        if self.network is None:
            return strand, None
        seen = activations(self.network, strand.codes, keep)
        return Strand(*strand[:3], seen.opening, seen.closing, strand.pair_scores), seen


@dataclass(frozen=True, eq=False)
class Kind:
    name: str
    text: str | None
    """The grammar, unless this is `loops`."""
    program: Program
    network: Network | None = None

    @property
    def exhaustive(self) -> bool:
        """Whether every nested structure is known to have exactly one parse."""
        return self.name == "loops" or (self.name in KINDS and self.program.min_hairpin >= 2)

    @cached_property
    def names(self) -> list[str]:
        return self.program.names + (self.network.names() if self.network else [])

    @cached_property
    def uniform(self) -> Weighed:
        return engine.weigh(self.program, np.zeros(len(self.program.names)))

    def groups(self) -> Indices | None:
        """Number the weights by their nonterminal, if each is one production's own."""
        lines = (self.text or ":").splitlines()
        if self.network or any(":" in line.partition("#")[0] for line in lines):
            return None
        if any(" : " in name for name in self.names):  # a production with several tables
            return None
        return np.unique([name.partition(" ->")[0] for name in self.names], return_inverse=True)[1]

    def scorer(self, theta: Floats) -> Scorer:
        split = len(self.program.names)
        network = self.network.bind(theta[split:]) if self.network else None
        return Scorer(engine.weigh(self.program, theta[:split]), network)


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
