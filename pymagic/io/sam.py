"""Reads placed on targets, as SAM.

Biopython's writer has no unmapped reads, and leaves the qualities of a reverse read unreversed.
"""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import TextIO
lazy from shutil import copyfileobj
lazy from tempfile import TemporaryFile

from pymagic.core.errors import InputError
from pymagic.core.version import VERSION
from pymagic.io._rows import gapped_rows
from pymagic.io.fasta import Record
from pymagic.io.pairwise import Placement, Result, Targets, legal_name, other_strand

NOT_FOR_PROTEINS = (
    "SAM holds only DNA and RNA: name a model for those, such as --model nucleotide, "
    "or a format for proteins, such as tsv"
)
_UNMAPPED, _REVERSE, _SECONDARY = 4, 16, 256
_BEST_QUALITY, _QUALITY_PER_BASE = 60, 6
_LONGEST_NAME = 254
_AS_DNA = str.maketrans("UXIP?*", "TNNNNN")


def write(
    results: Iterable[Result], stream: TextIO, first_is_query: bool, known: Iterable[Record]
) -> None:
    """Write results in which those of one read are adjacent.

    The header lists the `known` targets and any others, so the lines wait on disk until the end.
    """
    targets = Targets()
    for target in known:
        targets.add(legal_name(target.name, "sam target"), target.sequence)
    with TemporaryFile("w+", encoding="utf-8") as body:
        for _, group in groupby(results, lambda x: id(x.first if first_is_query else x.second)):
            body.writelines(_lines(list(group), first_is_query, targets))
        stream.write("@HD\tVN:1.6\tSO:unsorted\n")
        stream.writelines(f"@SQ\tSN:{name}\tLN:{size}\n" for name, size in targets.lengths.items())
        stream.write(f"@PG\tID:pymagic\tPN:pymagic\tVN:{VERSION}\n")
        body.seek(0)
        copyfileobj(body, stream)


def _lines(results: list[Result], first_is_query: bool, targets: Targets) -> Iterator[str]:
    """Yield one read's best hit as primary and its others as secondary, or the unmapped read."""
    flag, results = 0, sorted(results, key=lambda x: -x.alignment.score)
    for result in results:
        if not result.nucleic:
            raise InputError(f"{result.first.name} and {result.second.name}: {NOT_FOR_PROTEINS}")
        place = result.placement(first_is_query)
        target = targets.add(legal_name(place.target.name, "sam target"), place.target.sequence)
        if result.significant and place.coordinates.size:
            others = [] if flag else [x.alignment.score for x in results if x is not result]
            rival = max([getattr(result.alignment, "rival", 0), *others])
            yield _mapped(place, flag, target, result.alignment.score, rival)
            flag = _SECONDARY
    if not flag:
        name, letters, qualities = _read(place.query, reverse=False)
        yield f"{name}\t{_UNMAPPED}\t*\t0\t0\t*\t*\t0\t0\t{letters}\t{qualities}\n"


def _read(record: Record, reverse: bool) -> tuple[str, str, str]:
    letters = other_strand(record.sequence) if reverse else record.sequence
    qualities = (record.qualities or "*")[:: -1 if reverse else 1]
    name = legal_name(record.name, "sam query")[:_LONGEST_NAME]
    return name, letters.upper().translate(_AS_DNA), qualities


def _mapped(place: Placement, flag: int, target: str, score: float, rival: float) -> str:
    """The mapping quality grows with the lead over the `rival`, counted in matching bases."""
    name, letters, qualities = _read(place.query, place.reverse)
    top, _, cigar, same, _ = gapped_rows(place.target.sequence, letters, place.coordinates, True)
    ends = place.coordinates[1, 0], len(letters) - place.coordinates[1, -1]
    left, right = (f"{count}S" if count else "" for count in ends)
    lead = 0 if flag or score <= max(rival, 0) else same * (score - rival) / score
    quality = min(round(_QUALITY_PER_BASE * lead), _BEST_QUALITY)
    return (
        f"{name}\t{flag | _REVERSE * place.reverse}\t{target}\t{place.coordinates[0, 0] + 1}\t"
        f"{quality}\t{left}{cigar}{right}\t*\t0\t0\t{letters}\t{qualities}\t"
        f"AS:i:{round(score)}\tNM:i:{len(top) - same}\n"
    )
