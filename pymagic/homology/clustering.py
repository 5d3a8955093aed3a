"""Single-linkage clusters of homologues, and the greedy removal of redundancy."""

import sys
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import compress, islice
from numbers import Real
from typing import Any, TypedDict, Unpack

import numpy as np
from Bio.Align import Alignment, MultipleSeqAlignment
from Bio.Seq import MutableSeq, Seq
from Bio.SeqRecord import SeqRecord

from pymagic.align.alphabet import GAPS, Alphabet, text_of
from pymagic.align.references import Reference, as_references
from pymagic.core.errors import InputError
from pymagic.core.molecules import looks_nucleic
from pymagic.core.progress import tqdm
from pymagic.core.space import Indices
from pymagic.homology.families import Families, Groups, describe, known_families
from pymagic.homology.homologues import Search, without_his_tags

MAX_SEQUENCES = 200_000
MAX_LETTERS = 100_000
LARGE_INPUT = 2_400_000
"""Past this many letters, the progress report offers sketches."""

_BLOCK = 64
_ALIGNMENTS = Reference | Alignment | MultipleSeqAlignment


class Options(TypedDict, total=False):
    identity: float | None
    exhaustive: bool
    threads: int | None
    progress: bool | None


def cluster(
    examples: Iterable[Any], *, groups: Groups | None = None, **options: Unpack[Options]
) -> Indices:
    """Number the examples so that homologues, and their homologues in turn, share a number.

    The result serves as `groups` for scikit-learn's `GroupKFold`.

    Parameters
    ----------
    examples
        Protein or nucleotide sequences, alignments, or what any reader returns. The rows of one
        alignment share a cluster. Nucleotides are compared on both strands.
    groups
        Known families, whose members share a cluster too: a family for each example, a mapping
        from names to families, the path of such a table, or a regular expression that finds the
        family in a name.
    identity
        The percentage of the shorter sequence that must be identical. By default, homologues are
        pairs that share a significant domain, or 30% for proteins and 80% for nucleotides.
    exhaustive
        False aligns only the pairs that sketches propose. That is faster on large inputs, and
        misses some homologues under 40% identity.
    threads
        All cores by default. The result does not depend on it.
    progress
        Whether to show progress on standard error; by default, in a terminal.

    Examples
    --------
    >>> cluster(["MKVLAAGIVGLCWHE", "PPGYDRSTNQFFEEK", "MKVLAAGIVALCWHE"]).tolist()
    [0, 1, 0]
    """
    held = as_list(examples)
    return cluster_with(held, known_families(held, groups), **options)


def cluster_with(examples: list[Any], families: Families, **options: Unpack[Options]) -> Indices:
    """Cluster the examples, and join those that share a family."""
    members, search, blocks = _prepare(examples, **options)
    labels = np.arange(len(search.sequences))  # each cluster is labelled by its first sequence
    for block in blocks:
        # One link to a cluster is enough. A query that joins a large one by its first sequence
        # skips the other members, so a set of close variants takes linear time.
        seen = np.arange(block[-1] + 1)
        sizes = np.bincount(labels[seen])
        later = (sizes[labels[seen]] > max(_BLOCK, len(seen) / 20)) & (labels[seen] != seen)
        _link(search, labels, search.candidates(block, seen[~later]))
        for label in np.unique(labels[seen[later]]):
            targets = seen[later & (labels[seen] == labels[label])]
            if len(queries := block[labels[block] != labels[label]]):
                _link(search, labels, search.candidates(queries, targets))
    return connected([labels[some].tolist() for some in members], families)


def nonredundant[Example](examples: Iterable[Example], **options: Unpack[Options]) -> list[Example]:
    """Drop each example that has a longer homologue among those kept; options as in `cluster`.

    Of equal sequences the first stays. The rest keep their order.
    """
    held = as_list(examples)
    if any(are_alignments(held)):
        raise InputError("redundancy is removed from sequences, not from alignments")
    members, search, blocks = _prepare(held, **options)
    kept = np.zeros(len(search.sequences), bool)
    labels = np.arange(len(kept))  # those that are kept form the cluster -1, with their homologues
    for block in blocks:
        _link(search, labels, search.candidates(block, np.flatnonzero(kept)))
        if len(left := block[labels[block] >= 0]):
            pairs = search.candidates(left, left)
            for query in left:
                _link(search, labels, pairs[(pairs[:, 0] == query) & kept[pairs[:, 1]]])
                kept[query], labels[query] = labels[query] >= 0, -1
    sequences, first = np.unique([some[0] for some in members], return_index=True)
    return [held[index] for index in np.sort(first[kept[sequences]])]


def connected(*families: Sequence[Iterable[Hashable]]) -> Indices:
    """Number the examples from 0, joining those that share a family in any of the lists."""
    parents = list(range(len(families[0])))

    def root(index: int) -> int:
        while parents[index] != index:
            parents[index] = parents[parents[index]]
            index = parents[index]
        return index

    for known in families:
        first: dict[Hashable, int] = {}
        for index, family in ((k, family) for k, own in enumerate(known) for family in own):
            low, high = sorted((root(index), root(first.setdefault(family, index))))
            parents[high] = low
    return np.unique([*map(root, range(len(parents)))], return_inverse=True)[1]


def as_list(examples: Iterable[Any]) -> list[Any]:
    """List the examples. An alignment is one example, and not a list of its rows."""
    if isinstance(examples, _ALIGNMENTS):
        return [examples]
    if isinstance(examples, str | bytes | Seq | SeqRecord) or not isinstance(examples, Iterable):
        raise InputError(f"expected sequences or examples in a list, not {examples!r:.60}")
    if not (held := list(islice(examples, MAX_SEQUENCES + 1))):
        raise InputError("there are no sequences")
    _check_count(len(held))
    return held


def _link(search: Search, labels: Indices, pairs: Indices) -> None:
    """Merge the clusters of homologues, testing the best pairs between two clusters first."""
    count = 1
    while len(pairs := pairs[labels[pairs[:, 0]] != labels[pairs[:, 1]]]):
        tested = _first_of_each(labels[pairs[:, :2]].max(axis=1), count)
        for linked in pairs[tested][search.are_homologues(pairs[tested]), :2]:
            low, high = sorted(labels[linked])
            labels[labels == high] = low
        pairs, count = pairs[~tested], 2 * count


def _first_of_each(keys: Indices, count: int) -> np.typing.NDArray[np.bool_]:
    """Mark the first `count` occurrences of each key."""
    order, ranks = np.argsort(keys, kind="stable"), np.empty(len(keys), np.intp)
    ranks[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return ranks < count


def _check_count(count: int) -> None:
    if count > MAX_SEQUENCES:
        raise InputError(f"at most {MAX_SEQUENCES:,} sequences can be compared")


def are_alignments(examples: list[Any]) -> list[bool]:
    """Say which examples are alignments.

    A tuple of two strings is a sequence and its labels, unless some tuple starts with a gapped row.
    """
    rows = [x if type(x) in (tuple, list) and len(x) > 1 else [None] for x in examples]
    counts = [len(x) * isinstance(x[0], str | Seq | SeqRecord) for x in rows]
    firsts = (text_of(x[0], "a row").removesuffix(".") for x in compress(rows, counts))
    least = 2 if any(gap in first for first in firsts for gap in GAPS) else 3
    return [isinstance(x, _ALIGNMENTS) or n >= least for x, n in zip(examples, counts, strict=True)]


def _sequences(example: Any, is_alignment: bool, name: str) -> list[str]:
    if is_alignment:
        return [sequence for sequence in as_references([example])[0].sequences if sequence] or [""]
    if isinstance(example, tuple | list) and len(example) == 2:
        example = example[0]
    sequence = getattr(example, "sequence", example)
    if not isinstance(sequence, str | Seq | MutableSeq | SeqRecord):
        raise InputError(f"{name} is no protein or nucleotide sequence: {sequence!r:.60}")
    return [text_of(sequence, name)]


def _prepare(
    examples: list[Any],
    identity: float | None = None,
    exhaustive: bool = True,
    threads: int | None = None,
    progress: bool | None = None,
) -> tuple[list[list[int]], Search, Iterator[Indices]]:
    """Return each example's indices among the distinct sequences, their search, and its queries."""
    if identity is not None and not (isinstance(identity, Real) and 1 < identity <= 100):
        raise InputError(f"identity is a percentage above 1, such as 30, not {identity!r}")
    names = [describe(example, index) for index, example in enumerate(examples)]
    given = list(map(_sequences, examples, are_alignments(examples), names, strict=True))
    _check_count(sum(map(len, given)))
    letters = "".join(x[:1000] for some in given for x in some).upper()
    nucleic = looks_nucleic(letters) or sum(map(letters.count, "ACGTUN")) > 0.9 * len(letters)
    # Inosine (I) and pseudouridine (P) count as unknown bases.
    same = str.maketrans("UX?IP", "TNNNN") if nucleic else {}
    given = [[x.upper().translate(same) for x in some] for some in given]
    alphabet = Alphabet("dna" if nucleic else "protein")
    for name, sequence in ((k, x) for k, some in zip(names, given, strict=True) for x in some):
        if not nucleic and looks_nucleic(sequence):
            raise InputError(f"{name} looks like DNA or RNA; give proteins and nucleotides apart")
        if (length := len(alphabet.encode(sequence, name))) > MAX_LETTERS:
            raise InputError(f"{name}: {length:,} letters are past the limit of {MAX_LETTERS:,}")
    if identity is None and not nucleic:
        given = [list(map(without_his_tags, some)) for some in given]
    distinct = sorted(dict.fromkeys(x for some in given for x in some), key=len, reverse=True)
    indices = {sequence: index for index, sequence in enumerate(distinct)}
    search = Search(distinct, nucleic, identity, exhaustive is None or exhaustive, threads)
    return [[indices[x] for x in some] for some in given], search, _blocks(search, progress)


def _blocks(search: Search, progress: bool | None) -> Iterator[Indices]:
    count, hidden = len(search.sequences), None if progress is None else not progress
    with tqdm(desc="comparing", total=count, unit=" sequences", disable=hidden, delay=1) as bar:
        if not bar.disable and search.sketches is None and search.lengths.sum() > LARGE_INPUT:
            offer = "--sketches (exhaustive=False) is faster, but misses some homologues under 40%"
            print(f"comparing all pairs; {offer} identity", file=sys.stderr)
        for start in range(0, count, _BLOCK):
            yield (block := np.arange(start, min(start + _BLOCK, count)))
            bar.update(len(block))
