"""The kinds of labeller, and how a `Labeler`'s arguments and its examples fix its weights."""

import copy
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pymagic.core.errors import InputError, check_choice, check_count
from pymagic.dp._chain import Inputs
from pymagic.label import references
from pymagic.label.attributes import Kind
from pymagic.label.examples import locating_errors
from pymagic.label.layout import Layout, emissions_named, labels_named
from pymagic.label.network import NetworkKind
from pymagic.label.states import Codes, Rules, States, min_lengths
from pymagic.label.vocabulary import Given, Text
from pymagic.label.windows import Hmm, Window

KINDS: dict[str, type[Kind]] = {
    "hmm": Hmm,
    "window": Window,
    "text": Text,
    "given": Given,
    "network": NetworkKind,
}


class Settings:
    """The checked arguments of `Labeler`. `unfitted` is the kind before it has seen examples."""

    def __init__(
        self, kind: str, labels: Iterable[str] | None, rules: Rules, options: dict[str, Any]
    ) -> None:
        cls = KINDS[check_choice("kind", kind, KINDS)]
        for name in options:
            check_choice(f"option of {kind}", name, cls.__init__.__kwdefaults__ or ())
        self.options = {name: _as_json(value) for name, value in options.items()}
        self.unfitted, self.rules = cls(**self.options), rules
        self.labels = None if labels is None else _checked_labels(labels)

    def arguments(self) -> dict[str, Any]:
        return {"labels": self.labels, **self.rules._asdict(), **self.options}

    def build(
        self, examples: list[Any], normalises: str = "output", required: Sequence[str] = ()
    ) -> tuple[Layout, Inputs, Codes]:
        """Fix the labels, rules and attributes, and encode the examples and their labels.

        `required` names weights that the model must have, even if the examples lack them.
        """
        with locating_errors(examples):
            sequences, given, starts = references.split_all(self.unfitted, examples)
            labels = self.labels or sorted({*references.labels_in(given), *labels_named(required)})
            if not labels:
                raise InputError("no label is known: give labelled examples, or `labels`")
            min_lengths(labels, self.rules, 1)  # refuses too many states, before any work
            codes = references.encode_labels(given, starts, labels)
            bio = references.choose_bio(self.rules.bio, labels, codes, starts, examples)
            phases = min(self.unfitted.phases, max(1, 64 // len(labels)))
            phases = self.options.get("phases", phases) if normalises == "output" else 1
            states = States(labels, self.rules._replace(bio=bio), phases)
            references.check_rules(states, codes, starts)
            kind, inputs = self.unfitted.learn(
                sequences, codes, len(labels), emissions_named(required, labels)
            )
        return Layout(kind, states), inputs, codes

    def for_fine_tuning(self, trained: Layout, examples: list[Any]) -> Settings:
        """Keep a trained network, and its labels too unless the examples have others."""
        twin, labels = copy.copy(self), list(trained.states.labels)
        twin.unfitted = trained.kind
        with locating_errors(examples):
            found = references.labels_in(references.split_all(trained.kind, examples)[1])
        twin.labels = labels if set(found) <= set(labels) else self.labels or found
        return twin

    def restore(self, settings: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> Layout:
        """Rebuild the layout of a model file."""
        kind = copy.copy(self.unfitted)
        kind.restore(settings["features"], arrays)
        phases = check_count("phases", settings["phases"])
        if phases > 1 and (not isinstance(kind, Window) or settings["normalises"] != "output"):
            raise InputError("this kind of model has no phases")
        rules = self.rules._replace(bio=bool(settings["bio"]))
        return Layout(kind, States(_checked_labels(settings["labels"]), rules, phases))


def _checked_labels(labels: Any) -> list[str]:
    names = list(labels) if isinstance(labels, Iterable) else []
    if not names or not all(isinstance(name, str) and name.strip() for name in names):
        raise InputError(f"labels must be strings that are not blank, not {labels!r:.60}")
    if len(set(names)) < len(names):
        raise InputError("labels names a label twice")
    return [str(name) for name in names]


def _as_json(value: Any) -> Any:
    """Return an option as the model file will store it."""
    if isinstance(value, Iterable) and not isinstance(value, str):
        return [_as_json(item) for item in (sorted(value) if isinstance(value, set) else value)]
    return value.item() if isinstance(value, np.generic) else value
