from typing import Any

from pymagic.dp.parsing import Problem, ScoredGrammar

def parse(
    scored: ScoredGrammar, problem: Problem, semiring: int, *, seed: int = 0, **arrays: Any
) -> tuple[float, float, int]: ...
