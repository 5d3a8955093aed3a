"""How large a pair each operation takes, in cells: the product of the two lengths."""

from pymagic.core.errors import InputError

MAX_CELLS = {
    "best": 10_000_000_000,
    "posterior": 1_500_000_000,
    "matrix": 250_000_000,
}
MAX_SCORES = 1_000_000_000

_WORK = {
    "best": "the best path",
    "posterior": "sums over all alignments (decoder best goes further)",
    "matrix": "a posterior matrix or a covariance",
}


def check_cells(n: int, m: int, work: str, label: str = "") -> None:
    if n * m > MAX_CELLS[work]:
        raise InputError(
            f"{label}{label and ': '}{n:,} by {m:,} letters is past the limit of "
            f"{MAX_CELLS[work]:,} cells for {_WORK[work]}"
        )
