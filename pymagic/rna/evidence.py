"""What is known of a structure before folding: hard constraints, and probing data."""

import re

import numpy as np
from numpy.typing import ArrayLike

from pymagic.core.errors import InputError
from pymagic.dp.grammar import Ints
from pymagic.dp.parsing import CLOSES, FREE, OPENS, PAIRED, UNPAIRED, Codes
from pymagic.nn import Singles
from pymagic.rna.program import BASES, PAIRS
from pymagic.rna.structure import check_same_length, read_brackets

PROBES = ("shape", "dms")
MISSING = -500
"""A reactivity below this, such as the usual -999, is missing."""

_CONSTRAINTS = {".": FREE, "x": UNPAIRED, "|": PAIRED, "<": OPENS, ">": CLOSES}


def can_pair(first: int, second: int) -> bool:
    return first < 4 and second < 4 and BASES[first] + BASES[second] in PAIRS


def read_constraint(constraint: str, codes: Codes, min_hairpin: int, span: int) -> Ints:
    """Read a constraint in ViennaRNA's notation into a partner or a code for each base."""
    if not isinstance(constraint, str):
        raise InputError(f"a constraint is dot-bracket text, not {constraint!r:.60}")
    constraint = constraint.strip().replace("X", "x")
    check_same_length(codes, constraint, "constraint")
    if wrong := re.search(r"[^.x|<>()]", constraint):
        raise InputError(
            f"constraint, position {wrong.end()}: {wrong[0]!r} is none of . x | < > ( )"
        )
    try:
        pairs = read_brackets(re.sub(r"[^()]", ".", constraint))
    except InputError as error:
        raise InputError(f"constraint, {error}") from None
    constraints = np.array([_CONSTRAINTS.get(symbol, FREE) for symbol in constraint], np.int32)
    for i, j in pairs:
        causes = {
            "only AU, GC and GU can pair": not can_pair(codes[i], codes[j]),
            f"a hairpin needs {min_hairpin} unpaired bases": j - i <= min_hairpin,
            f"max_span is {span}": j - i >= span,
        }
        for cause in filter(causes.get, causes):
            raise InputError(f"the constraint pairs positions {i + 1} and {j + 1}, but {cause}")
        constraints[i], constraints[j] = j, i
    return constraints


def pairing_scores(reactivities: ArrayLike, codes: Codes, probe: str) -> Singles:
    """Return each base's score for being paired: 1 - 2.9 ln(1 + reactivity), or 0 if unknown.

    That is 1.8 ln(1 + reactivity) - 0.6 kcal/mol in units of kT. Deigan's pseudo-energy has this
    form, but is charged for each stack that a base is in, and this is charged once.
    """
    try:
        values = np.ma.filled(np.ma.array(reactivities, np.float64), np.nan)
    except TypeError, ValueError:
        raise InputError("reactivities are numbers, with NaN or -999 where missing") from None
    if values.shape != codes.shape:
        raise InputError(f"there are {values.size:,} reactivities for {len(codes):,} bases")
    if np.isinf(values).any():
        raise InputError(f"position {np.isinf(values).argmax() + 1}: the reactivity is infinite")
    known = values > MISSING
    if probe == "dms":  # it reports only on A and C
        known &= codes < 2
    return np.where(known, 1 - 2.9 * np.log1p(np.fmax(values, 0)), 0).astype(np.float32)
