"""The Labeler as users call it."""

import doctest
import pickle
import re
from functools import partial

import numpy as np
import pytest
from Bio.Seq import Seq
from Bio.SeqRecord import SeqRecord
from scipy.special import logsumexp, softmax

import pymagic as pm
from pymagic.core import modelfile

from .enumeration import allowed, feature_counter, listing

PROTEINS = [("MKKLLLIVAKKDE", "iiiMMMMMMoooo"), ("MKRKLIVLLEKD", "iiiiMMMMMooo")]
SENTENCES = [
    (["Ana", "Paz", "vio", "Lima"], ["B-PER", "I-PER", "O", "B-LOC"]),
    (["En", "Lima", "vive", "Ana"], ["O", "B-LOC", "O", "B-PER"]),
]


def with_random_weights(model, sigma=1.0):
    theta = np.random.default_rng(0).normal(0, sigma, len(model._names()))
    model.weights = dict(zip(model._names(), theta, strict=True))
    return model, theta


@pytest.fixture(scope="module")
def window():
    return pm.Labeler("window").fit(PROTEINS, l2=0.1)


def test_the_docstring_example():
    assert doctest.testmod(pm.label.model) == (0, 3)


def test_residues_in_any_form_and_case(window):
    sequence, labels = PROTEINS[0]
    forms = [sequence.lower(), Seq(sequence), SeqRecord(Seq(sequence)), list(sequence), sequence]
    assert window.label_many(forms) == [list(labels)] * 5
    assert window.label("") == []
    assert window.label_many([]) == []
    assert window.label("").score == 0
    assert len(window.label("MKUZBXO*")) == 8


def test_u_and_t_are_one_nucleotide():
    model = pm.Labeler("hmm").fit([("ACGTTT", "aaabbb")], "generative")
    assert model.log_likelihood("acguuu") == model.log_likelihood("ACGTTT")


@pytest.mark.parametrize(
    "rules", [{}, {"forbid": [("a", "c"), ("<start>", "b")], "min_length": {"b": 3}}]
)
def test_decoders_scores_and_confidence_against_enumeration(isa, rules):
    model = pm.Labeler("window", labels="abc", alphabet="AC", radius=1, phases=2, **rules)
    model, theta = with_random_weights(model, 0.4)
    for sequence in ["ACCACA", "CCCAC", "AACAAC"]:
        every, features = listing(model, sequence, len(sequence), **rules)
        scores, spelled = features @ theta, np.array(every)
        p = softmax(scores)
        posterior = np.stack([p @ (spelled == label) for label in "abc"], axis=1)
        np.testing.assert_allclose(model.posterior(sequence), posterior, atol=1e-12)
        right = [p @ (spelled == y) for y in spelled]
        for decoder, k in [("best", p.argmax()), ("posterior", np.sum(right, axis=1).argmax())]:
            result = model.label(sequence, decoder=decoder)
            assert tuple(result) == every[k]
            assert result.score == pytest.approx(scores[k])
            np.testing.assert_allclose(result.confidence, right[k], atol=1e-12)
        for drawn in model.sample(sequence, 30, seed=1):
            k = every.index(tuple(drawn))
            assert drawn.score == pytest.approx(scores[k])
            np.testing.assert_allclose(drawn.confidence, right[k], atol=1e-12)


def test_batches_threads_and_single_calls_agree_exactly():
    rng = np.random.default_rng(0)
    sequences = ["".join(rng.choice(list("ACGT"), n)) for n in rng.integers(0, 600, 300)]
    examples = [
        (x, x[1:].translate(str.maketrans("ACGT", "xy?z")) + "x"[: len(x)]) for x in sequences
    ]
    with pytest.warns(pm.ConvergenceWarning):
        one, three = (pm.Labeler("window").fit(examples, iterations=3, threads=n) for n in (1, 3))
    assert one.weights == three.weights
    many = one.label_many(sequences, threads=3)
    for k in (0, 17, 299):
        single = one.label(sequences[k])
        assert (single, single.score) == (many[k], many[k].score)
        assert np.array_equal(single.confidence, many[k].confidence)


def test_a_labelling_pickles_and_outlives_a_refit():
    model = pm.Labeler("text").fit(SENTENCES)
    result, expected = model.label("Ana Paz vio Lima"), model.label(SENTENCES[0][0]).confidence
    model.fit([(["x"], ["y"])])
    twin = pickle.loads(pickle.dumps(result))
    assert twin == result == SENTENCES[0][1]
    assert twin.segments == result.segments == [("PER", 0, 2), ("LOC", 3, 4)]
    assert twin.score == result.score
    assert np.array_equal(twin.confidence, expected)


def test_segments_of_residues(window):
    assert window.label(PROTEINS[0][0]).segments == [("i", 0, 3), ("M", 3, 9), ("o", 9, 13)]


def test_bio_labels_give_valid_entities_by_default():
    model, _ = with_random_weights(pm.Labeler("text").fit(SENTENCES))
    free, _ = with_random_weights(pm.Labeler("text", bio=False).fit(SENTENCES))
    assert model.decoder == "best"
    words = ["Paz", "Ana", "vio", "x", "Lima", "En"] * 3
    results = [*model.sample(words, 50, seed=0), model.label(words, decoder="posterior")]
    assert all(allowed(y, bio=True) for y in results)
    assert not all(allowed(y, bio=True) for y in free.sample(words, 50, seed=0))


def test_a_stray_inside_label_opens_an_entity_and_iob1_is_left_alone():
    stray = [*SENTENCES, (["Paz", "vio"], ["I-PER", "O"])]
    with pytest.warns(pm.InputWarning, match="sequence 3, position 1"):
        model = pm.Labeler("text").fit(stray)
    mended = pm.Labeler("text").fit([*SENTENCES, (["Paz", "vio"], ["B-PER", "O"])])
    assert model.weights == mended.weights
    iob1 = [(["Ana", "vio", "Paz", "Luz", "y", "Eva"], ["I-P", "O", "I-P", "B-P", "O", "I-P"])]
    assert pm.Labeler("text").fit(iob1).label(iob1[0][0]) == iob1[0][1]


def test_bioes_entities_are_closed():
    labels = ["B-X", "I-X", "E-X", "S-X", "O"]
    model, _ = with_random_weights(pm.Labeler("hmm", labels=labels, alphabet="A"))
    spelled = {"".join(label[0] for label in y) for y in model.sample("AAAA", 2000, seed=0)}
    assert "BIIE" in spelled
    assert all(re.fullmatch("(O|S|BI*E)*", y) for y in spelled)


def test_rules_added_after_training(window, tmp_path):
    window.constrained(min_length={"M": 8}, forbid=[("M", "<end>")]).save(tmp_path / "m")
    result = pm.load(tmp_path / "m").label(PROTEINS[0][0])
    assert "M" in result
    assert allowed(result, min_length={"M": 8}, forbid=[("M", "<end>")])
    assert window.label(PROTEINS[0][0]).count("M") == 6


def test_generative_counts_only_what_is_known():
    model = pm.Labeler("hmm", forbid=[("o", "i")]).fit(
        [("AACA", "ii?o")], "generative", smoothing=1
    )
    start, transitions, emissions = model.to_hmm()
    np.testing.assert_allclose(start, [2 / 3, 1 / 3])
    np.testing.assert_allclose(transitions, [[2 / 3, 1 / 3], [0, 1]])
    np.testing.assert_allclose(emissions, [[3 / 4, 1 / 4], [2 / 3, 1 / 3]])
    total = logsumexp([model.log_likelihood(a + b) for a in "AC" for b in "AC"])
    assert total == pytest.approx(0, abs=1e-12)
    assert model.log_likelihood("AX") == pytest.approx(model.log_likelihood("A"))


def test_em_finds_hidden_states_without_labels():
    rng = np.random.default_rng(0)
    hidden = np.repeat(np.arange(60) % 2, 50)
    rolls = "".join(
        np.where(rng.random(3000) < 0.6 * hidden, "6", rng.choice(list("123456"), 3000))
    )
    model = pm.Labeler("hmm", labels="FL").fit([rolls], "em")
    agreement = np.mean((np.array(model.label(rolls)) == "L") == hidden)
    assert max(agreement, 1 - agreement) > 0.9


@pytest.mark.parametrize(
    "method", ["likelihood", "maxent", "memm", "generative", "em", "zscore", "soda"]
)
def test_every_method_trains_on_what_is_known(method, tmp_path):
    examples = [("AAACCCAAA", "ii?oo?iii"), ("CCCAAACC", "?ooiii?o"), ("", "")] * 3
    model = pm.Labeler("hmm").fit(examples, method)
    assert "".join(model.label("AAACCC")) == "iiiooo"
    model.save(tmp_path / "m")
    assert np.array_equal(pm.load(tmp_path / "m").posterior("ACA"), model.posterior("ACA"))


@pytest.mark.parametrize("memory", [False, True])
def test_locally_normalised_objectives_and_their_gradients(isa, memory):
    model = pm.Labeler("hmm")
    space = model._training_space([("ACCAC", "xy?zx"), ("CA", "zz")], 1)
    objective, theta = (
        partial(space.locally_normalised, memory=memory),
        with_random_weights(model)[1],
    )
    table = theta.reshape(-1, 3)
    steps = [(3, 0, 0), (0, 1, 1), (None, 0, 2), (2, 1, 0), (3, 1, 2), (2, 0, 2)]
    expected = -sum(
        np.log(softmax(table[4 + symbol] + (table[before] if memory else 0))[label])
        for before, symbol, label in steps
        if before is not None or not memory
    )
    assert objective(theta)[0] == pytest.approx(expected)
    units = 1e-6 * np.eye(len(theta))
    numerical = [(objective(theta + u)[0] - objective(theta - u)[0]) / 2e-6 for u in units]
    np.testing.assert_allclose(objective(theta)[1], numerical, atol=1e-7)


@pytest.mark.parametrize("sigma", [1, 900])
def test_a_memm_multiplies_the_probabilities_of_its_steps(sigma):
    model = pm.Labeler("hmm", forbid=[("i", "o")]).fit(PROTEINS, "memm")
    model, _ = with_random_weights(model, sigma)
    w, sequence = model.weights, "MKLV"

    def step(before, label, residue):
        options = [x for x in model.labels if (before, x) != ("i", "o")]
        scores = {x: w[f"{before} -> {x}"] + w[f"{x} | {residue}"] for x in options}
        return scores[label] - logsumexp(list(scores.values()))

    every = listing(model, sequence, 4, forbid=[("i", "o")])[0]
    logs = np.array([sum(map(step, ["<start>", *y], y, sequence, strict=False)) for y in every])
    result = model.label_many(["KK", sequence])[1]
    assert (tuple(result), result.score) == (
        every[logs.argmax()],
        pytest.approx(logs.max(), abs=1e-9),
    )
    np.testing.assert_allclose(
        result.confidence, np.exp(logs) @ (np.array(every) == result), atol=1e-9
    )
    assert model.moments(sequence, weighted=True).log_partition == pytest.approx(0, abs=1e-9)


def test_maxent_has_no_transitions():
    model = pm.Labeler("window").fit(PROTEINS, "maxent")
    assert {weight for name, weight in model.weights.items() if " -> " in name} == {0}
    assert any(model.weights.values())


def test_numbers_at_each_position_are_used():
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=(20, 40, 2)) * [1000, 1]
    examples = [(("A" * 40, x), np.where(np.roll(x[:, 0], -1) > 0, "u", "d")) for x in numbers]
    model = pm.Labeler("window", radius=2).fit(examples[:15])
    assert model.evaluate(examples[15:])["accuracy"] > 93
    assert model.weights["u | number1[1]"] > 0
    assert model.label(numbers[0]) == model.label(("X" * 40, numbers[0].tolist()))


def test_text_templates_count_what_their_names_say():
    tokens = [("Él", "P"), ("McDonald's", "N"), ("1.5€", "Z"), ("a", "S"), ("𝔘x", "N")]
    model, labels = pm.Labeler("text"), list("abcab")
    space = model._training_space([(tokens, labels)], 1)
    counts = feature_counter(model, tokens, 5)(labels)
    np.testing.assert_array_equal(space.known_counts(), counts)
    _, theta = with_random_weights(model)
    result = model.label(tokens)
    assert result.score == pytest.approx(feature_counter(model, tokens, 5)(result) @ theta)
    assert {"b | shape[0]=XxXx'x", "a | lower[-1]|lower[0]=<s> él"} <= set(model.weights)


def test_the_papers_templates():
    for name, offsets in [("S1", {"word[0]"}), ("S2", {"word[-1]", "word[0]", "word[1]"})]:
        weights = pm.Labeler("text", templates=name).fit(SENTENCES, "soda").weights
        assert {w.split(" | ")[1].split("=")[0] for w in weights if " | " in w} == offsets


@pytest.mark.parametrize(
    ("kind", "examples"), [("text", SENTENCES), ("hmm", SENTENCES), ("window", PROTEINS)]
)
def test_a_prior_keeps_what_the_new_examples_lack(kind, examples):
    first, (sequence, labels) = pm.Labeler(kind).fit(examples, l2=0.1), examples[0]
    tuned = pm.Labeler(kind).fit([(sequence[:1], labels[:1])], prior=first.weights, l2=100)
    assert tuned.weights.keys() >= first.weights.keys()
    assert tuned.label(sequence) == first.label(sequence)


def test_rare_attributes_can_be_dropped():
    model = pm.Labeler("text", templates="S1", min_count=2).fit(SENTENCES)
    assert [name for name in model.weights if " | " in name and model.weights[name] > 0] == [
        "B-PER | word[0]=Ana",
        "B-LOC | word[0]=Lima",
    ]
    assert not any("Paz" in name for name in model.weights)


def test_the_covariance_block_is_near_the_exact_one(isa):
    model = pm.Labeler("window", radius=1, phases=2, min_length={"y": 3})
    space = model._training_space([("ACCAACAC", "xxyyyzzx"), ("CAC", "zzx")] * 100, 1)
    space.sample_weight = space.sample_weight * np.resize([1, 3], 200)
    theta = with_random_weights(model, 0.1)[1]
    weights = np.argsort(-space.variances(theta))[:150]
    exact = space.take(np.arange(2)).covariance_among(theta, np.array([100.0, 300]), weights)
    assert np.linalg.norm(space.covariance_block(theta, weights) - exact) < 0.2 * np.linalg.norm(
        exact
    )


@pytest.mark.parametrize("method", ["zscore", "soda"])
def test_the_papers_learners_find_entities_among_many_other_tokens(data, method):
    sentences = pm.read_labels(data / "labeling" / "conll2002" / "esp.train")[:900]
    model = pm.Labeler("text", templates="S2", common=1).fit(sentences[:700], method)
    assert len(model._names()) > 100_000
    assert model.evaluate(sentences[700:])["f1"] > 25


def test_moments_need_no_fit():
    moments = pm.Labeler("hmm", labels="ab").moments("A" * 2000)
    assert moments.log_partition == pytest.approx(2000 * np.log(2))
    k = moments.names.index("a | A")
    assert (moments.mean[k], moments.covariance[k, k]) == pytest.approx((1000, 500))


def test_evaluate_skips_unknown_labels_and_counts_foreign_ones():
    model = pm.Labeler("text").fit(SENTENCES)
    with pytest.warns(pm.InputWarning, match="B-ORG"):
        result = model.evaluate([(SENTENCES[0][0], ["B-PER", "?", "B-ORG", "B-LOC"])])
    assert result["positions"] == 3
    assert result["accuracy"] == pytest.approx(200 / 3)
    assert (result["precision"], result["recall"]) == (100, 50)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.label("AC!E"), "sequence 1, position 3: '!' is not a residue"),
        (lambda m: m.label_many(["A", SeqRecord(Seq("A-C"), "p7")]), "2 (p7), position 2: '-'"),
        (lambda m: m.label_many("ACD"), "takes its sequences as a list"),
        (lambda m: m.label(None), "expected residues"),
        (lambda m: m.label(("AC", [1, 2])), "1 numbers a position, and the model takes 0"),
        (lambda m: m.label("A", decoder="x"), "unknown decoder"),
        (lambda m: m.log_likelihood("A"), "no hidden Markov model"),
        (lambda m: m.constrained(min_length={"Z": 2}), "unknown label in min_length 'Z'"),
        (lambda m: m.constrained(min_length={"M": 5000}), "the limit is 1,024"),
        (lambda m: m.constrained(min_length=dict.fromkeys("iMo", 3)).label("AC"), "no labelling"),
        (lambda m: m.fit([("ACD", "ii")]), "sequence 1: 2 labels for 3 positions"),
        (lambda m: m.fit([("AC1D", "iiii")]), "position 3: '1'"),
        (lambda m: m.fit([("AC", [1, 2])]), "position 1: a label must be a string"),
        (lambda m: m.fit([]), "no examples"),
        (lambda m: m.fit([("AC", "??")]), "no label is known"),
        (lambda m: m.fit(PROTEINS, "generative"), "log-probabilities"),
        (lambda m: m.fit([(("AC", [1, np.nan]), "io")]), "position 2: every number must be finite"),
        (lambda m: m.evaluate([("AC", "HH")]), "none of the labels"),
        (lambda _: pm.Labeler("window").label("A"), "no weights yet"),
        (lambda _: pm.Labeler("hmm", radius=2), "unknown option of hmm"),
        (lambda _: pm.Labeler("text", templates="lower[x]"), "unknown template"),
        (lambda _: pm.Labeler("text", templates="column2[0]").fit(SENTENCES), "more than the 1"),
        (lambda _: pm.Labeler("text").fit(SENTENCES).label([("a", "b")]), "takes 1 column"),
        (lambda _: pm.Labeler("given").fit(SENTENCES), 'the "text" kind takes words'),
        (lambda _: pm.Labeler("given").fit([([{"a": np.inf}], "x")]), "position 1: feature 'a'"),
        (lambda _: pm.Labeler("given").fit([([[], {"a": None}], "xy")]), "position 2: feature"),
        (lambda _: pm.Labeler(labels="io").fit(PROTEINS), "position 4: label 'M' is not one of"),
        (lambda _: pm.Labeler(forbid=["Mo"]).fit(PROTEINS), "position 10: forbid rules out"),
        (lambda _: pm.Labeler(min_length={"M": 6}).fit(PROTEINS), "sequence 2, position 10"),
        (lambda _: pm.Labeler(min_length={"M": 3}).fit([("AAAA", "iM?i")]), "allow no labelling"),
        (lambda _: pm.Labeler.from_hmm([1], [[1]], [[0.5, 0.4]]), "emissions must hold"),
        (lambda _: pm.Labeler.from_hmm([1], [[1]], [[1, 0]]).label([0, 1]), "allow no labelling"),
        (lambda _: pm.Labeler.from_hmm([1], [[1]], [[1, 0]]).label([0, 2]), "position 2: '2'"),
    ],
)
def test_bad_input_is_named_and_leaves_the_model_whole(window, call, message):
    with pytest.raises(pm.InputError, match=re.escape(message)):
        call(window)
    assert window.label(PROTEINS[0][0]) == list(PROTEINS[0][1])


def test_a_model_file_whose_parts_do_not_fit_is_refused(tmp_path):
    contents = pm.Labeler("text").fit(SENTENCES).__getstate__()
    for name, array in contents.arrays.items():
        modelfile.write(
            tmp_path / "m", contents._replace(arrays=contents.arrays | {name: array[1:]})
        )
        with pytest.raises(pm.InputError, match="not a usable model"):
            pm.load(tmp_path / "m")


@pytest.mark.parametrize("kind", ["hmm", "window"])
def test_words_and_residues_are_not_taken_for_each_other(kind):
    model = pm.Labeler(kind).fit(PROTEINS)
    assert model.label(list("MkUL*")).score == model.label("MkUL*").score
    for tokens in (["MKKL", "MKRK"], ["!", "M"]):
        with pytest.raises(pm.InputError, match=r"position 1: '.+' is not a residue"):
            model.label(tokens)
    with pytest.raises(pm.InputError, match="sequence 3: this has residues, and other sequences"):
        pm.Labeler(kind, bio=False).fit(SENTENCES + PROTEINS)


def test_a_stray_label_does_not_turn_entities_off_unnoticed():
    examples = [*SENTENCES, (["y", "vio"], ["O", "0"])]
    with pytest.warns(
        pm.InputWarning, match="sequence 3, position 2: label '0' is neither "
    ) as seen:
        pm.Labeler("text").fit(examples)
    assert seen[0].filename == __file__
    assert "f1" in pm.Labeler("text", bio=True).fit(examples).evaluate(SENTENCES)


def test_evaluate_names_the_labels_that_the_model_lacks():
    model = pm.Labeler("hmm").fit(PROTEINS, "generative")
    with pytest.warns(pm.InputWarning, match="never gives I, O, so the 7 position"):
        model.evaluate([(PROTEINS[0][0], PROTEINS[0][1].upper())])


def test_constrained_never_loosens_a_rule():
    model = pm.Labeler("hmm", min_length={"M": 5}).fit(PROTEINS)
    looser = model.constrained(min_length={"M": 2})
    assert np.array_equal(looser.posterior("KKLLKK"), model.posterior("KKLLKK"))


def test_lower_case_in_a_list_of_residues_trains_as_upper_case():
    listed = [
        (list(PROTEINS[0][0].lower()), PROTEINS[0][1]),
        (list(PROTEINS[1][0]), PROTEINS[1][1]),
    ]
    first, second = (pm.Labeler("hmm").fit(x, "generative") for x in (listed, PROTEINS))
    assert dict(first.weights) == dict(second.weights)


def test_a_prior_keeps_both_cases_of_its_alphabet():
    prior = pm.Labeler("hmm", alphabet="Aa").fit([("AAaa", "xxyy")]).weights
    assert "".join(pm.Labeler("hmm").fit([("Aa", "xy")], prior=prior).label("AAaa")) == "xxyy"


def test_the_measures_of_each_example_add_up_to_those_of_evaluate():
    model, _ = with_random_weights(pm.Labeler("text").fit(SENTENCES), 0.1)
    examples = [*SENTENCES, ([], []), (SENTENCES[0][0], model.label(SENTENCES[0][0]))]
    examples.append((SENTENCES[1][0], ["O", "?", "O", "B-PER"]))
    measures = model._measures(examples)
    assert list(measures) == ["accuracy", "f1"]
    for name, (numerators, denominators) in measures.items():
        assert numerators.sum() / denominators.sum() == pytest.approx(
            model.evaluate(examples)[name]
        )
        for k in (0, 1, 3, 4):
            alone = model.evaluate(examples[k : k + 1])[name]
            assert numerators[k] / denominators[k] == pytest.approx(alone)
