"""Substitution matrices: NCBI-style tables, and those that Biopython has by name."""

import re
from collections.abc import Mapping
from contextlib import suppress
from os.path import isfile

import numpy as np
from Bio.Align import PairwiseAligner, substitution_matrices
lazy from scipy.optimize import brentq

from pymagic.align.alphabet import Alphabet
from pymagic.align.model import Aligner
from pymagic.core.errors import InputError
from pymagic.core.molecules import AMINO_ACIDS
from pymagic.core.space import Floats
from pymagic.core.text import Source, chunks, reading, whole

MAX_CHARACTERS = 1_000_000

_PER_MILLE = 82, 14, 59, 62, 41, 79, 23, 55, 58, 87, 21, 43, 47, 37, 47, 64, 59, 73, 15, 36
BACKGROUND = {letter: count / 1000 for letter, count in zip(AMINO_ACIDS, _PER_MILLE, strict=True)}
"""The frequencies of the amino acids in the proteins that the shipped models learned from."""

_GAPS = {"BLASTN": (-7.0, -2.0), "MEGABLAST": (-2.5, -2.5), "NUC.4.4": (-10.0, -0.5)}
_USUAL_GAPS = -11.0, -1.0
_GAP_COMMENT = re.compile(r"(end )?gap scores: open ([^\s,]++), extend (\S+)")
_SEPARATORS = re.compile(r'[\s,;"]+')


def matrix_names() -> list[str]:
    return list(substitution_matrices.load())


def read_matrix(
    source: Source,
    *,
    gap_open: float | None = None,
    gap_extend: float | None = None,
    encoding: str | None = None,
) -> Aligner:
    """Return an aligner that scores by a substitution matrix, and decodes by best path.

    Parameters
    ----------
    source
        One of Biopython's names, such as "BLOSUM62", or the file of an NCBI-style table.
    gap_open, gap_extend
        The scores of a gap's first and further letters. By default they are those that
        `pymagic.export` noted in the file, or else −11 and −1.
    encoding
        UTF-8 by default.
    """
    for gap in (gap_open, gap_extend):
        if gap is not None and not (isinstance(gap, int | float | np.number) and gap <= 0):
            raise InputError(
                f"gaps are given as scores, not as costs: such as -11 to open and -1 to extend, "
                f"and not {gap!r}"
            )
    ends = None
    if isinstance(source, str) and source.upper() in matrix_names() and not isfile(source):
        matrix = substitution_matrices.load(source.upper())
        if source.upper() == "BLASTP":  # from A to Z, it would pass for a model of any molecule
            matrix = matrix.select("*" + matrix.alphabet[:-1])
        gaps = _GAPS.get(source.upper(), _USUAL_GAPS)
    else:
        with reading(source, encoding) as stream:
            text = whole(chunks(stream), MAX_CHARACTERS).replace("\xa0", " ")
            noted = {end: (_number(x), _number(y)) for end, x, y in _GAP_COMMENT.findall(text)}
            matrix, gaps, ends = _table(text), noted.get("", _USUAL_GAPS), noted.get("end ")
            Alphabet(matrix.alphabet)  # checks the letters, while an error still names the file
    aligner = PairwiseAligner(substitution_matrix=matrix)
    aligner.open_gap_score = gaps[0] if gap_open is None else gap_open
    aligner.extend_gap_score = gaps[1] if gap_extend is None else gap_extend
    if ends:
        aligner.open_end_gap_score, aligner.extend_end_gap_score = ends
    return Aligner.from_biopython(aligner)


def _number(word: str) -> float:
    with suppress(ValueError):
        if np.isfinite(value := float(word.replace("−", "-"))):
            return value
    raise InputError(f"{word!r:.30} is not a finite number")


def _table(text: str) -> substitution_matrices.Array:
    """Read a complete table. Biopython's reader would fill a truncated one with zeros."""
    lines = [line.partition("#")[0] for line in text.split("\n")]
    lines = [line for line in lines if not line.startswith("frequency")]  # MAFFT's last
    rows = [words for line in lines if (words := _SEPARATORS.sub(" ", line).split())]
    heads = (k for k, row in enumerate(rows) if len(row) > 1 and all(len(x) == 1 for x in row))
    if (top := next(heads, None)) is None:
        raise InputError("not a pymagic model file, nor a matrix with a line of its letters")
    letters, body = rows[top], rows[top + 1 :]
    if len(set(letters)) < len(letters):
        raise InputError("the matrix lists a letter twice")
    if len(body) != len(letters):
        raise InputError(f"the matrix has {len(letters)} letters but {len(body)} rows")
    table = []
    for letter, row in zip(letters, body, strict=True):
        scores = row[1:] if len(row) > len(letters) or row[0] == letter else row
        if len(scores) != len(letters) or row[0] not in (letter, scores[0]):
            raise InputError(
                f"expected row {letter} with {len(letters)} scores, not {' '.join(row)!r:.40}"
            )
        try:
            table.append(list(map(_number, scores)))
        except InputError as error:
            raise InputError(f"row {letter}: {error}") from None
    return substitution_matrices.Array("".join(letters), 2, np.array(table))


def pair_scores(matrix: substitution_matrices.Array, letters: str) -> Floats:
    """Return the rows and columns of `letters`, in their order."""
    if missing := set(letters) - set(matrix.alphabet):
        raise InputError(f"the matrix has no scores for {', '.join(sorted(missing))}")
    rows = [matrix.alphabet.index(letter) for letter in letters]
    return np.array(np.array(matrix)[np.ix_(rows, rows)], float)


def frequencies(letters: str) -> Floats:
    """Return background frequencies: those of the amino acids, or else uniform ones."""
    known = set(letters) == set(BACKGROUND)
    shares = np.array([BACKGROUND[letter] if known else 1.0 for letter in letters])
    return np.asarray(shares / shares.sum())


def nats_per_unit(scores: Floats, background: Floats) -> float:
    """Return Karlin and Altschul's λ > 0, for which Σ p_a p_b exp(λ s_ab) = 1."""
    chance = np.outer(background, background)
    if (chance * scores).sum() > -1e-6 * np.abs(scores).max() or scores.max() <= 0:
        raise InputError(
            "the matrix has no scale in nats: random pairs must score below zero on average, "
            "and some pair above"
        )

    def excess(scale: float) -> float:
        return float((chance * np.expm1(scale * scores)).sum() / scale)

    return float(brentq(excess, 1e-9 / np.abs(scores).max(), 30 / scores.max()))


def as_prior(matrix: Aligner, model: Aligner) -> Mapping[str, float]:
    """Return the scores of a matrix model in nats, under the names of `model`'s weights.

    Examples
    --------
    >>> model = Aligner("substitution-affine")
    >>> round(as_prior(read_matrix("PAM250"), model)["WW"])
    4
    """
    source, letters = matrix.to_biopython(), Alphabet(model.alphabet).letters
    known = letters if "U" in source.substitution_matrix.alphabet else letters.replace("U", "T")
    scores = pair_scores(source.substitution_matrix, known)
    same = np.eye(len(letters), dtype=bool)
    values = {x + y: scores[i, j] for i, x in enumerate(letters) for j, y in enumerate(letters)}
    values |= {"match": scores[same].mean(), "mismatch": scores[~same].mean()}
    values["open"] = source.open_internal_insertion_score
    values["extend"] = source.extend_internal_insertion_score
    values["gap"] = (values["open"] + 2 * values["extend"]) / 3  # a letter's share of a gap of 3
    keys = {name: name if name in values else name.rpartition("_")[2] for name in model._names()}
    if not values.keys() >= set(keys.values()):
        raise InputError(f"a matrix is no prior for the {model.kind} kind; choose a matrix kind")
    scale = nats_per_unit(scores, frequencies(letters))
    return {name: float(values[key] * scale) for name, key in keys.items()}
