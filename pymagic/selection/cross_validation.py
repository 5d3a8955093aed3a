"""Cross-validation, the choice of options by it, and bootstrap standard errors.

Relatives of the test examples in the training set inflate a score. So examples are divided in
whole groups, which by default are clusters of homologues, or runs of consecutive sentences.
"""

import copy
import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, product
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
lazy from scipy.stats import t

from pymagic.core.errors import InputError, check_count
from pymagic.core.space import Floats, Indices
from pymagic.homology.clustering import cluster_with, connected
from pymagic.homology.families import Groups, describe, families_of, known_families, with_accessions
from pymagic.model import Model
from pymagic.selection.splits import distribute, even_shares
lazy from pymagic.align.references import as_references
lazy from pymagic.label.examples import as_letters, is_pair
lazy from pymagic.label.model import Labeler

MEASURES = ("q", "f1", "accuracy")
"""A model is judged by the first of these that its `evaluate` gives."""
RUNS = 20
"""Sentences are grouped into this many runs, or into one for each fold."""
MAX_FITS = 10_000


class Validation(NamedTuple):
    """The result of `cross_validate`, with an entry for each fold in each list."""

    measure: str
    scores: Floats
    chosen: list[dict[str, Any]]
    """The options that the fold's training set chose."""
    results: list[dict[str, Any]]
    """All that `evaluate` gave."""
    tested: tuple[tuple[int, ...], ...] = ()
    """The indices of the examples that the fold was tested on."""

    @property
    def mean(self) -> float:
        """The mean of the folds' scores."""
        return float(self.scores.mean())

    @property
    def standard_error(self) -> float:
        """The standard error of that mean, with the folds taken as independent."""
        return float(self.scores.std(ddof=1) / np.sqrt(len(self.scores)))

    def p_value(self, other: Validation) -> float:
        """Test for a difference from another result on the same folds.

        It is the paired t-test with the correction of Nadeau and Bengio (2003), since the folds
        share training examples.
        """
        if (self.measure, self.tested) != (other.measure, other.tested):
            raise InputError("a paired test takes results of one measure on the same folds")
        differences, k = self.scores - other.scores, len(self.scores)
        error = differences.std(ddof=1) * np.sqrt(1 / k + 1 / (k - 1))
        if not error:
            return float(not differences.any())
        return float(2 * t.sf(abs(differences.mean()) / error, k - 1))


def cross_validate(
    model: Model,
    examples: Iterable[Any],
    method: str | None = None,
    *,
    folds: int = 5,
    groups: Groups | None = None,
    choose: Mapping[str, Sequence[Any]] | None = None,
    **options: Any,
) -> Validation:
    """Train copies of a model on all folds but one, and evaluate each on the one left out.

    Parameters
    ----------
    model
        Gives the kind and its options. Its weights are neither used nor changed.
    groups
        Families, in any form that `cluster` takes. Each stays in one fold. They replace the default
        groups, which are clusters of homologues, or runs of consecutive sentences.
    choose
        Values to try for options of the method, such as ``{"l2": [0.1, 1, 10]}``. Each fold
        chooses as `tune` does, from its training set alone.
    **options
        For `fit`.
    """
    held, numbers = group_examples(model, examples, groups, _check_fits("folds", folds), options)
    _check_groups(len(np.unique(numbers[numbers >= 0])), folds)
    fold_of, results, chosen, tested = numbers.copy(), [], [], []
    fold_of[numbers >= 0] = distribute(numbers[numbers >= 0], even_shares(folds))
    for fold in range(folds):
        train, test = (np.flatnonzero(side) for side in (fold_of != fold, fold_of == fold))
        part, picked = [held[k] for k in train], {}
        if choose is not None:
            inner = numbers[train]
            if groups is None and _sequences(model, part) is None:  # cut the runs again
                inner = group_examples(model, part, None, folds, options)[1]
            picked = _choose(model, part, method, folds, inner, choose, options)[0]
        fitted = copy.copy(model).fit(part, method, **options, **picked)
        results.append(fitted.evaluate([held[k] for k in test], threads=options.get("threads")))
        chosen.append(picked)
        tested.append(tuple(test.tolist()))
    measure = next(name for name in MEASURES if all(name in result for result in results))
    scores = np.array([result[measure] for result in results])
    return Validation(measure, scores, chosen, results, tuple(tested))


def tune[SomeModel: Model](
    model: SomeModel,
    examples: Iterable[Any],
    method: str | None = None,
    *,
    choose: Mapping[str, Sequence[Any]],
    folds: int = 5,
    groups: Groups | None = None,
    **options: Any,
) -> SomeModel:
    """Fit the model on all examples with the options that cross-validate best, and return it.

    The arguments are those of `cross_validate`. `model.training["tried"]` lists each setting
    with its score; the best of those scores is optimistic.
    """
    held, numbers = group_examples(model, examples, groups, _check_fits("folds", folds), options)
    picked, tried = _choose(model, held, method, folds, numbers, choose, options)
    model.fit(held, method, **options, **picked)
    model.training["tried"] = tried
    return model


def standard_errors(
    model: Model,
    examples: Iterable[Any],
    method: str | None = None,
    *,
    resamples: int = 30,
    groups: Groups | None = None,
    seed: int = 0,
    **options: Any,
) -> dict[str, float]:
    """Return the standard error of each weight that `fit` learns with these arguments, by name.

    It is the weight's standard deviation over fits to groups drawn with replacement. A weight
    that a fit lacks, such as that of a word that was not drawn, counts as 0 there.
    """
    _check_fits("resamples", resamples)
    held, numbers = group_examples(model, examples, groups, RUNS, options)
    members = [np.flatnonzero(numbers == number) for number in np.unique(numbers[numbers >= 0])]
    always = [held[k] for k in np.flatnonzero(numbers < 0)]
    _check_groups(len(members), 2)
    rng = np.random.default_rng(check_count("seed", seed, least=0))
    names = list(copy.copy(model).fit(held, method, **options).weights)
    mean, squares = np.zeros(len(names)), np.zeros(len(names))
    for done in range(1, resamples + 1):
        drawn = [held[k] for g in rng.integers(len(members), size=len(members)) for k in members[g]]
        weights = copy.copy(model).fit(drawn + always, method, **options).weights
        step = np.array([weights.get(name, 0.0) for name in names]) - mean
        mean += step / done
        squares += step**2 * (1 - 1 / done)
    return dict(zip(names, np.sqrt(squares / (resamples - 1)).tolist(), strict=True))


def _choose(
    model: Model,
    examples: list[Any],
    method: str | None,
    folds: int,
    groups: Indices,
    choose: Mapping[str, Sequence[Any]],
    options: dict[str, Any],
) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """Return the best setting, the first among equals, and every setting with its score."""
    lists = isinstance(choose, Mapping) and [*choose.values()]
    if not lists or not all(
        isinstance(x, list | tuple | range | np.ndarray) and len(x) for x in lists
    ):
        raise InputError('choose gives a list of values for each option, as in {"l2": [1, 10]}')
    if both := choose.keys() & options.keys():
        raise InputError(f"{min(both)} is both given and to be chosen")
    if np.prod([len(values) for values in lists], dtype=float) * folds > MAX_FITS:
        raise InputError(f"choosing is limited to {MAX_FITS:,} fits")
    plain = [[x.item() if isinstance(x, np.generic) else x for x in values] for values in lists]
    if "method" in choose or not all(isinstance(x, Real | str | None) for x in chain(*plain)):
        raise InputError("choose takes numbers for one method; compare the rest by cross_validate")
    settings = [dict(zip(choose, values, strict=True)) for values in product(*plain)]
    folds = min(folds, max(len(np.unique(groups[groups >= 0])), 2))
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # the last fit will warn
        scores = [
            cross_validate(model, examples, method, folds=folds, groups=groups, **options, **x).mean
            for x in settings
        ]
    tried = [setting | {"score": score} for setting, score in zip(settings, scores, strict=True)]
    return settings[int(np.argmax(scores))], tried


def group_examples(
    model: Model,
    examples: Iterable[Any],
    groups: Groups | None,
    runs: int,
    options: dict[str, Any],
) -> tuple[list[Any], Indices]:
    """Return the examples, and the number of each one's group, or -1 if it is always trained on.

    Those are the unlabelled examples, which can test nothing, unless there are no others.
    """
    if not isinstance(model, Model):
        raise InputError(f"expected a model, such as pymagic.load returns, not {model!r:.60}")
    if options.get("checkpoint") is not None:
        raise InputError("a checkpoint is for a single fit, not for cross-validation or resampling")
    if isinstance(examples, str | bytes) or not isinstance(examples, Iterable):
        raise InputError(f"expected examples, as a reader returns them, not {examples!r:.60}")
    if not (held := list(examples)):
        raise InputError("there are no examples")
    flags = model._unlabelled(held) if isinstance(model, Labeler) else [False] * len(held)
    unlabelled = np.array(flags)
    testable, numbers = np.flatnonzero(unlabelled.all() | ~unlabelled), np.full(len(held), -1)
    part = [held[k] for k in testable]
    if groups is not None:
        families = families_of(held, groups)
        for k in testable.tolist():
            if not families[k]:
                raise InputError(f"{describe(held[k], k)}: the groups give it no family")
        numbers[testable] = connected([families[k] for k in testable])
    elif (sequences := _sequences(model, part)) is None:
        numbers[testable] = np.arange(len(part)) * runs // len(part)
    else:
        known = with_accessions(part, known_families(part))
        if not connected(known).any():  # a single family can only be tested within itself
            known = [set() for _ in part]
        shared: Any = {name: options.get(name) for name in ("threads", "progress")}
        numbers[testable] = cluster_with(sequences, known, **shared)
    return held, numbers


def _sequences(model: Model, examples: list[Any]) -> list[Any] | None:
    """Return the examples as `cluster` takes them; None unless they are proteins or nucleotides."""
    if model.task == "align":
        examples = as_references(examples)
        texts = ["".join(reference.sequences) for reference in examples]
    elif isinstance(model, Labeler):
        if model.kind not in ("window", "hmm"):
            return None
        inputs = [x[0] if is_pair(x) else x for x in examples]
        examples = texts = [
            as_letters(x[0] if isinstance(x, tuple) and x else x) or "" for x in inputs
        ]
    else:
        return examples
    return examples if all(re.fullmatch(r"[A-Za-z*?]+\.?", x) for x in texts) else None


def _check_fits(what: str, count: int) -> int:
    if check_count(what, count, least=2) > MAX_FITS:
        raise InputError(f"{what} is limited to {MAX_FITS:,}")
    return count


def _check_groups(count: int, needed: int) -> None:
    if count < needed:
        raise InputError(
            f"{needed:,} groups of related examples are needed, and these form {count:,}; "
            "use fewer folds, or name the groups yourself"
        )
