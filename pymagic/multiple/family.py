"""`align_multiple`: from the user's sequences to their alignment."""

import os
import warnings
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from Bio.Align import Alignment

from pymagic.align.alphabet import Alphabet, Sequence
from pymagic.align.limits import check_cells
from pymagic.align.model import Aligner
from pymagic.align.references import Reference
from pymagic.core.errors import InputError, InputWarning
from pymagic.core.parallel import thread_count
from pymagic.io.models import load
from pymagic.io.pairwise import other_strand
from pymagic.multiple import inputs
from pymagic.multiple.alignment import MultipleAlignment
from pymagic.multiple.block import Block, Member
from pymagic.multiple.confidence import column_confidence
from pymagic.multiple.inputs import Row
from pymagic.multiple.plan import Given, Models, align_members
from pymagic.multiple.result import Family
from pymagic.multiple.strands import on_other_strand
from pymagic.remote import Scheduler

IDENTITY_BONUS = 1.5
"""What an identical letter gains between close relatives, in nats. The shipped protein models
learned mostly from distant ones."""

_shipped = cache(load)


def align_multiple(
    sequences: Iterable[Sequence] | Alignment | Reference,
    model: Aligner | str | os.PathLike[str] | None = None,
    threads: int | None = None,
    *,
    add: Any = None,
    keep_length: bool = False,
    codon: bool = False,
    genetic_code: int = 1,
    both_strands: bool = False,
    trim: float | None = None,
    scheduler: Scheduler = None,
    progress: bool = False,
) -> MultipleAlignment:
    """Align a family of proteins, DNA or RNA. Gaps in the sequences are removed first.

    Parameters
    ----------
    model
        Any `Aligner`, or what `load` takes. The default suits the molecule and the family's size.
    add
        An existing alignment, or its gapped rows, to add the sequences to. Its rows come first, and
        stay aligned as they are. So do `sequences`, if they are an alignment too.
    keep_length
        Keep only the columns of `add`, and so delete what the sequences insert between them.
    codon
        Align coding DNA by its translation under NCBI's table `genetic_code`.
    both_strands
        Take the reverse complement of each sequence that runs against the first.
    trim
        Drop the columns whose confidence is below this probability.
    scheduler
        A Dask scheduler, whose workers share the groups of a large family.

    Returns
    -------
    MultipleAlignment
        A `Bio.Align.Alignment` in input order, with the confidence of its residues and columns.

    Examples
    --------
    >>> print(*align_multiple(["HEAGAWGHEE", "HEAGWGHEE", "AGAWGHE"]), sep="\\n")
    HEAGAWGHEE
    HEAG-WGHEE
    --AGAWGHE-
    """
    old = [] if add is None else inputs.as_rows(add, "add", "aligned sequence")
    new = inputs.as_rows(sequences, "sequences", "sequence", len(old) + 1)
    family = align_rows(
        old,
        new,
        model,
        threads,
        keep_length=keep_length,
        genetic_code=genetic_code if codon else None,
        both_strands=both_strands,
        trim=trim,
        scheduler=scheduler,
        progress=progress,
    )
    return MultipleAlignment.of(family, inputs.originals(old + new))


def align_rows(
    old: list[Row],
    new: list[Row],
    model: Any,
    threads: int | None,
    *,
    keep_length: bool,
    genetic_code: int | None,
    both_strands: bool,
    trim: float | None,
    scheduler: Scheduler,
    progress: bool,
) -> Family:
    """Add the `new` rows to the `old`, which may be none; by codon, if there is a genetic code."""
    thread_count(threads)
    if keep_length and not old:
        raise InputError(
            "--keep-length (keep_length) keeps the columns of an alignment: give --add"
        )
    if trim is not None and not (hasattr(trim, "__float__") and 0 <= trim <= 1):
        raise InputError(f"trim must be a probability, from 0 to 1, not {trim!r}")
    inputs.check_aligned(old)
    rows, codon = old + new, genetic_code is not None
    aligned = [range(len(old))] if old else []
    if old and inputs.is_alignment(new):
        aligned.append(range(len(old), len(rows)))
    models, nucleic = _choose_models(model, rows, codon)

    turned = []
    if both_strands:
        if not nucleic:
            raise InputError("only DNA and RNA have two strands, and these are proteins")
        turned = _to_turn(rows, aligned, threads)
        for k in turned:
            rows[k] = rows[k]._replace(gapped=other_strand(rows[k].gapped))
    scored = rows
    if genetic_code is not None:
        fixed = aligned[-1].stop if aligned else 0
        scored = [inputs.translated(row, genetic_code, k < fixed) for k, row in enumerate(rows)]

    block, duplicates = _align(scored, aligned, models, threads, scheduler, progress)
    family = _in_input_order(block, duplicates, rows, nucleic, turned)
    if codon:
        family = _by_codon(family)
    if keep_length:
        family = _with_old_columns(family, old)
    if trim is not None:
        if not (kept := family.column_confidence >= trim).any():
            best = family.column_confidence.max()
            raise InputError(f"trimming at {trim} leaves no column: the surest has {best:.2f}")
        family = family.only(kept)
    return family


def _choose_models(model: Any, rows: list[Row], codon: bool) -> tuple[Models, bool]:
    """Return the models, and whether the rows are nucleotides."""
    if model is None:
        nucleic = codon or inputs.are_nucleotides(rows)
        if nucleic and not codon:
            return Models(_shipped("nucleotide"), _shipped("nucleotide")), nucleic
        return Models(_shipped("protein-large"), _shipped("protein"), IDENTITY_BONUS), nucleic
    aligner = load(model) if isinstance(model, str | os.PathLike) else model
    if not isinstance(aligner, Aligner):
        raise InputError(f"the model must be an Aligner, or the name of one, not {aligner!r:.60}")
    alphabet = Alphabet(aligner.alphabet)
    if codon and not alphabet.is_protein:
        raise InputError(
            "codons are aligned by their translation, so the model must be for proteins"
        )
    any_molecule = alphabet.is_protein and not alphabet.only_protein
    nucleic = codon or alphabet.is_nucleotide or (any_molecule and inputs.are_nucleotides(rows))
    return Models(aligner, aligner), nucleic


def _to_turn(rows: list[Row], aligned: list[range], threads: int | None) -> list[int]:
    """Return the rows on the other strand. A second alignment turns whole, by its majority."""
    codes = [Alphabet("dna").encode(row.text, row.label) for row in rows]
    turned = on_other_strand(codes, len(aligned[0]) if aligned else 1, threads)
    for part in aligned:
        turned[part] = turned[part].mean() > 0.5
    return np.flatnonzero(turned).tolist()


def _align(
    rows: list[Row],
    aligned: list[range],
    models: Models,
    threads: int | None,
    scheduler: Scheduler,
    progress: bool,
) -> tuple[Block, dict[int, list[int]]]:
    """Return the block of the distinct sequences, and for each of those the rows that repeat it."""
    encode = Alphabet(models.outer.alphabet).encode
    texts = [row.text for row in rows]
    members = [Member(k, encode(text, rows[k].label), text) for k, text in enumerate(texts)]
    if len(members) > 1:
        a, b = sorted(members, key=lambda x: len(x.codes))[-2:]
        pair = f"{rows[a.number].label} and {rows[b.number].label}"
        check_cells(len(a.codes), len(b.codes), "posterior", pair)
    given = [
        Given(
            [members[k] for k in part], [rows[k].columns() for k in part], len(rows[part[0]].gapped)
        )
        for part in aligned
    ]
    distinct: dict[bytes, Member] = {}
    duplicates: dict[int, list[int]] = {}
    for member in members[aligned[-1].stop if aligned else 0 :]:
        if (first := distinct.setdefault(member.codes, member)) is not member:
            duplicates.setdefault(first.number, []).append(member.number)
    free = [distinct[codes] for codes in sorted(distinct)]  # so that input order has no effect
    return align_members(free, given, models, threads, scheduler, progress), duplicates


def _in_input_order(
    block: Block,
    duplicates: dict[int, list[int]],
    rows: list[Row],
    nucleic: bool,
    turned: list[int],
) -> Family:
    starts, spans = block.starts().tolist(), {}
    for k, member in enumerate(block.members):
        for number in (member.number, *duplicates.get(member.number, ())):
            spans[number] = slice(starts[k], starts[k + 1])
    ordered = [spans[number] for number in range(len(rows))]
    return Family(
        names=[row.name for row in rows],
        headers=[row.header for row in rows],
        letters=np.frombuffer("".join(row.text for row in rows).encode(), np.uint8),
        columns=np.concatenate([block.columns[span] for span in ordered]),
        confidence=np.concatenate([block.confidence[span] for span in ordered]),
        starts=np.cumsum([0, *(span.stop - span.start for span in ordered)]),
        column_confidence=column_confidence(block),
        newick=block.tree.with_leaves(duplicates).newick,
        nucleic=nucleic,
        reversed=turned,
    )


def _by_codon(family: Family) -> Family:
    """Widen each column of the proteins' alignment to the three of its codons."""
    return replace(
        family,
        columns=(3 * family.columns[:, None] + np.arange(3, dtype=np.int32)).ravel(),
        confidence=family.confidence.repeat(3),
        starts=3 * family.starts,
        column_confidence=family.column_confidence.repeat(3),
    )


def _with_old_columns(family: Family, old: list[Row]) -> Family:
    """Keep the columns of the existing alignment. Those with only gaps stay so."""
    place = np.full(family.width, -1, np.int32)
    place[family.columns[: family.starts[len(old)]]] = np.concatenate([x.columns() for x in old])
    narrow, place = family.only(place >= 0), place[place >= 0]
    if lost := len(family.letters) - len(narrow.letters):
        warnings.warn(f"keeping the length deleted {lost:,} inserted residues", InputWarning, 4)
    by_column = np.zeros(len(old[0].gapped), np.float32)
    by_column[place] = narrow.column_confidence
    return replace(narrow, columns=place[narrow.columns], column_confidence=by_column)
