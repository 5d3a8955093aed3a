"""Pairs whose true alignment is known, because they are made: genes, reads, and flanked pairs."""

from dataclasses import replace

import numpy as np
from Bio.Data.CodonTable import standard_dna_table

from pymagic.align.references import Reference

CODONS = {}
for _codon, _residue in standard_dna_table.forward_table.items():
    CODONS.setdefault(_residue, []).append(_codon)


def genes(references, rng):
    """Translate the first two rows of each protein alignment back, with random codons.

    In half of the columns, the second codon is one of those most like the first.
    """

    def codons(first, second):
        one, others = rng.choice(CODONS.get(first.upper(), ["NNN"])), CODONS.get(second.upper())
        others = rng.permutation(others or ["NNN"])
        alike = max(others, key=lambda codon: sum(map(str.__eq__, codon, one, strict=True)))
        for residue, codon in ((first, one), (second, alike if rng.random() < 0.5 else others[0])):
            yield codon if residue.isupper() else codon.lower() if residue.islower() else "---"

    made = []
    for reference in references:
        columns = [tuple(codons(*column)) for column in zip(*reference.rows[:2], strict=True)]
        made.append(Reference(tuple(map("".join, zip(*columns, strict=True))), reference.names[:2]))
    return made


def reads(count, rng, longest=1000):
    """Draw reads of 30 to 250 bases with up to 12% errors, each from a random longer sequence."""
    made = []
    for _ in range(count):
        gc, length = rng.uniform(0.3, 0.7), rng.integers(30, 250)
        shares = np.array([1 - gc, gc, gc, 1 - gc]) / 2
        source = "".join(rng.choice(list("ACGT"), rng.integers(length, longest), p=shares))
        start = rng.integers(len(source) - length + 1)
        errors, indels = rng.uniform(0, 0.12), rng.uniform(0, 0.6)
        columns = [(base, "-") for base in source[:start]]
        for base in source[start : start + length]:
            other = rng.choice([x for x in "ACGT" if x != base])
            if rng.random() >= errors:
                columns.append((base, base))
            elif rng.random() >= indels:
                columns.append((base, other))
            else:
                inserted = [(base, base), ("-", rng.choice([base, other]))]
                columns += inserted if rng.random() < 0.5 else [(base, "-")]
        columns += [(base, "-") for base in source[start + length :]]
        made.append(Reference(tuple(map("".join, zip(*columns, strict=True))), ("source", "read")))
    return made


def with_flanks(references, rng, opposite=False):
    """Put up to 300 unrelated, unassessed residues before the first row, and as many after it.

    If `opposite`, those after go to the second row. Any further rows are left out.
    """
    made = []
    for reference in references:
        left, right = (
            references[other].sequences[0].lower()[: rng.integers(300)]
            for other in rng.integers(len(references), size=2)
        )
        ends = (right, "-" * len(right))[:: -1 if opposite else 1]
        rows = left + reference.rows[0] + ends[0], "-" * len(left) + reference.rows[1] + ends[1]
        made.append(replace(reference, rows=rows, names=reference.names[:2]))
    return made


def trimmed(reference):
    """Cut an alignment down to the span of its trusted columns, as curators of domains do."""
    trusted = [
        k
        for k, column in enumerate(zip(*reference.rows, strict=True))
        if sum(map(str.isupper, column)) > 1
    ]
    return replace(reference, rows=tuple(x[trusted[0] : trusted[-1] + 1] for x in reference.rows))
