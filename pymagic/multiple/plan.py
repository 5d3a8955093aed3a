"""Cut a family into nested groups, and align those from the inside out.

The outermost group is as large as a fixed amount of work allows, so a small family is one group.
A larger one differs only in that its closest relatives are aligned first, in small groups.
"""

import heapq
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from math import comb, isqrt
from typing import NamedTuple

import numpy as np

from pymagic.align.model import Aligner
from pymagic.core.parallel import thread_map
from pymagic.multiple.block import Block, Columns, Member, Tree
from pymagic.multiple.fragments import find_fragments, place_fragments
from pymagic.multiple.group import align_group
from pymagic.multiple.guide import Node, guide_tree
from pymagic.multiple.profiles import Advance, Scorer
from pymagic.remote import Scheduler
lazy from pymagic.core.progress import tqdm

MOST_BLOCKS = 64
MOST_CELLS = 3e8
"""The limits on the outermost group: its blocks, and the cells of all its pairs."""
INNER_BLOCKS = 8
"""An inner group has up to this many blocks, or the square root of its number of sequences."""
MIXED_BLOCKS = 16
INNER_SHARE = 0.3
"""Few pairs do not average out a model's errors, so a small outermost group asks both models."""
_JOBS = 256  # about how many independent subtrees the threads and workers share

type Plan = Member | list[Plan]
"""A sequence, or a group to align."""


class Models(NamedTuple):
    """For the outermost group, and for the groups inside it, which only a large family has."""

    outer: Aligner
    inner: Aligner
    identity_bonus: float = 0.0


class Given(NamedTuple):
    """An alignment that is to stay as it is."""

    members: list[Member]
    columns: list[Columns]
    width: int


def align_members(
    members: list[Member],
    given: list[Given],
    models: Models,
    threads: int | None,
    scheduler: Scheduler,
    progress: bool,
) -> Block:
    """Align sequences with each other and with any `given` alignments."""
    alphabet = models.outer.alphabet
    fixed = [member for part in given for member in part.members]
    fragments = find_fragments(members, fixed, alphabet, threads)
    set_aside = {fragment.number for fragment, _ in fragments}
    members = [member for member in members if member.number not in set_aside]
    most = outer_size(members + fixed)
    share = most // (len(given) + bool(members))
    parts = [_given_blocks(part, share, alphabet, threads) for part in given]
    plans = make_plan(members, most - sum(map(len, parts)), alphabet, threads)
    pairs = comb(len(plans) + sum(map(len, parts)), 2) + sum(map(pair_count, plans))
    with _progress_bar(pairs + len(fragments), progress) as advance:
        parts += ([block] for block in align_inner(plans, models, threads, scheduler, advance))
        block = _align_outer(parts, models, threads, advance)
        if fragments:
            scorer = Scorer(models.inner, models.identity_bonus)
            block = place_fragments(block, fragments, scorer, threads, advance)
        return block


def _align_outer(
    parts: list[list[Block]], models: Models, threads: int | None, advance: Advance
) -> Block:
    blocks = [x for part in parts for x in part]
    if len(parts) == 1:  # its blocks have the same columns already
        members = [member for block in blocks for member in block.members]
        columns = np.concatenate([block.columns for block in blocks])
        confidence = np.concatenate([block.confidence for block in blocks])
        return Block(members, columns, confidence, blocks[0].width, blocks[0].tree)
    scorer = Scorer(models.outer, models.identity_bonus)
    found = scorer.posteriors(blocks, threads, advance)
    if models.inner is not models.outer and len(blocks) <= MIXED_BLOCKS:
        second = Scorer(models.inner, models.identity_bonus)
        found = found.mixed(second.posteriors(blocks, threads, _ignore), INNER_SHARE)
    return align_group(parts, found, scorer.nucleic, threads)


def _ignore(pairs: int) -> None:
    """The `Advance` of no progress bar."""


@contextmanager
def _progress_bar(pairs: int, shown: bool) -> Iterator[Advance]:
    if not shown:
        yield _ignore
        return
    with tqdm(total=pairs, unit=" pairs", delay=1, leave=False) as bar:
        yield bar.update


def _given_blocks(given: Given, pieces: int, alphabet: str, threads: int | None) -> list[Block]:
    """Cut an alignment into blocks of close relatives, which each have all its columns."""
    root = guide_tree([member.codes for member in given.members], alphabet, threads)
    trees: list[Tree] = []
    for node in root.postorder():
        if node.children:
            trees[-2:] = [trees[-2].joined(trees[-1], node.height / 2)]
        else:
            trees.append(Tree.leaf(given.members[node.leaf]))
    blocks, (tree,) = [], trees
    for node in cut(root, pieces):
        rows = node.leaves()
        columns = np.concatenate([given.columns[k] for k in rows])
        members = [given.members[k] for k in rows]
        blocks.append(Block(members, columns, np.ones(len(columns), np.float32), given.width, tree))
    return blocks


def outer_size(members: list[Member]) -> int:
    length = np.mean([len(member.codes) for member in members])
    return int(np.clip(np.sqrt(2 * MOST_CELLS) / length, 4, MOST_BLOCKS))


def cut(node: Node, pieces: int) -> list[Node]:
    """Split the highest subtrees, with a slight preference for large ones, into so many."""
    ties = count()
    heap = [(0.0, next(ties), node)]
    while len(heap) < min(pieces, node.size):
        for child in heapq.heappop(heap)[2].children:
            priority = (child.height + 1e-9) * child.size**0.1 if child.children else 0
            heapq.heappush(heap, (-priority, next(ties), child))
    return [entry[2] for entry in heap]


def make_plan(members: list[Member], most: int, alphabet: str, threads: int | None) -> list[Plan]:
    """Return the outermost group, of at most so many blocks."""
    if len(members) <= most:
        return list(members)

    def plan(node: Node) -> Plan:
        if not node.children:
            return members[node.leaf]
        return list(map(plan, cut(node, min(max(most, 2), max(INNER_BLOCKS, isqrt(node.size))))))

    return list(map(plan, cut(guide_tree([x.codes for x in members], alphabet, threads), most)))


def size(plan: Plan) -> int:
    return sum(map(size, plan)) if isinstance(plan, list) else 1


def pair_count(plan: Plan) -> int:
    return comb(len(plan), 2) + sum(map(pair_count, plan)) if isinstance(plan, list) else 0


def align_inner(
    plans: list[Plan], models: Models, threads: int | None, scheduler: Scheduler, advance: Advance
) -> list[Block]:
    """Return a block for each plan. Small plans are independent jobs, and large ones follow."""
    if all(isinstance(plan, Member) for plan in plans):
        return [Block.of(plan) for plan in plans if isinstance(plan, Member)]
    most = max(size(plans) // _JOBS, 2 * INNER_BLOCKS)

    def small_plans(plan: Plan) -> list[Plan]:
        if isinstance(plan, Member) or size(plan) <= most:
            return [plan]
        return [job for inner in plan for job in small_plans(inner)]

    jobs = [job for plan in plans for job in small_plans(plan)]
    as_they_go = advance if scheduler is None else _ignore  # workers cannot reach the bar
    aligner, bonus = models.inner, models.identity_bonus
    blocks = aligner._batch(_run_jobs, jobs, pair_count, threads, scheduler, bonus, as_they_go)
    advance(0 if scheduler is None else sum(map(pair_count, jobs)))
    done, scorer = dict(zip(map(id, jobs), blocks, strict=True)), Scorer(aligner, bonus)
    del blocks
    return [_run(scorer, plan, done, threads, advance) for plan in plans]


def _run_jobs(
    aligner: Aligner, threads: int | None, jobs: list[Plan], _: int, bonus: float, advance: Advance
) -> list[Block]:
    scorer = Scorer(aligner, bonus)
    return thread_map(lambda job: _run(scorer, job, {}, 1, advance), jobs, threads)


def _run(
    scorer: Scorer, plan: Plan, done: dict[int, Block], threads: int | None, advance: Advance
) -> Block:
    if id(plan) in done:
        return done.pop(id(plan))
    if isinstance(plan, Member):
        return Block.of(plan)
    blocks = [_run(scorer, inner, done, threads, advance) for inner in plan]
    found = scorer.posteriors(blocks, threads, advance)
    return align_group([[block] for block in blocks], found, scorer.nucleic, threads)
