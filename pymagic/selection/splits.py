"""Clusters of homologues, and the sets that are made of whole clusters."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from numbers import Real
from typing import Any, TypedDict, Unpack

import numpy as np
from Bio.Seq import MutableSeq, Seq
from Bio.SeqRecord import SeqRecord
from tqdm import tqdm

from pymagic.align.alphabet import Alphabet
from pymagic.align.references import Reference
from pymagic.core.errors import InputError, InputWarning, check_count
from pymagic.homology.homologues import Candidates, Indices, Search, untagged

MAX_SEQUENCES = 200_000
MAX_LETTERS = 100_000
_TRIED_AT_ONCE = 16


class Options(TypedDict, total=False):
    identity: float | None
    exhaustive: bool | None
    threads: int | None
    progress: bool


def cluster(examples: Iterable[Any], **options: Unpack[Options]) -> Indices:
    """Number the examples so that homologues, and their homologues in turn, share a number.

    The result serves as `groups` for scikit-learn's `GroupKFold`.

    Parameters
    ----------
    examples
        Protein or nucleotide sequences, or what any reader returns: records, references,
        structures or labelled sequences. A reference joins the clusters of all its rows.
    identity
        The percentage of the shorter sequence that must be identical. By default, homologues are
        pairs that share a significant domain, or 30% for proteins and 80% for nucleotides.
    exhaustive
        Whether to align every pair, or only those that sketches propose. By default, every pair
        up to about 2.4 million letters in all.
    threads
        All cores by default. The result does not depend on it.
    progress
        Whether to show progress on standard error.

    Examples
    --------
    >>> cluster(["MKVLAAGIVGLCWHE", "PPGYDRSTNQFFEEK", "MKVLAAGIVALCWHE"]).tolist()
    [0, 1, 0]
    """
    owned, search, found = _compare(_listed(examples), **options)
    clusters = np.arange(len(search.sequences))
    for index, waiting in found:
        # One link to a cluster is enough, so its other members need no alignment.
        batch = 0
        while len(waiting):
            _, first = np.unique(clusters[waiting], return_index=True)
            tried, batch = np.union1d(waiting[first], waiting[:batch]), _TRIED_AT_ONCE
            _join(clusters, np.append(tried[search.are_homologues(index, tried)], index))
            waiting = waiting[~np.isin(waiting, tried) & (clusters[waiting] != clusters[index])]
    for members in owned:
        _join(clusters, members)
    numbers: dict[int, int] = {}
    return np.array([numbers.setdefault(clusters[x[0]], len(numbers)) for x in owned], np.intp)


def split[Example](
    examples: Iterable[Example], test: float = 0.2, *, seed: int = 0, **options: Unpack[Options]
) -> tuple[list[Example], list[Example]]:
    """Return a training and a test set with no homologue across them.

    `test` is the share wanted for testing, and `seed` shuffles clusters of like size. The other
    options are those of `cluster`. Each set keeps the order of the examples.
    """
    held, shares = _listed(examples), two_shares(test)
    return _apart(held, deal(cluster(held, **options), shares, seed) == 1)


def folds[Example](
    examples: Iterable[Example], k: int = 5, *, seed: int = 0, **options: Unpack[Options]
) -> list[tuple[list[Example], list[Example]]]:
    """Return `k` pairs of a training and a test set, as `split` does, which test everything."""
    held, shares = _listed(examples), even_shares(k)
    sets = deal(cluster(held, **options), shares, seed)
    return [_apart(held, sets == fold) for fold in range(k)]


def nonredundant[Example](examples: Iterable[Example], **options: Unpack[Options]) -> list[Example]:
    """Drop each example that has a longer homologue among those kept; options as in `cluster`.

    Of equal sequences the first stays. The rest keep their order.
    """
    held = _listed(examples)
    if any(isinstance(example, Reference) for example in held):
        raise InputError("redundancy is removed from sequences, not from alignments")
    owned, search, found = _compare(held, **options)
    kept = np.zeros(len(search.sequences), bool)
    for index, others in found:
        waiting = others[kept[others]]
        kept[index] = not any(
            search.are_homologues(index, waiting[start : start + _TRIED_AT_ONCE]).any()
            for start in range(0, len(waiting), _TRIED_AT_ONCE)
        )
    sequences, first = np.unique([members[0] for members in owned], return_index=True)
    return [held[place] for place in np.sort(first[kept[sequences]])]


def two_shares(test: float) -> list[float]:
    if not (isinstance(test, Real) and 0 < test < 1):
        raise InputError(f"the test share must lie between 0 and 1, not {test!r}")
    return [1 - test, test]


def even_shares(k: int) -> list[float]:
    if check_count("the number of folds", k, least=2) > MAX_SEQUENCES:
        raise InputError(f"{k:,} folds are more than there can be clusters")
    return [1 / k] * k


def deal(clusters: Indices, shares: Sequence[float], seed: int) -> Indices:
    """Give each example the number of a set, keeping clusters whole and sets near their shares."""
    sizes, wanted = np.bincount(clusters), np.array(shares) * len(clusters)
    if len(clusters) < len(wanted):
        raise InputError(
            f"{len(wanted):,} sets need more examples than {len(clusters):,}; a whole alignment "
            "counts as one, since its rows are homologues"
        )
    if len(sizes) < len(wanted):
        raise InputError(
            f"the examples form {len(sizes):,} cluster{'s' * (len(sizes) > 1)} of homologues, too "
            f"few for {len(wanted):,} sets; a higher identity, such as 80, gives more"
        )
    rng = np.random.default_rng(check_count("seed", seed, least=0))
    order = np.argsort(-sizes * rng.uniform(1, 2, len(sizes)))  # the small ones even the sets out
    sets, filled = np.empty(len(sizes), np.intp), np.zeros(len(wanted))
    for done, number in enumerate(order):
        fullness = (filled + sizes[number] / 2) / wanted
        if np.count_nonzero(filled == 0) == len(sizes) - done:  # no set may stay empty
            fullness[filled > 0] = np.inf
        sets[number] = fullness.argmin()
        filled[sets[number]] += sizes[number]
    if (np.abs(filled - wanted) > wanted / 2 + 1).any():
        warnings.warn(
            f"the sets are uneven, because one cluster holds {sizes.max():,} of the "
            f"{len(clusters):,} examples; a higher identity gives smaller clusters",
            InputWarning,
            3,
        )
    return sets[clusters]


def _apart[Example](examples: list[Example], tested: Any) -> tuple[list[Example], list[Example]]:
    train, test = ([examples[k] for k in np.flatnonzero(side)] for side in (~tested, tested))
    return train, test


def _join(clusters: Indices, members: Any) -> None:
    numbers = np.unique(clusters[members])
    for number in numbers[1:]:
        clusters[clusters == number] = numbers[0]


def _listed[Example](examples: Iterable[Example]) -> list[Example]:
    if isinstance(examples, str | bytes) or not isinstance(examples, Iterable):
        raise InputError(f"expected sequences or examples in a list, not {examples!r:.60}")
    held = []
    for example in examples:
        held.append(example)
        _check_count(len(held))
    if not held:
        raise InputError("there are no sequences")
    return held


def _check_count(count: int) -> None:
    if count > MAX_SEQUENCES:
        raise InputError(f"at most {MAX_SEQUENCES:,} sequences can be compared")


def _sequences(example: Any, label: str) -> list[str]:
    if isinstance(example, Reference):
        return [sequence for sequence in example.sequences if sequence] or [""]
    if isinstance(example, tuple) and len(example) == 2:  # a sequence with its labels or structure
        example = example[0]
    sequence = (
        example.seq if isinstance(example, SeqRecord) else getattr(example, "sequence", example)
    )
    if not isinstance(sequence, str | Seq | MutableSeq):
        raise InputError(f"{label} is no protein or nucleotide sequence: {sequence!r:.60}")
    return [str(sequence)]


def _label(example: Any, number: int) -> str:
    name = example.id if isinstance(example, SeqRecord) else getattr(example, "name", "")
    if isinstance(example, Reference):
        return f"{example.source}: the alignment of {example.names[0]}"
    return f"record {name:.60}" if name and isinstance(name, str) else f"sequence {number}"


def _compare(
    examples: list[Any],
    identity: float | None = None,
    exhaustive: bool | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> tuple[list[list[int]], Search, Iterator[Candidates]]:
    """Return each example's places among the distinct sequences, and the search of those."""
    if identity is not None and not (isinstance(identity, Real) and 1 < identity <= 100):
        raise InputError(f"identity is a percentage above 1, such as 30, not {identity!r}")
    labels = [_label(example, number) for number, example in enumerate(examples, 1)]
    given = [_sequences(*both) for both in zip(examples, labels, strict=True)]
    _check_count(sum(map(len, given)))
    letters = "".join(x[:1000] for some in given for x in some).upper()
    nucleic = sum(map(letters.count, "ACGTUN")) > 0.9 * len(letters)
    alphabet = Alphabet("dna" if nucleic else "protein")
    for some, label in zip(given, labels, strict=True):
        for sequence in some:
            alphabet.encode(sequence, label)
            if len(sequence) > MAX_LETTERS:
                raise InputError(
                    f"{label}: {len(sequence):,} letters are past the limit of {MAX_LETTERS:,}"
                )
    same = str.maketrans("UX", "TN") if nucleic else {}
    given = [[x.upper().translate(same) for x in some] for some in given]
    if identity is None and not nucleic:
        given = [list(map(untagged, some)) for some in given]
    distinct = sorted(dict.fromkeys(x for some in given for x in some), key=len, reverse=True)
    places = {sequence: place for place, sequence in enumerate(distinct)}
    search = Search(distinct, nucleic, identity, exhaustive, threads)
    if exhaustive is None and not search.exhaustive:
        warnings.warn(
            "the input is large, so only likely neighbours are aligned, which can miss homologues "
            "under 40% identity; --exhaustive (exhaustive=True) aligns every pair",
            InputWarning,
            3,
        )
    title = "aligning all pairs" if search.exhaustive else "aligning likely neighbours"
    found = tqdm(search.candidates(), title, len(distinct), disable=not progress, delay=1)
    return [[places[x] for x in some] for some in given], search, iter(found)
