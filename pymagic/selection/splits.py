"""Training and test sets that are made of whole clusters."""

import re
import warnings
from collections.abc import Iterable, Sequence
from itertools import compress
from numbers import Real
from typing import Any, Unpack

import numpy as np

from pymagic.core.errors import InputError, InputWarning, check_count
from pymagic.core.space import Indices
from pymagic.homology.clustering import (
    MAX_SEQUENCES,
    Options,
    are_alignments,
    as_list,
    cluster_with,
)
from pymagic.homology.families import ACCESSION, Groups, describe, known_families, with_accessions


class SplitOptions(Options, total=False):
    seed: int
    groups: Groups | None
    by_sequence: bool


def split[Example](
    examples: Iterable[Example], test: float = 0.2, **options: Unpack[SplitOptions]
) -> tuple[list[Example], list[Example]]:
    """Return a training and a test set with no homologue across them.

    Each set keeps the order of the examples.

    Parameters
    ----------
    test
        The share wanted for testing.
    seed
        Shuffles clusters of like size; 0 by default.
    groups
        Known families, in any form that `cluster` takes. RNAs with structures need them, unless
        they were read from alignments, since sequence alone does not find an RNA family.
    by_sequence
        Accept examples of unknown family, and place them by sequence alone.
    **options
        The others of `cluster`.
    """
    held = as_list(examples)
    _, sets = assign(held, two_shares(test), **options)
    return list(compress(held, sets == 0)), list(compress(held, sets == 1))


def folds[Example](
    examples: Iterable[Example], k: int = 5, **options: Unpack[SplitOptions]
) -> list[tuple[list[Example], list[Example]]]:
    """Return `k` pairs of a training and a test set, as `split` does, which test everything."""
    held = as_list(examples)
    _, sets = assign(held, even_shares(k), **options)
    return [(list(compress(held, sets != x)), list(compress(held, sets == x))) for x in range(k)]


def two_shares(test: float) -> list[float]:
    if not (isinstance(test, Real) and 0 < test < 1):
        raise InputError(f"the test share must lie between 0 and 1, not {test!r}")
    return [1 - test, test]


def even_shares(k: int) -> list[float]:
    if check_count("the number of folds", k, least=2) > MAX_SEQUENCES:
        raise InputError(f"{k:,} folds are more than there can be clusters")
    return [1 / k] * k


def assign(
    examples: list[Any],
    shares: Sequence[float],
    seed: int = 0,
    groups: Groups | None = None,
    by_sequence: bool = False,
    encoding: str | None = None,
    **options: Unpack[Options],
) -> tuple[Indices, Indices]:
    """Return the cluster and the set of each example."""
    rng = np.random.default_rng(check_count("seed", seed, least=0))
    known = known_families(examples, groups, encoding)
    for index, (example, own) in enumerate(zip(examples, known, strict=True)):
        if not (by_sequence or own) and (groups is not None or _has_structure(example)):
            raise _no_family(describe(example, index), groups is not None)
    families = known if groups is not None or by_sequence else with_accessions(examples, known)
    clusters = cluster_with(examples, families, **options)
    sizes, wanted = np.bincount(clusters), np.array(shares) * len(clusters)
    advice = "a higher identity, such as 80, gives more and smaller clusters"
    if any(families) or any(are_alignments(examples)):
        advice = "the rows of one alignment stay together, and so do the members of a family"
    if any(families) and not any(known):
        advice = "names with one accession stay together, unless you pass --by-sequence"
    if len(sizes) < len(shares):
        count = f"{len(sizes):,} cluster{'s' * (len(sizes) > 1)} of homologues"
        raise InputError(f"the examples form {count}, too few for {len(shares):,} sets; {advice}")
    sets = distribute(clusters, shares, rng)
    if (np.abs(np.bincount(sets) - wanted) > wanted / 2 + 1).any():
        cause = f"one cluster holds {sizes.max():,} of the {len(clusters):,} examples"
        warnings.warn(f"the sets are uneven, because {cause}; {advice}", InputWarning, 3)
    return clusters, sets


def distribute(
    clusters: Indices, shares: Sequence[float], rng: np.random.Generator | None = None
) -> Indices:
    """Give each example a set: the largest cluster first, to the set furthest below its share.

    There must be a cluster for every set. `rng` shuffles those of like size.
    """
    _, numbers, sizes = np.unique(clusters, return_inverse=True, return_counts=True)
    order = np.argsort(-sizes * (rng.uniform(1, 2, len(sizes)) if rng else 1), kind="stable")
    wanted = np.array(shares) * len(clusters)
    sets, filled = np.empty(len(sizes), np.intp), np.zeros(len(shares))
    for done, number in enumerate(order):
        fullness = (filled + sizes[number] / 2) / wanted
        if np.count_nonzero(filled == 0) == len(sizes) - done:  # no set may stay empty
            fullness[filled > 0] = np.inf
        sets[number] = fullness.argmin()
        filled[sets[number]] += sizes[number]
    return sets[numbers]


def _has_structure(example: Any) -> bool:
    """Whether it is a `Structure`, or a sequence with its dot-bracket or its list of pairs."""
    if not (isinstance(example, tuple | list) and len(example) == 2):
        return hasattr(example, "pairs")
    if isinstance(output := example[1], str):
        return bool(re.search(r"[(<]", output) and re.search(r"[)>]", output))
    first = next(iter(output), None) if isinstance(output, Iterable) else None
    return isinstance(first, tuple | list | np.ndarray)


def _no_family(name: str, has_groups: bool) -> InputError:
    cause = "the groups give it no family. Complete them"
    if not has_groups:
        pattern = r", such as 'RF\d{5}'" * bool(ACCESSION.search(name))
        cause = (
            "its family is unknown, and sequence alone does not find RNA families. Give --groups "
            f"(groups=) a table of names and families, or a pattern on the names{pattern}"
        )
    return InputError(f"{name}: {cause}; or accept leaks with --by-sequence (by_sequence=True)")
