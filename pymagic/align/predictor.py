"""From sequences to the kernels and back, under fixed weights."""

from collections.abc import Callable
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
from Bio.Align import Alignment

from pymagic.align import _kernels, batches
from pymagic.align.alphabet import Sequence
from pymagic.align.encoders import Encoder, Traits
from pymagic.align.kinds import Layout
from pymagic.align.limits import check_cells
from pymagic.align.paths import Path
from pymagic.align.references import Pair
from pymagic.align.scoring import prepare
from pymagic.core.errors import InputError
from pymagic.core.space import Floats

type Encoded = tuple[bytes, bytes, list[Traits] | None]
"""Two sequences, with their traits if the model has a network."""


class Predictor:
    """Weights laid out for the kernels: first the layout's, and then any network's."""

    def __init__(self, layout: Layout, theta: Floats, encoder: Encoder | None) -> None:
        self.layout, self.theta = layout, theta
        self.rank = encoder.network.rank if encoder else 0
        self._read = encoder.bind(theta[len(layout.names) :]) if encoder else None

    @cached_property
    def scoring(self) -> _kernels.Scoring:
        return prepare(self.layout, self.theta, self.rank)

    def sequences(self, codes: list[bytes], originals: list[Any]) -> batches.Sequences:
        return batches.Sequences(codes, self._read(codes, originals) if self._read else None)

    def pair(self, a: Sequence, b: Sequence, work: str) -> Encoded:
        """Check and encode two sequences, for work that `check_cells` names."""
        encode = self.layout.alphabet.encode
        first, second = encode(a, "first sequence"), encode(b, "second sequence")
        check_cells(len(first), len(second), work)
        traits = self._read([first, second], [a, b])(slice(None)) if self._read else None
        return first, second, traits

    def given(self, alignment: Alignment, work: str) -> tuple[Encoded, Path]:
        if not isinstance(alignment, Alignment) or len(alignment.sequences) != 2:
            raise InputError(f"expected a Bio.Align.Alignment of two sequences: {alignment!r:.60}")
        pair = self.pair(alignment.sequences[0], alignment.sequences[1], work)
        return pair, Path.checked(alignment.coordinates, len(pair[0]), len(pair[1]))

    def align_all(
        self, pairs: list[Any], first: int, decoding: tuple[str, float], threads: int | None
    ) -> list[Alignment]:
        """Align pairs, which a message numbers from `first`."""
        originals = list(chain.from_iterable(pairs))
        codes = self.layout.alphabet.encode_all(
            originals,
            lambda k: f"pair {first + (k + 1) // 2}, {'first' if k % 2 else 'second'} sequence",
        )
        if not codes:
            return []
        worst = int(batches.lengths(codes).reshape(-1, 2).prod(axis=1).argmax())
        n, m = map(len, codes[2 * worst : 2 * worst + 2])
        check_cells(n, m, decoding[0], f"pair {first + worst + 1}")
        firsts, seconds, decode = originals[::2], originals[1::2], self._decoder(*decoding)
        found = batches.map_pairs(
            lambda problems, chunk: decode(problems).alignments(firsts[chunk], seconds[chunk]),
            self.sequences(codes, originals),
            threads,
        )
        return [alignment for some in found for alignment in some]

    def recovered(
        self, pairs: list[Pair], decoding: tuple[str, float], threads: int | None
    ) -> Floats:
        """Return the percentage of each pair's trusted pairs that its alignment holds."""
        texts, marks = [text for x in pairs for text in x.texts], [x.marks for x in pairs]
        sequences = self.sequences(self.layout.alphabet.encode_all(texts, str), texts)
        decode = self._decoder(*decoding)
        hits = batches.map_pairs(
            lambda problems, _: decode(problems).counts()[:, -1].copy(), sequences, threads, marks
        )
        return np.asarray(100 * np.concatenate(hits) / [np.count_nonzero(x) for x in marks])

    def _decoder(self, name: str, threshold: float) -> Callable[[Any], _kernels.Paths]:
        scoring = self.scoring
        return lambda problems: _kernels.Paths(scoring, problems, name, threshold)
