"""A learned matrix and its gap costs, as files and flags for other aligners.

Here, as in Biopython, EMBOSS, parasail and MMseqs2, a gap of k letters costs open + (k − 1) extend.
"""

import os
import re
import shlex
import warnings
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from pymagic.align.alphabet import AMINO_ACIDS
from pymagic.align.model import Aligner
from pymagic.core.errors import InputError, InputWarning, check_choice
from pymagic.core.space import Floats
from pymagic.core.text import Source, packing_of, writing
from pymagic.io.matrices import frequencies, nats_per_unit, pair_scores

_NCBI_ORDER = "ARNDCQEGHILKMFPSTWYV"
_BUILT_IN = re.compile(
    r"(blosum\d+|pam\d+|vtml\d+|nuc44|dnafull|nucleotide)(\.out)?", re.IGNORECASE
)
"""By such a bare name, parasail and MMseqs2 would take a matrix of their own and not the file."""
_HALF_BIT = float(np.log(2) / 2)


class Export(NamedTuple):
    """What another aligner needs to score as a model does."""

    text: str
    """The matrix file."""
    flags: list[str]
    """The arguments to pass, the file's name among them; for a library, lines of Python."""
    usage: str
    """A whole command, or a piece of Python, that uses the file."""
    scale: float
    """The factor from the model's scores to those in the file."""
    gap_open: float
    gap_extend: float
    """The two gap costs, which are positive, in the tool's own convention and units."""


class _Scores(NamedTuple):
    letters: str
    pairs: Floats
    gaps: Floats
    """The costs of opening and extending a gap."""
    ends: Floats
    """The same at the ends of the sequences."""
    mode: str

    def submatrix(self, letters: str) -> Floats:
        rows = [self.letters.index(letter) for letter in letters]
        return self.pairs[np.ix_(rows, rows)]

    def as_integers(self, largest_extend: float = 100) -> tuple[_Scores, float]:
        """Round to whole numbers, scaled up as far as the tools' ranges allow."""
        parts = self.pairs, self.gaps, self.ends
        largest = max(*(np.abs(part).max() for part in parts), 1e-300)
        extend = max(self.gaps[1], self.ends[1], 1e-300)
        scale = float(min(100 / largest, largest_extend / extend))
        if scale >= 1 and all((part == np.rint(part)).all() for part in parts):
            scale = 1.0
        elif self.gaps[1] * scale >= 1:  # the smallest cost would suffer most from rounding
            scale = float(np.floor(self.gaps[1] * scale) / self.gaps[1])
        pairs, gaps, ends = (np.rint(part * scale) + 0 for part in parts)
        return self._replace(pairs=pairs, gaps=gaps, ends=ends), scale

    def comments(self) -> list[str]:
        """The comments from which `read_matrix` takes the gaps again."""
        kinds = {"gap": self.gaps, "end gap": self.ends}
        return [
            f"{kind} scores: open {0 - costs[0]:.17g}, extend {0 - costs[1]:.17g}"
            for kind, costs in list(kinds.items())[: 1 + (self.gaps != self.ends).any()]
        ]


def export(model: Aligner, tool: str, path: Source) -> Export:
    """Write a model's substitution matrix for another aligner, and return the flags to pass.

    Parameters
    ----------
    model
        An aligner with a matrix, trained for best-path decoding.
    tool
        "biopython", "emboss", "mafft", "parasail" or "mmseqs2".
    path
        The file to write, or "-" for standard output.

    Examples
    --------
    >>> import pymagic as pm
    >>> pm.export(pm.load("BLOSUM62"), "emboss", "mine.mat").flags[:6]  # doctest: +SKIP
    ['-datafile', 'mine.mat', '-gapopen', '11', '-gapextend', '1']
    """
    make = _MAKERS[check_choice("tool", tool, TOOLS)]
    if not isinstance(model, Aligner):
        raise InputError(f"only an aligner has a matrix to export, not {model!r:.60}")
    if packing_of(path):
        raise InputError(f"{path}: {tool} cannot read a compressed matrix; give another name")
    name = "matrix.out" if path == "-" else os.fspath(path)
    if _BUILT_IN.fullmatch(name):
        name = os.path.join(os.curdir, name)
    made = make(_scores(model, tool), name)
    with writing(path) as stream:
        stream.write(made.text)
    return made


def _scores(model: Aligner, tool: str) -> _Scores:
    aligner = model.to_biopython()
    matrix = aligner.substitution_matrix

    def costs(places: Iterable[str]) -> Floats:
        found = {
            tuple(-getattr(aligner, f"{cost}_{place}_{step}_score") for cost in ("open", "extend"))
            for place in places
            for step in ("insertion", "deletion")
        }
        if len(found) > 1:
            raise InputError(
                "a matrix file cannot hold gap scores that differ by sequence or by end; "
                "use to_biopython, or train the kind substitution-affine"
            )
        return np.asarray(np.array(found.pop()) + 0)

    letters = "".join(matrix.alphabet)
    if set(letters) >= set(AMINO_ACIDS):
        letters = _NCBI_ORDER + "".join(x for x in letters if x not in AMINO_ACIDS)
    elif tool in ("mafft", "mmseqs2"):
        raise InputError(f"the export for {tool} takes a matrix of the 20 amino acids")
    pairs, gaps, ends = pair_scores(matrix, letters), costs(["internal"]), costs(["left", "right"])
    if tool != "biopython" and (pairs != pairs.T).any():
        raise InputError(f"the export for {tool} takes a symmetric matrix")
    if tool != "biopython" and not gaps[0] >= gaps[1] >= 0:
        raise InputError(
            f"{tool} needs gaps that cost at least as much to open as to extend, and that gain "
            f"nothing; this model scores them {-gaps[0]:.3g} and {-gaps[1]:.3g}"
        )
    return _Scores(letters, pairs, gaps, ends, aligner.mode)


def _table(letters: str, pairs: Floats, notes: list[str], style: str = ".0f") -> str:
    cells = [[format(score, style) for score in row] for row in pairs.tolist()]
    width = max(len(cell) for row in cells for cell in row) + 1
    rows = zip(" " + letters, [list(letters), *cells], strict=True)
    lines = [first + "".join(cell.rjust(width) for cell in row) for first, row in rows]
    return "\n".join([*(f"# {note}" for note in ["Written by pymagic", *notes]), *lines]) + "\n"


def _biopython(scores: _Scores, name: str) -> Export:
    gaps, ends = (0 - scores.gaps).tolist(), (0 - scores.ends).tolist()
    lines = [
        "from Bio.Align import PairwiseAligner, substitution_matrices",
        f"aligner = PairwiseAligner(mode={scores.mode!r})",
        f"aligner.substitution_matrix = substitution_matrices.read({name!r})",
        f"aligner.open_gap_score, aligner.extend_gap_score = {gaps[0]}, {gaps[1]}",
    ]
    if ends != gaps:
        names = "aligner.open_end_gap_score, aligner.extend_end_gap_score"
        lines.append(f"{names} = {ends[0]}, {ends[1]}")
    text = _table(scores.letters, scores.pairs, scores.comments(), "")
    return Export(text, lines, "\n".join(lines), 1.0, *scores.gaps.tolist())


def _emboss(scores: _Scores, name: str) -> Export:
    """needle takes at most 100 to open and 10 to extend, and frees the ends unless told."""
    if scores.ends.min() < 0:
        raise InputError("emboss cannot reward end gaps, as this model does")
    scores, scale = scores.as_integers(largest_extend=10)
    gaps, ends = ([f"{cost:.0f}" for cost in costs] for costs in (scores.gaps, scores.ends))
    flags = ["-datafile", name, "-gapopen", gaps[0], "-gapextend", gaps[1]]
    if scores.mode == "global" and scores.ends.any():
        flags += ["-endweight", "-endopen", ends[0], "-endextend", ends[1]]
    program = "needle" if scores.mode == "global" else "water"
    usage = f"{program} a.fa b.fa {shlex.join(flags)} -stdout -auto"
    text = _table(scores.letters, scores.pairs, scores.comments())
    return Export(text, flags, usage, scale, *scores.gaps.tolist())


def _parasail(scores: _Scores, name: str) -> Export:
    """parasail reads every letter that the file lacks as the last one."""
    charged = scores.ends @ (1, 9) > scores.gaps @ (1, 9) / 2  # by the cost of ten letters
    function = "sw" if scores.mode == "local" else "nw" if charged else "sg"
    if function != "sw" and (scores.ends != scores.gaps * charged).any():
        warnings.warn(
            "parasail has no end gap costs of its own, so the nearer choice is exported: "
            + ("they cost as other gaps do" if charged else "they are free"),
            InputWarning,
            3,
        )
        scores = scores._replace(ends=scores.gaps * charged)
    scores, scale = scores.as_integers()
    letters = scores.letters.replace("*", "") + "*"
    pairs = scores.submatrix(letters) if "*" in scores.letters else np.pad(scores.pairs, (0, 1))
    opening, extending = map(int, scores.gaps)
    lines = [
        "import parasail",
        f"matrix = parasail.Matrix({name!r})",
        f"result = parasail.{function}_trace_scan_32(a, b, {opening}, {extending}, matrix)",
    ]
    text = _table(letters, pairs, scores.comments())
    return Export(text, lines, "\n".join(lines), scale, opening, extending)


def _mafft(scores: _Scores, name: str) -> Export:
    """MAFFT subtracts the mean score, and takes the mean score of an identity as its unit.

    It charges a gap once, by --op. What extending costs moves into --ep, a gain for each aligned
    pair, since each pair spares two letters from gaps.
    """
    pairs, shares = scores.submatrix(_NCBI_ORDER), frequencies(_NCBI_ORDER)
    mean = float(shares @ pairs @ shares)
    unit = float(shares @ np.diag(pairs)) - mean
    if unit <= 0:
        raise InputError("mafft needs a matrix in which identities score above the mean")
    opening, offset = (scores.gaps[0] - scores.gaps[1]) / unit, (mean + 2 * scores.gaps[1]) / unit
    flags = ["--aamatrix", name, "--op", f"{opening:.3f}", "--ep", f"{offset:.3f}"]
    text = _table(_NCBI_ORDER, pairs, [], ".6f")
    text += "frequency " + " ".join(f"{share:.5f}" for share in shares) + "\n"
    usage = f"mafft --amino {shlex.join(flags)} seqs.fa"
    return Export(text, flags, usage, 1.0, round(opening, 3), round(offset, 3))


def _mmseqs2(scores: _Scores, name: str) -> Export:
    """MMseqs2 rounds to half bits, and takes a matrix as log-odds against its own margins."""
    if not name.endswith(".out") or set(name) & set(",:"):
        raise InputError(f"{name}: MMseqs2 needs a name that ends in .out, with no comma or colon")
    pairs, shares = scores.submatrix(AMINO_ACIDS), frequencies(AMINO_ACIDS)
    scale = nats_per_unit(pairs, shares) / _HALF_BIT
    # Find a factor per letter that gives the odds those margins: Σ_b p_b f_a f_b exp(s_ab) = 1.
    odds, factors = np.exp(pairs * scale * _HALF_BIT), np.ones(len(shares))
    for _ in range(200):
        factors = np.sqrt(factors / (odds @ (shares * factors)))
    pairs = np.pad(
        np.log(odds * np.outer(factors, factors)) / _HALF_BIT, (0, 1), constant_values=-1
    )
    opening, extending = (max(round(cost * scale), 1) for cost in scores.gaps.tolist())
    notes = [
        "Background (precomputed optional): " + " ".join(f"{x:.5f}" for x in [*shares, 1e-5]),
        f"Lambda     (precomputed optional): {_HALF_BIT:.5f}",
        f"gap scores: open {-opening}, extend {-extending}",
    ]
    flags = ["--sub-mat", f"aa:{name},nucl:nucleotide.out"]
    flags += ["--gap-open", f"aa:{opening},nucl:5", "--gap-extend", f"aa:{extending},nucl:2"]
    usage = f"mmseqs easy-search queries.fa targets.fa hits.m8 tmp {shlex.join(flags)}"
    text = _table(AMINO_ACIDS + "X", pairs, notes, ".4f")
    return Export(text, flags, usage, scale, opening, extending)


_MAKERS: dict[str, Callable[[_Scores, str], Export]] = {
    "biopython": _biopython,
    "emboss": _emboss,
    "mafft": _mafft,
    "parasail": _parasail,
    "mmseqs2": _mmseqs2,
}
TOOLS = tuple(_MAKERS)
