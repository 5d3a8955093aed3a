"""Fragments from different parts of longer sequences, such as reads along a gene.

A global model aligns two fragments even if they do not overlap, and many such pairs outvote the
few sure ones. So where fragments are the majority, they take no part in the alignment. Each is
afterwards placed by its closest long relative, its template.
"""

from collections import defaultdict
from itertools import compress, pairwise
from math import ceil

import numpy as np

from pymagic.core.parallel import thread_map
from pymagic.core.space import Floats
from pymagic.dp.alignment_batches import Sequences, lengths, score_all
from pymagic.multiple.block import Block, Columns, Member, Singles
from pymagic.multiple.group import align_group
from pymagic.multiple.guide import local_scoring, self_scores
from pymagic.multiple.profiles import Advance, Scorer

MOST_LENGTH = 0.6
"""A fragment's length, as a share of its template's. Two longer ones cannot help overlapping."""
LEAST_CLOSENESS = 0.5
"""Its local score with the template, as a share of that with itself."""
LEAST_SHARE = 0.5
"""With fewer fragments than this, the whole sequences place them, and gain from them."""
TEMPLATES = 64
"""So many of the longest sequences may be templates."""
SAMPLE_SIZE = 32
"""So many are tried first, which for most families shows that there is nothing to do."""

type Fragments = list[tuple[Member, Member]]
"""Each fragment, and its template."""


def find_fragments(
    free: list[Member], fixed: list[Member], alphabet: str, threads: int | None
) -> Fragments:
    """Return the `free` sequences that are close to a much longer one, but not to its other parts.

    Short sequences that all match the same part of a long one are simply a family, and are left.
    """
    templates = sorted(fixed + free, key=lambda x: -len(x.codes))[:TEMPLATES]
    short = [x for x in free if len(x.codes) <= MOST_LENGTH * len(templates[0].codes)]
    needed = max(LEAST_SHARE * len(fixed + free), 2)
    if len(short) < needed:
        return []

    def closeness(others: list[Member], some: list[Member]) -> Floats:
        down, across = ([x.codes for x in part] for part in (others, some))
        scoring = local_scoring(alphabet)[0]
        scores = score_all(scoring, Sequences(down, None), Sequences(across, None), threads)
        return scores / np.minimum.outer(self_scores(down, alphabet), self_scores(across, alphabet))

    def contained(some: list[Member]) -> tuple[Fragments, Floats]:
        """Return those that have a template, and how close they are to it."""
        sizes = lengths([x.codes for x in some])
        room = MOST_LENGTH * lengths([x.codes for x in templates])
        usable = room >= min(sizes.min(), room[0])
        table = closeness(list(compress(templates, usable)), some) * (sizes <= room[usable, None])
        best, kept = table.argmax(axis=0), np.flatnonzero(table.max(axis=0) >= LEAST_CLOSENESS)
        return [(some[k], templates[best[k]]) for k in kept], table[best[kept], kept]

    def apart(pairs: Fragments, to_template: Floats) -> Fragments:
        """Return those that are unrelated to a quarter or more of the sample's other fragments."""
        unrelated = closeness([x for x, _ in sample], [x for x, _ in pairs]) < to_template / 2
        return list(compress(pairs, 4 * unrelated.sum(axis=0) >= len(sample) - 1))

    step = ceil(len(short) / SAMPLE_SIZE)
    sample, to_template = contained(short[::step])
    if step * len(sample) < needed or step * len(apart(sample, to_template)) < needed:
        return []
    parts_of_others = {x.number for x, _ in contained(templates)[0]}
    templates = [x for x in templates if x.number not in parts_of_others]
    return apart(*contained(short))


def place_fragments(
    block: Block, fragments: Fragments, scorer: Scorer, threads: int | None, advance: Advance
) -> Block:
    """Add fragments to the block of their templates. What they insert gets new columns."""
    spans = {
        member.number: slice(*ends)
        for member, ends in zip(block.members, pairwise(block.starts()), strict=True)
    }

    def place(pair: tuple[Member, Member]) -> tuple[Columns, Columns, Singles]:
        """For each residue: a column of the block, how far before that it lies, its confidence."""
        two, span = list(map(Block.of, pair)), spans[pair[1].number]
        found = scorer.posteriors(two, 1, advance)
        both = align_group([two[:1], two[1:]], found, scorer.nucleic, 1)
        own, other = np.split(both.columns, [two[0].width])
        following = np.searchsorted(other, own)  # the template's residue at or after each
        before = np.r_[other, both.width][following] - own
        columns = np.r_[block.columns[span], block.columns[span][-1] + 1]
        inherited = np.where(before, 1, np.r_[block.confidence[span], 1][following])
        return columns[following], before, both.confidence[: len(own)] * inherited

    placed = thread_map(place, fragments, threads)
    columns, before, confidence = map(np.concatenate, zip(*placed, strict=True))
    inserted = np.zeros(block.width + 1, np.int32)
    np.maximum.at(inserted, columns, before)
    moved = np.arange(block.width + 1) + inserted.cumsum()
    beside = defaultdict[int, list[int]](list)
    for fragment, template in fragments:
        beside[template.number].append(fragment.number)
    return Block(
        block.members + [fragment for fragment, _ in fragments],
        np.concatenate([moved[block.columns], moved[columns] - before], dtype=np.int32),
        np.concatenate([block.confidence, confidence], dtype=np.float32),
        int(moved[-1]),
        block.tree.with_leaves(beside),
    )
