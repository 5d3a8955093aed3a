"""The kernels against enumeration, against their plain form, and at the ends of their range."""

import itertools

import numpy as np
import pytest
from scipy.special import logsumexp, softmax

import pymagic as pm
from pymagic.dp import parsing
from pymagic.dp._grammar import parse
from pymagic.dp.parsing import DOUBLE, DUAL, LOGS, SINGLE, Problem
from pymagic.rna import grammar, kinds, loops
from pymagic.rna.structure import encode, read_brackets

from . import brute

LEFT_RECURSIVE = "S -> S a | S a S a' | empty"
WIDE = "S -> a b S b' a' S : open + stack[a b b' a'] + in[b] + out[a] | c d S | c | empty"
EMPTY_THROUGH_ANOTHER = "S -> A\nA -> a S | a S a' S | empty"
KINDS = [*kinds.KINDS, LEFT_RECURSIVE, WIDE, EMPTY_THROUGH_ANOTHER]


def theta_of(folder):
    return np.array(list(folder.weights.values()))


@pytest.fixture(scope="module", params=KINDS, ids=lambda kind: kind[:12])
def listed(request):
    folder = brute.randomized(pm.Folder(request.param, min_hairpin=2))
    sequence = "GGCAGUCNGAUCUGC"
    return folder, sequence, *brute.listing(folder, sequence)


def test_sums_and_best_structures_match_enumeration(listed, isa):
    folder, sequence, parses, features = listed
    scores = features @ theta_of(folder)
    expected = np.zeros((len(sequence),) * 2)
    for pairs, p in zip(parses, softmax(scores), strict=True):
        for i, j in pairs:
            expected[i, j] += p
    np.testing.assert_allclose(folder.posterior(sequence), expected + expected.T, atol=2e-6)
    log_partition, mean = folder._input_space(sequence).expect(theta_of(folder))
    assert log_partition[0] == pytest.approx(logsumexp(scores), abs=1e-10)
    np.testing.assert_allclose(mean[0], softmax(scores) @ features, atol=1e-10)
    best = folder.fold(sequence, decoder="best")
    assert best.score == pytest.approx(scores.max(), abs=1e-5)
    for gamma in (1, 4):
        gains = [sum(expected[pair] - 1 / (1 + gamma) for pair in pairs) for pairs in parses]
        found = folder.fold(sequence, gamma=gamma)
        assert gains[parses.index(found.pairs)] == pytest.approx(max(gains), abs=1e-5)
        own = max(s for s, pairs in zip(scores, parses, strict=True) if pairs == found.pairs)
        assert found.score == pytest.approx(own, abs=1e-5)


@pytest.mark.parametrize("kind", ["loops", "g6"])
def test_the_bases_of_a_pair_that_cannot_be_made_are_summed_over(kind):
    folder, sequence = brute.randomized(pm.Folder(kind)), "GGGAAAAACUC"
    with pytest.warns(pm.InputWarning, match="1 are not AU, GC or GU, 1 close"):
        space = folder._training_space([(sequence, [(0, 10), (1, 3), (7, 9)])], 1)
    parses, features = brute.listing(folder, sequence)
    allowed = {(0, 10), (1, 9), (3, 9)}
    agreeing = features[[(0, 10) in pairs and set(pairs) <= allowed for pairs in parses]]
    scores = agreeing @ theta_of(folder)
    log_partition, mean = space.expect(theta_of(folder), agree=True)
    assert len(agreeing) == 3
    assert log_partition[0] == pytest.approx(logsumexp(scores))
    np.testing.assert_allclose(mean[0], softmax(scores) @ agreeing, atol=1e-9)
    np.testing.assert_allclose(space.features(theta_of(folder))[0], agreeing[scores.argmax()])
    assert space.examples[0].loss(np.array([10, 9, *[-1] * 7, 1, 0])) == 0


def meets(pairs, constraint, span):
    brackets = dict.fromkeys(range(len(constraint)), ".")
    for i, j in pairs:
        brackets[i], brackets[j] = "(", ")"
    allowed = {".": ".()", "x": ".", "|": "()", "<": "(", ">": ")", "(": "(", ")": ")"}
    forced = (constraint.find("("), constraint.find(")"))
    return (
        all(brackets[k] in allowed[mark] for k, mark in enumerate(constraint))
        and (forced[0] < 0 or forced in pairs)
        and all(j - i < span for i, j in pairs)
    )


@pytest.mark.parametrize(
    ("constraint", "span"),
    [
        ("...............", 7),
        (".(x.|......)...", 15),
        ("<..x.......>..|", 12),
        ("|(...)x......|.", 9),
    ],
)
def test_constraints_spans_and_probing_match_enumeration(listed, isa, constraint, span):
    folder, sequence, parses, features = listed
    reactivities = np.random.default_rng(0).exponential(0.5, len(sequence))
    gains = 1 - 2.9 * np.log1p(reactivities)
    options = {"constraint": constraint, "max_span": span, "reactivities": reactivities}
    kept = [k for k, pairs in enumerate(parses) if meets(pairs, constraint, span)]
    if not kept:
        for call in (folder.fold, folder.posterior, folder.sample):
            with pytest.raises(pm.InputError, match="no structure meets the constraint"):
                call(sequence, **options)
        return
    own = (features @ theta_of(folder))[kept]
    scores = own + [gains[list(itertools.chain(*parses[k]))].sum() for k in kept]
    expected = np.zeros((len(sequence),) * 2)
    for k, p in zip(kept, softmax(scores), strict=True):
        for i, j in parses[k]:
            expected[i, j] += p
    matrix = folder.posterior(sequence, **options).toarray()
    np.testing.assert_allclose(matrix, expected + expected.T, atol=5e-6)
    best = folder.fold(sequence, decoder="best", **options)
    assert best.score == pytest.approx(own[scores.argmax()], abs=1e-5)
    others = [folder.fold(sequence, decoder=d, **options) for d in ("posterior", "centroid")]
    for structure in [best, *others, *folder.sample(sequence, 20, seed=0, **options)]:
        assert meets(structure.pairs, constraint, span)


def test_every_shape_of_interior_loop_has_its_weights(isa):
    folder = brute.randomized(pm.Folder("loops"))
    sides = [0, 1, 2, 3, 6, loops.SIDE, loops.SIDE + 1, loops.SIDE + 2, 40]
    for left, right in itertools.product(sides, repeat=2):
        a, b = brute.random_rna(left, left, "ACGUN"), brute.random_rna(right, right)
        sequence = f"AGC{a}GUGCGAAAUCGCAC{b}GU"
        brackets = f".(({'.' * left}(((((....))))){'.' * right}))"
        counts = brute.loop_features(sequence, read_brackets(brackets))
        weights = folder.weights
        expected = sum(weights[name] * count for name, count in counts.items() if count)
        assert folder.score(sequence, brackets) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("kind", kinds.KINDS)
def test_each_structure_of_a_long_rna_has_one_parse(kind, isa):
    sequence = brute.random_rna(70, 1)
    count = {(i, j): 1 for i in range(72) for j in range(i + 1)}
    for i, j in sorted(itertools.combinations(range(71), 2), key=lambda span: span[1] - span[0]):
        ends = [k for k in range(i + 4, j) if sequence[i] + sequence[k] in brute.PAIRS]
        count[i, j] = count[i + 1, j] + sum(count[i + 1, k] * count[k + 1, j] for k in ends)
    space = pm.Folder(kind)._input_space(sequence)
    log_partition = space.expect(np.zeros(space.dimension)).log_partition[0]
    assert log_partition == pytest.approx(np.log(float(count[0, 70])), abs=1e-10)


def everything(program, theta, problem, semiring):
    rng = np.random.default_rng(1)
    arrays = {"counts": np.zeros(program.part_count), "probabilities": problem.pair_zeros()}
    if semiring >= DUAL:
        arrays["part_values"] = rng.normal(size=program.part_count)
        arrays["pair_values"] = rng.normal(size=problem.pair_zeros().shape)
        arrays["part_covariances"] = np.zeros(program.part_count)
        arrays["pair_covariances"] = problem.pair_zeros()
    total, expected, last = parse(program.scored(theta), problem, semiring, **arrays)
    return {"total": total, "expected": expected, **arrays}, last


@pytest.mark.parametrize("kind", ["loops", "g6-stacked", "g3", "g5"])
@pytest.mark.parametrize(("length", "span"), [(1, 1), (17, 17), (75, 75), (110, 41)])
def test_vector_code_matches_the_rules_run_cell_by_cell(kind, length, span, isa):
    text = pm.Folder(kind)._kind.text
    rules, start = grammar.read(text) if text else (loops.rules(), loops.START)
    fast, plain = kinds.compiled(text, 3), rules.compile(start, 3, by_cell=True)
    rng = np.random.default_rng(length)
    theta = rng.normal(0, 0.2, len(fast.names))
    opening = rng.normal(0, 0.5, (length, 3)).astype(np.float32)
    closing = rng.normal(0, 0.5, (3, length)).astype(np.float32)
    problem = Problem(encode(brute.random_rna(length, 2)), span, None, opening, closing)
    expected, _ = everything(plain, theta, problem, DUAL)
    for semiring in (SINGLE, DOUBLE, DUAL, LOGS):
        found, last = everything(fast, theta, problem, semiring)
        assert last == semiring
        for key in found.keys() - ({"expected"} if semiring < DUAL else set()):
            tolerance = 3e-5 if semiring == SINGLE else 1e-9
            np.testing.assert_allclose(found[key], expected[key], rtol=tolerance, atol=tolerance)
    first, second = (parsing.trace(each.scored(theta), problem) for each in (fast, plain))
    assert first.scores == pytest.approx(second.scores, abs=1e-4)


@pytest.mark.parametrize("kind", ["loops", "g6"])
def test_sums_widen_by_themselves(kind, isa):
    program = pm.Folder(kind)._kind.program
    sequence = "G" * 25 + "AAAA" + "GU" * 8 + "AAAA" + "AC" * 8 + "C" * 25
    problem, used = Problem(encode(sequence), len(sequence)), set()
    for seed, sigma in enumerate([0.1, 1, 2, 4, 8, 16, 40, 1000]):
        theta = np.random.default_rng(seed).normal(0, sigma, len(program.names))
        expected, _ = everything(program, theta, problem, LOGS)
        found, last = everything(program, theta, problem, SINGLE)
        used.add(last)
        for key in ("total", "counts", "probabilities"):
            np.testing.assert_allclose(found[key], expected[key], rtol=1e-4, atol=1e-4)
    assert used == {SINGLE, DOUBLE, LOGS}


def test_a_stem_that_is_hopeless_until_a_rival_is_taken_away(isa):
    """Without the first 60 bases, the middle pairs with the end, and its own stem underflows."""
    folder = pm.Folder("g6")
    folder.weights = {"F -> a F a' [GC]": 9, "F -> a F a' [GU]": 3, "F -> a F a' [UA]": 1}
    sequence = "G" * 60 + "AAAA" + "G" * 30 + "NNNN" + "U" * 30 + "AAAA" + "C" * 60
    problem = Problem(encode(sequence), len(sequence))
    expected, _ = everything(folder._kind.program, theta_of(folder), problem, LOGS)
    found = np.triu(folder.posterior(sequence))
    np.testing.assert_allclose(found, expected["probabilities"], atol=1e-4)
