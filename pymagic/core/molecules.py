"""Tell DNA and RNA from proteins by their letters."""

from collections.abc import Iterable

AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"
NUCLEOTIDES = "ACGTUNRYSWKMBDHVX"
"""The bases and their IUPAC ambiguity codes, with X for a masked base."""
MODIFIED_BASES = "IP"
"""Inosine and pseudouridine, which are read as unknown bases."""

NOT_PROTEIN = "looks like DNA or RNA, and this model is for proteins"

_SHORTEST = 20
_EITHER_CASE = f"{NUCLEOTIDES}{NUCLEOTIDES.lower()}?{MODIFIED_BASES}{MODIFIED_BASES.lower()}"


def is_nucleic(sequence: str) -> bool:
    """Whether every letter is a nucleotide code, a modified base or "?"."""
    return not sequence.lstrip(_EITHER_CASE)


def looks_nucleic(sequence: str) -> bool:
    """Whether a sequence is almost surely DNA or RNA. One of under 20 letters never is.

    All its letters must be nucleotide codes. Besides that, it has three of the bases and no
    ambiguous letter but N, or all four bases, which then make up 70% of the known letters, or
    85% beside an I or a P. Repeats such as silk's GAGAGS and GGAGGN, and glycine-rich antifreeze
    proteins, therefore count as proteins.
    """
    if len(sequence) < _SHORTEST or not is_nucleic(sequence):
        return False
    letters = sequence.upper().replace("U", "T")
    counts = [letters.count(base) for base in "ACGT"]
    bases, known = sum(counts), len(letters) - sum(map(letters.count, "NX?"))
    least = 0.85 if any(base in letters for base in MODIFIED_BASES) else 0.7
    return counts.count(0) <= 1 if bases == known else all(counts) and bases >= least * known


def any_looks_nucleic(sequences: Iterable[str]) -> bool:
    """Whether any sequence `looks_nucleic`. A common amino acid rules most proteins out at once."""
    return any(looks_nucleic(x) for x in sequences if "L" not in x and "E" not in x)


def mostly_nucleic(sequences: list[str]) -> bool:
    """Whether most of the letters are in DNA or RNA.

    Sequences too short or too repetitive to tell, such as primers and microsatellites, are judged
    together.
    """
    letters = "".join(sequences).upper()
    mostly = 2 * sum(map(len, filter(looks_nucleic, sequences))) > len(letters)
    return mostly or looks_nucleic(letters) or bool(letters and not letters.strip("ACGTUN"))


def is_protein_alphabet(symbols: Iterable[str]) -> bool:
    """Whether these are the letters of proteins: nearly all the amino acids, and little else."""
    letters = {symbol.upper() for symbol in symbols}
    return len(letters & set(AMINO_ACIDS)) >= 18 and len(letters - set(AMINO_ACIDS)) <= 8
