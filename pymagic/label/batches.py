"""Many sequences at once, spread over threads."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from pymagic.core import parallel
from pymagic.core.errors import InputError
from pymagic.dp._chain import Inputs
from pymagic.label.attributes import Kind
from pymagic.label.examples import BadSequence

CHUNK_POSITIONS = 10_000


def map_records[Result](
    work: Callable[[Inputs], Iterable[Result]],
    kind: Kind,
    records: Sequence[Any],
    threads: int | None,
    first: int = 0,
    plain: list[Any] | None = None,
) -> list[Result]:
    """Run `work` on chunks of the encoded records, which a message numbers from `first`.

    `plain` holds their sequences, if the kind has read those already.
    """
    try:
        sequences = kind.plain_all(records) if plain is None else plain
    except BadSequence as fault:
        raise InputError(fault.describe(records, first)) from None

    def run(chunk: slice) -> Iterable[Result]:
        try:
            return work(kind.encode(sequences[chunk]))
        except BadSequence as fault:
            raise InputError(fault.describe(records[chunk], first + chunk.start)) from None

    chunks = [slice(0, 1)]
    if len(sequences) != 1:
        chunks = parallel.chunks([len(sequence) + 1 for sequence in sequences], CHUNK_POSITIONS)
    return [result for part in parallel.thread_map(run, chunks, threads) for result in part]
