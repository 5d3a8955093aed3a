"""Agreement with CRFsuite, hmmlearn and seqeval."""

import warnings

import numpy as np
import pytest

import pymagic as pm
from pymagic.label import metrics


def corpus(count, seed):
    """Sentences with features in every form that python-crfsuite reads."""
    rng, labels = np.random.default_rng(seed), ["O", "B-X", "I-X", "B-Y", "I-Y"]
    for _ in range(count):
        codes = rng.integers(5, size=rng.integers(1, 12))
        words = [f"ñ{code * 7 + rng.integers(25)}" for code in codes]
        items = [
            {
                "word": word,
                "size": float(abs(rng.normal(code))),
                "odd": bool((code + (rng.random() < 0.2)) % 2),
                "near": {"last": words[t - 1], "ends": [word[-1], word[1]]},
            }
            if t % 2
            else ["bias", f"word:{word}", "near:ends:" + word[-1]]
            for t, (word, code) in enumerate(zip(words, codes, strict=True))
        ]
        yield items, [labels[code] for code in codes]


@pytest.mark.parametrize(("l1", "l2"), [(0, 1), (0.5, 0.1)])
def test_the_crf_reaches_the_objective_and_predictions_of_crfsuite(tmp_path, l1, l2):
    crfsuite = pytest.importorskip("pycrfsuite")
    train, test = list(corpus(150, 0)), [x for x, _ in corpus(50, 1)]
    trainer, tagger = crfsuite.Trainer(verbose=False), crfsuite.Tagger()
    for x, y in train:
        trainer.append(x, y)
    tight = {"delta": 1e-10, "epsilon": 1e-8, "feature.possible_transitions": True}
    trainer.set_params({"c1": l1, "c2": l2, **tight})
    trainer.train(str(tmp_path / "crf"))
    tagger.open(str(tmp_path / "crf"))

    model = pm.Labeler("given", bio=False).fit(train, l1=l1, l2=l2, tolerance=1e-11)
    theta = np.array(list(model.weights.values()))
    negative_log_likelihood = (
        pm.Labeler("given", bio=False)._training_space(train, 1).negative_log_likelihood(theta)[0]
    )
    objective = negative_log_likelihood + l2 * theta @ theta + l1 * np.abs(theta).sum()
    assert objective == pytest.approx(trainer.logparser.last_iteration["loss"], rel=1e-6)
    assert len(theta) == trainer.logparser.featgen_num_features
    assert np.count_nonzero(theta) == pytest.approx(
        trainer.logparser.last_iteration["active_features"], abs=2
    )
    for (attribute, label), weight in tagger.info().state_features.items():
        assert model.weights[f"{label} | {attribute}"] == pytest.approx(weight, abs=5e-3)
    assert model.label_many(test) == [tagger.tag(x) for x in test]
    result = model.label(test[-1])
    marginals = [tagger.marginal(label, t) for t, label in enumerate(result)]
    np.testing.assert_allclose(result.confidence, marginals, atol=2e-3)
    items = [["bias", "word:ñ3"], {"size": 2.5}]
    assert model.label(crfsuite.ItemSequence(items)).score == model.label(items).score


@pytest.mark.parametrize("count", [3, 9, 45])
def test_hmm_likelihoods_paths_and_baum_welch_steps_equal_hmmlearns(isa, count):
    hmm = pytest.importorskip("hmmlearn.hmm")
    rng = np.random.default_rng(count)
    tables = [
        rng.dirichlet(np.ones(n), size) for n, size in [(count, None), (count, count), (4, count)]
    ]
    tables[1][0] = np.eye(count)[1]
    peer = hmm.CategoricalHMM(count, init_params="", n_iter=3, tol=-1, implementation="scaling")
    peer.startprob_, peer.transmat_, peer.emissionprob_ = tables
    model = pm.Labeler.from_hmm(*tables)
    sequences = [rng.integers(4, size=(length, 1)) for length in (1, 50, 2500)]
    for x in sequences:
        assert model.log_likelihood(x) == pytest.approx(peer.score(x), rel=1e-12)
        np.testing.assert_allclose(model.posterior(x), peer.predict_proba(x), atol=1e-11)
        (score, path), result = peer.decode(x), model.label(x)
        assert list(map(int, result)) == path.tolist()
        assert result.score == pytest.approx(score, rel=1e-12)

    peer.fit(np.concatenate(sequences), list(map(len, sequences)))
    with pytest.warns(pm.ConvergenceWarning):
        model.fit(sequences, "em", prior=model.weights, smoothing=0, iterations=3, tolerance=0)
    theirs = peer.startprob_, peer.transmat_, peer.emissionprob_
    for ours, expected in zip(model.to_hmm(), theirs, strict=True):
        np.testing.assert_allclose(ours, expected, atol=1e-11)


@pytest.mark.parametrize("roles", ["BI", "I", "BIES"])
def test_entity_f1_agrees_with_seqeval(roles):
    seqeval = pytest.importorskip("seqeval.metrics")
    labels = ["O", *(f"{role}-{kind}" for role in roles for kind in ["PER", "WORK-OF-ART"])]
    rng = np.random.default_rng(0)
    starts = np.cumsum([0, *rng.integers(1, 9, size=300)])
    truth, noise = rng.integers(len(labels), size=(2, starts[-1]), dtype=np.int32)
    guess = np.where(rng.random(len(truth)) < 0.3, noise, truth)
    result = metrics.measure(guess, truth, starts, labels, True)
    lists = [[[labels[k] for k in x] for x in np.split(y, starts[1:-1])] for y in (truth, guess)]
    with warnings.catch_warnings(action="ignore"):
        report = seqeval.classification_report(*lists, output_dict=True)
    assert result["accuracy"] == pytest.approx(100 * seqeval.accuracy_score(*lists))
    for name, ours in {"micro avg": result, **result["by_entity"]}.items():
        for key, theirs in [("precision", "precision"), ("recall", "recall"), ("f1", "f1-score")]:
            assert ours[key] == pytest.approx(100 * report[name][theirs])
