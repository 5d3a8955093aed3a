"""The loops of csrc/multiple, against dense arithmetic and against enumeration."""

from itertools import combinations, pairwise

import numpy as np
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

import pymagic as pm
from pymagic.dp._alignment import MATCH
from pymagic.dp._multiple import Library, linkage, profile
from pymagic.multiple.block import Block, Member
from pymagic.multiple.profiles import LEAST_PROBABILITY, Scorer

from .families import simulated, ungapped


def random_library(rng, lengths):
    """Return a library, its matrix, and each profile's first position."""
    first = np.cumsum([0, *lengths], dtype=np.int32)
    dense, matches, starts = np.zeros((first[-1],) * 2, np.float32), [], [0]
    for x, y in combinations(range(len(lengths)), 2):
        table = rng.random((lengths[x], lengths[y])) * (rng.random((lengths[x], lengths[y])) < 0.4)
        dense[first[x] : first[x + 1], first[y] : first[y + 1]] = table
        matches += [(i, j, table[i, j]) for i, j in np.argwhere(table)]
        starts.append(len(matches))
    scored = [np.arange(length, dtype=np.int32) for length in lengths]
    library = Library(first, scored, np.array(matches, MATCH), np.array([*pairwise(starts)]))
    return library, dense + dense.T, first


@pytest.mark.parametrize("seed", range(5))
def test_consistency_and_support_are_matrix_products(seed):
    rng = np.random.default_rng(seed)
    library, dense, first = random_library(rng, rng.integers(1, 7, 5))
    assert np.array_equal(library.probabilities, dense[dense > 0])
    blocks = combinations([slice(*ends) for ends in pairwise(first)], 2)
    assert np.allclose(library.overlap, [(dense[x, y] ** 2).sum() for x, y in blocks])

    own, via = rng.random((2, len(dense)), np.float32)
    values = np.empty(len(library.probabilities), np.float32)
    library.consistency(0, 2, own, via, 0.3, values)
    library.consistency(2, 5, own, via, 0.3, values)
    library.mirror(values)
    upper = np.triu(np.add.outer(own, own) * dense + (dense * (dense >= 0.3) * via) @ dense)
    expected = (upper + upper.T) * (dense > 0)
    assert np.allclose(values, expected[dense > 0], rtol=1e-5)

    column = rng.integers(4, size=len(dense), dtype=np.int32)
    inside, total = library.support(values, column, own)
    assert np.allclose(total, expected @ own, rtol=1e-5)
    assert np.allclose(inside, (expected * np.equal.outer(column, column)) @ own, rtol=1e-5)


def best_by_enumeration(table):
    n, m = table.shape
    return max(
        table[list(rows), list(columns)].sum()
        for size in range(min(n, m) + 1)
        for rows in combinations(range(n), size)
        for columns in combinations(range(m), size)
    )


@pytest.mark.parametrize("seed", range(30))
def test_a_join_is_the_best_of_all_and_keeps_both_sets_aligned(seed):
    rng = np.random.default_rng(seed)
    lengths = rng.integers(1, 5, 5)
    library, dense, _ = random_library(rng, lengths)
    sets = rng.permutation(np.array([1, 1, 2, 2, 0], np.uint8))
    span = min(7, lengths.sum())
    before = np.concatenate([np.sort(rng.choice(span, n, replace=False)) for n in lengths])
    weight, after = rng.random(len(dense), np.float32), before.astype(np.int32)
    library.join(library.probabilities.copy(), weight, sets[None], after)

    outside, a, b = (sets.repeat(lengths) == k for k in range(3))
    i, j = (np.unique(before[side], return_inverse=True)[1] for side in (a, b))
    scores = (dense * np.outer(weight, weight))[np.ix_(a, b)]
    table = np.zeros((i.max() + 1, j.max() + 1))
    np.add.at(table, np.ix_(i, j), scores)
    found = scores[np.equal.outer(after[a], after[b])].sum()
    assert found == pytest.approx(best_by_enumeration(table), rel=1e-5)
    assert np.array_equal(np.unique(after[a], return_inverse=True)[1], i)
    assert np.array_equal(np.unique(after[b], return_inverse=True)[1], j)
    assert np.array_equal(after[outside], before[outside])
    assert set(after[a | b]) == set(range(after[a | b].max() + 1))


def test_a_profile_has_the_means_of_its_columns():
    rng = np.random.default_rng(0)
    rows = ["01-23-", "0--432", "11023-", "---21-"]  # 4 is the wildcard
    codes = [bytes(map(int, row.replace("-", ""))) for row in rows]
    columns = [np.flatnonzero([x != "-" for x in row]).astype(np.int32) for row in rows]
    residues = [rng.random((len(x), 8), np.float32) for x in codes]
    matrix = rng.random((4, 4), np.float32)
    scored, consensus, left, right = profile(matrix, 4, 4, 0.5, 3.0, codes, residues, columns, 6)
    # Column 2 has one residue in three rows that span it, and column 5 one in one.
    assert scored.tolist() == [0, 1, 3, 4, 5] and list(consensus) == [0, 1, 2, 3, 2]
    sums, counts = np.zeros((6, 12)), np.bincount(np.concatenate(columns))
    for letters, places, own in zip(codes, columns, residues, strict=True):
        sums[places] += np.hstack([np.eye(5)[list(letters), :4], own])
    sums[0, 9:11] += 3.0  # the second row skips a scored column,
    sums[1, 9:11] += 3.0  # and the third has an insertion
    expected = (sums / counts[:, None])[scored]
    assert np.allclose(left, expected)
    assert np.allclose(right, np.hstack([expected[:, :4] @ matrix, expected[:, 4:]]))


def asymmetric():
    aligner = pm.Aligner("asymmetric")
    aligner.fit([simulated(2, change=0.3, seed=seed) for seed in range(3)])
    return aligner


@pytest.mark.parametrize("make", [lambda: pm.load("protein"), asymmetric])
def test_a_profile_of_copies_has_the_posteriors_of_the_sequence(make, isa):
    aligner, texts = make(), ungapped(simulated(2, change=0.6))
    expected = aligner.posterior(*texts)
    a, b = (Block.of(Member(0, aligner._layout.alphabet.encode(x, ""), x)) for x in texts)
    copies = a._replace(members=a.members * 3, columns=np.tile(a.columns, 3))
    for block in (a, copies):
        found = Scorer(aligner).posteriors([block, b], 1, int).matches["probability"]
        assert np.allclose(found, expected[expected > LEAST_PROBABILITY], atol=1e-4)


def test_a_mixture_averages_two_models_pair_by_pair():
    texts = ungapped(simulated(2, change=0.1) + simulated(2, change=0.9, seed=1))
    encode = pm.load("protein")._layout.alphabet.encode
    blocks = [Block.of(Member(k, encode(x, ""), x)) for k, x in enumerate(texts)]
    a, b = (Scorer(pm.load(x), 1.5).posteriors(blocks, 1, int) for x in ("protein", "PAM250"))

    def dense(posteriors):
        table = np.zeros((6, 70, 70))
        for out, (start, stop) in zip(table, posteriors.spans, strict=True):
            matches = posteriors.matches[start:stop]
            out[matches["i"], matches["j"]] = matches["probability"]
        return table

    expected = 0.7 * dense(a) + 0.3 * dense(b)
    assert np.allclose(dense(a.mixed(b, 0.3)), expected * (expected > LEAST_PROBABILITY))


@pytest.mark.parametrize("count", [2, 3, 30])
@pytest.mark.parametrize("method", ["average", "weighted"])
def test_linkage_is_scipys(method, count):
    distances = np.random.default_rng(count).random(count * (count - 1) // 2)
    found = np.array(linkage(squareform(distances), method == "average"))
    found[:, :2].sort()
    assert np.allclose(found, hierarchy.linkage(distances, method)[:, :3])
