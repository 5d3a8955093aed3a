"""What a user asks of a labeler, and the layout that a training set makes of that."""

import copy
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pymagic.core.errors import InputError, check_choice, check_count
from pymagic.label import references
from pymagic.label.attributes import Kind
from pymagic.label.examples import naming, split_all
from pymagic.label.layout import Layout, emissions_named, labels_named
from pymagic.label.states import Rules, States, least_lengths
from pymagic.label.vocabulary import Given, Text
from pymagic.label.windows import Hmm, Window
lazy from pymagic.label.space import LabelingSpace

KINDS: dict[str, type[Kind]] = {"hmm": Hmm, "window": Window, "text": Text, "given": Given}


class Design:
    """The checked arguments of `Labeler`. `blank` is the kind before it has seen any example."""

    def __init__(
        self, kind: str, labels: Iterable[str] | None, rules: Rules, options: dict[str, Any]
    ) -> None:
        cls = KINDS[check_choice("kind", kind, KINDS)]
        for name in options:
            check_choice(f"option of {kind}", name, cls.__init__.__kwdefaults__ or ())
        self.options = {name: _as_json(value) for name, value in options.items()}
        self.blank, self.rules = cls(**self.options), rules
        self.labels = None if labels is None else _checked_labels(labels)

    def arguments(self) -> dict[str, Any]:
        return {"labels": self.labels, **self.rules._asdict(), **self.options}

    def lay_out(
        self,
        records: list[Any],
        normalises: str = "output",
        kept: Sequence[str] = (),
        threads: int = 1,
    ) -> tuple[Layout, LabelingSpace | None]:
        """Fix the labels, rules and attributes; also return the space if there are examples.

        `kept` names weights that the model must have, even if the examples lack them.
        """
        with naming(records):
            sequences, wanted, starts = split_all(self.blank.plain_all, records)
            labels = self.labels or sorted({*references.labels_in(wanted), *labels_named(kept)})
            if not labels:
                raise InputError("no label is known: give labelled examples, or `labels`")
            least_lengths(labels, self.rules, 1)  # refuses too many, before any work
            codes = references.encode_labels(wanted, starts, labels)
            bio = references.settle_bio(self.rules.bio, labels, codes, starts, records)
            rules, whole = self.rules._replace(bio=bio), normalises == "output"
            phases = self.options.get("phases", min(self.blank.phases, max(1, 64 // len(labels))))
            states = States(labels, rules, phases if whole else 1)
            references.check_rules(states, codes, starts)
            kind, inputs = self.blank.learn(
                sequences, codes, len(labels), emissions_named(kept, labels)
            )
            layout = trained = Layout(kind, states)
            if not records:
                return layout, None
            # A model that is normalised in parts leaves minimum lengths to decoding.
            if not whole and rules.min_length:
                trained = Layout(kind, States(labels, rules._replace(min_length={})))
            space = LabelingSpace(trained, inputs, codes, threads)
            space.check_feasible()
        return layout, space

    def restore(self, settings: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> Layout:
        """Rebuild the layout of a model file."""
        kind = copy.copy(self.blank)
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
