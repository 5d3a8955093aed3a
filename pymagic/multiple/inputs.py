"""The sequences of a family as the user gave them: names, gaps, molecule and codons."""

import re
from typing import Any, NamedTuple

import numpy as np
from Bio.Align import Alignment, MultipleSeqAlignment
from Bio.Data.CodonTable import TranslationError, ambiguous_generic_by_id
from Bio.Seq import Seq, translate
from Bio.SeqRecord import SeqRecord

from pymagic.align.alphabet import GAPS, as_biopython, text_of
from pymagic.align.references import Reference
from pymagic.core.errors import InputError, check_list
from pymagic.core.molecules import is_nucleic, looks_nucleic, mostly_nucleic
from pymagic.multiple.alignment import MultipleAlignment
from pymagic.multiple.block import Columns

_WITHOUT_GAPS = str.maketrans("", "", GAPS)
_WHOLE_CODONS = re.compile(f"(?:[{GAPS}]{{3}}|[^{GAPS}]{{3}})*+")


class Row(NamedTuple):
    """A sequence. `label` names it in a message, and `gapped` is its text with any gaps."""

    given: Any
    label: str
    name: str
    header: str
    gapped: str

    @property
    def text(self) -> str:
        return self.gapped.translate(_WITHOUT_GAPS)

    def columns(self) -> Columns:
        gaps = np.isin(np.frombuffer(self.gapped.encode(), np.uint8), list(GAPS.encode()))
        return np.flatnonzero(~gaps).astype(np.int32)


def as_rows(sequences: Any, argument: str, noun: str, first: int = 1) -> list[Row]:
    """List sequences, or the rows of an alignment. One without a name is called by its number."""
    if isinstance(sequences, Alignment):
        gapped = MultipleAlignment(sequences.sequences, sequences.coordinates)
        sequences = [
            SeqRecord(Seq(row), x.id, x.name, x.description) if isinstance(x, SeqRecord) else row
            for x, row in zip(gapped.sequences, gapped, strict=True)
        ]
    elif not isinstance(sequences, MultipleSeqAlignment):
        if isinstance(sequences, Reference):
            pairs = zip(sequences.rows, sequences.names, strict=True)
            sequences = [SeqRecord(Seq(row), name, name, "") for row, name in pairs]
        sequences = check_list("align_multiple", argument, sequences)
    rows = []
    for number, given in enumerate(sequences, 1):
        name, header = _titles(given)
        label = f"{noun} {number} ({name})" if name else f"{noun} {number}"
        name = name or str(first + number - 1)
        rows.append(Row(given, label, name, header or name, text_of(given, label)))
        if not rows[-1].gapped.strip(GAPS):
            raise InputError(f"{label} is empty")
    if not rows:
        raise InputError(f"there is no {noun} to align")
    return rows


def _titles(sequence: Any) -> tuple[str, str]:
    """Return the name and the FASTA header, or empty strings."""
    if not isinstance(sequence, SeqRecord):
        return getattr(sequence, "name", ""), getattr(sequence, "header", "")
    name, text = (
        "" if x.startswith("<unknown ") else x for x in (sequence.id or "", sequence.description)
    )
    return name, text if text.split()[:1] == [name] else f"{name} {text}".strip()


def originals(rows: list[Row]) -> list[Any]:
    """Return the sequences in types that an `Alignment` can hold."""
    return [as_biopython(row.given) for row in rows]


def is_alignment(rows: list[Row]) -> bool:
    """Whether the rows are of one length, and have gaps."""
    return len({len(x.gapped) for x in rows}) == 1 and any(x.text != x.gapped for x in rows)


def check_aligned(rows: list[Row]) -> None:
    for row in rows:
        if len(row.gapped) != len(rows[0].gapped):
            raise InputError(
                f"{row.label} has {len(row.gapped):,} columns, but {rows[0].label} has "
                f"{len(rows[0].gapped):,}; the rows of an alignment must be of one length"
            )


def are_nucleotides(rows: list[Row]) -> bool:
    """Tell DNA or RNA from proteins, and refuse a mixture by naming one of the rarer kind."""
    texts = [row.text for row in rows]
    others = [row for row, text in zip(rows, texts, strict=True) if not is_nucleic(text)]
    sure = [row for row, text in zip(rows, texts, strict=True) if looks_nucleic(text)]
    if sure and others and len(sure) <= len(others):
        raise InputError(f"{sure[0].label} looks like DNA or RNA, and {others[0].label} is not")
    if sure and others:
        wrong = next(x for x in others[0].text if not is_nucleic(x))
        raise InputError(f"{others[0].label} has {wrong!r}, and so is not DNA or RNA like the rest")
    return bool(sure) or mostly_nucleic(texts)


def translated(row: Row, genetic_code: int, aligned: bool) -> Row:
    """Return the row of a coding sequence's protein; with its gaps, if it is to stay `aligned`."""
    if genetic_code not in ambiguous_generic_by_id:
        known = ", ".join(map(str, ambiguous_generic_by_id))
        raise InputError(f"unknown genetic code {genetic_code!r}: NCBI's tables are {known}")
    text = row.text.upper().replace("U", "T").replace("X", "N").replace("?", "N")
    if len(text) % 3:
        raise InputError(
            f"{row.label} has a broken frame: {len(text):,} bases are not whole codons"
        )
    if aligned and not _WHOLE_CODONS.fullmatch(row.gapped):
        raise InputError(f"{row.label} has a broken frame: a gap splits a codon")
    try:
        protein = str(translate(text, genetic_code))
    except TranslationError as error:
        raise InputError(f"{row.label} is not coding DNA: {error}") from None
    if (stop := protein.find("*", 0, -1)) >= 0:
        raise InputError(
            f"{row.label} has the stop codon {row.text[3 * stop : 3 * stop + 3]} at base "
            f"{3 * stop + 1:,}, before its end; check its frame, strand and genetic code"
        )
    if aligned:
        residues = iter(protein)
        protein = "".join("-" if x in GAPS else next(residues) for x in row.gapped[::3])
    return row._replace(gapped=protein)
