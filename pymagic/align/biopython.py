"""Scores to and from Biopython's `PairwiseAligner`."""

import string
from itertools import product

import numpy as np
from Bio.Align import PairwiseAligner, substitution_matrices

from pymagic.align.alphabet import Alphabet
from pymagic.align.kinds import LINEAR_KINDS, MODES, Layout, gap_parts
from pymagic.core.errors import InputError
from pymagic.core.model import MAX_WEIGHT
from pymagic.core.space import Floats

_GAP_ATTRIBUTES = [f"{cost}_{place}_{step}_score" for cost, _, step, place in gap_parts()]
_ANY_LETTER = string.ascii_uppercase + "*"


def matrix_of(layout: Layout, theta: Floats) -> substitution_matrices.Array:
    """Return the pair scores, with a row for each alias and wildcard too."""
    codes = layout.alphabet.codes
    table = layout.scores(theta)[: layout.codes**2].reshape(layout.codes, -1)
    rows = list(codes.values())
    return substitution_matrices.Array("".join(codes), 2, table[np.ix_(rows, rows)])


def aligner_of(layout: Layout, theta: Floats) -> PairwiseAligner:
    aligner = PairwiseAligner(mode=layout.mode, substitution_matrix=matrix_of(layout, theta))
    for name, score in zip(_GAP_ATTRIBUTES, layout.scores(theta)[layout.codes**2 :], strict=True):
        setattr(aligner, name, float(score))
    return aligner


def weights_of(aligner: PairwiseAligner) -> tuple[Layout, Floats]:
    """Return the smallest kind of model that gives Biopython's scores, and its weights."""
    if not isinstance(aligner, PairwiseAligner):
        raise InputError(f"expected a Bio.Align.PairwiseAligner, not {type(aligner).__name__}")
    if aligner.mode not in MODES:
        raise InputError(f"the mode must be global or local, not {aligner.mode!r}")
    try:
        gaps = [getattr(aligner, name) for name in _GAP_ATTRIBUTES]
    except ValueError:
        raise InputError("a gap function cannot be expressed; use open and extend scores") from None
    if aligner.mode == "local":  # which has no use for the scores of end gaps
        gaps = np.repeat(gaps[1::3], 3).tolist()
        if max(gaps) > 0:
            raise InputError("in local mode, a gap score above zero cannot be expressed")
    letters, table = _pair_scores(aligner)
    parts = np.append(np.pad(table, (0, 1)), gaps)
    if not (np.abs(parts) <= MAX_WEIGHT).all():
        raise InputError(
            f"scores beyond ±{MAX_WEIGHT:g} cannot be expressed; "
            "forbid a gap or a pair with a large finite penalty"
        )
    alphabet = Alphabet(letters)
    ends = ("internal", "free", "learned") if aligner.mode == "global" else ("internal",)
    for kind, end_gaps in product(LINEAR_KINDS, ends):
        layout = Layout(kind, alphabet, end_gaps, aligner.mode)
        theta = np.zeros(len(layout.names) + 1)
        theta[layout.weight_of] = parts
        if np.array_equal(layout.scores(theta[:-1]), parts):
            break  # the last kind has a weight for every part, so it always fits
    return layout, theta[:-1]


def _pair_scores(aligner: PairwiseAligner) -> tuple[str, Floats]:
    matrix = aligner.substitution_matrix
    if matrix is not None:
        letters = getattr(matrix, "alphabet", None)
        if letters is None or not all(isinstance(x, str) and len(x) == 1 for x in letters):
            raise InputError("the substitution matrix must have an alphabet of single letters")
        return "".join(letters), np.array(matrix, float)
    letters = "".join(dict.fromkeys(_ANY_LETTER + (aligner.wildcard or "").upper()))
    table = np.where(np.eye(len(letters)), aligner.match_score, aligner.mismatch_score)
    if aligner.wildcard:
        wild = letters.index(aligner.wildcard.upper())
        table[wild] = table[:, wild] = 0
    return letters, table


def blosum62() -> PairwiseAligner:
    """Return the usual baseline: BLOSUM62, with −11 to open a gap and −1 to extend it."""
    matrix = substitution_matrices.load("BLOSUM62")
    return PairwiseAligner(substitution_matrix=matrix, open_gap_score=-11, extend_gap_score=-1)
