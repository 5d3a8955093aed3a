"""Predictions under fixed weights: from sequences to the kernels, and back to Biopython."""

from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
from Bio.Align import Alignment

from pymagic.align.alphabet import Sequence
from pymagic.align.encoders import Encoder
from pymagic.align.kinds import Layout
from pymagic.align.limits import check_cells
from pymagic.align.paths import Path
from pymagic.align.references import Pair
from pymagic.core.errors import InputError
from pymagic.core.space import Floats, Indices
from pymagic.dp._alignment import Paths, Problems, Scoring
from pymagic.dp.alignment_batches import Sequences, lengths, map_pairs
from pymagic.dp.alignment_scoring import Residues

type Encoded = tuple[bytes, bytes, list[Residues] | None]
"""Two sequences, with their embeddings if the model has a network."""


def as_alignment(a: Any, b: Any, path: tuple[Indices, float, float], decoder: str) -> Any:
    """Return the `Alignment` of two sequences along a path that the kernels gave."""
    alignment: Any = Alignment.__new__(Alignment)  # its constructor only sets the first two
    alignment.sequences, alignment.coordinates, alignment.score = [a, b], path[0], path[1]
    if decoder == "posterior":
        alignment.confidence = path[2]
    return alignment


class Predictor:
    """Weights laid out for the kernels: first the layout's, and then any network's."""

    def __init__(self, layout: Layout, theta: Floats, encoder: Encoder | None) -> None:
        self.layout, self.theta = layout, theta
        self.rank = encoder.network.rank if encoder else 0
        self._read = encoder.bind(theta[len(layout.names) :]) if encoder else None

    @cached_property
    def scoring(self) -> Scoring:
        return self.layout.scoring(self.theta, self.rank)

    def sequences(self, codes: list[bytes], originals: list[Any]) -> Sequences:
        return Sequences(codes, self._read(codes, originals) if self._read else None)

    def pair(self, a: Sequence, b: Sequence, work: str) -> Encoded:
        """Check and encode two sequences, for work that `check_cells` names."""
        encode = self.layout.alphabet.encode
        first, second = encode(a, "first sequence"), encode(b, "second sequence")
        check_cells(len(first), len(second), work)
        residues = self._read([first, second], [a, b])(slice(None)) if self._read else None
        return first, second, residues

    def given(self, alignment: Alignment, work: str) -> tuple[Encoded, Path]:
        """Check and encode a user's alignment."""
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
        worst = int(lengths(codes).reshape(-1, 2).prod(axis=1).argmax())
        n, m = map(len, codes[2 * worst : 2 * worst + 2])
        check_cells(n, m, decoding[0], f"pair {first + worst + 1}")
        scoring = self.scoring

        def work(problems: Problems, chunk: slice) -> list[Alignment]:
            paths = Paths(scoring, problems, *decoding).results()
            found = zip(pairs[chunk], paths, strict=True)
            return [as_alignment(a, b, path, decoding[0]) for (a, b), path in found]

        return list(chain.from_iterable(map_pairs(work, self.sequences(codes, originals), threads)))

    def recovered(
        self, pairs: list[Pair], decoding: tuple[str, float], threads: int | None
    ) -> Floats:
        """Return the percentage of each pair's trusted pairs that its alignment holds."""
        texts, partners = [text for x in pairs for text in x.texts], [x.partners for x in pairs]
        sequences = self.sequences(self.layout.alphabet.encode_all(texts, str), texts)
        scoring = self.scoring

        def work(problems: Problems, _: slice) -> Floats:
            return Paths(scoring, problems, *decoding).counts()[:, -1].copy()

        hits = np.concatenate(map_pairs(work, sequences, threads, partners))
        return np.asarray(100 * hits / [np.count_nonzero(x) for x in partners])
