"""Where each weight goes among the parts that the kernels score, and what it is called."""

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
from pymagic.label.attributes import Kept, Kind
from pymagic.label.states import END, START, States

type Links = NDArray[np.int32]

MAX_PARTS = 200_000_000


class Layout(Sequence[str]):
    """A linear map from weights to parts, and as a sequence the names of the weights.

    The weights are, in order: moves from each label; what a move from each early phase adds;
    the start; the end; and the emissions.
    """

    def __init__(self, kind: Kind, states: States) -> None:
        self.kind, self.states = kind, states
        self._emissions = emissions = kind.emissions(states)
        attributes, dense_rows = emissions.attributes, emissions.dense_rows
        dense = int(np.searchsorted(attributes, dense_rows))
        if dense_rows * len(states.label_of_column) + len(attributes) > MAX_PARTS:
            raise InputError(f"the model would have more than {MAX_PARTS:,} weights")
        self.chain = chain = _chain.Chain(
            states.column_of_state,
            states.label_of_column,
            dense_rows,
            np.cumsum(np.append(0, np.bincount(attributes[dense:] - dense_rows)), dtype=np.int32),
            emissions.labels[dense:].copy(),
        )

        labels, early = len(states.labels), states.phases - 1
        sizes = [labels**2, labels**2 * early, labels * kind.weighs_start, labels * kind.weighs_end]
        _, phased, start, end, self._first_emission = np.cumsum([0, *sizes]).tolist()
        self._first_start = start
        self.dimension = self._first_emission + len(attributes)

        # Each link adds one weight to one part.
        label, phase = states.label_of_state, states.phase_of_state
        before, after = states.exists[:-1, :-1].nonzero()
        moves = chain.transitions + before * chain.stride + after
        is_early = phase[before] < early
        early_move = phased + (label[before] * early + phase[before]) * labels + label[after]
        links = [(moves, label[before] * labels + label[after])]
        links.append((moves[is_early], early_move[is_early]))
        edge = chain.transitions + chain.stride**2 + np.arange(len(states))
        links += [(edge, start + label)] * kind.weighs_start
        links += [(edge + chain.stride, end + label)] * kind.weighs_end

        weights = np.arange(self._first_emission, self.dimension, dtype=np.int32)
        cells = attributes[:dense] * chain.width + emissions.labels[:dense] * states.phases
        for k in range(states.phases):
            own = slice(dense) if emissions.phases is None else np.isin(emissions.phases, [-1, k])
            links.append((cells[own] + k, weights[own]))
        first_sparse = (dense_rows + 1) * chain.width
        links.append((first_sparse + np.arange(len(weights) - dense), weights[dense:]))
        self._parts = np.concatenate([parts for parts, _ in links], dtype=np.int32)
        self._weights = np.concatenate([weights for _, weights in links], dtype=np.int32)
        # With one phase, the links of the emissions follow those of the moves, and share no end.
        self._alone = len(self._parts) - len(weights) * (states.phases == 1)
        self.barred = bar_moves(states, chain.stride)

    def spread(self, vector: Floats, threads: int = 1) -> Floats:
        """Return the parts of a direction."""
        parts = self.chain.empty()
        self._add(parts, self._parts, np.ascontiguousarray(vector, float), self._weights, threads)
        return parts

    def parts(self, theta: Floats, threads: int = 1) -> Floats:
        """Return the parts of weights, which are -inf where a move is not allowed."""
        parts = self.spread(theta, threads)
        parts[self.chain.transitions :] += self.barred
        return parts

    def gather(self, masses: Floats, threads: int = 1) -> Floats:
        """The transpose of `spread`."""
        vector = np.empty(self.dimension)
        self._add(vector, self._weights, masses, self._parts, threads)
        return vector

    def _add(self, target: Floats, to: Links, source: Floats, origin: Links, threads: int) -> None:
        """Set the target to the sum of what the links bring it."""
        cut = self._alone
        map_slices(lambda part: target[part].fill(0), len(target), threads)
        add_at(target, to[:cut], source, origin[:cut])
        to, origin = to[cut:], origin[cut:]
        map_slices(lambda part: add_at(target, to[part], source, origin[part]), len(to), threads)

    def links(self, weights: Indices) -> tuple[Links, Links]:
        """Return the parts that some weights add to, and for each the weight's place among them."""
        places = np.zeros(self.dimension, np.int32)
        places[weights] = np.arange(1, len(weights) + 1)
        chosen = np.flatnonzero((places > 0).take(self._weights))
        return self._parts[chosen], places[self._weights[chosen]] - 1

    @cached_property
    def weighted(self) -> NDArray[np.uint8]:
        """Mark the parts that have a weight."""
        return (self.spread(np.ones(self.dimension)) > 0).astype(np.uint8)

    @cached_property
    def forbidden(self) -> NDArray[np.bool_]:
        """Mark the weights of the moves that are not allowed."""
        return np.isinf(self.gather(self.parts(np.zeros(self.dimension))))

    @cached_property
    def penalty_scale(self) -> Floats | float:
        if isinstance(self._emissions.penalty_scale, float):
            return self._emissions.penalty_scale
        return np.concatenate([np.full(self._first_emission, 0.01), self._emissions.penalty_scale])

    def spanning(self) -> NDArray[np.bool_]:
        """Mark the weights that look at more than one label: moves, and the emissions of phases."""
        marks: NDArray[np.bool_] = np.arange(self.dimension) < self._first_start
        if self._emissions.phases is not None:
            marks[self._first_emission :] = self._emissions.phases >= 0
        return marks

    def groups(self) -> Indices:
        """Number the distributions of a hidden Markov model; a forbidden move is in none."""
        count, allowed = len(self.states.labels), self.states.label_moves[:, :-1]
        moves = np.where(allowed, np.arange(count + 1)[:, None], -1)
        return np.concatenate([moves.ravel(), count + 1 + self._emissions.labels])

    def __len__(self) -> int:
        return int(self.dimension)

    def __getitem__(self, index: Any) -> Any:
        return list(self)[index]

    def __iter__(self) -> Iterator[str]:
        labels, emissions = self.states.labels, self._emissions
        early = [f"{label}.{k}" for label in labels for k in range(1, self.states.phases)]
        for before in [*labels, *early, *[START] * self.kind.weighs_start]:
            yield from (f"{before} -> {after}" for after in labels)
        if self.kind.weighs_end:
            yield from (f"{before} -> {END}" for before in labels)
        owners = emissions.labels
        if emissions.phases is not None:
            own = len(labels) + owners * (self.states.phases - 1) + emissions.phases
            owners = np.where(emissions.phases < 0, owners, own)
        heads, names = [f"{owner} | " for owner in [*labels, *early]], self.kind.attribute_names()
        for owner, attribute in zip(owners.tolist(), emissions.attributes.tolist(), strict=True):
            yield heads[owner] + names[attribute]


def bar_moves(states: States, stride: int) -> NDArray[np.float64]:
    """Return scores for the moves, start and end: 0 where allowed, and otherwise -inf."""
    count = len(states)
    allowed = np.zeros((stride + 2, stride), bool)
    allowed[:count, :count] = states.moves[:-1, :-1]
    allowed[stride:, :count] = states.moves[-1, :-1], states.moves[:-1, -1]
    return np.where(allowed, 0, -np.inf).ravel()


def labels_named(names: Iterable[str]) -> set[str]:
    """Return the labels that the moves among some names of weights lead to."""
    return {name.partition(" -> ")[2] for name in names if " | " not in name} - {"", END}


def emissions_named(names: Iterable[str], labels: Sequence[str]) -> Kept:
    """Return the attribute and the label of each emission among some names of weights."""
    numbers = {label: number for number, label in enumerate(labels)}
    parts = (name.partition(" | ") for name in names)
    return [(rest, numbers[label]) for label, bar, rest in parts if bar and label in numbers]
