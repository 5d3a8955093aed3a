"""Keep the pairs of each reference that a kind of model can express, and count the rest."""

import warnings
from collections import Counter

import numpy as np

from pymagic.core.errors import InputError, InputWarning
from pymagic.core.parallel import thread_map
from pymagic.dp import parsing
from pymagic.dp.parsing import FREE, UNPAIRED, Problem
from pymagic.rna.evidence import can_pair
from pymagic.rna.kinds import Kind
from pymagic.rna.space import Example
from pymagic.rna.structure import Structure, encode, label, layers

MAX_TRAINING_LENGTH = 5_000

_CAUSES = {
    "non_canonical": "are not AU, GC or GU",
    "short_hairpin": "close too short a hairpin",
    "pseudoknot": "cross others",
    "grammar": "have no parse in the grammar",
}


def _expressible(kind: Kind, reference: Structure) -> tuple[Example | None, Counter[str]]:
    """Keep as many of the pairs as one parse can hold; the bases of the rest are unknown."""
    codes, program = encode(reference.sequence), kind.program
    problem, letters = Problem(codes, len(codes)), codes.tolist()
    canonical = [(i, j) for i, j in reference.pairs if can_pair(letters[i], letters[j])]
    pairs = [(i, j) for i, j in canonical if j - i > kind.min_hairpin]
    lost = Counter(
        non_canonical=len(reference.pairs) - len(canonical),
        short_hairpin=len(canonical) - len(pairs),
    )
    first, second = np.array(pairs, np.intp).reshape(-1, 2).T
    partners = np.full(len(codes), UNPAIRED, np.int32)
    knotted = len(layers(pairs)) > 1
    if knotted or not kind.exhaustive:
        gains = np.full((len(codes),) * 2, -np.inf)
        gains[first, second] = 1
        parse = parsing.trace(kind.uniform, problem._replace(pair_scores=gains))
        if parse is None:
            return None, Counter(structures=1)
        np.copyto(partners, parse.partners[0], where=parse.partners[0] >= 0)
        lost["pseudoknot" if knotted else "grammar"] = len(pairs) - round(parse.scores[0])
    else:
        partners[first], partners[second] = second, first
    unknown = [i for pair in reference.pairs for i in pair if partners[i] == UNPAIRED]
    partners[unknown] = FREE
    if unknown or not kind.exhaustive:
        return Example(problem, partners), lost
    counts = np.zeros(program.part_count)
    parsing.trace(kind.uniform, problem._replace(constraints=partners), counts=counts)
    return Example(problem, partners, program.features(counts)), lost


def prepare(
    kind: Kind, references: list[Structure], threads: int
) -> tuple[list[Example], dict[str, int]]:
    """Return the usable examples and a count of what was left out, which is also a warning."""
    for index, reference in enumerate(references):
        if len(reference.sequence) > MAX_TRAINING_LENGTH:
            raise InputError(
                f"{label(reference.name, index)}: training takes at most "
                f"{MAX_TRAINING_LENGTH:,} bases a sequence, not {len(reference.sequence):,}"
            )
    keys = [(reference.sequence, tuple(reference.pairs)) for reference in references]
    distinct = dict(zip(keys, references, strict=True))
    kept = thread_map(lambda each: _expressible(kind, each), list(distinct.values()), threads)
    results = list(map(dict(zip(distinct, kept, strict=True)).__getitem__, keys))
    lost = sum((counts for _, counts in results), Counter[str]())
    notes = []
    if causes := [f"{lost[key]:,} {cause}" for key, cause in _CAUSES.items() if lost[key]]:
        unused, every = sum(lost[key] for key in _CAUSES), sum(len(r.pairs) for r in references)
        notes.append(f"{unused:,} of {every:,} base pairs ({', '.join(causes)})")
    if lost["structures"]:
        first = next(index for index, (example, _) in enumerate(results) if example is None)
        notes.append(
            f"{lost['structures']:,} of {len(references):,} structures, which have no parse in "
            f"the grammar (the first is {label(references[first].name, first)})"
        )
    if notes:
        warnings.warn(f"training cannot use {', nor '.join(notes)}", InputWarning, 4)
    return [example for example, _ in results if example], dict(lost)
