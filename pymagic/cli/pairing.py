"""The pairs that `pymagic align` is asked for, drawn from its files as they stream in."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, combinations, islice

import numpy as np
from Bio.Seq import reverse_complement, reverse_complement_rna

from pymagic.align.limits import check_cells
from pymagic.align.model import Aligner
from pymagic.cli.skipping import Skipper
from pymagic.core.errors import InputError
from pymagic.core.molecules import looks_nucleic
from pymagic.core.text import source_name
from pymagic.io.fasta import Record, in_pairs
from pymagic.io.sequences import read_groups
from pymagic.remote import Scheduler

type Job = tuple[Record, Record, bool]
"""Two records, and whether the first has been turned into its reverse complement."""

BATCH_LETTERS = 1_000_000
HELD_LETTERS = 50_000_000
"""Targets up to this size are read once. A larger file is read again for each pass over it."""

_OVERHEAD = 200  # what a record costs beside its letters
_TOP_QUERIES = 256


def _grouped(records: Iterable[Record], letters: int, most: int) -> Iterator[list[Record]]:
    group, size = [], 0
    for record in records:
        group.append(record)
        size += len(record.sequence) + _OVERHEAD
        if size > letters or len(group) == most:
            yield group
            group, size = [], 0
    if group:
        yield group


def _turned(record: Record) -> Record:
    turn = reverse_complement_rna if "U" in record.sequence.upper() else reverse_complement
    return record._replace(sequence=turn(record.sequence))


@dataclass
class Pairing:
    """Reads and checks records, pairs them, and cuts the pairs into batches."""

    model: Aligner
    work: str
    """What will be done with each pair, as `check_cells` names it."""
    skipper: Skipper
    encoding: str | None
    threads: int | None
    both_strands: bool
    expect_protein: bool
    scheduler: Scheduler = None

    def within(self, path: str, pairs: bool, every: bool) -> Iterator[Job]:
        """Pair the records of one file."""
        name = source_name(path)
        if pairs:  # a bad record takes its partner with it, so that the rest stay paired
            both = in_pairs(chain.from_iterable(self._checked(path)), name)
            return (
                (first, second, False)
                for first, second in both
                if first.sequence and second.sequence
            )
        good = self._records(path)
        held = list(good if every else islice(good, 3))
        if len(held) < 2:
            count = "one sequence" if held else "no usable sequence"
            raise InputError(f"{name}: there is {count}, and an alignment needs two")
        if len(held) > 2 and not every:
            raise InputError(
                f"{name}: there are more than two sequences; pass --all for every pair, "
                "or --pairs for consecutive ones"
            )
        return ((first, second, False) for first, second in combinations(held, 2))

    def across(self, queries: str, targets: str, top: int | None) -> Iterator[Job]:
        """Pair each query with each target in order, or with its `top` best, the best first."""
        each_target = self._passes(targets)
        if top is None:
            for query in self._records(queries):
                yield from ((query, target, False) for target in each_target())
            return
        for group in _grouped(self._records(queries), BATCH_LETTERS, _TOP_QUERIES):
            for query, hits in zip(group, self._best(group, each_target(), top), strict=True):
                yield from ((query, target, False) for target in hits)

    def batches(self, jobs: Iterable[Job]) -> Iterator[list[Job]]:
        batch, letters, largest = [], 0, 0
        for job in jobs:
            n, m = len(job[0].sequence), len(job[1].sequence)
            if n * m > largest:
                try:
                    check_cells(n, m, self.work, f"{job[0].name} and {job[1].name}")
                except InputError as error:
                    self.skipper(error)
                    continue
                largest = n * m
            batch.append(job)
            letters += n + m + _OVERHEAD
            if letters > BATCH_LETTERS:
                yield self._oriented(batch)
                batch, letters = [], 0
        yield self._oriented(batch)

    def _fault(self, record: Record) -> str | None:
        try:
            self.model.check(record.sequence, "")
        except InputError as error:
            return f"record {record.name}{error}"
        if self.expect_protein and looks_nucleic(record.sequence):
            return (
                f"record {record.name} looks like DNA or RNA, and the default model is for "
                "proteins; name a model, such as --model NUC.4.4 (--model protein to go on)"
            )
        if self.both_strands and record.sequence.upper().strip("ACGTUNRYSWKMBDHVX"):
            return f"record {record.name} is not DNA or RNA, which --both-strands needs"
        return None

    def _missing(self, record: Record) -> str | None:
        vectors = self.model.embedder
        if isinstance(vectors, Mapping) and record.sequence.upper() not in vectors:
            return f"record {record.name} has no vectors; the keys are upper-case sequences"
        return None

    def _checked(self, path: str, listed: bool = False) -> Iterator[list[Record]]:
        """Yield a file's records in groups. One that is skipped has lost its sequence."""
        for group in read_groups(path, self.encoding):
            sequences = [record.sequence for record in group]
            # One look at the whole group usually shows that every record is good.
            if (
                not all(sequences)
                or isinstance(self.model.embedder, Mapping)
                or self._fault(Record("", "", "".join(sequences)))
                or (self.expect_protein and any(map(looks_nucleic, sequences)))
            ):
                for place, record in enumerate(group):
                    if fault := self._fault(record) or self._missing(record):
                        group[place] = record._replace(sequence="")
                        if not listed:
                            self.skipper(f"{source_name(path)}: {fault}")
            yield group

    def _records(self, path: str, listed: bool = False) -> Iterator[Record]:
        return (x for group in self._checked(path, listed) for x in group if x.sequence)

    def _passes(self, path: str) -> Callable[[], Iterable[Record]]:
        """Check every record of a file, and return a function that goes through the good ones."""
        held, size, records = [], 0, self._records(path)
        for record in records:
            held.append(record)
            size += len(record.sequence) + _OVERHEAD
            if size > HELD_LETTERS and path != "-" and os.path.isfile(path):
                break
        else:
            return lambda: held
        for _ in records:
            pass
        return lambda: self._records(path, listed=True)

    def _best(
        self, queries: list[Record], targets: Iterable[Record], top: int
    ) -> list[list[Record]]:
        """Rank by best-path score; of equal ones, the earlier target wins."""
        strands = [queries, *([list(map(_turned, queries))] if self.both_strands else [])]
        scores = np.empty((len(queries), 0))
        hits: list[list[Record]] = [[] for _ in queries]
        for group in _grouped(targets, BATCH_LETTERS, BATCH_LETTERS):
            longest = [max(side, key=lambda x: len(x.sequence)) for side in (queries, group)]
            n, m = (len(record.sequence) for record in longest)
            check_cells(n, m, "best", f"{longest[0].name} and {longest[1].name}")
            letters = [target.sequence for target in group]
            new = [
                self.model.score_matrix(
                    [x.sequence for x in strand],
                    letters,
                    threads=self.threads,
                    scheduler=self.scheduler,
                )
                for strand in strands
            ]
            scores = np.hstack([scores, np.max(new, axis=0)])
            order = np.argsort(-scores, axis=1, kind="stable")[:, :top]
            scores = np.take_along_axis(scores, order, axis=1)
            hits = [
                [kept[k] if k < len(kept) else group[k - len(kept)] for k in row]
                for kept, row in zip(hits, order.tolist(), strict=True)
            ]
        return hits

    def _oriented(self, batch: list[Job]) -> list[Job]:
        """Take the strand with the higher best-path score; on a tie, the one that was given."""
        if not self.both_strands:
            return batch
        turned = [(_turned(first), second, True) for first, second, _ in batch]
        pairs = [(first.sequence, second.sequence) for first, second, _ in batch + turned]
        found = self.model.align_many(
            pairs, decoder="best", threads=self.threads, scheduler=self.scheduler
        )
        return [
            other if found[len(batch) + k].score > found[k].score else job
            for k, (job, other) in enumerate(zip(batch, turned, strict=True))
        ]
