"""The map from a model's weights to the kernels' parameter vector, and the weights' names."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pymagic.core.errors import InputError
from pymagic.core.parallel import map_slices
from pymagic.core.space import Floats, Indices
from pymagic.dp import _chain
from pymagic.label._encoding import add_at
from pymagic.label.attributes import Kind, Required
from pymagic.label.states import END, START, States

type Links = NDArray[np.int32]

MAX_PARAMS = 200_000_000


class Layout(Sequence[str]):
    """A linear map from weights to parameters; as a sequence, the names of the weights.

    The parameters are padded, and the states of one label share its weights. The weights are, in
    order: the transitions; the extra transitions of early phases; the start; the end; and the
    emissions. A network's weights come after these, and are not counted here.
    """

    def __init__(self, kind: Kind, states: States) -> None:
        self.kind, self.states = kind, states
        self._emissions = emissions = kind.emission_weights(states)
        attributes, dense_rows = emissions.attributes, emissions.dense_rows
        dense = int(np.searchsorted(attributes, dense_rows))
        if dense_rows * len(states.label_of_column) + len(attributes) > MAX_PARAMS:
            raise InputError(f"the model would have more than {MAX_PARAMS:,} weights")
        self.chain = chain = _chain.Chain(
            states.column_of_state,
            states.label_of_column,
            dense_rows,
            np.cumsum(np.append(0, np.bincount(attributes[dense:] - dense_rows)), dtype=np.int32),
            emissions.labels[dense:].copy(),
        )

        labels, early = len(states.labels), states.phases - 1
        sizes = [labels**2, labels**2 * early, labels * kind.has_start, labels * kind.has_end]
        _, phased, start, end, self._first_emission = np.cumsum([0, *sizes]).tolist()
        self._first_start = start
        self.dimension = self._first_emission + len(attributes)

        # Each link adds one weight to one parameter.
        label, phase = states.label_of_state, states.phase_of_state
        before, after = states.exists[:-1, :-1].nonzero()
        transitions = chain.transitions + before * chain.stride + after
        is_early = phase[before] < early
        early_transition = phased + (label[before] * early + phase[before]) * labels + label[after]
        links = [(transitions, label[before] * labels + label[after])]
        links.append((transitions[is_early], early_transition[is_early]))
        edge = chain.transitions + chain.stride**2 + np.arange(len(states))
        links += [(edge, start + label)] * kind.has_start
        links += [(edge + chain.stride, end + label)] * kind.has_end

        weights = np.arange(self._first_emission, self.dimension, dtype=np.int32)
        cells = attributes[:dense] * chain.width + emissions.labels[:dense] * states.phases
        for k in range(states.phases):
            own = slice(dense) if emissions.phases is None else np.isin(emissions.phases, [-1, k])
            links.append((cells[own] + k, weights[own]))
        first_sparse = (dense_rows + 1) * chain.width
        links.append((first_sparse + np.arange(len(weights) - dense), weights[dense:]))
        self._params = np.concatenate([params for params, _ in links], dtype=np.int32)
        self._weights = np.concatenate([weights for _, weights in links], dtype=np.int32)
        # With one phase, the links of the emissions are one-to-one, so threads can share them.
        self._shared_links = len(self._params) - len(weights) * (states.phases == 1)
        count, allowed = len(states), np.zeros((chain.stride + 2, chain.stride), bool)
        allowed[:count, :count] = states.transitions[:-1, :-1]
        allowed[-2:, :count] = states.transitions[-1, :-1], states.transitions[:-1, -1]
        self.transition_mask = np.where(allowed, 0, -np.inf).ravel()

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (type(self.kind), self.kind.state(), self.states)

    def scatter(self, vector: Floats, threads: int = 1) -> Floats:
        """Return the parameters for a vector of weights."""
        params = self.chain.empty()
        self._add(params, self._params, np.ascontiguousarray(vector, float), self._weights, threads)
        return params

    def params(self, theta: Floats, threads: int = 1) -> Floats:
        """Return `scatter`, with -inf for each transition that is not allowed."""
        params = self.scatter(theta, threads)
        params[self.chain.transitions :] += self.transition_mask
        return params

    def gather(self, counts: Floats, threads: int = 1) -> Floats:
        """The transpose of `scatter`."""
        vector = np.empty(self.dimension)
        self._add(vector, self._weights, counts, self._params, threads)
        return vector

    def _add(self, target: Floats, to: Links, source: Floats, origin: Links, threads: int) -> None:
        """Set the target to 0, and add source[origin[k]] to target[to[k]] for every k."""
        cut = self._shared_links
        map_slices(lambda part: target[part].fill(0), len(target), threads)
        add_at(target, to[:cut], source, origin[:cut])
        to, origin = to[cut:], origin[cut:]
        map_slices(lambda part: add_at(target, to[part], source, origin[part]), len(to), threads)

    def by_column(self, table: Any) -> Floats:
        """Turn a table with a column per label into one that the kernels add to the emissions."""
        columns, rows = self.states.label_of_column, np.zeros((len(table), self.chain.width))
        rows[:, : len(columns)] = table[:, columns]
        return rows

    def reference_scores(self, right: float, wrong: float) -> Floats:
        """Return a row for each reference label, to add to the emissions; row 0 is for unknown."""
        count = len(self.states.labels)
        return self.by_column(np.r_[np.zeros((1, count)), np.where(np.eye(count), right, wrong)])

    def links(self, weights: Indices) -> tuple[Links, Links]:
        """Return the links of some weights: the parameter, and the index into `weights`."""
        places = np.zeros(self.dimension, np.int32)
        places[weights] = np.arange(1, len(weights) + 1)
        chosen = np.flatnonzero((places > 0).take(self._weights))
        return self._params[chosen], places[self._weights[chosen]] - 1

    @cached_property
    def trainable(self) -> NDArray[np.uint8]:
        """Mark the parameters that have a weight."""
        return (self.scatter(np.ones(self.dimension)) > 0).astype(np.uint8)

    @cached_property
    def forbidden(self) -> NDArray[np.bool_]:
        """Mark the weights of the transitions that are not allowed."""
        return np.isinf(self.gather(self.params(np.zeros(self.dimension))))

    @cached_property
    def penalty_scale(self) -> Floats | float:
        if isinstance(self._emissions.penalty_scale, float):
            return self._emissions.penalty_scale
        return np.concatenate([np.full(self._first_emission, 0.01), self._emissions.penalty_scale])

    def joins_labels(self) -> NDArray[np.bool_]:
        """Mark the weights that depend on two labels or more: transitions, and those of phases."""
        flags: NDArray[np.bool_] = np.arange(self.dimension) < self._first_start
        if self._emissions.phases is not None:
            flags[self._first_emission :] = self._emissions.phases >= 0
        return flags

    def groups(self) -> Indices:
        """Number the distributions of a hidden Markov model; a forbidden transition is in none."""
        count, allowed = len(self.states.labels), self.states.label_transitions[:, :-1]
        transitions = np.where(allowed, np.arange(count + 1)[:, None], -1)
        return np.concatenate([transitions.ravel(), count + 1 + self._emissions.labels])

    def __len__(self) -> int:
        return int(self.dimension)

    def __getitem__(self, index: Any) -> Any:
        return list(self)[index]

    def __iter__(self) -> Iterator[str]:
        labels, emissions = self.states.labels, self._emissions
        early = [f"{label}.{k}" for label in labels for k in range(1, self.states.phases)]
        for before in [*labels, *early, *[START] * self.kind.has_start]:
            yield from (f"{before} -> {after}" for after in labels)
        if self.kind.has_end:
            yield from (f"{before} -> {END}" for before in labels)
        owners = emissions.labels
        if emissions.phases is not None:
            own = len(labels) + owners * (self.states.phases - 1) + emissions.phases
            owners = np.where(emissions.phases < 0, owners, own)
        heads, names = [f"{owner} | " for owner in [*labels, *early]], self.kind.attribute_names()
        for owner, attribute in zip(owners.tolist(), emissions.attributes.tolist(), strict=True):
            yield heads[owner] + names[attribute]


def _unpickled(cls: type[Kind], state: Any, states: States) -> Layout:
    (kind := cls()).restore(*state)
    return Layout(kind, states)


def labels_named(names: Iterable[str]) -> set[str]:
    """Return the labels that the transitions among some names of weights lead to."""
    return {name.partition(" -> ")[2] for name in names if " | " not in name} - {"", END}


def emissions_named(names: Iterable[str], labels: Sequence[str]) -> Required:
    """Return the attribute and the label of each emission among some names of weights."""
    numbers = {label: number for number, label in enumerate(labels)}
    fields = (name.partition(" | ") for name in names)
    return [(rest, numbers[label]) for label, bar, rest in fields if bar and label in numbers]
